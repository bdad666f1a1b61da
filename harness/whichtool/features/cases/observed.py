"""A call that a model made, as an expectation that another right call would also meet."""

import re
from typing import Any

from whichtool.schemas.walk import branches, member
from whichtool.scoring.matchers import as_expected
from whichtool.types.base import Json
from whichtool.util.words import fold, name_words, words

_PROSE_NAMES = frozenset(
    """q query search keyword keywords message body text content note notes comment reason
    description summary title subject prompt question feedback details""".split()  # noqa: SIM905
)
_SENTENCE = 5
"""So many words are free text under any name."""
_FIXED = {"enum", "const", "format", "pattern"}


def lenient_args(args: Json, schema: Json, said: str) -> Json:
    """`said` is what the user wrote."""

    def lenient(value: Any, part: Json, name: str) -> Any:
        if isinstance(value, list):
            return [lenient(item, member(part, schema, n), name) for n, item in enumerate(value)]
        if isinstance(value, dict):
            return {
                escape(key): {"$optional": None}
                if item is None
                else lenient(item, member(part, schema, key), key)
                for key, item in value.items()
            }
        if not isinstance(value, str) or _is_code(value, part, schema):
            return value
        if not (_is_long(value) or _names_prose(name)):
            return {"$text": value}
        if len(words(value)) <= 3 and fold(value) in fold(said):
            phrase = r"\s+".join(map(re.escape, value.split()))
            return {"$regex": f"(?i).*{phrase}.*"}
        return {"$any": True}

    found: Json = lenient(args, schema, "")
    return found


def escape(key: str) -> str:
    return f"${key}" if key.startswith("$") else key


def accepted_value(value: Any, name: str, schema: Json) -> Any:
    """Exact, as a person approved it, but for a sentence of prose, which no model would repeat.

    Length alone does not show prose: an address or a line of SQL is as long.
    """
    is_text = isinstance(value, str) and not _is_code(value, member(schema, schema, name), schema)
    is_free = is_text and _is_long(value) and _names_prose(name)
    return {"$any": True} if is_free else as_expected(value)


def _is_code(text: str, part: Json, schema: Json) -> bool:
    """An id, date, path or choice, of which every character counts."""
    if any(_FIXED & branch.keys() for branch in branches(part, schema)):
        return True
    is_token = len(text.split()) == 1 and re.search(r"[\d_/\\@]|\w[.:]\w", text, re.ASCII)
    return bool(is_token) or not any(map(str.isalpha, text))


def _is_long(text: str) -> bool:
    # In a script without spaces each character counts as a word, so it takes more of them.
    return len(text.split()) >= _SENTENCE or len(words(text)) >= 3 * _SENTENCE


def _names_prose(name: str) -> bool:
    return not _PROSE_NAMES.isdisjoint(name_words(name)[-1:])
