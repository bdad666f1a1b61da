"""Validating schemas and arguments, and describing each violation in words."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import jsonschema_rs

from whichtool.schemas.rename import pointer
from whichtool.schemas.walk import (
    MISSING,
    SchemaPath,
    accepts_argument,
    map_schema,
    resolve,
    subschemas,
)
from whichtool.schemas.walk import TYPES as TYPES
from whichtool.types.base import Json
from whichtool.types.score import Failure
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal, shorten

_ROOT = "json-schema:///whichtool"
_KEPT_BESIDE_REF = ("$schema", "definitions", "$defs")
_LATER_FORMATS = ("date", "time", "duration", "uuid")
_OTHER_TYPE_NAMES = {"dict": "object", "list": "array", "float": "number", "text": "string"}


@dataclass(frozen=True, slots=True)
class Violation:
    path: SchemaPath
    code: Failure
    value: Any
    """MISSING for a required argument that was left out."""
    clause: str
    """Completes "the value ...", such as "is not in the enum"."""
    allowed: tuple[Any, ...] = ()


@lru_cache(maxsize=4096)
def _validator(schema: str, references: tuple[str, ...] = ()) -> Any:
    """With `references`, it checks `{reference: value}` against that part of the schema."""
    data = json.loads(schema)
    # An older draft would ignore these, yet generators write `uuid` into draft 7 all the time.
    later = _LATER_FORMATS if "$schema" in data else ()
    formats = {name: _validator(json.dumps({"format": name})).is_valid for name in later}
    registry = None
    if references:
        registry = jsonschema_rs.Registry([(_ROOT, data)])
        data = {"properties": {reference: {"$ref": _ROOT + reference} for reference in references}}
    # Without `offline`, a reference in an untrusted file would be fetched or read from disk.
    return jsonschema_rs.validator_for(
        data, registry=registry, formats=formats, validate_formats=True, offline=True
    )


def schema_faults(schema: Json) -> list[tuple[SchemaPath, str]]:
    """Why a schema cannot describe a tool's arguments: where in it, and what to do."""
    if schema.get("type", "object") != "object":
        return [(("type",), 'the parameters must have the type "object", with `properties`.')]
    faults: list[tuple[SchemaPath, str]] = []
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


def _broken_reference(schema: Json) -> SchemaPath:
    references = ((path, node["$ref"]) for path, node in subschemas(schema) if "$ref" in node)
    return next(
        ((*path, "$ref") for path, target in references if resolve(target, schema) is None), ()
    )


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
    found: dict[SchemaPath, Violation] = {
        (name,): Violation((name,), "unknown_argument", value, "is not declared")
        for name, value in arguments.items()
        if not accepts_argument(schema, name)
    }
    if _validator(text := json.dumps(schema)).is_valid(arguments):
        return list(found.values())
    try:
        explained = _Explainer(_part_validator(text)).faults("#", (), arguments)
    except RecursionError:
        explained = []
    explained = explained or [Violation((), "wrong_value", arguments, "does not fit the schema")]
    # A value of the wrong type also misses the enum; the type is the better explanation.
    for violation in sorted(explained, key=lambda violation: violation.code != "wrong_type"):
        path = _with_text_keys(violation.path, arguments)
        found.setdefault(path, replace(violation, path=path))
    return list(found.values())


def _with_text_keys(path: SchemaPath, value: Any) -> SchemaPath:
    """The validator gives a key such as "2024" as if it were an index."""
    steps = []
    for step in path:
        if isinstance(value, dict) and isinstance(step, int):
            step = next((key for key in value if key.lstrip("+0") == str(step or "")), str(step))
        steps.append(step)
        value = value[int(step)] if isinstance(value, list) else value.get(step)
    return tuple(steps)


@lru_cache(maxsize=1024)
def _part_validator(schema: str) -> Any:
    """A validator of `{reference: value}`, where a `$ref` that fails gives one error, its name.

    The validator says quickly whether a value fits. But it lists errors for every route through
    the references, and the routes can double at each level of a recursive schema.
    """
    if '"$ref"' not in schema:
        return _validator(schema, ("#",))
    root = json.loads(schema)
    is_old_draft = "draft-0" in str(root.get("$schema"))
    if any("$id" in node for path, node in subschemas(root) if path):
        return _validator(schema, ("#",))  # a reference under an `$id` has another root
    references = {"#"}

    def wrap(node: Json) -> Json:
        reference = str(node.get("$ref")).removeprefix(str(root.get("$id", "")).rstrip("#"))
        if not reference.startswith("#"):
            return node
        del node["$ref"]
        references.add(reference)
        if is_old_draft:  # these drafts ignore what stands beside a `$ref`, and may lack `if`
            kept: Json = {k: node[k] for k in _KEPT_BESIDE_REF if k in node}
            return kept | {"not": {"not": {"$ref": reference}, _ROOT: reference}}
        # Unlike `not`, `if` lets `unevaluatedProperties` see what the reference declares.
        opaque = {"if": {"$ref": reference}, "else": {"not": {_ROOT: reference}}}
        return node | {"allOf": [*node.get("allOf", ()), opaque]}

    wrapped = json.dumps(map_schema(root, wrap))
    return _validator(wrapped, tuple(sorted(references)))


@dataclass
class _Explainer:
    """Explains each reference at each place in the arguments once."""

    validator: Any
    known: dict[tuple[str, SchemaPath], list[Violation]] = field(default_factory=dict)

    def faults(self, reference: str, path: SchemaPath, value: Any) -> list[Violation]:
        if (key := (reference, path)) not in self.known:
            self.known[key] = [Violation(path, "wrong_value", value, "does not fit the schema")]
            errors = self.validator.iter_errors({reference: value})
            self.known[key] = self._explain_all(errors, path)
        return self.known[key]

    def _explain_all(self, errors: Iterable[Any], base: SchemaPath) -> list[Violation]:
        faults = (fault for error in errors for fault in self._explain(error, base))
        return list(
            {(fault.path, fault.clause, repr(fault.allowed)): fault for fault in faults}.values()
        )

    def _explain(self, error: Any, base: SchemaPath) -> Iterator[Violation]:
        path, value = (*base, *error.instance_path[1:]), error.instance
        kind, detail = error.kind.name, error.kind.as_dict()
        if kind == "required":
            yield Violation((*path, detail["property"]), "missing_argument", MISSING, "is required")
        elif kind in ("additionalProperties", "unevaluatedProperties"):
            for name in detail["unexpected"]:
                yield Violation((*path, name), "unknown_argument", value[name], "is not declared")
        elif kind == "not" and isinstance(detail["schema"], dict) and _ROOT in detail["schema"]:
            yield from self.faults(detail["schema"][_ROOT], path, value)
        elif detail.get("context"):
            tried = [self._explain_all(errors, base) for errors in detail["context"]]
            yield from _closest_branch(path, value, tried)
        elif kind == "type":
            yield Violation(
                path, "wrong_type", value, f"is not of type {' or '.join(detail['types'])}"
            )
        elif kind in ("enum", "const"):
            allowed = detail["options"] if kind == "enum" else [detail["expected_value"]]
            yield Violation(path, "not_in_enum", value, "is not in the enum", tuple(allowed))
        elif kind in ("format", "pattern"):
            # The pattern is not given when matching it ran into the limit on backtracking.
            clause = (
                f"does not fit the {kind} {detail.get(kind, 'within the limit on backtracking')}"
            )
            yield Violation(path, "bad_format", value, clause)
        else:
            limit = f" {literal(detail['limit'])}" if "limit" in detail else ""
            yield Violation(path, "wrong_value", value, f"breaks the rule {kind}{limit}")


def _closest_branch(
    path: SchemaPath, value: Any, alternatives: list[list[Violation]]
) -> list[Violation]:
    """The faults under the alternative that the value was most likely meant for."""
    if not all(alternatives):
        return [Violation(path, "wrong_value", value, "fits more than one alternative of oneOf")]
    fitting = [
        branch
        for branch in alternatives
        if not any(fault.path == path and fault.code == "wrong_type" for fault in branch)
    ]
    if fitting and all(
        len(branch) == 1 and branch[0].allowed and branch[0].path == path for branch in fitting
    ):
        allowed = tuple(option for branch in fitting for option in branch[0].allowed)
        return [Violation(path, "not_in_enum", value, "is not in the enum", allowed)]
    return min(
        fitting or alternatives,
        key=lambda branch: (sum(len(fault.allowed) == 1 for fault in branch), len(branch)),
    )
