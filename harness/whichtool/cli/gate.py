"""`whichtool gate`."""

from pathlib import Path

from whichtool.cli.flags import RunFlags


def command(
    file: Path,
    /,
    *,
    baseline: Path,
    junit: Path | None = None,
    markdown: Path | None = None,
    flags: RunFlags = RunFlags(),
) -> int:
    """Fail if anything has regressed since the baseline.

    Each case is asked once unless --repeats is given, and again if it has newly failed. The cache
    is never used. Exits 0 on a pass, 1 on a regression or a missed floor, 2 if under half of the
    baseline can be compared, and 3 on an outage.

    Parameters
    ----------
    file
        A suite or an eval file.
    baseline
        A file that `whichtool baseline` saved.
    junit
        Also write JUnit XML to this file.
    markdown
        Also write a Markdown summary to this file.
    """
    from whichtool.api.gating import estimate_gate, gate
    from whichtool.cli.outcome import show_estimate
    from whichtool.report.gate.terminal import print_gate
    from whichtool.report.shared.console import print_json

    options = flags.options()
    if flags.dry_run:
        return show_estimate(estimate_gate(file, baseline, options, (junit, markdown)), flags.json)
    found = gate(file, baseline, options, junit=junit, markdown=markdown)
    if flags.json:
        print_json(found.model_dump(mode="json"))
    else:
        print_gate(found)
    return found.exit_code
