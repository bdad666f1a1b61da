"""Rules on a tool's parameters, at every depth of its schema."""

import re
from collections.abc import Iterator
from typing import Any

from whichtool.features.lint.parameter_text import explains_omission, is_date, listed_values
from whichtool.features.lint.rules import Flaw
from whichtool.schemas.validate import schema_faults, violations
from whichtool.schemas.walk import (
    MISSING,
    SchemaPath,
    branches,
    default_of,
    member_schema,
    nodes,
    properties,
    types_of,
)
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal, shorten
from whichtool.util.words import name_words

_WRAPPER = re.compile(r"tool_input|__arg\d+|v__(?:kw)?args")
_WRAPPER_IF_BARE = re.compile(r"arg\d*|args|kwargs|arguments|params|parameters|input|payload|data")
_EDITS = {"update", "edit", "patch", "modify", "set", "change", "write"}


def parameter_flaws(tool: Tool) -> Iterator[Flaw]:
    root = tool.parameters
    top = properties(root, root)
    wrappers = {name for name in top if _is_wrapper(name, top, root)}
    # In a tool that edits, an omitted argument obviously leaves its field unchanged.
    edits = bool(_EDITS & set(name_words(tool.name)))
    required = {name for branch in branches(root, root) for name in _required(branch)}
    for path, label, schema, owner in nodes(root):
        if label:
            yield from _default_flaws(path, label, schema, owner, root)
        yield from _required_flaws(path, label, schema, owner, root)
        members = schema.get("properties")
        for name, child in members.items() if isinstance(members, dict) else ():
            child_path, full_name = (*path, "properties", name), f"{label}.{name}".removeprefix(".")
            if not label and name in wrappers:
                found = [
                    (
                        "wrapper-argument",
                        "is a catch-all such as *args or **kwargs, not a real argument",
                    )
                ]
            elif {"if", "not"} & set(path[-1:]):
                found = []
            else:
                merged = properties(owner, root).get(name, {})
                found = list(_underspecified(name, merged, root, child))
                optional = not label and name not in required and not edits
                if optional and not found and _is_unexplained(name, merged, root):
                    found = [
                        (
                            "unexplained-optional",
                            "is optional, but nothing says what happens when it is omitted",
                        )
                    ]
            yield from (
                Flaw(code, f'parameter "{full_name}" {text}', child_path, full_name)
                for code, text in found
            )


def _description(schema: Json, root: Json) -> str:
    texts = (branch.get("description") for branch in branches(schema, root))
    return " ".join(dict.fromkeys(t.strip() for t in texts if isinstance(t, str) and t.strip()))


def _has_keyword(schema: Json, root: Json, *keywords: str) -> bool:
    return any(keyword in branch for branch in branches(schema, root) for keyword in keywords)


def _required(schema: Json) -> list[str]:
    names = schema.get("required")
    return names if isinstance(names, list) else []


def _is_wrapper(name: str, top: dict[str, Json], root: Json) -> bool:
    if _WRAPPER.fullmatch(name):
        return True
    bare = not properties(top[name], root) and not _description(top[name], root)
    return bare and (len(top) == 1 or name == "kwargs") and bool(_WRAPPER_IF_BARE.fullmatch(name))


def _underspecified(name: str, schema: Json, root: Json, written: Any) -> Iterator[tuple[str, str]]:
    """The (code, message) of each way in which a parameter is underspecified.

    `schema` is merged from all branches of its object, and `written` is its schema in this branch.
    """
    if written is False:
        return
    text, kinds = _description(schema, root), types_of(schema, root)
    item = member_schema(schema, root, 0)
    if not kinds and not _has_keyword(schema, root, "const"):
        yield "untyped-parameter", "has no type"
    elif "array" in kinds and not types_of(item, root) and not _has_keyword(item, root, "const"):
        yield "untyped-parameter", "is a list whose items have no type"
    # No description is needed for an object with members, described items or a constant.
    evident = (
        properties(schema, root) or _description(item, root) or _has_keyword(schema, root, "const")
    )
    if not text and not evident:
        yield "undescribed-parameter", "has no description"
    value = item if "array" in kinds else schema
    if types_of(value, root) - {"string", "null"} or _has_keyword(
        value, root, "enum", "const", "pattern"
    ):
        return
    if is_date(name, text):
        if not _has_keyword(value, root, "format"):
            yield "date-without-format", "is a date with no format in its schema"
    elif values := listed_values(name, text):
        yield (
            "enum-in-prose",
            f"lists its values ({shorten(values, 60)}) in its description, but has no enum",
        )


def _has_default(schema: Json, root: Json) -> bool:
    # Null is how Python spells "optional", and a constant's default only repeats it.
    return default_of(schema, root) not in (MISSING, None) and not _has_keyword(
        schema, root, "const"
    )


def _is_unexplained(name: str, schema: Json, root: Json) -> bool:
    if _has_default(schema, root) or _has_keyword(schema, root, "const"):
        return False
    # When these types are omitted, they are obviously empty or false.
    evident = types_of(schema, root) & {"array", "object", "boolean"}
    return not evident and not explains_omission(name, _description(schema, root))


def _default_flaws(
    path: SchemaPath, label: str, schema: Json, owner: Json, root: Json
) -> Iterator[Flaw]:
    """A `default` or `nullable` that the rest of the schema contradicts."""
    if "default" in schema and (clause := _rejection(schema, root, schema["default"])):
        message = (
            f'parameter "{label}" has the default {literal(schema["default"], 60)}, which {clause}'
        )
        code = "null-default" if schema["default"] is None else "bad-default"
        yield Flaw(code, message, (*path, "default"), label)
    if schema.get("nullable") is True and _rejection(owner, root, None):
        message = (
            f'parameter "{label}" has `nullable: true`, which JSON Schema ignores, so null is '
            "invalid"
        )
        yield Flaw("ignored-nullable", message, (*path, "nullable"), label)


def _required_flaws(
    path: SchemaPath, label: str, schema: Json, owner: Json, root: Json
) -> Iterator[Flaw]:
    """Required parameters that are not declared, or that have a default."""
    declared = properties(owner, root)
    is_open = any(
        branch.get("additionalProperties", False) is not False or "patternProperties" in branch
        for branch in branches(owner, root)
    )
    # A definition may be one part of an object whose members are declared where it is used.
    is_part = not declared and path[-2:-1] in (("$defs",), ("definitions",))
    for name in _required(schema):
        full_name = f"{label}.{name}".removeprefix(".")
        if name not in declared and not is_open and not is_part:
            hint = did_you_mean(name, declared)
            hint = f". {hint}" if hint.endswith("?") else ""
            message = f'parameter "{full_name}" is required but not declared{hint}'
            yield Flaw("unknown-required", message, (*path, "required"), full_name)
        elif name in declared and schema is owner and _has_default(declared[name], root):
            message = f'parameter "{full_name}" is required, so its default never applies'
            yield Flaw("required-with-default", message, (*path, "properties", name), full_name)


def _rejection(schema: Json, root: Json, value: Any) -> str | None:
    """Why a schema rejects a value, or None if it accepts it."""
    # The schema is validated as a property of the root, so that its references still resolve.
    name = "\0default"
    kept: Json = {key: root[key] for key in ("$schema", "$defs", "definitions") if key in root}
    probe: Json = {**kept, "properties": {**root.get("properties", {}), name: schema}}
    if schema_faults(probe):
        return None
    found = violations(probe, {name: value})
    if not found:
        return None
    return found[0].clause if len(found[0].path) == 1 else "does not fit its schema"
