"""Turning the arguments that a model wrote into expectations that another correct call also meets.

`import`, `review` and `generate` share this rule for what is prose and what must match exactly.
"""

import re
from typing import Any

from whichtool.schemas.walk import branches, member_schema
from whichtool.scoring.matchers import as_expected
from whichtool.types.base import Json
from whichtool.util.redaction import redact
from whichtool.util.words import fold, name_words, words

_PROSE_NAMES = frozenset(
    """q query search keyword keywords message body text content note notes comment reason
    description summary title subject prompt question feedback details task instruction
    instructions answer reply explanation thought""".split()  # noqa: SIM905
)
_SENTENCE_WORDS = 5
_SENTENCE_END = re.compile(r"[^\W_]['\")]?[.!?。！？]['\")]?\s*\Z")
_CODE = re.compile(
    r"""[{}<>=|`\\] | \w\( | \s--[a-z] | \b[a-z_]+:[\w"](?!/)
    | ^\s*(SELECT|INSERT|UPDATE|DELETE|WITH|CREATE|DROP|ALTER|MATCH)\s
    | (?i:^\s*(select\s.+\sfrom|insert\s+into|delete\s+from|drop\s+table)\s.*[^.!?]\Z)""",
    re.VERBOSE | re.DOTALL,
)
"""Marks of SQL, a program, a command or a search filter, in which the wording is the meaning."""
_EXACT_KEYWORDS = {"enum", "const", "format", "pattern"}


def escape_key(key: str) -> str:
    """Double a leading `$`, so that an argument's name is not read as a matcher."""
    return f"${key}" if key.startswith("$") else key


def lenient_args(args: Json, schema: Json, user_text: str) -> Json:
    """Replace each text and null among the arguments, at any depth, with a matcher."""

    def lenient(value: Any, subschema: Json, name: str) -> Any:
        if isinstance(value, list):
            return [
                lenient(item, member_schema(subschema, schema, index), name)
                for index, item in enumerate(value)
            ]
        if isinstance(value, dict):
            return {
                escape_key(key): {"$optional": None}
                if item is None
                else lenient(item, member_schema(subschema, schema, key), key)
                for key, item in value.items()
            }
        if not isinstance(value, str) or _needs_exact_match(value, subschema, schema):
            return value
        return _text_matcher(value, name, user_text)

    expected: Json = lenient(args, schema, "")
    return expected


def _text_matcher(text: str, name: str, user_text: str) -> Json:
    """Prose matches anything, unless it is a short phrase that the user wrote."""
    is_quoted = _is_phrase(text) and fold(text) in fold(user_text)
    if is_quoted and _is_prose_name(name) and not _CODE.search(text):
        # Once it is escaped, a key would no longer be recognized.
        phrase = r"\s+".join(map(re.escape, redact(text).split()))
        return {"$regex": f"(?i).*{phrase}.*"}
    return {"$any": True} if _is_prose(text, name) else {"$text": text}


def accepted_value(value: Any, name: str, schema: Json) -> Any:
    """Return the expectation for an argument that a person accepted in a review.

    It is exact, except for prose that is longer than a phrase.
    """
    is_text = isinstance(value, str) and not _needs_exact_match(
        value, member_schema(schema, schema, name), schema
    )
    is_free = is_text and _is_prose(value, name) and not _is_phrase(value)
    return {"$any": True} if is_free else as_expected(value)


def _is_prose(text: str, name: str) -> bool:
    """Whether a text is one that no model would repeat word for word.

    Length alone does not show that, because an address or a line of SQL is just as long.
    """
    if _CODE.search(text) or len(words(text)) < 2:
        return False
    return _is_prose_name(name) or (_is_long(text) and bool(_SENTENCE_END.search(text)))


def _is_phrase(text: str) -> bool:
    return len(words(text)) <= 3


def _needs_exact_match(text: str, subschema: Json, schema: Json) -> bool:
    """Whether the text is an id, a date, a path or a choice, in which every character counts."""
    if any(_EXACT_KEYWORDS & branch.keys() for branch in branches(subschema, schema)):
        return True
    is_token = len(text.split()) == 1 and re.search(r"[\d_/\\@]|\w[.:]\w", text, re.ASCII)
    return bool(is_token) or not any(map(str.isalpha, text))


def _is_long(text: str) -> bool:
    # In a script without spaces each character counts as a word, so it takes more of them.
    return len(text.split()) >= _SENTENCE_WORDS or len(words(text)) >= 3 * _SENTENCE_WORDS


def _is_prose_name(name: str) -> bool:
    return not _PROSE_NAMES.isdisjoint(name_words(name)[-1:])
