"""`whichtool compare`."""

from pathlib import Path

from whichtool.cli.flags import RunFlags, Switch


def command(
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
    from whichtool.api.comparing import compare, estimate_comparison, plan_comparison
    from whichtool.cli.outcome import show_estimate
    from whichtool.cli.verdicts import finish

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
