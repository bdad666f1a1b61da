"""Turns the calls that a model made into expectations that another correct call would also meet."""

import re
from typing import Any

from whichtool.features.cases.pool import steps_of
from whichtool.features.cases.readers.base import Candidate, UnusableEntry, escape_key
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import branches, member_schema, path_text
from whichtool.scoring.arguments import describe_violation
from whichtool.scoring.matchers import as_expected
from whichtool.scoring.written_calls import call_in_text
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal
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


def expect_logged_calls(candidate: Candidate, tools: dict[str, Tool]) -> None:
    """Replace the logged calls in the candidate's answer with expectations, in place.

    `tools` also holds each tool under the name that a provider was sent. Calls that use such a
    name get the tool's own name back.
    """
    if any(call_in_text(text, list(tools.values())) for text in candidate.reply_texts):
        raise UnusableEntry("the model wrote a call as text.")
    history, steps = candidate.inputs.get("history", []), steps_of(candidate.answer)
    user_messages = (turn.get("user", "") for turn in (*history, *steps))
    user_text = "\n".join([candidate.inputs.get("question", ""), *user_messages])
    for turn in (*history, *candidate.replies):
        for call in turn.get("calls", ()):
            if call["tool"] in tools:
                call["tool"] = tools[call["tool"]].name
    for step in steps:
        step["expect"] = [_expectation_for(call, tools, user_text) for call in step["expect"]]


def _expectation_for(call: Json, tools: dict[str, Tool], user_text: str) -> Json:
    """If `tools` is empty, the call is validated later, against the suite's tools."""
    name, args, schema = call["tool"], call["args"], {}
    if tools:
        if name not in tools:
            raise UnusableEntry(
                f"{literal(name)} is not among the tools. {did_you_mean(name, tools)}"
            )
        name, schema = tools[name].name, tools[name].parameters
        args = _valid_arguments(name, args, schema)
    return {"tool": name} | ({"args": _lenient_args(args, schema, user_text)} if args else {})


def _valid_arguments(tool: str, args: Json, schema: Json) -> Json:
    """Drop the nulls that strict mode sends for omitted arguments, and refuse an invalid call."""
    faults = violations(schema, args)
    omitted = {fault.path[0] for fault in faults if fault.value is None and len(fault.path) == 1}
    args = {key: value for key, value in args.items() if key not in omitted}
    for fault in violations(schema, args) if omitted else faults:
        cause = f"{path_text(fault.path) or 'the arguments'}: {describe_violation(fault)}"
        raise UnusableEntry(f"the call to {tool} is invalid. {cause}.")
    return args


def _lenient_args(args: Json, schema: Json, user_text: str) -> Json:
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
        phrase = r"\s+".join(map(re.escape, text.split()))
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
