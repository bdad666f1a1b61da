"""Converting the schemas of an OpenAPI document to self-contained JSON Schema.

References are inlined, because every model can read that. Recursive references go under `$defs`,
and so do all references when inlining would make the schema too large. A `discriminator` becomes
ordinary alternatives, which a model can see and a validator can check.
"""

import re
from collections import defaultdict
from typing import Any

from whichtool.schemas.rename import pointer
from whichtool.schemas.walk import branches, member_schema, pointer_steps, resolve, with_children
from whichtool.sources.dialects import convert_exclusive_bounds, convert_nullable
from whichtool.types.base import Json
from whichtool.util.text import literal

MAX_INLINE = 1_000
MAX_INLINE_DEPTH = 25
MAX_SCHEMAS = 5_000

ANNOTATIONS = {
    *("title", "summary", "description", "default", "example", "examples", "deprecated"),
    *("readOnly", "writeOnly", "nullable", "xml", "externalDocs"),
}


class UnreadableOperation(Exception):
    """One operation cannot be a tool. The message gives the reason."""


class TooLargeToInline(Exception):
    """The schema must be converted again with `inline=False`."""


def with_static_references(value: Any, path: tuple[str, ...], anchors: Json) -> Any:
    """Replace each recursive or dynamic reference in a document with a `$ref` to its anchor."""
    if isinstance(value, list):
        return [
            with_static_references(item, (*path, str(index)), anchors)
            for index, item in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    value = dict(value)
    if isinstance(value.get("$recursiveAnchor"), bool):
        del value["$recursiveAnchor"]
        anchors = anchors | {"#": path}
    elif len(path) == 3 and path[:2] == ("components", "schemas"):
        anchors = {"#": path}
    if isinstance(value.get("$dynamicAnchor"), str):
        anchors = anchors | {f"#{value.pop('$dynamicAnchor')}": path}
    for keyword in ("$recursiveRef", "$dynamicRef"):
        if isinstance(value.get(keyword), str):
            name = value.pop(keyword)
            value["$ref"] = pointer(list(anchors[name])) if name in anchors else name
    return {key: with_static_references(item, (*path, key), anchors) for key, item in value.items()}


def _resolve_reference(root: Json, reference: Any) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        raise UnreadableOperation(
            f"refers to {literal(reference)}, outside this file, and whichtool follows local "
            "references only. Bundle the description into one file."
        )
    if (target := resolve(reference, root)) is None:
        raise UnreadableOperation(f"refers to {literal(reference)}, which does not exist.")
    return target


def follow_references(root: Json, value: Any, what: str) -> Json:
    """The mapping at the end of a chain of references. Keys next to a `$ref` override it."""
    seen: list[Any] = []
    siblings: Json = {}
    while isinstance(value, dict) and "$ref" in value:
        if value["$ref"] in seen or len(seen) > 100:
            raise UnreadableOperation(
                f"refers to {literal(value['$ref'])}, which is a circular reference."
            )
        seen.append(value["$ref"])
        siblings = {key: item for key, item in value.items() if key != "$ref"} | siblings
        value = _resolve_reference(root, value["$ref"])
    if not isinstance(value, dict):
        raise UnreadableOperation(f"has {literal(value, 60)} as {what}, where a mapping should be.")
    return value | siblings


class SchemaConverter:
    """Converts the schemas of one operation, and collects the `$defs` that they need."""

    def __init__(self, root: Json, inline: bool, keep_read_only: bool = False) -> None:
        self.root, self.inline, self.keep_read_only = root, inline, keep_read_only
        self.names: dict[str, str] = {}
        """For each reference that is not inlined, its name under `$defs`."""
        self.size = 0

    def convert(self, schema: Any, ancestors: tuple[str, ...] = (), depth: int = 0) -> Json:
        """`ancestors` holds the references that are being inlined around this schema."""
        if isinstance(schema, bool):
            return {} if schema else {"not": {}}
        if not isinstance(schema, dict):
            raise UnreadableOperation(f"has {literal(schema, 60)} where a schema should be.")
        self.size += 1
        if self.inline and (self.size > MAX_INLINE or depth > MAX_INLINE_DEPTH):
            raise TooLargeToInline
        if self.size > MAX_SCHEMAS:
            raise UnreadableOperation(
                f"needs more than {MAX_SCHEMAS:,} schemas, too many to show a model."
            )
        schema = _expand_discriminator(self._without_read_only(schema), self.root)
        converted = with_children(schema, lambda child: self.convert(child, ancestors, depth + 1))
        if "$ref" in converted:
            converted = self._convert_reference(converted, ancestors, depth)
        return convert_nullable(convert_exclusive_bounds(converted))

    def definitions(self) -> Json:
        done: Json = {}
        while waiting := [ref for ref, name in self.names.items() if name not in done]:
            for reference in waiting:
                schema = _resolve_reference(self.root, reference)
                done[self.names[reference]] = self.convert(schema, tuple(self.names))
        return done

    def _convert_reference(self, converted: Json, ancestors: tuple[str, ...], depth: int) -> Json:
        reference = converted.pop("$ref")
        schema = _resolve_reference(self.root, reference)
        if isinstance(schema, dict):
            follow_references(self.root, schema, "a schema")
        if reference in ancestors or not (self.inline or depth == 0):
            return {"$ref": f"#/$defs/{self._definition_name(reference)}", **converted}
        target = self.convert(schema, (*ancestors, reference), depth + 1)
        if (converted.keys() & target.keys()) <= ANNOTATIONS:
            return target | converted
        return converted | {"allOf": [target, *converted.get("allOf", [])]}

    def _definition_name(self, reference: str) -> str:
        if reference not in self.names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])
            taken = name in self.names.values()
            self.names[reference] = f"{name}_{len(self.names)}" if taken else name
        return self.names[reference]

    def _without_read_only(self, schema: Json) -> Json:
        """Remove the `readOnly` properties, which a request omits even if they are required."""
        read_only = [] if self.keep_read_only else self._read_only_names(schema, 0)
        schema = dict(schema)
        if read_only and isinstance(properties := schema.get("properties"), dict):
            schema["properties"] = {
                name: child for name, child in properties.items() if name not in read_only
            }
        if read_only and isinstance(required := schema.get("required"), list):
            schema["required"] = [name for name in required if name not in read_only]
        if read_only and isinstance(parts := schema.get("allOf"), list):
            schema["allOf"] = [
                part | {"required": [name for name in part["required"] if name not in read_only]}
                if isinstance(part, dict) and isinstance(part.get("required"), list)
                else part
                for part in parts
            ]
        return schema

    def _read_only_names(self, schema: Json, depth: int) -> list[str]:
        properties, parts = schema.get("properties"), schema.get("allOf")
        names = [
            name
            for name, child in (properties.items() if isinstance(properties, dict) else ())
            if isinstance(child, dict)
            and follow_references(self.root, child, name).get("readOnly") is True
        ]
        for part in parts if isinstance(parts, list) and depth < 3 else ():
            if isinstance(part, dict):
                names += self._read_only_names(
                    follow_references(self.root, part, "a schema"), depth + 1
                )
        return names


def with_subtypes(root: Json) -> Json:
    """Rewrite a document so that a parent with a discriminator stands for any of its subtypes.

    What the subtypes inherit from the parent moves to a new schema, `NAME.base`.
    """
    schemas = resolve("#/components/schemas", root)
    if not isinstance(schemas, dict):
        return root
    subtypes: dict[str, list[str]] = defaultdict(list)
    for name, schema in schemas.items():
        for part in _list_at(schema, "allOf"):
            subtypes[_reference_of(part)].append(_reference_to(name))
    parents = [
        name for name in schemas if _discriminator(schemas[name]) and subtypes[_reference_to(name)]
    ]
    bases = {_reference_to(name): _reference_to(f"{name}.base") for name in parents}
    changed = {name: _inheriting_from_bases(schema, bases) for name, schema in schemas.items()}
    for name in parents:
        descendants = list(subtypes[_reference_to(name)])
        for descendant in descendants:
            descendants += [child for child in subtypes[descendant] if child not in descendants]
        changed[name], changed[f"{name}.base"] = _split_parent(changed[name], descendants, bases)
    return root | {"components": root["components"] | {"schemas": changed}}


def _inheriting_from_bases(schema: Any, bases: dict[str, str]) -> Any:
    """Point the `allOf` references to a parent at its `NAME.base`."""
    if not (parts := _list_at(schema, "allOf")):
        return schema
    moved = [
        part | {"$ref": bases[_reference_of(part)]} if _reference_of(part) in bases else part
        for part in parts
    ]
    return schema | {"allOf": moved}


def _split_parent(parent: Json, descendants: list[str], bases: dict[str, str]) -> tuple[Json, Json]:
    """Split a parent into the choice among its subtypes, and the base that they inherit."""
    base = dict(parent)
    alternatives = {key: base.pop(key) for key in ("oneOf", "anyOf") if key in base}
    if alternatives:  # They may not inherit from the parent, but still need what it declares.
        return base | alternatives, base
    discriminator = base["discriminator"]
    mapping = _discriminator_mapping(discriminator)
    unmapped = {_schema_name(ref): ref for ref in descendants if ref not in mapping.values()}
    full_mapping = {value: bases.get(ref, ref) for value, ref in (unmapped | mapping).items()}
    options = dict.fromkeys([*mapping.values(), *descendants])
    choice: Json = {key: parent[key] for key in ("description", "nullable") if key in parent}
    choice["discriminator"] = discriminator | {"mapping": full_mapping}
    choice["anyOf"] = [{"$ref": bases.get(ref, ref)} for ref in options]
    return choice, base


def _expand_discriminator(schema: Json, root: Json) -> Json:
    """Give each alternative the value that selects it, which a validator can then check.

    The discriminator's mapping is dropped, because its references lead nowhere in a tool's schema.
    """
    if not (discriminator := _discriminator(schema)):
        return schema
    key, mapping = discriminator["propertyName"], _discriminator_mapping(discriminator)

    def with_tag(option: Any) -> Any:
        if not (reference := _reference_of(option)) or "properties" in option:
            return option
        values = [value for value, target in mapping.items() if target == reference]
        values = values or [_schema_name(reference)]
        for rule in branches(member_schema(option, root, key), root):
            allowed = [rule["const"]] if "const" in rule else rule.get("enum")
            if isinstance(allowed, list) and (len(allowed) == 1 or values[0] not in allowed):
                return option
            if rule.get("type", "string") != "string":
                return option
        return option | {"properties": {key: {"type": "string", "enum": values}}}

    options = {
        keyword: list(map(with_tag, _list_at(schema, keyword)))
        for keyword in ("oneOf", "anyOf")
        if keyword in schema
    }
    return schema | options | {"discriminator": {"propertyName": key}}


def _discriminator(schema: Any) -> Json | None:
    found = schema.get("discriminator") if isinstance(schema, dict) else None
    return found if isinstance(found, dict) and isinstance(found.get("propertyName"), str) else None


def _discriminator_mapping(discriminator: Json) -> dict[str, str]:
    """The reference for each value. A document may give a schema's name in place of one."""
    given = discriminator.get("mapping")
    pairs = given.items() if isinstance(given, dict) else ()
    return {
        value: str(target) if "/" in str(target) else _reference_to(str(target))
        for value, target in pairs
    }


def _list_at(schema: Any, keyword: str) -> list[Any]:
    found = schema.get(keyword) if isinstance(schema, dict) else None
    return found if isinstance(found, list) else []


def _reference_of(schema: Any) -> str:
    return str(schema.get("$ref", "")) if isinstance(schema, dict) else ""


def _reference_to(name: str) -> str:
    return pointer(["components", "schemas", name])


def _schema_name(reference: str) -> str:
    return "".join(pointer_steps(reference)[-1:])
