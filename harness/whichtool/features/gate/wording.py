"""The sentences that describe the gate's result in the terminal, Markdown, JUnit and the report.

All of them are plain text, which each renderer escapes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from whichtool.comparison.gate_result import GateCase, GateCell, GateResult, Suspect
from whichtool.comparison.types import ToolChange
from whichtool.comparison.wording import LARGE_GAP, p_text
from whichtool.output.figures import cases_text, money, percent
from whichtool.report.terminal import resume_hint
from whichtool.util.text import listed, plural, shorten

SUSPECTS_HEADING = "Tools to look at"
_MAX_SUSPECTS = 5
_RISKY_HEADING = "Regressed to a risky call (a wrong call that can change or delete data)"
UNTESTED_HEADING = "Gaps in the cases"
NEW_CASES_HEADING = "New and edited cases"
XFAIL_HEADING = "Known failures (xfail)"


def change_lines(gate: GateResult) -> list[str]:
    """The changes other than the word diffs of tools."""
    lines = [change.message for change in gate.changes]
    if lines or gate.tool_changes:
        return lines
    if gate.before and gate.cells:
        return ["No tool, prompt or case has changed, but the code of a python: model may have."]
    if gate.before:
        return ["No tool, prompt, case or model setting has changed."]
    return ["No tool, prompt, case or setting has changed, nor has the reported model version."]


def headline(gate: GateResult) -> str:
    errors = sum(cell.errors for cell in gate.cells)
    unanswered = f"{plural(errors, 'trial')} got no answer"
    if gate.verdict == "incomplete":
        return f"Gate incomplete: {unanswered}, so a regression cannot be ruled out."
    if gate.verdict == "passed":
        return " ".join([f"Gate passed: {_what_passed(gate)}.", *_cautions(gate)])
    causes = "; ".join(_failure_causes(gate))
    notes = [f"Also, {unanswered}." if errors else "", machine_note(gate)]
    return " ".join([f"Gate failed: {causes}.", *filter(None, notes)])


def _what_passed(gate: GateResult) -> str:
    if not gate.cells and gate.tool_changes:
        return "no case is offered the tools that changed, so no request was sent"
    if not gate.cells:
        return "nothing that the model sees has changed, so no request was sent"
    asked = [pair for pair in _all_cases(gate) if pair[1].status != "unreached"]
    compared = _count_cases([pair for pair in asked if pair[1].passed_then is not None])
    left_out = _count_cases(asked) - compared
    if not compared:
        return f"{plural(left_out, 'case')} ran, with no earlier result to compare with"
    # The gate cannot see a case break that was failing already, so the count alone would mislead.
    passed_then = _case_keys(pair for pair in asked if pair[1].passed_then)
    failed_then = _case_keys(pair for pair in asked if pair[1].passed_then == 0) - passed_then
    passed_now = _case_keys(pair for pair in asked if pair[1].passed_now)
    new = _case_keys(pair for pair in asked if pair[1].edit == "new")
    counts = {
        "newly passing": len(failed_then & passed_now),
        "new and failing": len((failed_then & new) - passed_now),
        "still failing": len(failed_then - new - passed_now),
        "more not compared": left_out,
    }
    remarks = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f"no regression in {plural(compared, 'case')}" + (f" ({remarks})" if remarks else "")


def _cautions(gate: GateResult) -> list[str]:
    """What a reviewer should look at although the gate passed."""
    counts = {
        what: sum(len(c.names) for c in gate.changes if (c.kind, c.what) == ("cases", what))
        for what in ("removed", "edited")
    }
    counts["failing under xfail"] = _count_cases(gate.cases_with_status("xfailed"))
    parts = [f"{plural(count, 'case')} {what}" for what, count in counts.items() if count]
    return [f"To review: {', '.join(parts)}."] if parts else []


def _all_cases(gate: GateResult) -> list[tuple[GateCell, GateCase]]:
    return [(cell, case) for cell in gate.cells for case in cell.cases]


def advice(gate: GateResult) -> str:
    """What to try next. It is shown only if the gate did not pass."""
    if gate.verdict == "incomplete":
        return resume_hint(gate.run or "DIR")
    accept = "edit the cases" if gate.before else "edit the cases or record the baseline again"
    if any(suspect.role == "unchosen" for suspect in gate.suspects):
        return "Reword the new tool's description, or mark its cases with xfail."
    if gone := [suspect.tool for suspect in gate.suspects if suspect.role == "gone"]:
        again = "" if gate.before else " and record the baseline again"
        return f"Bring back {listed(gone, 3)}, or edit the cases that expect it{again}."
    if gate.missed and not failing_cases(gate):
        return "Open the report to see the trials that failed."
    if machine_note(gate):
        return "Record the baseline on the kind of machine that runs the gate."
    if gate.before:
        return (
            f"Fix or undo the change. If the new behaviour is right, {accept}. To let a case fail "
            'for now, add "xfail: REASON" to it.'
        )
    kinds = {change.kind for change in gate.changes}
    if kinds & {"tools", "prompt", "settings"}:
        advice = "To see whether your edit is the cause, undo it and run the gate again."
    elif "model_version" in kinds:
        advice = "Pin the earlier model version, or reword the tools for this one."
    else:
        advice = "Look for a change in the model, or in the server or code that runs it."
    return f"{advice} If the new behaviour is right, {accept}."


def held_out_sentence(gate: GateResult) -> str:
    count, regressed = gate.count_held_out()
    if not count:
        return ""
    return (
        f"The gate also ran {plural(count, 'held-out case')}, and {regressed or 'none'} "
        "regressed. They count only in the gate's verdict and its own pass rates."
    )


def machine_note(gate: GateResult) -> str:
    """A caution for a failure of an in-process model whose baseline is from another machine."""
    failed = {cell.model for cases in failing_cases(gate).values() for cell, _ in cases}
    if not any(change.what == "machine" and change.model in failed for change in gate.changes):
        return ""
    return (
        "The baseline is from a different or unknown machine, which alone can change a local "
        "model's answers."
    )


def _failure_causes(gate: GateResult) -> list[str]:
    causes = []
    if risky := failing_cases(gate).get(_RISKY_HEADING):
        count = _count_cases(risky)
        tools = listed(dict.fromkeys(name for _, case in risky for name in case.risky_tools), 3)
        verb = "makes" if count == 1 else "make"
        causes.append(f"{plural(count, 'case')} now {verb} a risky call{tools and f' to {tools}'}")
    if unchosen := {suspect.tool for suspect in gate.suspects if suspect.role == "unchosen"}:
        noun, verb = ("tools", "are") if len(unchosen) > 1 else ("tool", "is")
        causes.append(f"the new {noun} {listed(sorted(unchosen), 3)} {verb} never chosen")
    if gone := [suspect.tool for suspect in gate.suspects if suspect.role == "gone"]:
        causes.append(f"{listed(gone, 3)} {'are' if len(gone) > 1 else 'is'} gone")
    regressed = _count_cases(gate.cases_with_status("regressed"))
    if shared := [suspect for suspect in gate.suspects if suspect.role in ("expected", "called")]:
        verb = "expect" if shared[0].role == "expected" else "wrongly call"
        share = "all" if len(shared[0].cases) == regressed else f"{len(shared[0].cases):,}"
        if regressed > _count_cases(risky or []):
            cases = f"{regressed:,} cases regressed{' in all' if risky else ''}"
            causes.append(f"{cases}, and {share} of them {verb} {shared[0].tool}")
        elif shared[0].role == "expected":
            causes[0] += f", and {share} of them expect {shared[0].tool}"
    elif regressed > _count_cases(risky or []):
        causes.append(f"{plural(regressed, 'case')} regressed{' in all' if risky else ''}")
    if dropped := [cell for cell in gate.cells if cell.dropped]:
        causes.append(f"the pass rate dropped {_where_dropped(gate, dropped)}")
    if any(miss.score != "forbidden" for miss in gate.misses):
        causes.append("a floor was missed")
    if any(miss.score == "forbidden" for miss in gate.misses):
        causes.append("a forbidden tool was called")
    # Older results hold only the sentences in `missed`.
    return causes or ["a requirement was missed"]


def _where_dropped(gate: GateResult, dropped: list[GateCell]) -> str:
    if len(dropped) > 1:
        return f"in {len(dropped)} of {len(gate.cells)} combinations of model and variant"
    (cell,) = dropped
    where = f" with {cell_name(cell)}" if len(gate.cells) > 1 else ""
    if tested := _tested_drop(cell):
        return f"{tested}{where}, {_tested_cases(cell)}"
    return f"from {percent(cell.then)} to {percent(cell.now)}{where}"


def _count_xfail(cell: GateCell) -> int:
    known = (case for case in cell.cases if case.status in ("xfailed", "xpassed"))
    return sum(case.passed_then is not None for case in known)


def _tested_cases(cell: GateCell) -> str:
    parts = ["counting one case of each group"] if cell.merged else []
    if count := _count_xfail(cell):
        parts.append(f"without {plural(count, 'xfail case')}")
    return " and ".join(parts)


def _tested_drop(cell: GateCell) -> str:
    """The drop that was tested, if it is not the one in all cases. That one may even be a rise."""
    if cell.tested is None or cell.then is None or cell.now is None:
        return ""
    then, now = cell.tested
    is_similar = cell.now < cell.then and abs((then - now) - (cell.then - cell.now)) < LARGE_GAP
    return "" if is_similar else f"from {percent(then)} to {percent(now)}"


def suspect_lines(gate: GateResult, max_cases: int = 5) -> list[str]:
    return [suspect_sentence(suspect, max_cases) for suspect in gate.suspects[:_MAX_SUSPECTS]]


def suspect_sentence(suspect: Suspect, max_cases: int = 5) -> str:
    count, names = len(suspect.cases), listed(suspect.cases, max_cases)
    if suspect.role == "gone":
        return f"{suspect.tool} is gone, and is expected by {plural(count, 'case')}: {names}"
    if suspect.role == "unchosen":
        where = f"the {plural(count, 'case')} written for it"
        return f"{suspect.tool} is new, and {suspect.model} never chose it in {where}: {names}"
    verb = "expected by" if suspect.role == "expected" else "wrongly called in"
    return f"{suspect.tool} is {verb} {count:,} regressed cases: {names}"


def _count_cases(pairs: list[tuple[GateCell, GateCase]]) -> int:
    """Count each case once, however many cells it is in."""
    return len(_case_keys(pairs))


def _case_keys(pairs: Iterable[tuple[GateCell, GateCase]]) -> set[tuple[str, str]]:
    return {(case.suite, case.case_id) for _, case in pairs}


def cell_name(cell: GateCell) -> str:
    return f"{cell.variant} on {cell.model}"


def case_name(gate: GateResult, cell: GateCell, case: GateCase) -> str:
    return f"{case.suite}/{case.case_id}" + (f" ({cell_name(cell)})" if len(gate.cells) > 1 else "")


def cell_rows(gate: GateResult, with_p_values: bool = False) -> list[list[str]]:
    """Make a table with a header and a row for each cell."""
    then = "Before" if gate.before else "Baseline"
    rows = [["Model", "Variant", "Cases", then, "Now (95% interval)", "Significant drop", "Errors"]]
    for cell in gate.cells:
        figures = ["-", "-", "not compared"]
        if cell.then is not None and cell.now is not None and cell.interval:
            low, high = map(percent, cell.interval)
            drop = "yes" if cell.dropped else "no"
            drop += ", by group" if cell.dropped and cell.merged and _tested_drop(cell) else ""
            drop += f", without {count:,} xfail" if (count := _count_xfail(cell)) else ""
            if with_p_values:
                drop += f", {p_text(cell.p_value or 0)}"
                groups = plural(cell.compared - cell.merged - count, "independent group")
                drop += f" on {groups}" if cell.merged else ""
            figures = [percent(cell.then), f"{percent(cell.now)} ({low} to {high})", drop]
        rows.append([cell.model, cell.variant, f"{cell.compared:,}", *figures, f"{cell.errors:,}"])
    return rows


def drop_sentence(cell: GateCell) -> str:
    variant = "" if cell.variant == "original" else f" with {cell.variant}"
    if tested := _tested_drop(cell):
        return (
            f"The pass rate on {cell.model}{variant} fell {tested}, {_tested_cases(cell)} "
            f"(one-sided {p_text(cell.p_value or 0)}). Over all {plural(cell.compared, 'case')}, "
            f"it went from {percent(cell.then)} to {percent(cell.now)}."
        )
    return (
        f"The pass rate on {cell.model}{variant} fell from {percent(cell.then or 0)} to "
        f"{percent(cell.now or 0)} over {cases_text(cell.compared, cell.compared - cell.merged)} "
        f"(one-sided {p_text(cell.p_value or 0)})."
    )


def case_details(gate: GateResult, case: GateCase) -> list[tuple[str, str]]:
    """Describe what one case asks, and how it did before and now, as labels with texts."""
    is_newly_risky = case.status == "regressed" and case.risky
    lines = {
        "asked": case.question,
        "before": case.then,
        "now": case.now,
        "why": case.reason,
        "trials": passes_text(gate, case),
        "risky": is_newly_risky
        and f"{plural(case.risky_then, 'trial')} before, {case.risky_now} now",
        "error": case.error,
    }
    return [(label, text) for label, text in lines.items() if text]


def passes_text(gate: GateResult, case: GateCase) -> str:
    """After an error, the confirmation runs are left out, as one of them may have no answer."""
    if not case.trials_now:
        return ""
    runs = 0 if case.error else case.reasks
    now = f"{case.passed_now + (case.reasks_passed if runs else 0)} of {case.trials_now + runs}"
    if case.passed_then is None:
        return f"passed {now}"
    passed_then, trials_then = case.passed_then, case.trials_then or gate.baseline_repeats
    if gate.before and runs:
        passed_then, trials_then = passed_then + case.reasks_passed_then, trials_then + runs
    remark = " (including confirmation runs)" if runs else ""
    return f"passed {passed_then} of {trials_then} before and {now} now{remark}"


def failing_cases(gate: GateResult) -> dict[str, list[tuple[GateCell, GateCase]]]:
    """Group the cases that made the gate fail under their headings."""
    lower = [
        (cell, case) for cell, case in gate.cases_with_status("lower", "recovered") if cell.dropped
    ]
    # The terminal shows only the first case, so it must be one that the headline is about.
    typical = {name for suspect in gate.suspects[:1] for name in suspect.cases}
    regressed = sorted(
        gate.cases_with_status("regressed"),
        key=lambda pair: f"{pair[1].suite}/{pair[1].case_id}" not in typical,
    )
    groups = {
        _RISKY_HEADING: [(cell, case) for cell, case in regressed if case.risky],
        "Regressed": [(cell, case) for cell, case in regressed if not case.risky],
        "Passed less often, and part of the drop": lower,
    }
    return {heading: pairs for heading, pairs in groups.items() if pairs}


def new_case_lines(gate: GateResult) -> list[str]:
    """The results of the new and edited cases, by the tools that they expect, the worst first."""
    groups: dict[tuple[str, str, str], list[GateCase]] = defaultdict(list)
    for cell, case in _all_cases(gate):
        if edit := case.edit or (case.status if case.status in ("new", "edited") else None):
            where = f" ({cell_name(cell)})" if len(gate.cells) > 1 else ""
            groups[", ".join(case.expected) or "no call", edit, where].append(case)
    lines = []
    for (tools, kind, where), cases in groups.items():
        passed, trials = sum(c.passed_now for c in cases), sum(c.trials_now for c in cases)
        names = listed((f"{case.suite}/{case.case_id}" for case in cases), 6)
        reason = next((f" ({shorten(case.reason, 100)})" for case in cases if case.reason), "")
        subject = f"{plural(len(cases), f'{kind} case')} expecting {tools}{where}"
        line = f"{subject} passed {passed} of {plural(trials, 'trial')}: {names}{reason}"
        lines.append((passed / max(trials, 1), line))
    return [line for _, line in sorted(lines, key=lambda entry: entry[0])]


def xfail_lines(gate: GateResult) -> list[str]:
    """The known failures: risky ones first, then those that passed before this change."""
    pairs = gate.cases_with_status("xfailed")
    lines = []
    for cell, case in sorted(pairs, key=lambda pair: (not pair[1].risky, not pair[1].passed_then)):
        facts = ["makes a risky call"] * case.risky + ["passed before"] * bool(case.passed_then)
        remark = f" ({', '.join(facts)})" if facts else ""
        lines.append(f"{case_name(gate, cell, case)}{remark}: {shorten(case.xfail or '', 200)}")
    return lines


def noteworthy_cases(gate: GateResult) -> dict[str, list[str]]:
    """Group the names of the cases that are worth a look, but fail nothing, under headings."""
    groups = {
        "Passing now, so remove their xfail": gate.cases_with_status("xpassed"),
        "Newly passing": gate.cases_with_status("improved"),
        "Failed, but confirmation runs showed no regression": [
            (cell, case) for cell, case in gate.cases_with_status("recovered") if not cell.dropped
        ],
        "Passed less often, which may be chance": [
            (cell, case) for cell, case in gate.cases_with_status("lower") if not cell.dropped
        ],
        "Not compared, as the variant's tools cannot express them": gate.cases_with_status("unfit"),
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
    """A baseline's commit is not named, as the baseline may have had uncommitted edits."""
    if not gate.before:
        return f"Changed since the baseline of {gate.baseline_created[:10]}"
    commit = f", commit {gate.baseline_commit[:8]}" if gate.baseline_commit else ""
    return f"Changed since {gate.before}{commit}"


def changed_tools(gate: GateResult) -> list[ToolChange]:
    """The tool that the most regressed cases expect or call comes first."""
    regressed = gate.cases_with_status("regressed")
    involved = Counter(tool for _, case in regressed for tool in {*case.expected, *case.called})
    return sorted(gate.tool_changes, key=lambda change: -involved[change.tool])


def usage_sentence(gate: GateResult) -> str:
    skipped = f"Skipped {plural(gate.not_asked, 'case')} that no change affects."
    sentences = [skipped] if gate.not_asked else []
    if gate.trials:
        sides = " (before and after together)" if gate.before else ""
        runs = f", plus {plural(gate.reasks, 'confirmation run')}" if gate.reasks else ""
        trials = plural(gate.trials, "trial")
        sentences.insert(0, f"Usage: {trials}{sides}{runs}; cost {money(gate.cost)}.")
    return " ".join(sentences)
