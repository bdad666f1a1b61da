"""`whichtool generate`."""

from pathlib import Path

from whichtool.cli.authoring_flags import WriterFlags, show_workload
from whichtool.cli.flags import Many, settings


def command(
    *source: str,
    writer: str,
    out: Path,
    per_tool: int = 3,
    near_misses: int = 1,
    missing: int = 1,
    no_call: int | None = None,
    tool: Many = (),
    flags: WriterFlags = WriterFlags(),
) -> int:
    """Have a model draft a suite: questions for arguments drawn from the tools' schemas.

    Parameters
    ----------
    source
        Tools: a file of any known format, mcp:COMMAND, mcp:URL or python:MODULE:NAME.
    writer
        The model that phrases the questions.
    out
        The suite file to write. It must not exist.
    per_tool
        Plain requests for each tool.
    near_misses
        For each tool, how many similar tools to write a near miss against.
    missing
        For each tool, requests that leave out a required value.
    no_call
        Messages that need no tool; by default one for every two tools, from 2 to 12.
    tool
        Write cases for this tool only, while offering all. May be repeated.
    """
    from whichtool.api.authoring import generate, plan_generate
    from whichtool.report.authoring.generate import print_drafted
    from whichtool.report.shared.console import print_json
    from whichtool.types.authoring import GenerateOptions

    counts = {"per_tool": per_tool, "near_misses": near_misses, "missing": missing}
    chosen = settings(GenerateOptions, **counts, no_call=no_call, tool=tool)
    if flags.dry_run:
        return show_workload(
            plan_generate(source, writer, out, flags.options(), chosen), flags.json
        )
    drafted = generate(source, writer, out, flags.options(), chosen)
    if flags.json:
        print_json(drafted.model_dump(mode="json"))
    else:
        print_drafted(drafted)
    return 0 if drafted.complete else 3
