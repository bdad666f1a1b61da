"""`whichtool compare`."""

from pathlib import Path

from whichtool.cli.flags import RunFlags


def command(
    file: Path,
    /,
    *,
    before: str,
    after: str = "original",
    markdown: Path | None = None,
    flags: RunFlags = RunFlags(),
) -> int:
    """Tell whether one variant of the tools is really better than another.

    Parameters
    ----------
    file
        A suite or an eval file.
    before
        The variant to judge against, such as git:main, a rewrite or another tools file.
    after
        The variant to judge.
    markdown
        Also write a summary for a pull request to this file.
    """
    from whichtool.api.comparing import both_sides, compare
    from whichtool.api.running import dry_run
    from whichtool.cli.outcome import show_estimate
    from whichtool.cli.verdicts import finish

    if flags.dry_run:
        return show_estimate(dry_run(file, both_sides(flags.options(), before, after)), flags.json)
    return finish(compare(file, before, after, flags.options(), markdown=markdown), flags.json)
