"""`whichtool blame`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from whichtool.cli.authoring_flags import WordingFlags, show_workload
from whichtool.cli.flags import Many, settings

Parts = Annotated[
    tuple[Literal["sentence", "parameter", "enum"], ...], Parameter(show_default=False)
]


def command(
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
    from whichtool.api.authoring import blame, plan_blame
    from whichtool.report.authoring.blame import print_blame
    from whichtool.report.shared.console import print_json
    from whichtool.types.authoring import BlameOptions

    chosen = settings(BlameOptions, tool=tool, part=part, per_tool=per_tool, others=others)
    if flags.dry_run:
        return show_workload(plan_blame(suite, flags.options(), chosen), flags.json)
    found = blame(suite, flags.options(out=out), chosen)
    if flags.json:
        print_json(found.model_dump(mode="json") | {"path": str(found.path)})
    else:
        print_blame(found)
    return 3 if found.errors else 0
