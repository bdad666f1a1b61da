"""`whichtool report`."""

from pathlib import Path

from whichtool.cli.flags import Switch


def command(run: Path, /, *, json: Switch = False) -> int:
    """Score a stored run again and renew its report, with no request.

    Parameters
    ----------
    run
        A run's folder.
    json
        Print the results as JSON.
    """
    from whichtool.api.running import open_run, write_report
    from whichtool.cli.outcome import finish
    from whichtool.report.run.terminal import print_notices

    stored = open_run(run)
    write_report(stored)
    print_notices(stored.manifest.notices)
    return finish(stored, json)
