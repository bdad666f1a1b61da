"""Comparisons in the terminal."""

from collections.abc import Sequence

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from whichtool.comparison import wording as words
from whichtool.comparison.diff_text import MARKS, trimmed
from whichtool.comparison.types import Comparison, Span, ToolChange
from whichtool.output.console import out, safe
from whichtool.util.text import plural, shorten

_STYLES = {"better": "bold green", "worse": "bold red", "unclear": "bold yellow"}
_COLOURS = {"same": "", "removed": "red", "added": "green"}
_ALWAYS_WARNED = ("identical", "model_version", "far_apart", "one_sided_errors")
_MOST_TOOLS, _MOST_TEXTS, _MOST_CASES = 8, 6, 15


def print_comparisons(comparisons: Sequence[Comparison], detail: bool = True) -> None:
    """Without `detail`: the verdicts, and what a reader needs in order to trust them."""
    for index, comparison in enumerate(comparisons):
        if detail and index:
            out().print()
        verdict = (f"{comparison.verdict.upper()}  ", _STYLES[comparison.verdict])
        _line(Text.assemble(verdict, safe(words.sentence(comparison))), 0)
        for answer in words.answers(comparison):
            _line(answer)
        for warning in comparison.warnings:
            # A run prints its own notices, and its variants differ in more than wording on purpose.
            if detail or warning.code in _ALWAYS_WARNED:
                _line(safe(f"Warning: {warning}", "yellow"))
        for line in words.unpaired_lines(comparison.unpaired, _MOST_CASES if detail else 5):
            _line(safe(line, "yellow"))
        if detail and comparison.cases:
            _print_detail(comparison)
    if (family := max((each.comparisons for each in comparisons), default=1)) > 1:
        if detail:
            out().print()
        _line(safe(f"p-values are Holm-adjusted over {family} comparisons.", "dim"), 0)


def _print_detail(comparison: Comparison) -> None:
    scores = Table("", "before", "after", box=None, pad_edge=False)
    for row in words.score_rows(comparison):
        scores.add_row(*map(safe, row))
    out().print()
    out().print(Padding(scores, (0, 0, 0, 2), expand=False))
    for line in words.details(comparison):
        _line(line)
    if comparison.changed_prompts:
        _heading("Changed prompts")
        for prompt in comparison.changed_prompts[:_MOST_TEXTS]:
            _line(safe(words.prompt_title(comparison, prompt), "bold"), 4)
            _line(_diff(prompt.spans), 6)
        _more(len(comparison.changed_prompts) - _MOST_TEXTS, "prompt")
    if comparison.changed_tools:
        _heading("Changed tools")
        for change in comparison.changed_tools[:_MOST_TOOLS]:
            _print_tool(comparison, change)
        _more(len(comparison.changed_tools) - _MOST_TOOLS, "tool")
    if others := words.untold_shifts(comparison, _MOST_TOOLS):
        _heading("Other calls that moved" if comparison.changed_tools else "Calls that moved")
        for shift in others[:_MOST_TOOLS]:
            _line(shift, 4)
        _more(len(others) - _MOST_TOOLS, "move")
    _print_cases(comparison, fixed=False)
    _print_cases(comparison, fixed=True)


def _print_tool(comparison: Comparison, change: ToolChange) -> None:
    status = "" if change.status == "changed" else f" ({change.status})"
    _line(safe(change.tool + status, "bold"), 4)
    lines = [
        safe(f"{text.parameter}: " if text.parameter else "") + _diff(text.spans)
        for text in change.texts
    ] + [safe(phrase) for phrase in change.structure]
    for line in lines[:_MOST_TEXTS]:
        _line(line, 6)
    _more(len(lines) - _MOST_TEXTS, "change", 6)
    for effect in words.tool_effects(comparison, change):
        _line(safe(effect, "cyan"), 6)


def _print_cases(comparison: Comparison, fixed: bool) -> None:
    cases = [case for case in comparison.changed_cases if case.fixed == fixed]
    if cases:
        _heading(f"{'Fixed' if fixed else 'Broken'} ({len(cases):,})")
    for case in cases[:_MOST_CASES]:
        counts = f"{case.before}/{case.repeats} -> {case.after}/{case.repeats}"
        question = shorten(" ".join(case.question.split()), 80)
        _line(Text.assemble(safe(case.id, "bold"), safe(f"  {counts}  {question}")), 4)
        reason = shorten(" ".join(case.reason.split()), 200)
        _line(safe(f"{'was' if fixed else 'now'}: {reason}", "dim"), 6)
    _more(len(cases) - _MOST_CASES, "case")


def _diff(spans: Sequence[Span]) -> Text:
    return Text().join(safe(MARKS[s.kind].format(s.text), _COLOURS[s.kind]) for s in trimmed(spans))


def _heading(text: str) -> None:
    out().print()
    _line(safe(text, "bold"))


def _more(count: int, noun: str, indent: int = 4) -> None:
    if count > 0:
        _line(safe(f"and {plural(count, f'more {noun}')} in the report", "dim"), indent)


def _line(text: str | Text, indent: int = 2) -> None:
    """Wrapped under its indent for a person; whole for a pipe, so that it can be searched."""
    console, whole = out(), safe(text) if isinstance(text, str) else text
    wraps = console.is_terminal
    for part in whole.wrap(console, max(20, console.width - indent)) if wraps else [whole]:
        part.rstrip()
        console.print(Text(" " * indent) + part, soft_wrap=True)
