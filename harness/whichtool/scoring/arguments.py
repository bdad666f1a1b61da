"""Explaining why a call's arguments are wrong.

A value can differ from the expectation (a mismatch), break the schema (a violation), or both. Each
place in the arguments gets at most one fault. Where two texts would look the same in a message, the
message spells out how they differ.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any

from whichtool.schemas.validate import Violation
from whichtool.schemas.walk import MISSING, SchemaPath, json_type, path_text
from whichtool.scoring.calls import CheckedCall
from whichtool.scoring.matchers import (
    Comparer,
    Mismatch,
    describe_expectation,
    matcher_of,
    nested_values,
    unescape,
)
from whichtool.types.base import Json
from whichtool.types.score import Failure, Fault
from whichtool.types.suite import Case, ExpectedCall
from whichtool.util.text import literal, shorten


def mismatches(case: Case, expected: ExpectedCall, checked: CheckedCall) -> list[Mismatch]:
    """Where the call's arguments differ from the expected ones."""
    if expected.args is None:
        return []
    if checked.call.arguments is None:
        return [Mismatch((), expected.args, MISSING)]

    def check(name: str, value: Any, path: SchemaPath) -> bool:
        # A check would raise on a value of the wrong type, and a wrong call would go unscored.
        if any(violation.path[: len(path)] == path for violation in checked.violations):
            return False
        return case.check(name, value)

    comparer = Comparer(checked.schema, case.strings, checked.schema, check=check)
    closed = case.extra_args == "forbid"
    return list(comparer.members(expected.args, checked.call.arguments, closed=closed))


def argument_faults(
    case: Case, expected: Json, checked: CheckedCall, wrong: Sequence[Mismatch]
) -> list[Fault]:
    """One fault for each place that has a mismatch in `wrong` or a schema violation."""
    if checked.call.arguments is None:
        return []
    unexplained = {violation.path: violation for violation in checked.violations}
    misplaced = {
        m.path: key for m in wrong if (key := _misplaced_at(case, expected, checked, m, wrong))
    }
    faults = []
    for mismatch in sorted(wrong, key=lambda m: m.path not in misplaced):
        violation = unexplained.pop(mismatch.path, None)
        if other_path := misplaced.get(mismatch.path):
            unexplained.pop(other_path, None)
            wanted = describe_expectation(mismatch.expected)
            message = f"expected {wanted}, which was sent as {path_text(other_path)}"
            message += hidden_difference(mismatch.path[-1:], other_path[-1:])
            faults.append(_fault(checked, mismatch.path, "wrong_key", message))
        elif mismatch.expected is not MISSING or mismatch.path not in misplaced.values():
            faults.append(_fault(checked, mismatch.path, *_explain(mismatch, violation)))
    for path, violation in unexplained.items():
        faults.append(_fault(checked, path, violation.code, describe_violation(violation)))
    return faults


def describe_violation(violation: Violation) -> str:
    if violation.value is MISSING:
        return "left out, but it is required"
    if violation.code == "unknown_argument":
        return f"got {literal(violation.value)} for an undeclared argument"
    hidden = hidden_difference(violation.allowed, [violation.value])
    return f"got {literal(violation.value)}, which {violation.clause}{hidden}"


def _fault(checked: CheckedCall, path: SchemaPath, code: Failure, message: str) -> Fault:
    reason = f"{path_text(path) or 'arguments'}: {message}"
    return Fault(code, reason, checked.call.name, str(path[0]) if path else None)


def _explain(mismatch: Mismatch, violation: Violation | None) -> tuple[Failure, str]:
    expected, got = mismatch.expected, mismatch.got
    default = (
        "" if mismatch.default is MISSING else f" (the default is {literal(mismatch.default)})"
    )
    if expected is MISSING:
        if violation:
            return violation.code, describe_violation(violation)
        return "wrong_value", f"expected nothing{default}, got {literal(got)}"
    wanted = f"expected {describe_expectation(expected)}"
    if got is MISSING:
        return "missing_argument", f"{wanted}, but it was left out{default}"
    hidden = hidden_difference(nested_values(expected), nested_values(got))
    if violation:
        message = describe_violation(violation).removesuffix(hidden)
        return violation.code, f"{wanted}, {message}{hidden}"
    other_type = matcher_of(expected) is None and json_type(expected) != json_type(got)
    return "wrong_type" if other_type else "wrong_value", f"{wanted}, got {literal(got)}{hidden}"


def _misplaced_at(
    case: Case, expected: Json, checked: CheckedCall, mismatch: Mismatch, wrong: Sequence[Mismatch]
) -> SchemaPath | None:
    """The path of a sibling key that holds the expected value and is not right itself, if any."""
    if mismatch.expected is MISSING or not mismatch.path:
        return None
    *parent, key = mismatch.path
    siblings: Any = checked.call.arguments
    for step in parent:
        siblings = siblings[step]
    comparer = Comparer({}, case.strings, {})
    if not isinstance(siblings, dict) or comparer.matches(mismatch.expected, object()):
        return None
    faulty_paths = {m.path for m in wrong} | {v.path for v in checked.violations}
    listed = set(map(unescape, expected))
    for other, value in siblings.items():
        path = (*parent, other)
        # A boolean has only two values, so finding it under an unrelated key means nothing.
        unlisted = not parent and other not in listed and not isinstance(value, bool)
        suspect = path in faulty_paths or (unlisted and mismatch.got is MISSING)
        if other != key and suspect and comparer.matches(mismatch.expected, value):
            return path
    return None


_SHOWN_CHARACTERS = 190
"""A message truncates a value soon after this many characters."""
# Cyrillic and Greek letters, quotes and dashes, each followed by the ASCII that it resembles.
_HOMOGLYPHS = (
    "аa вb еe кk мm нh оo рp сc тt уy хx іi јj ѕs αa βb εe ζz ηh ιi κk μm νn οo ρp τt υy χx "
    "‘' ’' ʼ' ′' “\" ”\" ‐- ‒- –- —- −-"
)
_TO_ASCII = str.maketrans({pair[0]: pair[1] for pair in _HOMOGLYPHS.split()})
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f]")


def hidden_difference(wanted: Iterable[object], got: Iterable[object]) -> str:
    """Text to add to a message when an expected string only appears to be in one that was sent.

    That happens when they differ in homoglyphs or invisible characters, or only after the point
    where the message truncates them. Otherwise the result is empty.
    """
    sent = {text: _skeleton(text) for text in got if isinstance(text, str)}
    for text in wanted:
        if not isinstance(text, str) or text in sent or not (skeleton := _skeleton(text)):
            continue
        for other, other_skeleton in sent.items():
            truncated = (
                len(text) > _SHOWN_CHARACTERS
                and text[:_SHOWN_CHARACTERS] == other[:_SHOWN_CHARACTERS]
            )
            alike = skeleton in other_skeleton and _fold_visible(text) not in _fold_visible(other)
            if truncated or alike:
                shared = len(commonprefix([text, other]))  # noqa: RUF071 (these are not paths)
                start = max(shared - 20, 0)
                expected, actual = _escaped_excerpt(text, start), _escaped_excerpt(other, start)
                return f" (they differ: {expected} against {actual})"
    return ""


def _skeleton(text: str) -> str:
    """What the text looks like, without homoglyphs, invisible characters, case or spacing."""
    text = _VARIATION_SELECTOR.sub("", unicodedata.normalize("NFKC", text))
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().translate(_TO_ASCII).split())


def _fold_visible(text: str) -> str:
    """The text without the differences that a reader can see: case and ordinary spaces."""
    return " ".join(filter(None, re.split("[ \t\r\n]", text.lower())))


def _escaped_excerpt(text: str, start: int) -> str:
    return json.dumps(("…" if start else "") + shorten(text[start:], 80)).replace("\\u2026", "…")
