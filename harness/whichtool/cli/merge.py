"""`whichtool merge`."""

from pathlib import Path

from whichtool.cli.flags import Switch


def command(*runs: Path, out: Path | None = None, json: Switch = False) -> int:
    """Join the shards of a run into one ordinary run.

    Parameters
    ----------
    runs
        The folder of every shard.
    out
        An empty folder for the joined run; by default a new one under reports/.
    json
        Print the results as JSON.
    """
    from whichtool.api.running import merge
    from whichtool.cli.outcome import finish
    from whichtool.report.run.terminal import print_notices

    merged = merge(runs, out)
    print_notices(merged.manifest.notices)
    return finish(merged, json)
