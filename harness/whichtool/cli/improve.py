"""`whichtool improve`."""

from pathlib import Path

from whichtool.cli.authoring_flags import WordingFlags, show_workload
from whichtool.cli.flags import Many, settings


def command(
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
    from whichtool.api.authoring import improve, plan_improve
    from whichtool.report.authoring.improve import print_improvement
    from whichtool.report.shared.console import print_json
    from whichtool.types.authoring import ImproveOptions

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
