"""Why a call's arguments are wrong: one fault for each place, from expectation and schema."""

from collections.abc import Sequence
from typing import Any

from whichtool.schemas.validate import Violation
from whichtool.schemas.walk import MISSING, Path, json_type, path_text
from whichtool.scoring.calls import Checked
from whichtool.scoring.lookalikes import hidden_difference
from whichtool.scoring.matchers import Comparer, Mismatch, describe, matcher_of, parts, unescape
from whichtool.types.base import Json
from whichtool.types.score import Failure, Fault
from whichtool.types.suite import Case, ExpectedCall
from whichtool.util.text import literal


def mismatches(case: Case, expected: ExpectedCall, checked: Checked) -> list[Mismatch]:
    if expected.args is None:
        return []
    if checked.call.arguments is None:
        return [Mismatch((), expected.args, MISSING)]

    def check(name: str, value: Any, path: Path) -> bool:
        # A check would raise on a value of the wrong type, and a wrong call would go unscored.
        if any(violation.path[: len(path)] == path for violation in checked.violations):
            return False
        return case.check(name, value)

    comparer = Comparer(checked.schema, case.strings, checked.schema, check=check)
    closed = case.extra_args == "forbid"
    return list(comparer.members(expected.args, checked.call.arguments, closed=closed))


def argument_faults(
    case: Case, expected: Json, checked: Checked, wrong: Sequence[Mismatch]
) -> list[Fault]:
    if checked.call.arguments is None:
        return []
    unexplained = {violation.path: violation for violation in checked.violations}
    moved = {m.path: key for m in wrong if (key := _other_key(case, expected, checked, m, wrong))}
    faults = []
    for mismatch in sorted(wrong, key=lambda m: m.path not in moved):
        violation = unexplained.pop(mismatch.path, None)
        if other := moved.get(mismatch.path):
            unexplained.pop(other, None)
            words = f"expected {describe(mismatch.expected)}, which was sent as {path_text(other)}"
            words += hidden_difference(mismatch.path[-1:], other[-1:])
            faults.append(_fault(checked, mismatch.path, "wrong_key", words))
        elif mismatch.expected is not MISSING or mismatch.path not in moved.values():
            faults.append(_fault(checked, mismatch.path, *_explain(mismatch, violation)))
    for path, violation in unexplained.items():
        faults.append(_fault(checked, path, violation.code, violation_words(violation)))
    return faults


def violation_words(violation: Violation) -> str:
    if violation.value is MISSING:
        return "left out, but it is required"
    if violation.code == "unknown_argument":
        return f"got {literal(violation.value)} for an undeclared argument"
    hidden = hidden_difference(violation.allowed, [violation.value])
    return f"got {literal(violation.value)}, which {violation.clause}{hidden}"


def _fault(checked: Checked, path: Path, code: Failure, words: str) -> Fault:
    reason = f"{path_text(path) or 'arguments'}: {words}"
    return Fault(code, reason, checked.call.name, str(path[0]) if path else None)


def _explain(mismatch: Mismatch, violation: Violation | None) -> tuple[Failure, str]:
    expected, got = mismatch.expected, mismatch.got
    default = (
        "" if mismatch.default is MISSING else f" (the default is {literal(mismatch.default)})"
    )
    if expected is MISSING:
        if violation:
            return violation.code, violation_words(violation)
        return "wrong_value", f"expected nothing{default}, got {literal(got)}"
    wanted = f"expected {describe(expected)}"
    if got is MISSING:
        return "missing_argument", f"{wanted}, but it was left out{default}"
    hidden = hidden_difference(parts(expected), parts(got))
    if violation:
        words = violation_words(violation).removesuffix(hidden)
        return violation.code, f"{wanted}, {words}{hidden}"
    other_type = matcher_of(expected) is None and json_type(expected) != json_type(got)
    return "wrong_type" if other_type else "wrong_value", f"{wanted}, got {literal(got)}{hidden}"


def _other_key(
    case: Case, expected: Json, checked: Checked, mismatch: Mismatch, wrong: Sequence[Mismatch]
) -> Path | None:
    """Where the expected value went instead, among the keys that are not right themselves."""
    if mismatch.expected is MISSING or not mismatch.path:
        return None
    *parent, key = mismatch.path
    siblings: Any = checked.call.arguments
    for step in parent:
        siblings = siblings[step]
    comparer = Comparer({}, case.strings, {})
    if not isinstance(siblings, dict) or comparer.matches(mismatch.expected, object()):
        return None
    astray = {m.path for m in wrong} | {v.path for v in checked.violations}
    listed = set(map(unescape, expected))
    for other, value in siblings.items():
        path = (*parent, other)
        # A flag has too few values for a match under an innocent key to mean anything.
        unlisted = not parent and other not in listed and not isinstance(value, bool)
        suspect = path in astray or (unlisted and mismatch.got is MISSING)
        if other != key and suspect and comparer.matches(mismatch.expected, value):
            return path
    return None
