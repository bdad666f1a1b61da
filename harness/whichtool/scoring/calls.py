"""Reading a reply's calls: parsed, mapped back to the suite's names, and validated."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whichtool.schemas.rename import rename_value
from whichtool.schemas.validate import Violation, violations
from whichtool.schemas.walk import Path, branches, member
from whichtool.types.base import Json
from whichtool.types.score import ReadCall
from whichtool.types.tool import StrictTool, Tool
from whichtool.types.trial import Call
from whichtool.types.view import View
from whichtool.util.text import literal
from whichtool.wire.untyped import too_deep


@dataclass(frozen=True, slots=True)
class Checked:
    call: ReadCall
    schema: Json
    """What validity is judged by; empty for a tool that was not offered."""
    violations: tuple[Violation, ...] = ()
    valid_as_shown: bool = False
    nulls: tuple[Path, ...] = ()
    """Optional arguments that came as null under strict mode, and count as omitted."""
    hidden: str | None = None
    """The written name of a tool that exists, but had not been found when it was called."""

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


def check_call(call: Call, written: Sequence[Tool], view: View) -> Checked:
    arguments = parse_arguments(call.arguments)
    shown = next((tool for tool in view.tools if tool.name == call.name), None)
    if shown is None:
        return Checked(ReadCall(call.name or "", arguments, call.arguments, offered=False), {})
    name = view.written_name(shown.name)
    judged_by = (*(written if view.version is None else view.version), *view.distractors)
    schema = next((tool for tool in judged_by if tool.name == name), shown).parameters
    if arguments is None:
        return Checked(ReadCall(name, None, call.arguments), schema)
    as_shown = violations(shown.parameters, arguments)
    if name in view.params:
        arguments = rename_value(arguments, shown.parameters, shown.parameters, view.params[name])
    nulls: list[Path] = []
    if isinstance(shown, StrictTool) and shown.null_is_omitted:
        arguments = _without_nulls(arguments, schema, schema, (), nulls)
    same = schema == shown.parameters and not nulls
    repeated = _repeated_keys(call.arguments, view.params.get(name, {}))
    faults = (*repeated, *(as_shown if same else violations(schema, arguments)))
    read = ReadCall(name, arguments, call.arguments)
    return Checked(read, schema, faults, not as_shown and not repeated, tuple(nulls))


def _without_nulls(value: Any, schema: Any, root: Json, path: Path, nulls: list[Path]) -> Any:
    """Without the optional members that are null, whose paths are added to `nulls`."""
    if isinstance(value, list):
        return [
            _without_nulls(item, member(schema, root, index), root, (*path, index), nulls)
            for index, item in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    declaring = [each for each in branches(schema, root) if "properties" in each]
    optional = {
        name
        for each in declaring
        for name in each["properties"]
        if name not in each.get("required", ())
    }
    kept = {}
    for key, item in value.items():
        if item is None and key in optional:
            nulls.append((*path, key))
        else:
            kept[key] = _without_nulls(item, member(schema, root, key), root, (*path, key), nulls)
    return kept


def _repeated_keys(raw: str, names: Mapping[str, str]) -> list[Violation]:
    """Parsers differ on which of two values they keep, so such a call has no one meaning."""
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
