"""The commands `generate`, `blame` and `improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from whichtool.command.flags import AskingFlags, Many, offering, settings
from whichtool.types.settings import Selection


def show_workload(workload: "Workload", as_json: bool) -> int:
    from whichtool.output.console import print_json, say

    if as_json:
        print_json(workload.model_dump(mode="json"))
        return 0
    say(workload.summary)
    for notice in workload.notices:
        say(f"warning: {notice}", "yellow")
    say("Nothing was sent.")
    return 0


if TYPE_CHECKING:
    from whichtool.features.authoring.types import Workload


@offering("variants", "seed")
class WriterFlags(AskingFlags):
    pass


@offering("models", "variants", "repeats", "distractors", "seed", Selection)
class WordingFlags(AskingFlags):
    pass


def generate_command(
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
    from whichtool.features.authoring.api import generate, plan_generate
    from whichtool.features.authoring.generate.terminal import print_drafted
    from whichtool.features.authoring.types import GenerateOptions
    from whichtool.output.console import print_json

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


Parts = Annotated[
    tuple[Literal["sentence", "parameter", "enum"], ...], Parameter(show_default=False)
]


def blame_command(
    suite: Path,
    /,
    *,
    tool: Many = (),
    part: Parts = (),
    per_tool: int | None = None,
    others: int = 40,
    out: Path | None = None,
    flags: WordingFlags = WordingFlags(),
) -> int:
    """Remove one sentence, parameter description or enum at a time, and show what each is worth.

    Parameters
    ----------
    suite
        A suite, or an eval file with one suite.
    tool
        Examine this tool only. May be repeated.
    part
        Examine this kind of part only. May be repeated.
    per_tool
        The most cases to ask of those that expect the tool; by default all.
    others
        The most other cases to ask for a sentence, nearest first, to see stolen calls.
        A parameter's description or enum gets a quarter as many.
    out
        An empty folder for blame.json and report.html; by default a new one under reports/.
    """
    from whichtool.features.authoring.api import blame, plan_blame
    from whichtool.features.authoring.blame.report import print_blame
    from whichtool.features.authoring.types import BlameOptions
    from whichtool.output.console import print_json

    chosen = settings(BlameOptions, tool=tool, part=part, per_tool=per_tool, others=others)
    if flags.dry_run:
        return show_workload(plan_blame(suite, flags.options(), chosen), flags.json)
    found = blame(suite, flags.options(out=out), chosen)
    if flags.json:
        print_json(found.model_dump(mode="json") | {"path": str(found.path)})
    else:
        print_blame(found)
    return 3 if found.errors else 0


def improve_command(
    suite: Path,
    /,
    *,
    writer: str,
    out: Path | None = None,
    rounds: int = 20,
    held_out: float = 0.5,
    length_penalty: float = 0.25,
    tool: Many = (),
    flags: WordingFlags = WordingFlags(),
) -> int:
    """Search for better descriptions, and test the one finalist on held-out cases.

    Parameters
    ----------
    suite
        A suite, or an eval file with one suite.
    writer
        The model that rewrites the descriptions. The budget counts its requests too.
    out
        An empty folder for tools.yaml, comparison.json and the report; by default a new one
        under reports/.
    rounds
        The most rewrites to try, one description each.
    held_out
        The share of the cases that is kept for the final test.
    length_penalty
        Working cases that a rewrite must gain for every 100 characters that it adds.
    tool
        Rewrite this tool only. May be repeated. All tools are still tested.
    """
    from whichtool.features.authoring.api import improve, plan_improve
    from whichtool.features.authoring.improve.terminal import print_improvement
    from whichtool.features.authoring.types import ImproveOptions
    from whichtool.output.console import print_json

    chosen = settings(
        ImproveOptions, rounds=rounds, held_out=held_out, length_penalty=length_penalty, tool=tool
    )
    if flags.dry_run:
        return show_workload(plan_improve(suite, writer, flags.options(), chosen), flags.json)
    found = improve(suite, writer, flags.options(out=out), chosen)
    if flags.json:
        print_json(found.model_dump(mode="json") | {"path": str(found.path)})
    else:
        print_improvement(found)
    return 1 if found.comparison.verdict == "worse" else 0 if found.complete else 3
