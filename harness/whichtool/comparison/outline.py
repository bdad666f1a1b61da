"""A comparison as an outline, which the terminal prints and `compare` also writes as Markdown."""

from collections.abc import Sequence

from whichtool.comparison import wording
from whichtool.comparison.types import (
    CaseChange,
    Comparison,
    PromptChange,
    RiskyCase,
    ToolChange,
    Unpaired,
)
from whichtool.comparison.wording import diff_phrases
from whichtool.output.outline import (
    BLANK,
    Alert,
    Block,
    Detail,
    Indented,
    Item,
    Paragraph,
    Phrase,
    Section,
    Table,
    abridged,
    first_items,
)
from whichtool.output.screen import next_steps
from whichtool.util.text import shorten

_LABEL_COLORS = {"better": "green", "no worse": "green", "worse": "red", "riskier": "red"}
_MAX_EDITS_PER_TOOL = 3
_MAX_QUESTION_LENGTH = 80
_MAX_WARNING_LENGTH = 600
_MAX_ITEMS_IN_COMMENT, _MAX_LENGTH_IN_COMMENT = 10, 500


def terminal_outline(
    comparisons: Sequence[Comparison], advice: Sequence[str] = (), failures: Sequence[str] = ()
) -> list[Block]:
    """The verdicts come first, then any other reasons why the command fails, then the advice.

    A single comparison also gets its details.
    """
    closing = [
        *(Paragraph(Phrase(line, "strong", "red")) for line in failures),
        *next_steps(advice),
    ]
    if len(comparisons) != 1:
        warnings = shared_warnings(comparisons, [_warning_lines(one, 2) for one in comparisons])
        verdicts = verdict_blocks(comparisons)
        return [*verdicts, *closing, *map(Alert, warnings), *holm_outline(comparisons)]
    (comparison,) = comparisons
    essential = [
        note for note in wording.essential_notes(comparison) if note not in " ".join(advice)
    ]
    figures = [wording.pass_rate_sentence(comparison), wording.cost_sentence(comparison)]
    said = " ".join(filter(None, [*advice, *essential, *figures]))
    notes = (*wording.verdict_notes(comparison), *wording.measurement_notes(comparison))
    return [
        _verdict_paragraph(comparison),
        Indented([*map(Paragraph, essential)]),
        *closing,
        BLANK,
        *map(Alert, _warning_lines(comparison, 2, new_cases_listed=True)),
        *map(Paragraph, filter(None, figures)),
        *_risky_and_new_cases(comparison),
        *_changes(comparison, name_cases=False),
        *(Detail([Paragraph(note)]) for note in notes if note not in said),
    ]


def verdict_blocks(comparisons: Sequence[Comparison]) -> list[Block]:
    """Each verdict, with the notes that must be read with it. The worst come first."""
    blocks: list[Block] = []
    for comparison in sorted(comparisons, key=wording.severity, reverse=True):
        notes = map(Paragraph, wording.essential_notes(comparison))
        blocks += [_verdict_paragraph(comparison), Indented([*notes])]
    return blocks


def shared_warnings(comparisons: Sequence[Comparison], lines: Sequence[Sequence[str]]) -> list[str]:
    """Give each warning once. One that only some of the comparisons have says which."""
    warnings = []
    for line in dict.fromkeys(line for group in lines for line in group):
        having = [one for one, group in zip(comparisons, lines, strict=True) if line in group]
        names = wording.comparison_names(having, comparisons)
        warnings.append(line if len(having) == len(comparisons) else f"{line} (For {names}.)")
    return warnings


def comment_outline(comparison: Comparison) -> list[Block]:
    """The outline for a pull-request comment, which has more room than a screen."""

    def cut(sections: Sequence[Section]) -> list[Block]:
        return [abridged(one, _MAX_ITEMS_IN_COMMENT, _MAX_LENGTH_IN_COMMENT) for one in sections]

    details: list[Block] = [
        Table([("Score (95% interval)", "Before", "After"), *wording.score_rows(comparison)]),
        *map(Paragraph, wording.measurement_notes(comparison)),
        *cut(_changes(comparison, name_cases=True)),
    ]
    return [
        _verdict_paragraph(comparison),
        *map(Paragraph, wording.verdict_notes(comparison)),
        *map(Alert, _warning_lines(comparison, _MAX_ITEMS_IN_COMMENT, new_cases_listed=True)),
        *cut(_risky_and_new_cases(comparison)),
        Indented(details if comparison.cases else [], "Scores, edits and cases"),
    ]


def holm_outline(comparisons: Sequence[Comparison]) -> list[Block]:
    sentence = wording.holm_sentence(comparisons)
    return [Paragraph(Phrase(sentence, color="dim"))] if sentence else []


def _verdict_paragraph(comparison: Comparison) -> Paragraph:
    answer = wording.label(comparison)
    label = Phrase(answer.upper(), "strong", _LABEL_COLORS.get(answer, "yellow"))
    return Paragraph([label, Phrase(f"  {wording.verdict_sentence(comparison)}")])


def _warning_lines(
    comparison: Comparison, max_cases: int, new_cases_listed: bool = False
) -> list[str]:
    """The warnings, and the cases that were left out, except those that a section lists."""
    unlisted = [case for case in comparison.unpaired if not (new_cases_listed and case.answered)]
    lines = [f"Warning: {warning}" for warning in comparison.warnings]
    lines += wording.unpaired_lines(unlisted, max_cases)
    return [shorten(line, _MAX_WARNING_LENGTH) for line in lines]


def _counted(heading: str, items: Sequence[Item]) -> Section:
    return Section(f"{heading} ({len(items):,})", items)


def _risky_and_new_cases(comparison: Comparison) -> list[Section]:
    """Held-out cases have empty ids, and are not listed."""
    new = [case for case in comparison.unpaired if case.answered]
    new.sort(key=lambda case: case.passed / case.answered)
    return [
        _counted("Became risky", [_risky_item(case) for case in comparison.risky if case.id]),
        _counted("New or changed cases", [*map(_new_item, new)]),
    ]


def _changes(comparison: Comparison, name_cases: bool) -> list[Section]:
    """The cases and edits behind the difference, in the order in which a reader needs them."""
    if not comparison.cases:
        return []
    cases = comparison.changed_cases
    prompts = [_prompt_item(comparison, change) for change in comparison.changed_prompts]
    by_damage = sorted(comparison.changed_tools, key=lambda change: -len(change.broken))
    tools = [_tool_item(comparison, change, name_cases) for change in by_damage]
    shifts = [*map(Item, wording.other_shift_lines(comparison))]
    return [
        _counted("Broken", [_case_item(case) for case in cases if not case.fixed]),
        Section("Changed prompts", prompts),
        _counted("Changed tools", tools),
        _counted("Fixed", [_case_item(case) for case in cases if case.fixed]),
        Section(f"{'Other calls' if tools else 'Calls'} that changed", shifts),
    ]


def _prompt_item(comparison: Comparison, change: PromptChange) -> Item:
    title = Phrase(wording.prompt_title(comparison, change), "strong")
    return Item(title, [Item(diff_phrases(change.spans))])


def tool_edits_item(change: ToolChange) -> Item:
    """A tool's name, with the word diffs of its texts and its other changes under it."""
    status = "" if change.status == "changed" else f" ({change.status})"
    edits = []
    for text in change.texts:
        label = [Phrase(text.parameter, "code"), Phrase(": ")] if text.parameter else []
        edits.append(Item(label + diff_phrases(text.spans)))
    edits += map(Item, change.structure)
    title = [Phrase(change.tool, "name"), Phrase(status)]
    return Item(title, first_items(edits, _MAX_EDITS_PER_TOOL))


def _tool_item(comparison: Comparison, change: ToolChange, name_cases: bool) -> Item:
    lines = [*filter(None, [wording.tool_shifts_text(comparison, change.tool)])]
    if name_cases:
        lines += wording.tool_case_lines(change)
    edits, effects = tool_edits_item(change), (Item(Phrase(line, color="cyan")) for line in lines)
    return Item(edits.line, [*edits.children, *effects])


def _risky_item(case: RiskyCase) -> Item:
    counts = _counts_text("risky in", case)
    return _case_lines(case.id, case.question, f"now: {case.reason}", counts)


def _new_item(case: Unpaired) -> Item:
    return _case_lines(case.id, "", case.detail)


def _case_item(case: CaseChange) -> Item:
    reason = f"{'before' if case.fixed else 'now'}: {case.reason}"
    return _case_lines(case.id, case.question, reason, _counts_text("passed", case))


def _counts_text(verb: str, case: CaseChange | RiskyCase) -> str:
    """With one trial on each side, the section's heading already gives the counts."""
    old, new = case.answered
    if (old, new) == (1, 1):
        return ""
    return f" ({verb} {case.before} of {old} before, {case.after} of {new} now)"


def _case_lines(name: str, question: str, reason: str, counts: str = "") -> Item:
    question = shorten(" ".join(question.split()), _MAX_QUESTION_LENGTH)
    title = [Phrase(name, "name"), Phrase(f"{counts}: {question}" if question else counts)]
    return Item(title, [Item(Phrase(" ".join(reason.split()), color="dim"))])
