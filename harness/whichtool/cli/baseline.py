"""`whichtool baseline`."""

from pathlib import Path

from whichtool.cli.flags import RunFlags
from whichtool.errors import InputError


def command(file: Path, /, *, save: Path, flags: RunFlags = RunFlags()) -> int:
    """Record how the cases do today, for `gate` to compare with.

    Each case is asked 5 times unless --repeats is given. The cache is never used, and nothing is
    saved after a provider error.

    Parameters
    ----------
    file
        A suite or an eval file.
    save
        The JSON file to write and commit. An earlier baseline there is replaced.
    """
    from whichtool.api.gating import baseline, estimate_baseline
    from whichtool.cli.outcome import show_estimate
    from whichtool.report.gate.terminal import print_baseline
    from whichtool.report.shared.console import print_json

    options = flags.options()
    if options.min_pass is not None:
        raise InputError("a baseline records, and judges nothing. Give --min-pass to `gate`.")
    if flags.dry_run:
        return show_estimate(estimate_baseline(file, save, options), flags.json)
    recorded = baseline(file, save, options)
    if flags.json:
        print_json(recorded.model_dump(mode="json"))
    else:
        print_baseline(recorded, save)
    return 0
