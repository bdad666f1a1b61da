"""Word diffs on one line. They are marked `[-so-]{+and so+}`, never by colour alone."""

from collections.abc import Sequence

from whichtool.comparison.types import Span
from whichtool.util.text import shorten

MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
PROMPT_PARTS = {"system": "system prompt", "instructions": "tools' instructions"}


def marked(spans: Sequence[Span]) -> str:
    return shorten("".join(MARKS[span.kind].format(span.text) for span in trimmed(spans)), 2000)


def trimmed(spans: Sequence[Span], context: int = 60, longest: int = 400) -> list[Span]:
    """Without the middle of long unchanged stretches."""
    short = []
    for index, span in enumerate(spans):
        text = span.text.replace("\n", "↵" if span.kind != "same" and span.text.isspace() else " ")
        if span.kind == "same" and len(text) > 2 * context:
            head = text[:context] if index else ""
            text = f"{head}…{text[-context:] if index < len(spans) - 1 else ''}"
        short.append(Span(kind=span.kind, text=shorten(text, longest)))
    return short
