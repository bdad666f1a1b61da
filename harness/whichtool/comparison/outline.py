"""A comparison as an outline, which the terminal prints and `compare` also writes as Markdown."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from whichtool.comparison import wording
from whichtool.comparison.types import (
    CaseChange,
    Comparison,
    PromptChange,
    RiskyCase,
    Span,
    ToolChange,
    Unpaired,
)
from whichtool.comparison.wording import diff_phrases
from whichtool.output.console import print_line, print_outline
from whichtool.output.outline import (
    Alert,
    Block,
    Indented,
    Item,
    Paragraph,
    Phrase,
    Section,
    Table,
)
from whichtool.util.text import plural, shorten

_LABEL_COLORS = {"better": "green", "no worse": "green", "worse": "red", "riskier": "red"}
_BRIEF_WARNINGS = ("identical", "model_version", "far_apart", "one_sided_errors")
"""The warnings that a brief outline keeps. It follows a run, which prints its own notices and
whose variants differ in more than wording on purpose."""


@dataclass(frozen=True)
class OutlineLimits:
    """How much of a comparison an outline shows. The report has the rest."""

    tools: int = 8
    texts: int = 6
    """The number of changed prompts, and of changes to one tool."""
    cases: int = 15
    fixed_cases: int = 10
    all_figures: bool = True
    """Whether to show every score, and each changed tool's broken and fixed cases."""
    diff_spans: int = sys.maxsize
    warning_length: int = sys.maxsize
    question_length: int = 80
    reason_length: int = 200


_ONE_SCREEN = OutlineLimits(tools=3, texts=3, cases=2, fixed_cases=1, all_figures=False)


def print_comparisons(comparisons: Sequence[Comparison], detail: bool = True) -> None:
    """Without `detail`, print only the verdicts and what a reader needs in order to trust them."""
    limits = _ONE_SCREEN if detail else OutlineLimits(cases=5)
    outlines = [comparison_outline(comparison, limits, detail) for comparison in comparisons]
    if holm_note := holm_outline(comparisons):
        outlines.append(holm_note)
    for index, outline in enumerate(outlines):
        if detail and index:
            print_line()
        print_outline(outline)


def holm_outline(comparisons: Sequence[Comparison]) -> list[Block]:
    """Say that the p-values are adjusted, if there were several comparisons."""
    count = max((comparison.comparisons for comparison in comparisons), default=1)
    if count == 1:
        return []
    return [Paragraph(Phrase(f"p-values are Holm-adjusted over {count} comparisons.", color="dim"))]


def comparison_outline(
    comparison: Comparison, limits: OutlineLimits, detail: bool = True
) -> list[Block]:
    answer = wording.label(comparison)
    label = Phrase(answer.upper(), "strong", _LABEL_COLORS.get(answer, "yellow"))
    warnings = [
        f"Warning: {warning}"
        for warning in comparison.warnings
        if detail or warning.code in _BRIEF_WARNINGS
    ]
    unlisted = [case for case in comparison.unpaired if not (detail and case.answered)]
    warnings += wording.unpaired_lines(unlisted, limits.cases)
    blocks: list[Block] = [
        Paragraph([label, Phrase(f"  {wording.verdict_sentence(comparison)}")]),
        Indented([Paragraph(text) for text in wording.verdict_notes(comparison)]),
        Indented([Alert(shorten(text, limits.warning_length)) for text in warnings]),
    ]
    risky = [_risky_item(case, limits) for case in comparison.risky if case.id]
    new = sorted(
        (c for c in comparison.unpaired if c.answered), key=lambda c: c.passed / c.answered
    )
    if detail and (risky or new):
        sections = {"Became risky": risky, "New or changed": [_new_item(c, limits) for c in new]}
        blocks.append(
            Indented(
                [
                    Section(
                        f"{heading} ({len(items):,})", _first_items(items, limits.cases, "case")
                    )
                    for heading, items in sections.items()
                ]
            )
        )
    if detail and comparison.cases:
        blocks.append(Indented(_detail_blocks(comparison, limits), "Scores, edits and cases"))
    return blocks


def _detail_blocks(comparison: Comparison, limits: OutlineLimits) -> list[Block]:
    prompts = [_prompt_item(comparison, change, limits) for change in comparison.changed_prompts]
    tools = [_tool_item(comparison, change, limits) for change in comparison.changed_tools]
    shifts = [Item(text) for text in wording.other_shift_sentences(comparison, limits.tools)]
    shifts_heading = "Other calls that moved" if tools else "Calls that moved"
    broken = [_case_item(case, limits) for case in comparison.changed_cases if not case.fixed]
    fixed = [_case_item(case, limits) for case in comparison.changed_cases if case.fixed]
    scores = Table([("", "before", "after"), *wording.score_rows(comparison)])
    return [
        scores if limits.all_figures else Paragraph(wording.pass_rate_sentence(comparison)),
        *map(Paragraph, wording.measurement_notes(comparison)),
        Section("Changed prompts", _first_items(prompts, limits.texts, "prompt")),
        Section("Changed tools", _first_items(tools, limits.tools, "tool")),
        Section(shifts_heading, _first_items(shifts, limits.tools, "move")),
        Section(f"Broken ({len(broken):,})", _first_items(broken, limits.cases, "case")),
        Section(f"Fixed ({len(fixed):,})", _first_items(fixed, limits.fixed_cases, "case")),
    ]


def _first_items(items: list[Item], limit: int, noun: str) -> list[Item]:
    """Keep the first items, and add one that counts the rest."""
    if len(items) <= limit:
        return items
    rest = plural(len(items) - limit, f"more {noun}")
    return [*items[:limit], Item(Phrase(f"and {rest} in the report", color="dim"))]


def _prompt_item(comparison: Comparison, change: PromptChange, limits: OutlineLimits) -> Item:
    title = Phrase(wording.prompt_title(comparison, change), "strong")
    return Item(title, [Item(_diff_line(change.spans, limits))])


def _tool_item(comparison: Comparison, change: ToolChange, limits: OutlineLimits) -> Item:
    title = [Phrase(change.tool, "name")]
    if change.status != "changed":
        title.append(Phrase(f" ({change.status})"))
    edits = []
    for text in change.texts:
        label = [Phrase(text.parameter, "code"), Phrase(": ")] if text.parameter else []
        edits.append(Item(label + _diff_line(text.spans, limits)))
    edits += map(Item, change.structure)
    lines = [wording.tool_shifts_text(comparison, change.tool)]
    if limits.all_figures:
        lines += wording.tool_case_lines(change)
    effects = [Item(Phrase(line, color="cyan")) for line in lines if line]
    return Item(title, _first_items(edits, limits.texts, "change") + effects)


def _diff_line(spans: Sequence[Span], limits: OutlineLimits) -> list[Phrase]:
    phrases = diff_phrases(spans)
    if len(phrases) <= limits.diff_spans:
        return phrases
    return [*phrases[: limits.diff_spans], Phrase("…")]


def _risky_item(case: RiskyCase, limits: OutlineLimits) -> Item:
    counts = f"{case.before}/{case.answered[0]} -> {case.after}/{case.answered[1]} risky"
    return _case_lines(case.id, counts, case.question, f"now: {case.reason}", limits)


def _new_item(case: Unpaired, limits: OutlineLimits) -> Item:
    return _case_lines(case.id, f"{case.passed}/{case.answered}", "", case.detail, limits)


def _case_item(case: CaseChange, limits: OutlineLimits) -> Item:
    counts = f"{case.before}/{case.answered[0]} -> {case.after}/{case.answered[1]}"
    reason = f"{'was' if case.fixed else 'now'}: {case.reason}"
    return _case_lines(case.id, counts, case.question, reason, limits)


def _case_lines(name: str, counts: str, question: str, reason: str, limits: OutlineLimits) -> Item:
    question = shorten(" ".join(question.split()), limits.question_length)
    reason = shorten(" ".join(reason.split()), limits.reason_length)
    return Item(
        [Phrase(name, "name"), Phrase(f"  {counts}  {question}")],
        [Item(Phrase(reason, color="dim"))],
    )
