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
    from whichtool.report.authoring.blame import print_blame
    from whichtool.report.run.terminal import print_notices
    from whichtool.store.blames import read_blame

    stored = open_run(run)
    write_report(stored)
    if stored.path and not json and (blame := read_blame(stored.path)):
        print_blame(blame)
        return 3 if blame.errors else 0
    print_notices(stored.manifest.notices)
    return finish(stored, json)
