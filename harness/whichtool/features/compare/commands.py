"""`whichtool compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import RunFlags, Switch


def compare_command(
    file: Path,
    /,
    *,
    before: str | None = None,
    after: str = "original",
    before_model: str | None = None,
    after_model: str | None = None,
    margin: float | None = None,
    fail_on_harm: Switch = False,
    max_gap: float = 3600,
    markdown: Path | None = None,
    flags: RunFlags = RunFlags(),
) -> int:
    """Tell whether one variant, or one model, is really better than another.

    Parameters
    ----------
    file
        A suite or an eval file.
    before
        The variant to judge against, such as git:main, a rewrite or another tools file.
    after
        The variant to judge.
    before_model
        The model to judge against.
    after_model
        The model to judge.
    margin
        A loss in percentage points. Exit with 1 unless it is ruled out.
    fail_on_harm
        Exit with 1 if any one tool clearly got worse or is gone, whatever the verdict.
    max_gap
        Seconds that may lie between the sides. Older cached replies are asked again.
    markdown
        Also write a summary for a pull request to this file.
    """
    from whichtool.command.estimates import show_estimate
    from whichtool.features.compare.api import compare, estimate_comparison, plan_comparison
    from whichtool.features.compare.summary import finish

    options, models = flags.options(), (before_model, after_model)
    if flags.dry_run:
        plan = plan_comparison(file, (before, after), models, options, margin, max_gap, markdown)
        return show_estimate(estimate_comparison(plan), flags.json)
    compared = compare(
        file,
        before,
        after,
        options,
        markdown=markdown,
        before_model=before_model,
        after_model=after_model,
        margin=margin,
        fail_on_harm=fail_on_harm,
        max_gap=max_gap,
    )
    return finish(compared, flags.json)


def diff_command(
    run_a: Path,
    run_b: Path | None = None,
    /,
    *,
    variant: Annotated[str | None, Parameter(name=["--variant", "-v"])] = None,
    before: str | None = None,
    after: str | None = None,
    model: Annotated[str | None, Parameter(name=["--model", "-m"])] = None,
    before_model: str | None = None,
    after_model: str | None = None,
    margin: float | None = None,
    fail_on_harm: Switch = False,
    out: Path | None = None,
    markdown: Path | None = None,
    json: Switch = False,
) -> int:
    """Compare two stored runs.

    Parameters
    ----------
    run_a
        The folder of the run before.
    run_b
        The folder of the run after. Leave it out to compare within RUN_A.
    variant
        The variant to take from both runs.
    before
        The variant to take from RUN_A.
    after
        The variant to take from RUN_B.
    model
        The model to take from both runs.
    before_model
        The model to take from RUN_A.
    after_model
        The model to take from RUN_B.
    margin
        A loss in percentage points. Exit with 1 unless it is ruled out.
    fail_on_harm
        Exit with 1 if any one tool clearly got worse or is gone, whatever the verdict.
    out
        An empty folder for the results; by default a new one under reports/.
    markdown
        Also write a summary for a pull request to this file.
    json
        Print the results as JSON.
    """
    from whichtool.features.compare.api import diff
    from whichtool.features.compare.summary import finish

    compared = diff(
        run_a,
        run_b,
        before=before or variant,
        after=after or variant,
        before_model=before_model or model,
        after_model=after_model or model,
        out=out,
        markdown=markdown,
        margin=margin,
        fail_on_harm=fail_on_harm,
    )
    return finish(compared, json)
