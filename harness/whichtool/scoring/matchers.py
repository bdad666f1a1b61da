"""Comparing a value with what a suite expects.

A plain value means equality: 2 equals 2.0, true is not 1, "2" is not 2, key order is ignored and a
list is one literal list. An omitted value counts as its schema default, except under `$check`,
`$any`, `$optional` and `$absent`, which see the call as it was sent. ISO 8601 dates and times are
compared by their meaning, in a `$range` or where the schema's format is `date-time` or `time`.
A secret equals its placeholder.

To add a matcher, add an entry to `MATCHERS`.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from whichtool.schemas.walk import (
    MISSING,
    TYPES,
    SchemaPath,
    branches,
    default_of,
    json_type,
    member_schema,
)
from whichtool.scoring.assignment import assign
from whichtool.types.base import Json
from whichtool.types.suite import Strings
from whichtool.util.redaction import same_secret
from whichtool.util.text import literal, shorten


@dataclass(frozen=True, slots=True)
class Mismatch:
    path: SchemaPath
    expected: Any
    """MISSING for a key that was not expected at all."""
    got: Any
    default: Any = MISSING


def is_operator(key: str) -> bool:
    return key.startswith("$") and not key.startswith("$$")


def matcher_of(expected: Any) -> str | None:
    """The name of the matcher that an expectation uses, or None for a plain value."""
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


def nested_values(expected: Any) -> Iterator[Any]:
    """An expectation and everything inside it."""
    yield expected
    if isinstance(expected, dict | list):
        for part in expected.values() if isinstance(expected, dict) else expected:
            yield from nested_values(part)


def describe_expectation(expected: Any, limit: int = 300) -> str:
    """An expectation in plain words, with plain values as JSON."""
    if name := matcher_of(expected):
        words = MATCHERS[name].words(
            *operands(expected), show=lambda x: describe_expectation(x, limit)
        )
    elif isinstance(expected, dict):
        pairs = (
            f"{literal(unescape(k))}: {describe_expectation(v, limit)}" for k, v in expected.items()
        )
        words = f"{{{', '.join(pairs)}}}"
    elif isinstance(expected, list):
        words = f"[{', '.join(describe_expectation(item, limit) for item in expected)}]"
    else:
        words = literal(expected, limit)
    return shorten(words, limit)


def operands(expected: Json) -> list[Any]:
    """A matcher's arguments: its own operand, followed by its options or their defaults."""
    name = matcher_of(expected) or ""
    return [expected[name], *(expected.get(*pair) for pair in MATCHERS[name].options.items())]


@dataclass(frozen=True, slots=True)
class Comparer:
    """Compares values at one place in a tool's schema."""

    root: Json
    strings: Strings
    schema: Json
    path: SchemaPath = ()
    check: Callable[[str, Any, SchemaPath], bool] = lambda name, value, path: False

    def at(self, step: str | int) -> "Comparer":
        return replace(
            self, schema=member_schema(self.schema, self.root, step), path=(*self.path, step)
        )

    def matches(self, expected: Any, got: Any) -> bool:
        return next(self._compare(expected, got), None) is None

    def members(self, expected: Json, got: Json, *, closed: bool) -> Iterator[Mismatch]:
        """Compare two objects. If `closed`, an unexpected key may only hold its default."""
        listed = {unescape(key): value for key, value in expected.items()}
        for key, value in listed.items():
            yield from self.at(key)._compare(value, got.get(key, MISSING))
        for key in got if closed else ():
            if key not in listed:
                inner = self.at(key)
                default = default_of(inner.schema, self.root)
                if default is MISSING or not inner.matches(as_expected(default), got[key]):
                    yield Mismatch(inner.path, MISSING, got[key], default)

    def _compare(self, expected: Any, got: Any) -> Iterator[Mismatch]:
        name = matcher_of(expected)
        # Where possible, a mismatch is reported at the innermost place that differs.
        if got is not MISSING and name == "$optional":
            yield from self._compare(expected[name], got)
        elif not name and isinstance(got, dict | list) and json_type(expected) == json_type(got):
            yield from self._compare_members(expected, got)
        else:
            default = default_of(self.schema, self.root) if got is MISSING else MISSING
            sees_omission = name and MATCHERS[name].sees_omission
            value = default if got is MISSING and not sees_omission else got
            if not (
                self._satisfies(name, expected, value) if name else self._equals(expected, value)
            ):
                yield Mismatch(self.path, expected, got, default)

    def _satisfies(self, name: str, expected: Json, value: Any) -> bool:
        matcher = MATCHERS[name]
        applies = matcher.sees_omission or (
            value is not MISSING and json_type(value) in matcher.types(expected[name])
        )
        return applies and matcher.test(self, value, *operands(expected))

    def _equals(self, expected: Any, value: Any) -> bool:
        if value is MISSING or json_type(expected) != json_type(value):
            return False
        if isinstance(value, dict | list):
            return next(self._compare_members(expected, value), None) is None
        if isinstance(value, str):
            same_text = normalise(expected, self.strings) == normalise(value, self.strings)
            if same_text or same_secret(expected, value):
                return True
            return self._has_time_format() and same_time(expected, value)
        return bool(expected == value)

    def _has_time_format(self) -> bool:
        formats = (branch.get("format") for branch in branches(self.schema, self.root))
        return any(name in ("date-time", "time") for name in formats)

    def _compare_members(self, expected: Any, got: Any) -> Iterator[Mismatch]:
        if isinstance(got, dict):
            yield from self.members(expected, got, closed=True)
        elif len(expected) != len(got):
            yield Mismatch(self.path, expected, got)
        else:
            for index, pair in enumerate(zip(expected, got, strict=True)):
                yield from self.at(index)._compare(*pair)


@dataclass(frozen=True)
class Matcher:
    """One `$name` operator. `test`, `words` and `fault` each receive the `operands`."""

    test: Callable[..., bool]
    """Whether a value matches. Its first two arguments are the comparer and the value."""
    words: Callable[..., str]
    """Describes the expectation. It also takes `show`, which describes an inner expectation."""
    fault: Callable[..., str | Literal[False] | None] = lambda _: None
    """What is wrong with the operands, as the rest of a sentence that starts with "$name"."""
    types: Callable[[Any], Collection[str]] = lambda _: TYPES
    """The JSON types that it can match, given its operand."""
    operand: Literal["data", "text", "expectation", "choices", "parts"] = "data"
    """How a suite's operand is read. The last three hold expectations: `expectation` for the value,
    `choices` for each alternative, and `parts` for the value's items or substrings.
    """
    options: Json = field(default_factory=dict)
    """Other keys that may accompany the operator, with their defaults."""
    sees_omission: bool = False
    """Whether an omitted value reaches `test` as MISSING, rather than as its default."""


def operand_items(operand: Any) -> list[Any]:
    return operand if isinstance(operand, list) else [operand]


def _contains(at: Comparer, got: str | list[Any], operand: Any) -> bool:
    wanted = operand_items(operand)
    if isinstance(got, str):
        text = normalise(got, at.strings)
        return all(type(part) is str and normalise(part, at.strings) in text for part in wanted)
    items = [(at.at(index), item) for index, item in enumerate(got)]
    costs = [[not inner.matches(part, item) for inner, item in items] for part in wanted]
    # Each wanted value needs an item of its own.
    return len(wanted) <= len(got) and not any(costs[r][c] for r, c in assign(costs))


def _text_fault(operand: Any) -> str | Literal[False]:
    return not isinstance(operand, str) and "takes text. Put quotes around it"


def _range_fault(operand: Any) -> str | Literal[False]:
    ends = [end for end in operand_items(operand) if end is not None]
    usable = len(operand_items(operand)) == 2 and set(map(json_type, ends)) in (
        {"number"},
        {"string"},
    )
    usable = usable and in_range(ends[0], *operand)
    return not usable and "takes [low, high], with null for an open end"


def _range_words(ends: list[Any], show: Callable[[Any], str]) -> str:
    low, high = map(show, ends)
    if None in ends:
        return f"at most {high}" if ends[0] is None else f"at least {low}"
    return f"a value from {low} to {high}"


MATCHERS = {
    "$one_of": Matcher(
        test=lambda at, got, choices: any(at.matches(choice, got) for choice in choices),
        words=lambda choices, show: " or ".join(map(show, choices)),
        fault=lambda x: not (isinstance(x, list) and x) and "takes a list of at least one value",
        operand="choices",
        sees_omission=True,
    ),
    "$text": Matcher(
        test=lambda _, got, text: (
            normalise(got, "text") == normalise(text, "text") or same_secret(got, text)
        ),
        words=lambda text, show: f"{show(text)} in any case or spacing",
        fault=_text_fault,
        types=lambda _: {"string"},
        operand="text",
    ),
    "$contains": Matcher(
        test=_contains,
        words=lambda x, show: (
            f"something that contains {' and '.join(map(show, operand_items(x)))}"
        ),
        fault=lambda x: x in ("", []) and "is empty, so it would match anything. Give it a value",
        types=lambda _: {"string", "array"},
        operand="parts",
    ),
    "$regex": Matcher(
        test=lambda _, got, pattern: full_match(pattern, got),
        words=lambda pattern, show: f"a match for {show(pattern)}",
        fault=lambda pattern: _text_fault(pattern) or pattern_fault(pattern),
        types=lambda _: {"string"},
        operand="text",
    ),
    "$approx": Matcher(
        # In binary, 0.4 - 0.3 is more than 0.1.
        test=lambda _, got, x, gap: abs(Decimal(str(got)) - Decimal(str(x))) <= Decimal(str(gap)),
        words=lambda x, gap, show: f"{show(x)} ± {show(gap)}",
        fault=lambda x, gap: (
            not (json_type(x) == json_type(gap) == "number" and gap >= 0)
            and "takes a number, and $tolerance a number that is not negative"
        ),
        types=lambda _: {"number"},
        options={"$tolerance": 1e-6},
    ),
    "$range": Matcher(
        test=lambda _, got, ends: in_range(got, *ends),
        words=_range_words,
        fault=_range_fault,
        types=lambda ends: {json_type(end) for end in ends if end is not None},
    ),
    "$unordered": Matcher(
        test=lambda at, got, items: len(got) == len(items) and _contains(at, got, items),
        words=lambda items, show: f"{show(items)} in any order",
        fault=lambda items: not isinstance(items, list) and "takes a list",
        types=lambda _: {"array"},
        operand="expectation",
    ),
    "$check": Matcher(
        test=lambda at, got, name: got is not MISSING and at.check(name, got, at.path),
        words=lambda name, show: f"a value that passes the check {show(name)}",
        fault=lambda name: not (isinstance(name, str) and name) and "takes the name of a check",
        operand="text",
        sees_omission=True,
    ),
    "$any": Matcher(
        test=lambda _, got, __: got is not MISSING,
        words=lambda _, show: "any value",
        fault=lambda flag: flag is not True and "takes `true`",
        sees_omission=True,
    ),
    "$optional": Matcher(
        test=lambda _, got, __: got is MISSING,
        words=lambda inner, show: f"{show(inner)} or nothing",
        operand="expectation",
        sees_omission=True,
    ),
    "$absent": Matcher(
        test=lambda _, got, __: got is MISSING,
        words=lambda _, show: "nothing",
        fault=lambda flag: flag is not True and "takes `true`",
        sees_omission=True,
    ),
}


_ISO_8601 = re.compile(
    r"(\d{4}-\d\d-\d\d)?(?:(?(1)[T ])(\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?))?"
)


class _Time(NamedTuple):
    value: datetime
    has_day: bool
    has_clock: bool


def _parse_time(text: Any) -> _Time | None:
    if not (text and isinstance(text, str) and (found := _ISO_8601.fullmatch(text.upper()))):
        return None
    day, clock = found.groups()
    try:
        value = datetime.fromisoformat(f"{day or '2000-01-01'}T{clock or '00:00'}")
    except ValueError:
        return None
    return _Time(value, bool(day), bool(clock))


def same_time(first: str, second: str) -> bool:
    """Whether two ISO 8601 texts mean the same time. Both or neither must have an offset."""
    return (parsed := _parse_time(first)) is not None and parsed == _parse_time(second)


def in_range(value: Any, low: Any, high: Any) -> bool:
    """Whether a value is within inclusive bounds, where None is an open end.

    Bounds that are not ISO 8601 times are compared as numbers or as text.
    """
    first, last, time = _parse_time(low), _parse_time(high), _parse_time(value)
    if (low is not None and not first) or (high is not None and not last):
        return bool((low is None or low <= value) and (high is None or value <= high))
    if time is None or any(end and end.has_day != time.has_day for end in (first, last)):
        return False
    return (not first or _seconds_after(time, first) >= 0) and (
        not last or _seconds_after(time, last) <= 0
    )


def _seconds_after(time: _Time, end: _Time) -> float:
    """A bound that is a date covers its whole day. Offsets count only if both times have one."""
    if not end.has_clock:
        return (time.value.date() - end.value.date()).total_seconds()
    if time.value.tzinfo and end.value.tzinfo:
        return (time.value - end.value).total_seconds()
    return (time.value.replace(tzinfo=None) - end.value.replace(tzinfo=None)).total_seconds()


MAX_SECONDS = 2
MAX_SIZE = 100_000
"""`regex` expands every required repetition when it compiles, at about 300 bytes each."""

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*+\]|\{(\d[\d ]*)(?:,[\d ]*)?\}|\S", re.DOTALL)


def full_match(pattern: str, text: str) -> bool:
    import regex

    try:
        return regex.fullmatch(pattern, text, regex.DOTALL, timeout=MAX_SECONDS) is not None
    except (TimeoutError, MemoryError):
        return False


def pattern_fault(pattern: str) -> str | None:
    """Why a pattern cannot be used, or None if it can."""
    import regex

    if _is_too_large(pattern):
        return f"is over {MAX_SIZE:,} characters with its repeats written out. Use + or * for them"
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        return f"is not a regular expression: {error}"
    return None


def _is_too_large(pattern: str) -> bool:
    """Whether the pattern exceeds `MAX_SIZE` once its counted repetitions are expanded."""
    size, last = 0, 0
    group_starts: list[int] = []
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            times = max(int(token[1].replace(" ", "").lstrip("0")[:9] or 0), 1)
            size, last = size + last * (times - 1), last * times
        elif token[0] == "(":
            group_starts.append(size)
        elif token[0] == ")" and group_starts:
            last = size - group_starts.pop()
        else:
            size, last = size + 1, 1
        if size > MAX_SIZE:
            return True
    return False
