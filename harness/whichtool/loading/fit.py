"""Whether a version of the tools can express what a case expects.

A case is unfit only if no acceptable answer is a valid call. In doubt it counts as fit, because it
is then asked and scored like any other.
"""

from collections.abc import Sequence
from math import inf
from typing import Any

from whichtool.loading.expectations import choices_of, rejections
from whichtool.schemas.walk import (
    MISSING,
    accepts_argument,
    branches,
    default_of,
    member_schema,
    properties,
    types_of,
)
from whichtool.scoring.matchers import (
    MATCHERS,
    Comparer,
    describe_expectation,
    matcher_of,
    nested_values,
    operand_items,
    operands,
    unescape,
)
from whichtool.types.base import Json
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import Tool


def why_unfit(case: Case, written: Sequence[Tool], version: Sequence[Tool]) -> str | None:
    """Why the case's expected calls cannot be made with this version of the tools, or None.

    A fault that the `written` tools have too is the case's own, and is left to its score.
    """
    own, other = ({tool.name: tool.parameters for tool in tools} for tools in (written, version))

    def why_not(call: ExpectedCall) -> str | None:
        if call.tool not in other:
            return f"there is no tool {call.tool}"
        if call.args is None or other[call.tool] == own.get(call.tool):
            return None
        known = _faults(call, own[call.tool], case) if call.tool in own else {}
        faults = _faults(call, other[call.tool], case)
        return next((why for name, why in faults.items() if name not in known), None)

    reasons = [next(filter(None, map(why_not, answer)), None) for answer in case.expect]
    return reasons[0] if all(reasons) else None


def _faults(call: ExpectedCall, root: Json, case: Case) -> dict[str, str]:
    """By argument, why no call is both valid under the schema and as expected."""
    comparer, faults = Comparer(root, case.strings, root), {}
    args, required = call.args or {}, _required(comparer)
    for key, expected in args.items():
        name = unescape(key)
        if name not in required and _may_be_omitted(expected, comparer.at(name)):
            continue
        if not accepts_argument(root, name):
            faults[name] = f"{call.tool} has no argument {name}"
        elif why := _why_excluded(key, expected, comparer):
            faults[name] = f"{call.tool}: {why}"
    listed = set(map(unescape, args))
    for name in required if case.extra_args == "forbid" else ():
        if name not in listed and default_of(member_schema(root, root, name), root) is MISSING:
            faults[name] = f"{call.tool}: {name} is required, and the case forbids other arguments"
    return faults


def _required(at: Comparer) -> list[str]:
    return [n for branch in branches(at.schema, at.root)[:1] for n in branch.get("required", ())]


def _may_be_omitted(expected: Any, at: Comparer) -> bool:
    has_check = any(matcher_of(part) == "$check" for part in nested_values(expected))
    return not has_check and at.matches(expected, MISSING)


def _why_excluded(key: str, expected: Any, comparer: Comparer) -> str | None:
    """Why the schema rejects every value that one argument's expectation accepts, or None."""
    if choices := choices_of(expected):
        reasons = [_why_excluded(key, choice, comparer) for choice in choices]
        return reasons[0] if all(reasons) else None
    name = unescape(key)
    if _excludes(expected, comparer.at(name)):
        return f"its schema allows no {name} that is {describe_expectation(expected)}"
    if any(map(choices_of, nested_values(expected))):
        return None  # `rejections` would also report an alternative that is not needed
    rejected = rejections({key: expected}, comparer.root, comparer.strings)
    return rejected[0][1].removesuffix(".") if rejected else None


def _excludes(expected: Any, at: Comparer) -> bool:
    """Whether a matcher, at any depth, contradicts the schema's type, enum or bounds."""
    name = matcher_of(expected)
    if name is None:
        return _excludes_a_member(expected, at)
    if name in ("$check", "$absent", "$optional"):
        return False
    if choices := choices_of(expected):
        return all(_excludes(choice, at) or _outside_enum(choice, at) for choice in choices)
    kinds = types_of(at.schema, at.root)
    if kinds and kinds.isdisjoint(MATCHERS[name].types(expected[name])):
        return True
    if name in ("$contains", "$unordered") and kinds - {"null"} == {"array"}:
        items = operand_items(expected[name])
        return any(_outside_enum(item, at.at(index)) for index, item in enumerate(items))
    return _outside_enum(expected, at) or _outside_bounds(name, expected, at)


def _excludes_a_member(expected: Any, at: Comparer) -> bool:
    if isinstance(expected, list):
        return any(_excludes(item, at.at(index)) for index, item in enumerate(expected))
    if not isinstance(expected, dict):
        return False
    members, declared = (
        {unescape(k): v for k, v in expected.items()},
        properties(at.schema, at.root),
    )
    # An expected object is compared whole, so a key that it does not list may only be a default.
    return any(
        matcher_of(members.get(name)) == "$absent"
        or (name not in members and default_of(declared.get(name, {}), at.root) is MISSING)
        for name in _required(at)
    ) or any(_excludes(value, at.at(name)) for name, value in members.items())


def _value_schemas(at: Comparer) -> list[Json]:
    """The branches that constrain a value other than null."""
    return [
        branch
        for branch in branches(at.schema, at.root)
        if branch.keys() & {"type", "enum", "const"} and branch.get("type") != "null"
    ]


def _outside_enum(expected: Any, at: Comparer) -> bool:
    if expected is None or any(matcher_of(part) == "$check" for part in nested_values(expected)):
        return False
    enums = [[b["const"]] if "const" in b else b.get("enum") for b in _value_schemas(at)]
    return bool(enums) and all(
        values and not any(at.matches(expected, value) for value in values) for values in enums
    )


def _outside_bounds(name: str, expected: Json, at: Comparer) -> bool:
    if name == "$approx":
        centre, tolerance = operands(expected)
        low, high = centre - tolerance, centre + tolerance
    elif name == "$range" and str not in map(type, expected[name]):
        low, high = expected[name]
    else:
        return False
    low, high = -inf if low is None else low, inf if high is None else high

    def bound(schema: Json, keyword: str, default: float) -> float:
        return schema[keyword] if type(schema.get(keyword)) in (int, float) else default

    schemas = _value_schemas(at)
    return bool(schemas) and all(
        high < bound(schema, "minimum", -inf)
        or high <= bound(schema, "exclusiveMinimum", -inf)
        or low > bound(schema, "maximum", inf)
        or low >= bound(schema, "exclusiveMaximum", inf)
        for schema in schemas
    )
