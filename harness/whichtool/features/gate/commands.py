"""The commands `whichtool baseline` and `whichtool gate`."""

from pathlib import Path

from whichtool.command.flags import RunFlags
from whichtool.util.errors import InputError


def baseline_command(file: Path, /, *, save: Path, flags: RunFlags = RunFlags()) -> int:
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
    from whichtool.command.plan import show_estimate
    from whichtool.features.gate.api import plan_baseline
    from whichtool.features.gate.summary import print_baseline
    from whichtool.output.console import print_json

    options = flags.options()
    if options.min_pass is not None:
        raise InputError("a baseline records, and judges nothing. Give --min-pass to `gate`.")
    plan = plan_baseline(file, save, options)
    if flags.dry_run:
        return show_estimate(plan.estimate(), flags.json)
    recorded = plan.run()
    if flags.json:
        print_json(recorded.model_dump(mode="json"))
    else:
        print_baseline(recorded, save)
    return 0


def gate_command(
    file: Path,
    /,
    *,
    before: str | None = None,
    baseline: Path | None = None,
    junit: Path | None = None,
    markdown: Path | None = None,
    flags: RunFlags = RunFlags(),
) -> int:
    """Fail if anything has regressed since a commit or a baseline.

    Each case is asked once unless --repeats is given, and again if it has newly failed. The cache
    is never used. Exits 0 on a pass, 1 on a regression or a missed floor, 2 on bad input,
    and 3 on an outage.

    Parameters
    ----------
    file
        A suite or an eval file.
    before
        git:REF, the commit to compare with. Only the cases that the changes reach are asked.
    baseline
        A file that `whichtool baseline` saved, to compare with in place of a commit.
    junit
        Also write JUnit XML to this file.
    markdown
        Also write a Markdown summary to this file.
    """
    from whichtool.command.plan import show_estimate
    from whichtool.features.gate.api import Summaries, plan_gate
    from whichtool.features.gate.summary import print_gate
    from whichtool.output.console import print_json

    plan = plan_gate(file, baseline, before, flags.options(), Summaries(junit, markdown))
    if flags.dry_run:
        return show_estimate(plan.estimate(), flags.json)
    result = plan.run()
    if flags.json:
        print_json(result.model_dump(mode="json"))
    else:
        print_gate(result)
    return result.exit_code
