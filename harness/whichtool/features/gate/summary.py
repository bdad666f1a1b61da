"""The gate's result in the terminal and in Markdown, and a new baseline in the terminal."""

from pathlib import Path

from whichtool.comparison.gate_result import GateCase, GateCell, GateResult
from whichtool.comparison.outline import tool_edits_item
from whichtool.features.gate import wording
from whichtool.features.gate.baseline_file import Baseline
from whichtool.output.console import print_outline, warn
from whichtool.output.figures import percent
from whichtool.output.markdown import escape, render_markdown
from whichtool.output.outline import (
    Alert,
    Block,
    Detail,
    Item,
    Paragraph,
    Phrase,
    Section,
    Table,
    abridged,
)
from whichtool.output.screen import next_steps, print_screen
from whichtool.report.terminal import missed_lines
from whichtool.util.text import listed, plural, shorten

_MAX_ITEMS_IN_COMMENT, _MAX_LENGTH_IN_COMMENT = 10, 500
_MAX_ERROR_LENGTH = 500
_VERDICT_COLORS = {"passed": "green", "failed": "red", "incomplete": "yellow"}


def print_gate(gate: GateResult) -> None:
    """What made the gate fail comes before the figures, which give way if the screen is full."""
    failing = _failing_sections(gate)
    blocks: list[Block] = [
        Paragraph(Phrase(wording.headline(gate), "strong", _VERDICT_COLORS[gate.verdict])),
        *(Paragraph(Phrase(line, color="red")) for line in missed_lines(gate.missed)),
        *next_steps([wording.advice(gate)] if gate.verdict != "passed" else []),
        *(Alert(shorten(error, _MAX_ERROR_LENGTH)) for error in wording.error_causes(gate)),
        *failing[:1],
        _changes(gate),
        *_case_reviews(gate),
        _suspects(gate, max_cases=2),
        Detail(_rates(gate)),
        *failing[1:],
        *_notes(gate, max_cases=3),
    ]
    usage = wording.usage_sentence(gate)
    if gate.run:
        print_screen(blocks, [usage, f"Report: {Path(gate.run) / 'report.html'}"])
    else:  # No report holds the rest, so nothing is cut.
        print_outline([*blocks, Paragraph(usage)])


def gate_markdown(gate: GateResult) -> str:
    """Write a summary for a CI page or a pull-request comment. The verdict comes first.

    It repeats the run's notices, which the terminal showed before the run started.
    """
    failing = _failing_sections(gate)
    has_risky = any(case.risky for _, case in gate.cases_with_status("regressed"))
    blocks: list[Block] = [
        Paragraph(Phrase(wording.headline(gate), "strong")),
        *([Paragraph(wording.advice(gate))] if gate.verdict == "failed" else []),
        *failing[:has_risky],
        _suspects(gate, max_cases=5),
        *_rates(gate),
        *failing[has_risky:],
        Section("Missed", [*map(Item, gate.missed)]),
        Section("Errors", [Item(Phrase(error, "code")) for error in wording.error_causes(gate)]),
        *_case_reviews(gate),
        _changes(gate),
        *_notes(gate, max_cases=10),
        Section("Warnings", [*map(Item, gate.notices)]),
        Paragraph(wording.usage_sentence(gate)),
    ]
    limits = _MAX_ITEMS_IN_COMMENT, _MAX_LENGTH_IN_COMMENT
    blocks = [abridged(block, *limits) if isinstance(block, Section) else block for block in blocks]
    return f"## whichtool gate: {escape(gate.name)}\n\n{render_markdown(blocks)}\n"


def _failing_sections(gate: GateResult) -> list[Section]:
    return [
        Section(heading, [_case_item(gate, *pair) for pair in cases])
        for heading, cases in wording.failing_cases(gate).items()
    ]


def _case_item(gate: GateResult, cell: GateCell, case: GateCase) -> Item:
    details = [
        Item([Phrase(f"{label + ':':<8}"), Phrase(" ".join(text.splitlines()), "code")])
        for label, text in wording.case_details(gate, case)
    ]
    return Item(Phrase(wording.case_name(gate, cell, case), "strong", "red"), details)


def _suspects(gate: GateResult, max_cases: int) -> Section:
    lines = wording.suspect_lines(gate, max_cases)
    return Section(wording.SUSPECTS_HEADING, [Item(Phrase(line, color="red")) for line in lines])


def _rates(gate: GateResult) -> list[Block]:
    return [Table(wording.cell_rows(gate), right_aligned_from=2)] if gate.cells else []


def _changes(gate: GateResult) -> Section:
    tools = map(tool_edits_item, wording.changed_tools(gate))
    items = [*tools, *map(Item, wording.change_lines(gate))]
    return Section(wording.changes_heading(gate), items)


def _case_reviews(gate: GateResult) -> list[Section]:
    """Changes to the cases, which fail nothing but could hide a regression."""
    return [
        Section(wording.UNTESTED_HEADING, [*map(Item, gate.untested)]),
        Section(wording.NEW_CASES_HEADING, [*map(Item, wording.new_case_lines(gate))]),
        Section(wording.XFAIL_HEADING, [*map(Item, wording.xfail_lines(gate))]),
    ]


def _notes(gate: GateResult, max_cases: int) -> list[Section]:
    return [
        Section(f"{heading} ({len(names):,})", [Item(listed(names, max_cases))])
        for heading, names in wording.noteworthy_cases(gate).items()
    ]


def print_baseline(baseline: Baseline, path: Path) -> None:
    rows = [["Model", "Variant", "Cases", "Pass rate", "Always pass", "Sometimes", "Never"]]
    for model, variants in baseline.results.items():
        for variant, suites in variants.items():
            passes = [outcome.passed for cases in suites.values() for outcome in cases.values()]
            always, never = passes.count(baseline.repeats), passes.count(0)
            counts = (f"{count:,}" for count in (always, len(passes) - always - never, never))
            pass_rate = percent(sum(passes) / (len(passes) * baseline.repeats))
            rows.append([model, variant, f"{len(passes):,}", pass_rate, *counts])
            if never == len(passes):
                warn(f"No case passes for {variant} on {model}, so the gate cannot fail there.")
    saved = f"Saved the baseline {path}, with {plural(baseline.repeats, 'trial')} of each case."
    print_outline(
        [
            Paragraph(Phrase(saved, "strong")),
            *next_steps(["Commit it, and pass it to `whichtool gate` with --baseline."]),
            Table(rows, right_aligned_from=2),
        ]
    )
