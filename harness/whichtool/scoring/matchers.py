"""Whether a value is what a suite expects.

A plain value means equality: 2 equals 2.0, true is not 1, "2" is not 2, key order is ignored
and a list is one literal list. An omitted value counts as its schema default, except under
`$check`, `$any`, `$optional` and `$absent`, which see the call as it was sent.

To add a matcher, add an entry to `MATCHERS`.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal

from whichtool.schemas.walk import MISSING, TYPES, Path, branches, default_of, json_type, member
from whichtool.scoring.assignment import assign
from whichtool.scoring.patterns import full_match, pattern_fault
from whichtool.scoring.times import in_range, same_time
from whichtool.types.base import Json
from whichtool.types.suite import Strings
from whichtool.util.text import literal, shorten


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


def parts(expected: Any) -> Iterator[Any]:
    """An expectation and everything inside it."""
    yield expected
    if isinstance(expected, dict | list):
        for part in expected.values() if isinstance(expected, dict) else expected:
            yield from parts(part)


def describe(expected: Any, limit: int = 300) -> str:
    """An expectation in plain words, with plain values as JSON."""
    if name := matcher_of(expected):
        words = MATCHERS[name].words(*operands(expected), show=lambda x: describe(x, limit))
    elif isinstance(expected, dict):
        pairs = (f"{literal(unescape(k))}: {describe(v, limit)}" for k, v in expected.items())
        words = f"{{{', '.join(pairs)}}}"
    elif isinstance(expected, list):
        words = f"[{', '.join(describe(item, limit) for item in expected)}]"
    else:
        words = literal(expected, limit)
    return shorten(words, limit)


def operands(expected: Json) -> list[Any]:
    """What a matcher is given: its own operand, then its options or their defaults."""
    name = matcher_of(expected) or ""
    return [expected[name], *(expected.get(*pair) for pair in MATCHERS[name].options.items())]


@dataclass(frozen=True, slots=True)
class Comparer:
    """Compares values at one place in a tool's schema."""

    root: Json
    strings: Strings
    schema: Json
    path: Path = ()
    check: Callable[[str, Any, Path], bool] = lambda name, value, path: False

    def at(self, step: str | int) -> "Comparer":
        return replace(self, schema=member(self.schema, self.root, step), path=(*self.path, step))

    def matches(self, expected: Any, got: Any) -> bool:
        return next(self._compare(expected, got), None) is None

    def members(self, expected: Json, got: Json, *, closed: bool) -> Iterator[Mismatch]:
        """If `closed`, a key that is not expected may only hold its default."""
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
        default = default_of(self.schema, self.root) if got is MISSING else MISSING
        value = default if got is MISSING else got
        if name == "$optional" and got is not MISSING:  # report a fault where it lies, inside
            yield from self._compare(expected[name], got)
            return
        if name and MATCHERS[name].sees_omission:
            same = MATCHERS[name].test(self, got, *operands(expected))
        elif value is MISSING:
            same = False
        elif name:
            applies = json_type(value) in MATCHERS[name].types(expected[name])
            same = applies and MATCHERS[name].test(self, value, *operands(expected))
        elif json_type(expected) != json_type(value):
            same = False
        elif isinstance(value, dict | list):
            inside = self._inside(expected, value)
            if got is not MISSING:
                yield from inside
                return
            same = next(inside, None) is None
        elif isinstance(value, str):
            same = normalise(expected, self.strings) == normalise(value, self.strings)
            same = same or (self._holds_times() and same_time(expected, value))
        else:
            same = expected == value
        if not same:
            yield Mismatch(self.path, expected, got, default)

    def _holds_times(self) -> bool:
        formats = (branch.get("format") for branch in branches(self.schema, self.root))
        return any(each in ("date-time", "time") for each in formats)

    def _inside(self, expected: Any, got: Any) -> Iterator[Mismatch]:
        if isinstance(got, dict):
            yield from self.members(expected, got, closed=True)
        elif len(expected) != len(got):
            yield Mismatch(self.path, expected, got)
        else:
            for index, pair in enumerate(zip(expected, got, strict=True)):
                yield from self.at(index)._compare(*pair)


@dataclass(frozen=True)
class Matcher:
    """`test`, `words` and `fault` are each given the `operands`."""

    test: Callable[..., bool]
    """Takes the comparer and the value first."""
    words: Callable[..., str]
    """Also takes `show`, which puts an inner expectation into words."""
    fault: Callable[..., str | Literal[False] | None] = lambda _: None
    """What is wrong with the operands, completing "$name ..."."""
    types: Callable[[Any], Collection[str]] = lambda _: TYPES
    """The JSON types that it can match, given its operand."""
    operand: Literal["data", "text", "expectation", "choices", "parts"] = "data"
    """How a suite's operand is read. The last three hold expectations: for the value, for each
    thing it may be, and for its items or pieces of text."""
    options: Json = field(default_factory=dict)
    """Keys that may stand beside it, with their defaults."""
    sees_omission: bool = False
    """Whether an omitted value reaches `test` as MISSING, rather than as its default."""


def as_list(operand: Any) -> list[Any]:
    return operand if isinstance(operand, list) else [operand]


def _contains(at: Comparer, got: str | list[Any], operand: Any) -> bool:
    wanted = as_list(operand)
    if isinstance(got, str):
        text = normalise(got, at.strings)
        return all(type(each) is str and normalise(each, at.strings) in text for each in wanted)
    items = [(at.at(index), item) for index, item in enumerate(got)]
    costs = [[not inner.matches(each, item) for inner, item in items] for each in wanted]
    # Each wanted value needs an item of its own.
    return len(wanted) <= len(got) and not any(costs[r][c] for r, c in assign(costs))


def _text_fault(operand: Any) -> str | Literal[False]:
    return not isinstance(operand, str) and "takes text. Put quotes around it"


def _range_fault(operand: Any) -> str | Literal[False]:
    ends = [end for end in as_list(operand) if end is not None]
    usable = len(as_list(operand)) == 2 and set(map(json_type, ends)) in ({"number"}, {"string"})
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
        test=lambda _, got, text: normalise(got, "text") == normalise(text, "text"),
        words=lambda text, show: f"{show(text)} in any case or spacing",
        fault=_text_fault,
        types=lambda _: {"string"},
        operand="text",
    ),
    "$contains": Matcher(
        test=_contains,
        words=lambda x, show: f"something that contains {' and '.join(map(show, as_list(x)))}",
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
