"""A trial's calls as one line of text, and the most common answer among repeats."""

import json
from collections import Counter
from collections.abc import Sequence

from whichtool.types.base import Json
from whichtool.types.score import Score
from whichtool.util.text import escape_surrogates, shorten


def answer_text(score: Score) -> str:
    """The calls as one line. Prose is left out and arguments are sorted, so equal answers match."""
    if not score.calls:
        return "no call" if score.failure in (None, "no_call") else f"no call ({score.failure})"
    texts = (
        f"{call.name}({call.raw})"
        if call.arguments is None
        else call_text(call.name, call.arguments)
        for call in score.calls
    )
    return shorten(escape_surrogates(", ".join(texts)), 300)


def call_text(tool: str, arguments: Json) -> str:
    values = (
        f"{name}={json.dumps(value, ensure_ascii=False, sort_keys=True)}"
        for name, value in sorted(arguments.items())
    )
    return f"{tool}({', '.join(values)})"


def typical_score(scores: Sequence[Score], passing: bool) -> Score:
    """The score with the most common answer among those that passed (or failed), else among all."""
    pool = [score for score in scores if score.passed == passing] or scores
    texts = [answer_text(score) for score in pool]
    counts = Counter(texts)
    return pool[texts.index(min(counts, key=lambda text: (-counts[text], text)))]
