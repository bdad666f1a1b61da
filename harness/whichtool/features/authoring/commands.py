"""The commands `generate`, `blame` and `improve`.

Each imports its implementation when it runs, so that `--help` does not wait for the engine.
"""

from dataclasses import asdict
from pathlib import Path

from whichtool.command.flags import RequestFlags, validate_flags, with_option_flags
from whichtool.features.authoring.options import BlameOptions, GenerateOptions, ImproveOptions
from whichtool.types.settings import SelectionOptions


@with_option_flags(
    variants="The version of the tools that the writer sees. Default: original.",
    seed="Another seed gives other cases. Default: 0.",
)
class WriterFlags(RequestFlags):
    pass


@with_option_flags(
    "repeats",
    "distractors",
    "seed",
    SelectionOptions,
    models="The one model to test. Default: the eval file's model.",
    variants="The wording to start from. Default: the eval file's first variant, or else original.",
)
class WordingFlags(RequestFlags):
    pass


@with_option_flags(GenerateOptions)
class GenerateFlags:
    pass


@with_option_flags(BlameOptions)
class BlameFlags:
    pass


@with_option_flags(ImproveOptions)
class ImproveFlags:
    pass


def generate_command(
    *source: str,
    writer: str,
    out: Path,
    generate_flags: GenerateFlags = GenerateFlags(),
    flags: WriterFlags = WriterFlags(),
) -> int:
    """Have a model draft a suite for your tools, and check each case with a second request.

    Parameters
    ----------
    source
        Your tools, as one or more of these: a tool file, skills:DIR, mcp:COMMAND, mcp:URL,
        mcp-config:FILE, python:FILE.py:NAME or python:MODULE:NAME.
    writer
        The model that writes and checks the cases. Use the most capable one that you have.
    out
        The suite file to write. It must not exist yet.
    """
    from whichtool.features.authoring.generate.api import plan_generate, print_drafted
    from whichtool.features.authoring.planning import print_dry_run
    from whichtool.loading.tool_export import how_to_run
    from whichtool.output.console import print_json

    chosen = validate_flags(GenerateOptions, **asdict(generate_flags))
    plan = plan_generate(source, writer, out, flags.options(), chosen)
    if flags.dry_run:
        print_dry_run(plan.estimate(), flags.json)
        return 0
    drafted = plan.run()
    if flags.json:
        print_json(drafted.model_dump(mode="json"))
    else:
        print_drafted(drafted, how_to_run(out, source, plan.options))
    return 0 if drafted.complete else 3


def blame_command(
    suite: Path,
    /,
    *,
    blame_flags: BlameFlags = BlameFlags(),
    out: Path | None = None,
    flags: WordingFlags = WordingFlags(),
) -> int:
    """Measure how much each part of a tool's description affects the pass rate.

    It removes one sentence, parameter description or enum at a time.

    Parameters
    ----------
    suite
        A suite file, or an eval file with one suite.
    out
        An empty folder for blame.json and report.html. Default: a new folder under reports/.
    """
    from whichtool.features.authoring.blame.api import plan_blame
    from whichtool.features.authoring.blame.report import print_blame
    from whichtool.features.authoring.planning import print_dry_run
    from whichtool.output.console import print_json

    chosen = validate_flags(BlameOptions, **asdict(blame_flags))
    plan = plan_blame(suite, flags.options(out=out), chosen)
    if flags.dry_run:
        print_dry_run(plan.estimate(), flags.json)
        return 0
    found = plan.run()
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
    improve_flags: ImproveFlags = ImproveFlags(),
    flags: WordingFlags = WordingFlags(),
) -> int:
    """Have a model rewrite descriptions, and test the best rewrite on held-out cases.

    --max-cost and --max-requests cover the writer and the tested model together.

    Parameters
    ----------
    suite
        A suite file, or an eval file with one suite.
    writer
        The model that rewrites the descriptions.
    out
        An empty folder for tools.yaml, comparison.json and the report. Default: a new folder
        under reports/.
    """
    from whichtool.features.authoring.improve.api import plan_improve, print_improvement
    from whichtool.features.authoring.planning import print_dry_run
    from whichtool.output.console import print_json

    chosen = validate_flags(ImproveOptions, **asdict(improve_flags))
    plan = plan_improve(suite, writer, flags.options(out=out), chosen)
    if flags.dry_run:
        print_dry_run(plan.estimate(), flags.json)
        return 0
    found = plan.run()
    if flags.json:
        print_json(found.model_dump(mode="json") | {"path": str(found.path)})
    else:
        print_improvement(found)
    if found.comparison.verdict == "worse":
        return 1
    return 0 if found.complete else 3
