"""Checking an expected call: its tool, its arguments, its matchers, and its fit to the schema."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from whichtool.loading.validation import CUT_AT_COMMA, Diagnostics
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import (
    MISSING,
    SchemaPath,
    accepts_argument,
    branches,
    json_type,
    member_schema,
    path_text,
    properties,
    types_of,
)
from whichtool.scoring.matchers import (
    MATCHERS,
    is_operator,
    matcher_of,
    nested_values,
    normalise,
    operand_items,
    operands,
    unescape,
)
from whichtool.types.base import Json
from whichtool.types.suite import ExpectedCall, Strings
from whichtool.types.tool import Tool
from whichtool.util.document import Document, Where
from whichtool.util.errors import Problem, did_you_mean
from whichtool.util.text import literal
from whichtool.variants.skills import activated_skill

_UNKNOWN = "\0any"
"""A placeholder, in an example, for a value that a matcher leaves open."""
_NO_CALL = ("", "none", "no", "nothing", "no_call", "no call")
_MORE_KEYS = {"additionalProperties", "patternProperties", "unevaluatedProperties"}


@dataclass(frozen=True)
class RejectedExpectation(Problem):
    """An expected value that no valid call can match."""

    parameter: str = ""
    case_line: int | None = None
    call: ExpectedCall | None = field(default=None, compare=False)


@dataclass(frozen=True)
class CallReader:
    doc: Document
    diagnostics: Diagnostics
    tools: Mapping[str, Tool]
    complete: bool
    """Whether `tools` is all of them, so that any other name is an error."""
    strings: Strings
    left_out: Collection[str] = ()
    """Tools that exist, but that the filters removed."""

    def known(self, name: str, where: Where) -> bool:
        if name not in self.tools and self.complete:
            advice = did_you_mean(name, self.tools)
            if name in self.left_out:
                advice = "`only` or `exclude` leaves it out. Change the filter, or remove the case."
            elif name.lower() in _NO_CALL:
                advice = "Write `[]` for no call."
            self.error(where, f"no tool {literal(name)}. {advice}")
        return name in self.tools

    def error(self, where: Where, message: str) -> None:
        self.diagnostics.errors.append(self.doc.problem(where, message))

    def warn(self, where: Where, message: str) -> None:
        self.diagnostics.warnings.append(self.doc.problem(where, message))

    def call(self, call: ExpectedCall, where: Where, matchers: bool = True) -> ExpectedCall:
        """Check a call, and return it with YAML scalars converted to the schema's types."""
        if skill := activated_skill(call.tool, call.args, self.tools):
            return ExpectedCall(tool=skill.name)
        known = self.known(call.tool, [*where, "tool"])
        root, where = self.tools[call.tool].parameters if known else {}, [*where, "args"]
        if call.args is None:
            if self.doc.typed(where) == "":
                self.error(where, "`args` is empty. Indent its keys under it, or write `{}`.")
            return call
        errors_before, warnings_before = (
            len(self.diagnostics.errors),
            len(self.diagnostics.warnings),
        )
        args = {}
        for key, value in call.args.items():
            name = unescape(key) if matchers else key
            if matchers and is_operator(key):
                self.error([*where, key], _operator_advice(key))
            elif known and not accepts_argument(root, name):
                advice = did_you_mean(name, properties(root, root))
                if self.doc.typed([*where, key]) == "":
                    advice = "Put a space after the colon." if ":" in key else CUT_AT_COMMA
                self.error([*where, key], f"{call.tool} has no argument {literal(name)}. {advice}")
            args[key] = self._value(
                value, member_schema(root, root, name), root, [*where, key], matchers
            )
        if known and matchers and len(self.diagnostics.errors) == errors_before:
            self.diagnostics.warnings += (
                self._rejected([*where, *path], f"{call.tool}: {message}")
                for path, message in rejections(args, root, self.strings)
            )
        call = call.model_copy(update={"args": args})
        self.diagnostics.warnings[warnings_before:] = [
            replace(warning, call=call) if isinstance(warning, RejectedExpectation) else warning
            for warning in self.diagnostics.warnings[warnings_before:]
        ]
        return call

    def _rejected(self, where: Where, message: str) -> Problem:
        name = ""
        for before, step in pairwise(where[where.index("args") :]):
            if isinstance(step, str):
                name += "" if is_operator(step) else f".{unescape(step)}"
            elif before not in MATCHERS or MATCHERS[str(before)].operand != "choices":
                name += "[]"
        line, case_line = self.doc.line(where), self.doc.line(where[:2])
        return RejectedExpectation(
            message, self.doc.file, line, "rejected-expectation", name[1:], case_line
        )

    def _value(self, value: Any, schema: Json, root: Json, where: Where, matchers: bool) -> Any:
        if isinstance(value, list):
            return [
                self._value(
                    item, member_schema(schema, root, index), root, [*where, index], matchers
                )
                for index, item in enumerate(value)
            ]
        if isinstance(value, dict) and matchers and any(map(is_operator, value)):
            return self._matcher(value, schema, root, where)
        if isinstance(value, dict):
            self._check_keys(value, schema, root, where)
            return {
                key: self._value(
                    item, member_schema(schema, root, unescape(key)), root, [*where, key], matchers
                )
                for key, item in value.items()
            }
        if (
            matchers
            and isinstance(value, str)
            and self.strings != "text"
            and _has_invisible_difference(value)
        ):
            message = (
                "looks like plain text, but has a no-break space or a separate combining accent."
            )
            self.warn(where, f"{value!a} {message} Retype it, or use $text.")
        kinds = types_of(schema, root)
        if "string" in kinds and (isinstance(value, str) or json_type(value) not in kinds):
            return self._text(value, where)
        return value

    def _check_keys(self, value: Json, schema: Json, root: Json, where: Where) -> None:
        """A nested object may hold undeclared keys, but no model would think of sending them."""
        declared = properties(schema, root)
        if not declared or any(_MORE_KEYS & branch.keys() for branch in branches(schema, root)):
            return
        for key in value:
            if unescape(key) not in declared:
                advice = did_you_mean(key, declared)
                self.warn([*where, key], f"the schema has no key {literal(key)} here. {advice}")

    def _text(self, value: Any, where: Where) -> Any:
        typed = self.doc.typed(where)
        if typed == "":
            self.warn(
                where,
                'this value is missing, so empty text is expected. Add the value, or write `""` '
                "if that is what you mean.",
            )
        elif typed and typed[0] in "“„‘" and typed[-1] in "”“’":
            self.warn(
                where, f"the curly quotes of {typed} are part of the text. Use straight quotes."
            )
        return value if typed is None else typed

    def _matcher(self, value: Json, schema: Json, root: Json, where: Where) -> Json:
        name = matcher_of(value)
        for key in value:
            if name and (key == name or key in MATCHERS[name].options):
                continue
            if is_operator(key) and key not in MATCHERS:
                self.error([*where, key], _operator_advice(key))
            elif name:
                cut = f" {CUT_AT_COMMA}" if value[key] is None else ""
                self.error(
                    [*where, key],
                    f"{name} cannot be combined with other keys: remove {literal(key)}.{cut}",
                )
        if name is None:
            return value
        matcher, operand, at = MATCHERS[name], value[name], [*where, name]
        kinds = types_of(schema, root)
        if name == "$optional" and operand is True and kinds and "boolean" not in kinds:
            self.warn(
                at,
                "$optional takes the value to match. To accept any value, give it `{$any: true}`.",
            )
        if matcher.operand == "text":
            operand = self._text(operand, at)
        elif matcher.operand == "expectation":
            operand = self._value(operand, schema, root, at, True)
        elif matcher.operand != "data":
            of_items = matcher.operand == "parts" and "array" in kinds
            inner = member_schema(schema, root, 0) if of_items else schema
            listed = enumerate(operand_items(operand))
            read = [self._value(item, inner, root, [*at, i], True) for i, item in listed]
            operand = read if isinstance(operand, list) else read[0]
        value = value | {name: operand}
        if fault := matcher.fault(*operands(value)):
            self.error(at, f"{name} {fault}.")
        elif kinds and kinds.isdisjoint(matcher.types(operand)):
            message = f"{name} can never match a value of type {' or '.join(sorted(kinds))}."
            self.diagnostics.warnings.append(self._rejected(at, message))
        return value


def _has_invisible_difference(text: str) -> bool:
    """Whether text that looks identical could still differ, which is common in pasted text."""
    return "\xa0" in text or len(unicodedata.normalize("NFC", text)) < len(text)


def _operator_advice(key: str) -> str:
    if key in MATCHERS:
        return (
            f"{key} can only be used on an argument's value. For alternative answers, use "
            "`expect_any`."
        )
    options = {option: name for name, matcher in MATCHERS.items() for option in matcher.options}
    if key in options:
        return f"{key} can only be used with {options[key]}."
    guess = did_you_mean(key, (*MATCHERS, *options))
    return f"no matcher {literal(key)}. {guess} If the key really has this name, write ${key}."


def rejections(args: Json, root: Json, strings: Strings) -> list[tuple[SchemaPath, str]]:
    """Expected values that the schema would reject, so that a matching call could not pass."""
    rejected = []
    max_choices = max(len(choices_of(part)) or 1 for part in nested_values(args))
    for choice in range(min(max_choices, 50)):
        for fault in violations(root, _example(args, choice)):
            is_text = isinstance(fault.value, str)
            allowed = (normalise(a, strings) for a in fault.allowed if isinstance(a, str))
            if fault.value == _UNKNOWN or (is_text and normalise(fault.value, strings) in allowed):
                continue
            place = path_text(fault.path)
            if fault.value is not MISSING and fault.path and "\\u0000" not in literal(fault.value):
                message = f"the expected {place}, {literal(fault.value)}, {fault.clause}"
                rejected.append((fault.path, f"{message}, so a call that matches it is invalid."))
    required = (name for branch in branches(root, root)[:1] for name in branch.get("required", ()))
    rejected += (
        ((name,), f"{name} is required, so a call without it is invalid.")
        for name in required
        if matcher_of(args.get(name)) == "$absent"
    )
    return list(dict.fromkeys(rejected))


def choices_of(expected: Any) -> list[Any]:
    """The alternatives inside a matcher such as `$one_of` or `$optional`, if any."""
    name = matcher_of(expected)
    if name and MATCHERS[name].operand == "choices":
        return list(expected[name])
    return [expected[name]] if name and MATCHERS[name].operand == "expectation" else []


def _example(expected: Any, choice: int) -> Any:
    """A value that the expectation accepts, taking alternative number `choice` everywhere."""
    if matcher_of(expected):
        choices = choices_of(expected)
        return _example(choices[choice % len(choices)], choice) if choices else _UNKNOWN
    if isinstance(expected, dict):
        return {unescape(key): _example(value, choice) for key, value in expected.items()}
    return [_example(item, choice) for item in expected] if isinstance(expected, list) else expected
