"""`whichtool run`."""

from pathlib import Path

from whichtool.cli.flags import RunFlags


def command(file: Path, /, *, flags: RunFlags = RunFlags()) -> int:
    """Run a suite or an eval file, score it and write a report.

    Parameters
    ----------
    file
        A suite or an eval file.
    """
    from whichtool.api.running import dry_run, run
    from whichtool.cli.outcome import finish, show_estimate

    if flags.dry_run:
        return show_estimate(dry_run(file, flags.options()), flags.json)
    return finish(run(file, flags.options()), flags.json)
