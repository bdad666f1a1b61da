"""Parsing and validating a reply's calls, and the error message that an invalid call gets back.

Calls are mapped back from the names that the model was shown to the names that the suite uses.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whichtool.schemas.rename import rename_value
from whichtool.schemas.validate import Violation, violations
from whichtool.schemas.walk import (
    MISSING,
    SchemaPath,
    branches,
    member_schema,
    path_text,
    properties,
)
from whichtool.types.base import Json
from whichtool.types.score import ParsedCall
from whichtool.types.tool import StrictTool, Tool
from whichtool.types.trial import Call
from whichtool.types.view import View
from whichtool.util.text import literal, shorten
from whichtool.variants.skills import ACTIVATE_SKILL, SKILL_ARGUMENT, with_skill_catalogue
from whichtool.wire.untyped import too_deep


@dataclass(frozen=True, slots=True)
class CheckedCall:
    """A parsed call, with the result of validating its arguments."""

    call: ParsedCall
    schema: Json
    """The schema that decides validity. It is empty for a tool that was not offered."""
    violations: tuple[Violation, ...] = ()
    valid_as_shown: bool = False
    nulls: tuple[SchemaPath, ...] = ()
    """Optional arguments that came as null under strict mode, and count as omitted."""
    hidden: str | None = None
    """The suite's name for the tool, if it exists but had not been found when it was called."""
    is_skill: bool = False
    """Whether it calls a skill's name as a tool, which loads nothing."""

    @property
    def valid(self) -> bool:
        return self.call.offered and self.call.arguments is not None and not self.violations


def parse_arguments(raw: str) -> Json | None:
    """The arguments, or None unless they are one JSON object. No text at all means `{}`."""
    try:
        value = json.loads(raw.strip() or "{}", parse_constant=_finite, parse_float=_finite)
        if "\\ud" in raw.lower():  # half a surrogate pair could not be stored or shown
            value = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not too_deep(value) else None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def check_call(call: Call, written: Sequence[Tool], view: View) -> CheckedCall:
    """Parse a call, and validate it against its tool both as written and as shown in `view`."""
    called, arguments, candidates = _resolve_skill(call, view)
    shown = next((tool for tool in candidates if tool.name == called), None)
    if shown is None:
        is_skill = any(tool.is_skill and tool.name == called for tool in view.tools)
        unknown = ParsedCall(called, arguments, call.arguments, offered=False)
        return CheckedCall(unknown, {}, is_skill=is_skill)
    name = view.written_name(shown.name)
    definitions = (*(written if view.version is None else view.version), *view.distractors)
    schema = next((tool for tool in definitions if tool.name == name), shown).parameters
    if arguments is None:
        return CheckedCall(ParsedCall(name, None, call.arguments), schema)
    shown_violations = violations(shown.parameters, arguments)
    if added := set(view.host_params).difference(properties(schema, schema)):
        arguments = {key: value for key, value in arguments.items() if key not in added}
    if name in view.params:
        arguments = rename_value(arguments, shown.parameters, shown.parameters, view.params[name])
    nulls: list[SchemaPath] = []
    if isinstance(shown, StrictTool) and shown.null_is_omitted:
        arguments = _without_nulls(arguments, schema, schema, (), nulls)
    same_input = schema == shown.parameters and not nulls
    repeated = _repeated_keys(call.arguments, view.params.get(name, {}))
    faults = (*repeated, *(shown_violations if same_input else violations(schema, arguments)))
    read = ParsedCall(name, arguments, call.arguments)
    return CheckedCall(read, schema, faults, not shown_violations and not repeated, tuple(nulls))


def _resolve_skill(call: Call, view: View) -> tuple[str, Json | None, Sequence[Tool]]:
    """The name that was called, its arguments, and the tools that the name may stand for.

    `activate_skill(name)` is a call of that skill. A skill cannot be called in any other way.
    """
    arguments = parse_arguments(call.arguments)
    if call.name == ACTIVATE_SKILL and arguments and isinstance(arguments.get(SKILL_ARGUMENT), str):
        skills = [tool for tool in view.tools if tool.is_skill]
        if skills:
            return arguments.pop(SKILL_ARGUMENT), arguments, skills
    return call.name or "", arguments, with_skill_catalogue(view.tools)


def _without_nulls(
    value: Any, schema: Any, root: Json, path: SchemaPath, nulls: list[SchemaPath]
) -> Any:
    """The value without its optional members that are null. Their paths are added to `nulls`."""
    if isinstance(value, list):
        return [
            _without_nulls(item, member_schema(schema, root, index), root, (*path, index), nulls)
            for index, item in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    declaring = [branch for branch in branches(schema, root) if "properties" in branch]
    optional = {
        name
        for branch in declaring
        for name in branch["properties"]
        if name not in branch.get("required", ())
    }
    kept = {}
    for key, item in value.items():
        if item is None and key in optional:
            nulls.append((*path, key))
        else:
            kept[key] = _without_nulls(
                item, member_schema(schema, root, key), root, (*path, key), nulls
            )
    return kept


def _repeated_keys(raw: str, names: Mapping[str, str]) -> list[Violation]:
    """Keys that have two values. Parsers differ on which they keep, so the call is ambiguous."""
    found = []

    def note(pairs: list[tuple[str, Any]]) -> Json:
        seen: Json = {}
        for key, value in pairs:
            if seen.setdefault(key, value) != value:
                clause = f"repeats the key {literal(key)}, first given as {literal(seen[key])}"
                found.append(Violation((names.get(key, key),), "malformed_call", value, clause))
        return seen

    json.loads(raw.strip() or "{}", object_pairs_hook=note)
    return found


NOT_A_CALL = "Error: that was not a well-formed tool call. Make the call again."


def error_result(checked: CheckedCall, view: View) -> str:
    """The error that an invalid call gets back, as an agent framework would send it.

    It is built from the tools as written and never from the expectation, so it does not reveal the
    answer. It uses the names that the model was shown.
    """
    call = checked.call
    if not call.offered:
        names = ", ".join(tool.name for tool in with_skill_catalogue(view.tools))
        message = f"Error: there is no tool {literal(call.name)}. The tools are: {names}."
        skills = ", ".join(tool.name for tool in view.tools if tool.is_skill)
        return f"{message} {ACTIVATE_SKILL} loads one of: {skills}." if skills else message
    if call.arguments is None:
        return f"Error: the arguments are not a JSON object: {shorten(call.raw)}. Call it again."
    shown = {written: name for name, written in view.params.get(call.name, {}).items()}
    declared = [shown.get(name, name) for name in properties(checked.schema, checked.schema)]
    faults = " ".join(_violation_sentence(v, shown, declared) for v in checked.violations[:20])
    return f"Error: invalid arguments. {faults} Correct them and call the tool again."


def _violation_sentence(violation: Violation, shown: dict[str, str], declared: list[str]) -> str:
    path = tuple(
        shown.get(step, step) if isinstance(step, str) else step for step in violation.path
    )
    place = path_text(path) or "arguments"
    if violation.value is MISSING:
        return f"{place} is required."
    if violation.code == "unknown_argument":
        known = f" The parameters are: {', '.join(declared) or 'none'}." if len(path) == 1 else ""
        return f"{place} is not a parameter.{known}"
    if violation.allowed:
        options = literal(list(violation.allowed), 2000)
        return f"{place}: {literal(violation.value)} is not one of {options}."
    value = "the value" if isinstance(violation.value, dict | list) else literal(violation.value)
    return f"{place}: {value} {violation.clause}."
