"""Whether a value is what a suite expects.

A plain value means equality: 2 equals 2.0, true is not 1, "2" is not 2, key order is ignored
and a list is one literal list. An omitted value counts as its schema default, except under
`$any`, `$optional` and `$absent`, which see the call as it was sent.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from whichtool.schemas.walk import MISSING, Path, default_of, json_type, member
from whichtool.scoring.assignment import assign
from whichtool.text import literal, shorten
from whichtool.types.base import Json
from whichtool.types.suite import Strings

MATCHERS = (
    *("$one_of", "$text", "$contains", "$regex", "$approx", "$range"),
    *("$unordered", "$any", "$optional", "$absent"),
)
DEFAULT_TOLERANCE = 1e-6
REGEX_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Mismatch:
    path: Path
    expected: Any
    """MISSING for a key that was not expected at all."""
    got: Any
    default: Any = MISSING


def is_operator(key: str) -> bool:
    return key.startswith("$") and not key.startswith("$$")


def matcher_of(expected: Any) -> str | None:
    return next((m for m in expected if m in MATCHERS), None) if type(expected) is dict else None


def unescape(key: str) -> str:
    return key[1:] if key.startswith("$$") else key


def as_expected(value: Any) -> Any:
    """The expectation that means exactly this value, whatever its keys look like."""
    if isinstance(value, dict):
        return {f"${k}" if k.startswith("$") else k: as_expected(v) for k, v in value.items()}
    return [as_expected(item) for item in value] if isinstance(value, list) else value


def normalise(text: str, strings: Strings) -> str:
    if strings == "text":
        return " ".join(unicodedata.normalize("NFC", text.casefold()).split())
    if strings == "bfcl":
        return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
    return text


def describe(expected: Any) -> str:
    """An expectation in words."""
    matcher = matcher_of(expected)
    if matcher is None:
        return literal(expected)
    operand = expected[matcher]
    match matcher:
        case "$one_of":
            return shorten(" or ".join(map(describe, operand)), 300)
        case "$approx":
            return f"{operand} ± {expected.get('$tolerance', DEFAULT_TOLERANCE)}"
        case "$range":
            return f"a value in {literal(operand)}"
        case "$optional":
            return f"{describe(operand)} or nothing"
    wording = {
        "$text": "{} in any case or spacing",
        "$contains": "something that contains {}",
        "$regex": "a match for {}",
        "$unordered": "{} in any order",
        "$any": "any value",
        "$absent": "nothing",
    }
    return wording[matcher].format(literal(operand))


@dataclass(frozen=True, slots=True)
class Comparer:
    """Compares values under one tool's schema."""

    root: Json
    strings: Strings

    def arguments(self, expected: Json, got: Json, *, closed: bool) -> list[Mismatch]:
        return list(self._members(expected, got, self.root, (), closed))

    def matches(self, expected: Any, got: Any, schema: Any) -> bool:
        return next(self._compare(expected, got, schema, ()), None) is None

    def _compare(self, expected: Any, got: Any, schema: Any, path: Path) -> Iterator[Mismatch]:
        matcher = matcher_of(expected)
        default = default_of(schema, self.root) if got is MISSING else MISSING
        value = default if got is MISSING else got
        if matcher == "$optional" and got is not MISSING:
            yield from self._compare(expected[matcher], got, schema, path)
            return
        if matcher in ("$any", "$absent", "$optional"):
            same = (got is MISSING) != (matcher == "$any")
        elif matcher == "$one_of":
            same = any(self.matches(option, got, schema) for option in expected[matcher])
        elif value is MISSING:
            same = False
        elif matcher:
            same = self._special(matcher, expected, value, schema)
        elif json_type(expected) != json_type(value):
            same = False
        elif isinstance(value, dict | list):
            inside = self._inside(expected, value, schema, path)
            if got is not MISSING:
                yield from inside
                return
            same = next(inside, None) is None
        elif isinstance(value, str):
            same = normalise(expected, self.strings) == normalise(value, self.strings)
        else:
            same = expected == value
        if not same:
            yield Mismatch(path, expected, got, default)

    def _inside(self, expected: Any, got: Any, schema: Any, path: Path) -> Iterator[Mismatch]:
        if isinstance(got, dict):
            yield from self._members(expected, got, schema, path, closed=True)
        elif len(expected) != len(got):
            yield Mismatch(path, expected, got)
        else:
            for index, pair in enumerate(zip(expected, got, strict=True)):
                yield from self._compare(*pair, member(schema, self.root, index), (*path, index))

    def _members(
        self, expected: Json, got: Json, schema: Any, path: Path, closed: bool
    ) -> Iterator[Mismatch]:
        listed = {unescape(key): value for key, value in expected.items()}
        for key, value in listed.items():
            inner = member(schema, self.root, key)
            yield from self._compare(value, got.get(key, MISSING), inner, (*path, key))
        for key in got if closed else ():
            if key not in listed:
                inner = member(schema, self.root, key)
                default = default_of(inner, self.root)
                if default is MISSING or not self.matches(as_expected(default), got[key], inner):
                    yield Mismatch((*path, key), MISSING, got[key], default)

    def _special(self, matcher: str, expected: Json, got: Any, schema: Any) -> bool:
        operand, kind = expected[matcher], json_type(got)
        match matcher, kind:
            case "$text", "string":
                return normalise(operand, "text") == normalise(got, "text")
            case "$regex", "string":
                return _full_match(operand, got)
            case "$approx", "number":
                # In binary, 0.4 - 0.3 is more than 0.1.
                gap = abs(Decimal(str(got)) - Decimal(str(operand)))
                return gap <= Decimal(str(expected.get("$tolerance", DEFAULT_TOLERANCE)))
            case "$range", _:
                low, high = (got if end is None else end for end in operand)
                return json_type(low) == json_type(high) == kind and bool(low <= got <= high)
            case "$contains", "string":
                text = normalise(got, self.strings)
                parts = operand if isinstance(operand, list) else [operand]
                return all(type(p) is str and normalise(p, self.strings) in text for p in parts)
            case "$contains", "array":
                return self._among(operand if isinstance(operand, list) else [operand], got, schema)
            case "$unordered", "array":
                return len(operand) == len(got) and self._among(operand, got, schema)
        return False

    def _among(self, wanted: list[Any], items: list[Any], schema: Any) -> bool:
        """Whether each wanted value has an item of its own."""
        inner = member(schema, self.root, 0)
        costs = [[not self.matches(each, item, inner) for item in items] for each in wanted]
        return len(wanted) <= len(items) and not any(costs[r][c] for r, c in assign(costs))


def _full_match(pattern: str, text: str) -> bool:
    # `regex` can time out, so a stranger's pattern cannot hang the run.
    import regex

    try:
        return regex.fullmatch(pattern, text, regex.DOTALL, timeout=REGEX_SECONDS) is not None
    except TimeoutError:
        return False
