"""The gate's result in the terminal and in Markdown, and a new baseline in the terminal."""

from pathlib import Path

from whichtool.comparison.gate_result import GateCase, GateCell, GateResult
from whichtool.comparison.types import ToolChange
from whichtool.comparison.wording import diff_phrases
from whichtool.features.gate import wording
from whichtool.features.gate.baseline_file import Baseline
from whichtool.output.console import print_line, print_outline, warn
from whichtool.output.figures import percent
from whichtool.output.markdown import escape, render_markdown
from whichtool.output.outline import Block, Item, Paragraph, Phrase, Section, Table, visible_blocks
from whichtool.util.text import listed, plural, shorten

_MAX_CASES_IN_COMMENT = 20
_MAX_CASES_IN_TERMINAL = 1
_SCREEN_LINES = 24
_MAX_ITEMS = 10
_MAX_DIFF_PHRASES = 30
_VERDICT_STYLES = {"passed": "bold green", "failed": "bold red", "incomplete": "bold yellow"}


def print_gate(gate: GateResult) -> None:
    """The verdict comes first, and again at the end if it may have scrolled off the screen."""
    headline, style = wording.headline(gate), _VERDICT_STYLES[gate.verdict]
    outline = _gate_outline(gate, for_comment=False)
    closing = ["", wording.usage_sentence(gate)]
    if gate.verdict != "passed":
        closing.append(f"Next: {wording.advice(gate)}")
    if gate.run:
        closing.append(f"Report: {Path(gate.run) / 'report.html'}")
    print_line(f"{headline}\n", style)
    print_outline(outline)
    for line in closing:
        print_line(line)
    if 1 + sum(map(_line_count, visible_blocks(outline))) + len(closing) > _SCREEN_LINES:
        print_line(headline, style)


def _line_count(part: Block | Item) -> int:
    """Count lines before wrapping, including the blank line above a table or a section."""
    match part:
        case Table(rows):
            return 1 + len(rows)
        case Section(_, items):
            return 2 + sum(map(_line_count, items))
        case Item(_, children):
            return 1 + sum(map(_line_count, children))
    return 1


def gate_markdown(gate: GateResult) -> str:
    """Write a summary for a CI page or a pull-request comment. The verdict comes first."""
    blocks = [
        Paragraph(Phrase(wording.headline(gate), "strong")),
        *([Paragraph(wording.advice(gate))] if gate.verdict == "failed" else []),
        *_gate_outline(gate, for_comment=True),
        Paragraph(wording.usage_sentence(gate)),
    ]
    return f"## whichtool gate: {escape(gate.name)}\n\n{render_markdown(blocks)}\n"


def _gate_outline(gate: GateResult, for_comment: bool) -> list[Block]:
    """The terminal lists fewer cases than a comment, so that it fits one screen.

    A comment also repeats the run's notices, which the terminal showed before the run started.
    """
    suspect_lines = wording.suspect_lines(gate, 5 if for_comment else 1)
    suspects = [Item(Phrase(line, color="red")) for line in suspect_lines]
    errors = wording.error_causes(gate)
    notes = [
        f"{heading}: {listed(names, 10 if for_comment else 3)}"
        for heading, names in wording.noteworthy_cases(gate).items()
    ]
    if for_comment:
        errors = [shorten(error, 500) for error in errors]
        notes += gate.notices
    failing = [
        Section(heading, _case_items(gate, cases, for_comment))
        for heading, cases in wording.failing_cases(gate).items()
    ]
    has_risky = any(case.risky for _, case in gate.cases_with_status("regressed"))
    changes = _first([*map(_tool_item, gate.tool_changes)]) + [
        Item(line) for line in wording.change_lines(gate)
    ]
    return [
        *failing[:has_risky],
        Section(wording.SUSPECTS_HEADING, suspects),
        *([Table(wording.cell_rows(gate), right_aligned_from=2)] if gate.cells else []),
        *failing[has_risky:],
        Section("Missed", [Item(line) for line in gate.missed]),
        Section("Errors", [Item(Phrase(error, "code")) for error in errors]),
        Section(wording.UNTESTED_HEADING, _first([*map(Item, gate.untested)])),
        Section(wording.NEW_CASES_HEADING, _first([*map(Item, wording.new_case_lines(gate))])),
        Section(wording.XFAIL_HEADING, _first([*map(Item, wording.xfail_lines(gate))])),
        Section(wording.changes_heading(gate), changes),
        Section("Notes", [Item(line) for line in notes]),
    ]


def _first(items: list[Item]) -> list[Item]:
    rest = len(items) - _MAX_ITEMS
    return items if rest <= 0 else [*items[:_MAX_ITEMS], Item(f"and {rest:,} more, in the report")]


def _tool_item(change: ToolChange) -> Item:
    status = "" if change.status == "changed" else f" ({change.status})"
    edits = []
    for text in change.texts:
        label = [Phrase(text.parameter, "code"), Phrase(": ")] if text.parameter else []
        edits.append(Item(label + diff_phrases(text.spans)[:_MAX_DIFF_PHRASES]))
    edits += map(Item, change.structure)
    return Item([Phrase(change.tool, "name"), Phrase(status)], _first(edits))


def _case_items(
    gate: GateResult, cases: list[tuple[GateCell, GateCase]], for_comment: bool
) -> list[Item]:
    max_length = 350 if for_comment else 400
    shown = _MAX_CASES_IN_COMMENT if for_comment else _MAX_CASES_IN_TERMINAL
    items = []
    for cell, case in cases[:shown]:
        details = []
        for label, text in wording.case_details(gate, case):
            value = shorten(" ".join(text.splitlines()), max_length)
            details.append(Item([Phrase(f"{label + ':':<7}"), Phrase(value, "code")]))
        items.append(Item(Phrase(wording.case_name(gate, cell, case), "strong", "red"), details))
    rest = cases[shown:]
    if rest and for_comment:
        items.append(Item([Phrase(f"and {len(rest):,} more, in "), Phrase("gate.json", "code")]))
    elif rest:
        items.append(Item(f"and {len(rest):,} more, in the report"))
    return items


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
    print_outline([Table(rows, right_aligned_from=2)])
    print_line(f"\nSaved {path}, from {plural(baseline.repeats, 'repeat')}. Commit it.")
