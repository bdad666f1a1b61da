"""Showing how two texts differ, where a reason would print them alike."""

import json
import re
import unicodedata
from collections.abc import Iterable
from os.path import commonprefix

from whichtool.util.text import shorten

_SHOWN = 190
"""A reason cuts a value soon after this many characters."""
# Cyrillic and Greek letters, quotes and dashes, each followed by the ASCII that it passes for.
_PAIRS = (
    "аa вb еe кk мm нh оo рp сc тt уy хx іi јj ѕs αa βb εe ζz ηh ιi κk μm νn οo ρp τt υy χx "
    "‘' ’' ʼ' ′' “\" ”\" ‐- ‒- –- —- −-"
)
_PLAIN = str.maketrans({pair[0]: pair[1] for pair in _PAIRS.split()})
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f]")


def hidden_difference(wanted: Iterable[object], got: Iterable[object]) -> str:
    """Words to add to a reason if a wanted text only seems to be in one that was sent."""
    sent = {text: _look(text) for text in got if isinstance(text, str)}
    for text in wanted:
        if not isinstance(text, str) or text in sent or not (look := _look(text)):
            continue
        for other, other_look in sent.items():
            cut = len(text) > _SHOWN and text[:_SHOWN] == other[:_SHOWN]
            alike = look in other_look and _plainly(text) not in _plainly(other)
            if cut or alike:
                shared = len(commonprefix([text, other]))  # noqa: RUF071 (these are no paths)
                start = max(shared - 20, 0)
                return f" (they differ: {_spell(text, start)} against {_spell(other, start)})"
    return ""


def _look(text: str) -> str:
    text = _VARIATION_SELECTOR.sub("", unicodedata.normalize("NFKC", text))
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().translate(_PLAIN).split())


def _plainly(text: str) -> str:
    """Without the differences that anyone can see: case and plain spaces."""
    return " ".join(filter(None, re.split("[ \t\r\n]", text.lower())))


def _spell(text: str, start: int) -> str:
    return json.dumps(("…" if start else "") + shorten(text[start:], 80)).replace("\\u2026", "…")
