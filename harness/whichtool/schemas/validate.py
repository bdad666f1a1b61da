"""Checking schemas, and arguments against them, with the faults put into words."""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import jsonschema_rs

from whichtool.errors import did_you_mean
from whichtool.schemas.rename import pointer
from whichtool.schemas.walk import MISSING, Path, accepts_argument, resolve, subschemas
from whichtool.schemas.walk import TYPES as TYPES
from whichtool.text import literal, shorten
from whichtool.types.base import Json
from whichtool.types.score import Failure

_LATER_FORMATS = ("date", "time", "duration", "uuid")
_OTHER_TYPE_NAMES = {"dict": "object", "list": "array", "float": "number", "text": "string"}


@dataclass(frozen=True, slots=True)
class Violation:
    path: Path
    code: Failure
    value: Any
    """MISSING for a required argument that was left out."""
    clause: str
    """Completes "the value ...", such as "is not in the enum"."""
    allowed: tuple[Any, ...] = ()


@lru_cache(maxsize=4096)
def _validator(schema: str) -> Any:
    data = json.loads(schema)
    # An older draft would ignore these, yet generators write `uuid` into draft 7 all the time.
    later = _LATER_FORMATS if "$schema" in data else ()
    formats = {name: _validator(json.dumps({"format": name})).is_valid for name in later}
    # Without `offline`, a reference in a stranger's file would be fetched or read from disk.
    return jsonschema_rs.validator_for(data, formats=formats, validate_formats=True, offline=True)


def schema_faults(schema: Json) -> list[tuple[Path, str]]:
    """Why a schema cannot describe a tool's arguments: where in it, and what to do."""
    if schema.get("type", "object") != "object":
        return [(("type",), 'the parameters must have the type "object", with `properties`.')]
    faults: list[tuple[Path, str]] = []
    # The validator names one fault at a time, so look again without the keyword that it named.
    while len(faults) < 20:
        try:
            _validator(json.dumps(schema))
            break
        except jsonschema_rs.ValidationError as error:
            path = tuple(error.instance_path)
            faults.append((path or _broken_reference(schema), _schema_advice(error)))
        except ValueError as error:
            return [*faults, ((), f"{error}.")]
        schema = deepcopy(schema)
        holder = resolve(pointer([str(step) for step in path[:-1]]), schema)
        if not path or not isinstance(holder, dict) or holder.pop(path[-1], MISSING) is MISSING:
            break
    return faults


def _broken_reference(schema: Json) -> Path:
    found = ((path, each["$ref"]) for path, each in subschemas(schema) if "$ref" in each)
    return next(((*path, "$ref") for path, target in found if resolve(target, schema) is None), ())


def _schema_advice(error: Any) -> str:
    keyword, value = (error.instance_path or [None])[-1], error.instance
    if keyword == "type" and isinstance(value, str):
        guess = _OTHER_TYPE_NAMES.get(value, value)
        return f"{literal(value)} is not a JSON Schema type. {did_you_mean(guess, TYPES)}"
    if keyword == "required" and isinstance(value, bool):
        return "`required` is a list of names beside `properties`, not a flag on a parameter."
    if keyword in ("exclusiveMinimum", "exclusiveMaximum") and isinstance(value, bool):
        return f"`{keyword}` takes the bound itself. A flag is only valid in draft 4."
    if isinstance(value, str) and value in TYPES:
        return f"write {{type: {value}}}, not the type alone."
    if keyword is None:
        return f"{shorten(error.message)}. A `$ref` must point inside the tool's own schema."
    return f"{shorten(error.message)}. Correct it to valid JSON Schema."


def violations(schema: Json, arguments: Json) -> list[Violation]:
    """What the tool's code would reject: the first fault at each place."""
    found: dict[Path, Violation] = {
        (name,): Violation((name,), "unknown_argument", value, "is not declared")
        for name, value in arguments.items()
        if not accepts_argument(schema, name)
    }
    errors = _validator(json.dumps(schema)).iter_errors(arguments)
    # A value of the wrong type also misses the enum; the type is the better explanation.
    explained = (violation for error in errors for violation in _explain(error))
    for violation in sorted(explained, key=lambda violation: violation.code != "wrong_type"):
        path = _with_text_keys(violation.path, arguments)
        found.setdefault(path, replace(violation, path=path))
    return list(found.values())


def _with_text_keys(path: Path, value: Any) -> Path:
    """The validator gives a key such as "2024" as if it were an index."""
    steps = []
    for step in path:
        if isinstance(value, dict) and isinstance(step, int):
            step = next((key for key in value if key.lstrip("+0") == str(step or "")), str(step))
        steps.append(step)
        value = value[int(step)] if isinstance(value, list) else value.get(step)
    return tuple(steps)


def _explain(error: Any) -> Iterator[Violation]:
    path, value = tuple(error.instance_path), error.instance
    kind, detail = error.kind.name, error.kind.as_dict()
    if kind == "required":
        yield Violation((*path, detail["property"]), "missing_argument", MISSING, "is required")
    elif kind in ("additionalProperties", "unevaluatedProperties"):
        for name in detail["unexpected"]:
            yield Violation((*path, name), "unknown_argument", value[name], "is not declared")
    elif detail.get("context"):
        yield from _closest_branch(path, value, detail["context"])
    elif kind == "type":
        yield Violation(path, "wrong_type", value, f"is not of type {' or '.join(detail['types'])}")
    elif kind in ("enum", "const"):
        allowed = detail["options"] if kind == "enum" else [detail["expected_value"]]
        yield Violation(path, "not_in_enum", value, "is not in the enum", tuple(allowed))
    elif kind in ("format", "pattern"):
        # The pattern is not given when matching it ran into the limit on backtracking.
        clause = f"does not fit the {kind} {detail.get(kind, 'within the limit on backtracking')}"
        yield Violation(path, "bad_format", value, clause)
    else:
        limit = f" {literal(detail['limit'])}" if "limit" in detail else ""
        yield Violation(path, "wrong_value", value, f"breaks the rule {kind}{limit}")


def _closest_branch(path: Path, value: Any, context: list[list[Any]]) -> list[Violation]:
    """The faults under the alternative that the value was most likely meant for."""
    tried = [[found for error in errors for found in _explain(error)] for errors in context]
    if not all(tried):
        return [Violation(path, "wrong_value", value, "fits more than one alternative of oneOf")]
    fitting = [b for b in tried if not any(v.path == path and v.code == "wrong_type" for v in b)]
    if fitting and all(len(b) == 1 and b[0].allowed and b[0].path == path for b in fitting):
        allowed = tuple(option for branch in fitting for option in branch[0].allowed)
        return [Violation(path, "not_in_enum", value, "is not in the enum", allowed)]
    return min(fitting or tried, key=lambda b: (sum(len(v.allowed) == 1 for v in b), len(b)))
