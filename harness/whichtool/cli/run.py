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
    from whichtool.types.run import Run

    done = (dry_run if flags.dry_run else run)(file, flags.options())
    from whichtool.cli.outcome import finish, show_estimate  # late, so that requests start sooner

    return finish(done, flags.json) if isinstance(done, Run) else show_estimate(done, flags.json)
