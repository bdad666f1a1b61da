"""A short, readable string for a regular expression.

The result is a candidate only: look-arounds and back-references are skipped, so the caller
validates it.
"""

import re
import string
import warnings
from random import Random
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_ALPHABETS = (string.ascii_letters + string.digits, string.punctuation + " ")
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_LONGEST = 200


def matching(pattern: str, rng: Random) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(pattern)
    except (re.error, OverflowError, RecursionError):
        return None
    return _spell(tree, rng)


def _spell(tree: Any, rng: Random) -> str:
    text = ""
    for operation, argument in tree:
        match str(operation):
            case "LITERAL":
                text += chr(argument)
            case "ANY" | "NOT_LITERAL":
                text += rng.choice(string.ascii_lowercase)
            case "IN":
                text += _member(argument, rng)
            case "BRANCH":
                text += _spell(rng.choice(argument[1]), rng)
            case "SUBPATTERN":
                text += _spell(argument[3], rng)
            case "MAX_REPEAT" | "MIN_REPEAT":
                low, high, body = argument
                for _ in range(min(max(low, min(high, rng.randint(2, 5))), _LONGEST)):
                    text += _spell(body, rng)
                    if len(text) > _LONGEST:
                        break
    return text


def _member(items: Any, rng: Random) -> str:
    negated = str(items[0][0]) == "NEGATE"
    for alphabet in _ALPHABETS:
        if fits := [c for c in alphabet if any(_holds(item, c) for item in items) != negated]:
            return rng.choice(fits)
    operation, argument = items[-1]
    return chr(rng.randint(*argument)) if str(operation) == "RANGE" else ""


def _holds(item: Any, character: str) -> bool:
    operation, argument = str(item[0]), item[1]
    if operation == "LITERAL":
        return bool(ord(character) == argument)
    if operation == "RANGE":
        return bool(argument[0] <= ord(character) <= argument[1])
    if operation == "CATEGORY":
        kind = str(argument).rpartition("_")[2]
        return bool(re.match(_CATEGORIES[kind], character)) != ("_NOT_" in str(argument))
    return False
