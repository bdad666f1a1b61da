"""The sentences that describe the gate's result in the terminal, Markdown, JUnit and the report.

All of them are plain text, which each renderer escapes.
"""

from whichtool.comparison.gate_result import GateCase, GateCell, GateResult, Suspect
from whichtool.comparison.setup import CHANGE_LABELS
from whichtool.comparison.wording import p_text
from whichtool.output.figures import money, percent
from whichtool.util.text import listed, plural

SUSPECTS_HEADING = "Tools to look at"
_MAX_SUSPECTS = 5


def change_lines(gate: GateResult) -> list[str]:
    nothing = "Nothing in the tools, prompts, cases or settings, nor in the model version reported."
    return [f"{CHANGE_LABELS[change.kind]}: {change.message}" for change in gate.changes] or [
        nothing
    ]


def headline(gate: GateResult) -> str:
    errors = sum(cell.errors for cell in gate.cells)
    unanswered = f"{plural(errors, 'trial')} got no answer"
    if gate.verdict == "incomplete":
        return f"Gate incomplete: {unanswered}, and the rest confirm no regression."
    if gate.verdict == "passed":
        left_out = _count_cases(gate.cases_with_status("new", "edited", "unfit"))
        cases = _count_cases(gate.cases_with_status("steady", "lower", "improved", "recovered"))
        remark = f" ({left_out:,} not compared everywhere)" if left_out else ""
        return f"Gate passed: no regression in {plural(cases, 'case')}{remark}."
    causes = "; ".join(_failure_causes(gate))
    notes = [f"Also, {unanswered}." if errors else "", machine_note(gate)]
    return " ".join([f"Gate failed: {causes}.", *filter(None, notes)])


def machine_note(gate: GateResult) -> str:
    """A caution for a failure of an in-process model whose baseline is from another machine."""
    failed = {cell.model for cases in failing_cases(gate).values() for cell, _ in cases}
    if not any(change.what == "machine" and change.model in failed for change in gate.changes):
        return ""
    return (
        "The baseline is from a different or unknown machine, which alone can change a local "
        "model's answers. Record it where the gate runs."
    )


def _failure_causes(gate: GateResult) -> list[str]:
    causes = []
    if gone := [suspect.tool for suspect in gate.suspects if suspect.role == "gone"]:
        causes.append(f"{listed(gone, 3)} {'are' if len(gone) > 1 else 'is'} gone")
    regressed = _count_cases(gate.cases_with_status("regressed"))
    if shared := [suspect for suspect in gate.suspects if suspect.role != "gone"]:
        verb = "expect" if shared[0].role == "expected" else "wrongly call"
        count = "all" if len(shared[0].cases) == regressed else f"{len(shared[0].cases):,}"
        causes.append(f"{regressed:,} cases regressed, and {count} of them {verb} {shared[0].tool}")
    elif regressed:
        causes.append(f"{plural(regressed, 'case')} regressed")
    if dropped := sum(cell.dropped for cell in gate.cells):
        where = f" in {dropped} of {len(gate.cells)} cells" if len(gate.cells) > 1 else ""
        causes.append(f"the pass rate dropped{where}")
    if gate.missed:
        causes.append(f"{plural(len(gate.missed), 'requirement')} missed")
    return causes


def suspect_lines(gate: GateResult) -> list[str]:
    return [suspect_sentence(suspect) for suspect in gate.suspects[:_MAX_SUSPECTS]]


def suspect_sentence(suspect: Suspect) -> str:
    count, names = len(suspect.cases), listed(suspect.cases, 5)
    if suspect.role == "gone":
        return f"{suspect.tool} is gone, and is expected by {plural(count, 'case')}: {names}"
    verb = "expected by" if suspect.role == "expected" else "wrongly called in"
    return f"{suspect.tool} is {verb} {count:,} regressed cases: {names}"


def _count_cases(pairs: list[tuple[GateCell, GateCase]]) -> int:
    """Count each case once, however many cells it is in."""
    return len({(case.suite, case.case_id) for _, case in pairs})


def cell_name(cell: GateCell) -> str:
    return f"{cell.variant} on {cell.model}"


def case_name(gate: GateResult, cell: GateCell, case: GateCase) -> str:
    return f"{case.suite}/{case.case_id}" + (f" ({cell_name(cell)})" if len(gate.cells) > 1 else "")


def cell_rows(gate: GateResult) -> list[list[str]]:
    """Make a table with a header and a row for each cell."""
    rows = [["Model", "Variant", "Cases", "Baseline", "Now (95% interval)", "Drop", "Errors"]]
    for cell in gate.cells:
        figures = ["-", "-", "not compared"]
        if cell.then is not None and cell.now is not None and cell.interval:
            low, high = map(percent, cell.interval)
            drop = f"{'yes' if cell.dropped else 'no'}, {p_text(cell.p_value or 0)}"
            if cell.merged:
                drop += f" on {plural(cell.compared - cell.merged, 'independent group')}"
            figures = [percent(cell.then), f"{percent(cell.now)} ({low} to {high})", drop]
        rows.append([cell.model, cell.variant, f"{cell.compared:,}", *figures, f"{cell.errors:,}"])
    return rows


def drop_sentence(cell: GateCell) -> str:
    return (
        f"The pass rate of {cell_name(cell)} fell from {percent(cell.then or 0)} to "
        f"{percent(cell.now or 0)} over {plural(cell.compared, 'case')} "
        f"({p_text(cell.p_value or 0)})."
    )


def case_details(gate: GateResult, case: GateCase) -> list[tuple[str, str]]:
    """Describe what one case asks, and how it did at baseline and now, as labels with texts."""
    now = f"passed {case.passed_now} of {case.trials_now}"
    if case.status == "regressed" and case.reasks:
        now += f", failed {plural(case.reasks, 're-ask')}"
    elif case.status == "recovered":
        now += f", then passed re-ask {case.reasks}"
    then = f"passed {case.passed_then} of {gate.baseline_repeats}"
    lines = {
        "asked": case.question,
        "then": case.then and f"{case.then}  ({then})",
        "now": case.now and f"{case.now}  ({now})",
        "why": case.reason,
        "error": case.error,
    }
    return [(label, text) for label, text in lines.items() if text]


def failing_cases(gate: GateResult) -> dict[str, list[tuple[GateCell, GateCase]]]:
    """Group the cases that made the gate fail under their headings."""
    lower = [
        (cell, case) for cell, case in gate.cases_with_status("lower", "recovered") if cell.dropped
    ]
    groups = {"Regressed": gate.cases_with_status("regressed"), "Part of the drop": lower}
    return {heading: pairs for heading, pairs in groups.items() if pairs}


def noteworthy_cases(gate: GateResult) -> dict[str, list[str]]:
    """Group the names of the cases that are worth a look, but fail nothing, under headings."""
    groups = {
        "Failed, then passed when asked again": [
            (cell, case) for cell, case in gate.cases_with_status("recovered") if not cell.dropped
        ],
        "Passed less often, which may be chance": [
            (cell, case) for cell, case in gate.cases_with_status("lower") if not cell.dropped
        ],
        "Never passed at baseline, passed now": gate.cases_with_status("improved"),
        "Not compared, and failing": [
            (cell, case) for cell, case in gate.cases_with_status("new", "edited") if case.reason
        ],
        "Not compared, because the variant's tools do not fit them": gate.cases_with_status(
            "unfit"
        ),
    }
    return {
        heading: [case_name(gate, *pair) for pair in pairs]
        for heading, pairs in groups.items()
        if pairs
    }


def error_causes(gate: GateResult) -> list[str]:
    """List the first error of each model, whether from its provider or from a check."""
    causes: dict[str, str] = {}
    for cell in gate.cells:
        for case in cell.cases:
            if case.error:
                causes.setdefault(cell.model, case.error)
    return [f"{model}: {cause}" for model, cause in causes.items()]


def changes_heading(gate: GateResult) -> str:
    commit = f", commit {gate.baseline_commit[:8]}" if gate.baseline_commit else ""
    return f"Changed since the baseline ({gate.baseline_created[:10]}{commit})"


def usage_sentence(gate: GateResult) -> str:
    cost = "cost unknown" if gate.cost is None else money(gate.cost)
    return f"{plural(gate.trials, 'trial')} and {plural(gate.reasks, 're-ask')}, {cost}."
