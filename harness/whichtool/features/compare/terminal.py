"""The result of `compare` and `diff` in the terminal."""

from whichtool.comparison import wording
from whichtool.comparison.arm import Grid
from whichtool.comparison.outline import terminal_outline
from whichtool.comparison.types import Comparison
from whichtool.features.compare.api import Compared
from whichtool.output.screen import print_screen
from whichtool.report.findings import is_probe
from whichtool.report.page_data import PageData
from whichtool.report.terminal import missed_lines, resume_hint
from whichtool.util.text import listed, plural


def _only_probes(compared: Compared) -> bool:
    if compared.run is None:
        return False
    page = PageData(Grid.of(compared.run), compared.comparisons)
    return all(is_probe(page, comparison) for comparison in compared.comparisons)


def _has_done_harm(comparison: Comparison) -> bool:
    """A margin that is not met may only mean that there are too few cases."""
    return comparison.verdict == "worse" or bool(comparison.harmed)


def print_compared(compared: Compared, report: str) -> None:
    run, failures = compared.run, missed_lines(compared.missed)
    harmed = dict.fromkeys(tool for one in compared.comparisons for tool in one.harmed)
    if harmed and compared.fail_on_harm:
        failures.append(f"Failed because of --fail-on-harm. Harmed tools: {listed(harmed, 5)}.")
    advice = []
    if run and run.errors:
        failures.append(f"Incomplete: {plural(run.errors, 'trial')} got no reply.")
        advice = [resume_hint(str(compared.path))]
    elif compared.held_out and any(map(_has_done_harm, compared.comparisons)):
        advice = ["Undo the edit, or improve it on the working cases before you use another try."]
    elif not (compared.held_out or compared.missed or _only_probes(compared)):
        # The advice is to read cases or to keep the change, which would be wrong otherwise.
        advice = [wording.overall_next_step(compared.comparisons)]
    tries = compared.held_out.sentences() if compared.held_out else []
    outline = terminal_outline(compared.comparisons, advice, failures)
    print_screen(outline, [*tries, f"Report: {report}"])
