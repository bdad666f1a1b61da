"""Comparisons as a short Markdown summary for a pull request."""

from collections.abc import Iterator, Sequence

from whichtool.comparison import wording as words
from whichtool.comparison.diff_text import trimmed
from whichtool.comparison.types import CaseChange, Comparison, Span, ToolChange
from whichtool.output.markdown import code, escape, table
from whichtool.util.text import listed, plural, shorten

_TAGS = {"removed": "del", "added": "ins"}
_MOST_TOOLS, _MOST_TEXTS, _MOST_CASES = 5, 4, 10
_MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""


def comparison_markdown(comparisons: Sequence[Comparison]) -> str:
    blocks = ["## whichtool comparison", _verdicts(comparisons)]
    if (family := max((each.comparisons for each in comparisons), default=1)) > 1:
        blocks.append(f"p-values are Holm-adjusted over {family} comparisons.")
    room = _MOST_BYTES - len("\n\n".join(blocks).encode())
    for index, comparison in enumerate(comparisons):
        section = "\n\n".join(_section(comparison))
        if (room := room - len(section.encode())) < 0:
            left = plural(len(comparisons) - index, "comparison")
            blocks.append(f"The details of {left} are in `report.html`.")
            break
        blocks.append(section)
    return "\n\n".join(blocks) + "\n"


def _verdicts(comparisons: Sequence[Comparison]) -> str:
    rows = [["Model", "Before", "After", "Verdict", "Points", "95% interval", "Fixed", "Broken"]]
    for each in comparisons:
        rows.append(
            [
                *map(code, (each.model, each.before, each.after)),
                _verdict(each),
                "-" if each.difference is None else words.points(each.difference),
                "-" if each.interval is None else words.interval_text(each.interval),
                f"{len(each.fixed):,}",
                f"{len(each.broken):,}",
            ]
        )
    return table(rows)


def _verdict(comparison: Comparison) -> str:
    parts = [f"**{comparison.verdict}**"]
    if comparison.no_worse is not None:
        parts.append("no worse" if comparison.no_worse else "not shown to be no worse")
    if comparison.harmed:
        parts.append(
            f"harmed: {listed([code(shorten(tool, 80)) for tool in comparison.harmed], 5)}"
        )
    return "; ".join(parts)


def _section(comparison: Comparison) -> Iterator[str]:
    yield from map(escape, (words.sentence(comparison), *words.answers(comparison)))
    warnings = list(map(str, comparison.warnings))
    for line in warnings + words.unpaired_lines(comparison.unpaired, _MOST_CASES):
        yield f"> **Warning:** {escape(shorten(line, 600))}"
    if not comparison.cases:
        return
    yield "<details><summary>Scores, edits and cases</summary>"
    yield table([("Score", "Before", "After"), *words.score_rows(comparison)])
    yield from words.details(comparison)
    for prompt in comparison.changed_prompts[:_MOST_TEXTS]:
        yield f"The {escape(words.prompt_title(comparison, prompt))} changed: {_diff(prompt.spans)}"
    yield from _more(len(comparison.changed_prompts) - _MOST_TEXTS, "changed prompt")
    for change in comparison.changed_tools[:_MOST_TOOLS]:
        yield from _tool(comparison, change)
    yield from _more(len(comparison.changed_tools) - _MOST_TOOLS, "changed tool")
    if others := words.untold_shifts(comparison, _MOST_TOOLS):
        yield f"Calls that moved: {escape(listed(others, _MOST_TOOLS))}."
    for title, fixed in (("Broken", False), ("Fixed", True)):
        if cases := [case for case in comparison.changed_cases if case.fixed == fixed]:
            header = [title, "Question", "Passed", "Failed before" if fixed else "Fails now"]
            yield table([header, *map(_case, cases[:_MOST_CASES])])
            yield from _more(len(cases) - _MOST_CASES, f"{title.lower()} case")
    yield "</details>"


def _tool(comparison: Comparison, change: ToolChange) -> Iterator[str]:
    yield f"{code(change.tool)} was {change.status}:"
    lines = [
        f"{code(text.parameter) if text.parameter else 'description'}: {_diff(text.spans)}"
        for text in change.texts
    ] + [escape(phrase) for phrase in change.structure]
    lines[_MOST_TEXTS:] = _more(len(lines) - _MOST_TEXTS, "change")
    lines += map(escape, words.tool_effects(comparison, change))
    if lines:
        yield "\n".join(f"- {line}" for line in lines)


def _case(case: CaseChange) -> list[str]:
    return [
        code(shorten(case.id, 80)),
        escape(shorten(case.question, 100)),
        f"{case.before}/{case.repeats} → {case.after}/{case.repeats}",
        escape(shorten(case.reason, 160)),
    ]


def _diff(spans: Sequence[Span]) -> str:
    parts = []
    for span in trimmed(spans)[:40]:
        # `escape` strips its text, and the spaces at the ends keep the words apart.
        lead, trail = (" " * end.isspace() for end in (span.text[0], span.text[-1]))
        text = f"{lead}{escape(span.text)}{trail}"
        tag = _TAGS.get(span.kind)
        parts.append(f"<{tag}>{text}</{tag}>" if tag else text)
    return "".join(parts) + ("…" if len(spans) > 40 else "")


def _more(count: int, noun: str) -> list[str]:
    return [f"And {plural(count, f'more {noun}')} in `report.html`."] if count > 0 else []
