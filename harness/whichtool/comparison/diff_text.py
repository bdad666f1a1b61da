"""Word diffs that fit on one line."""

from collections.abc import Sequence

from whichtool.comparison.types import Span
from whichtool.output.outline import Phrase
from whichtool.util.text import shorten

PROMPT_PARTS = {"system": "system prompt", "instructions": "tools' instructions"}
_DIFF_CONTEXT = 60
"""How many unchanged characters a word diff keeps on each side of an edit."""
_MAX_SPAN_LENGTH = 400


def diff_phrases(spans: Sequence[Span]) -> list[Phrase]:
    """Put a word diff on one line, leaving out the middle of long unchanged passages."""
    phrases = []
    for index, span in enumerate(spans):
        is_edited_whitespace = span.kind != "same" and span.text.isspace()
        text = span.text.replace("\n", "↵" if is_edited_whitespace else " ")
        if span.kind == "same" and len(text) > 2 * _DIFF_CONTEXT:
            head = text[:_DIFF_CONTEXT] if index else ""
            tail = text[-_DIFF_CONTEXT:] if index < len(spans) - 1 else ""
            text = f"{head}…{tail}"
        text = shorten(text, _MAX_SPAN_LENGTH)
        phrases.append(Phrase(text) if span.kind == "same" else Phrase(text, span.kind))
    return phrases


def marked_diff(spans: Sequence[Span]) -> str:
    """Write a word diff as plain text: `[-removed-]{+added+}`."""
    return shorten("".join(phrase.marked_text for phrase in diff_phrases(spans)), 2000)
