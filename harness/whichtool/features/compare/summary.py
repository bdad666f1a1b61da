"""The Markdown summary of comparisons, short enough for a pull-request comment."""

from collections.abc import Sequence

from whichtool.comparison import wording
from whichtool.comparison.outline import comment_outline, holm_outline
from whichtool.comparison.types import Comparison
from whichtool.output.markdown import code, render_markdown, table
from whichtool.output.outline import Paragraph
from whichtool.util.text import listed, plural, shorten

_MAX_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""


def comparison_markdown(comparisons: Sequence[Comparison], notes: Sequence[str] = ()) -> str:
    """Write a table of all the verdicts, and then the details of as many comparisons as fit."""
    parts = ["## whichtool comparison", _verdict_table(comparisons)]
    if notes:
        parts.append(render_markdown([Paragraph(" ".join(notes))]))
    if holm_note := holm_outline(comparisons):
        parts.append(render_markdown(holm_note))
    bytes_left = _MAX_BYTES - len("\n\n".join(parts).encode())
    for index, comparison in enumerate(comparisons):
        details = render_markdown(comment_outline(comparison))
        bytes_left -= len(details.encode())
        if bytes_left < 0:
            omitted = plural(len(comparisons) - index, "comparison")
            parts.append(f"The details of {omitted} are in `report.html`.")
            break
        parts.append(details)
    return "\n\n".join(parts) + "\n"


def _verdict_table(comparisons: Sequence[Comparison]) -> str:
    header = [
        "Model",
        "Before",
        "After",
        "Verdict",
        "Change in points",
        "95% interval",
        "Fixed",
        "Broken",
    ]
    return table([header, *map(_verdict_row, comparisons)])


def _verdict_row(comparison: Comparison) -> list[str]:
    verdict = [f"**{wording.label(comparison)}**"]
    if comparison.risky:
        verdict.append(f"{len(comparison.risky):,} became risky")
    if harmed := [code(shorten(tool, 80)) for tool in wording.worsened_tools(comparison)]:
        verdict.append(f"harmed: {listed(harmed, 5)}")
    label = f" {wording.OVER_GROUPS}" if wording.is_over_groups(comparison) else ""
    return [
        *map(code, (comparison.model, comparison.before, comparison.after)),
        "; ".join(verdict),
        "-" if comparison.difference is None else wording.points(comparison.difference) + label,
        "-" if comparison.interval is None else wording.points_range(comparison.interval),
        f"{len(comparison.fixed):,}",
        f"{len(comparison.broken):,}",
    ]
