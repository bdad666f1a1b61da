"""An OpenAPI document's schemas as self-contained JSON Schema for a request.

References are written out in place, which every model can read. Those that lead back to
themselves go under `$defs`, and so do all of them when writing them out would blow up.
"""

import re
from typing import Any

from whichtool.schemas.rename import pointer
from whichtool.schemas.walk import resolve, with_children
from whichtool.sources.dialects import spell_bounds, spell_nullable
from whichtool.sources.subtypes import spell_discriminator
from whichtool.types.base import Json
from whichtool.util.text import literal

MAX_INLINE = 1_000
MAX_INLINE_DEPTH = 25
MAX_SCHEMAS = 5_000

ANNOTATIONS = {
    *("title", "summary", "description", "default", "example", "examples", "deprecated"),
    *("readOnly", "writeOnly", "nullable", "xml", "externalDocs"),
}


class Unreadable(Exception):
    """Why one operation cannot be a tool."""


class TooLargeInline(Exception):
    pass


def with_plain_references(value: Any, path: tuple[str, ...], anchors: Json) -> Any:
    """The document, with each recursive or dynamic reference as a `$ref` to its anchor."""
    if isinstance(value, list):
        return [with_plain_references(v, (*path, str(i)), anchors) for i, v in enumerate(value)]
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
    return {key: with_plain_references(v, (*path, key), anchors) for key, v in value.items()}


def target(root: Json, reference: Any) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        raise Unreadable(
            f"refers to {literal(reference)}, outside this file, and whichtool follows local "
            "references only. Bundle the description into one file."
        )
    if (found := resolve(reference, root)) is None:
        raise Unreadable(f"refers to {literal(reference)}, which does not exist.")
    return found


def follow(root: Json, value: Any, what: str) -> Json:
    """The mapping at the end of a chain of references, under the keys written beside them."""
    seen: list[Any] = []
    beside: Json = {}
    while isinstance(value, dict) and "$ref" in value:
        if value["$ref"] in seen or len(seen) > 100:
            raise Unreadable(f"refers to {literal(value['$ref'])}, which never reaches a value.")
        seen.append(value["$ref"])
        beside = {key: each for key, each in value.items() if key != "$ref"} | beside
        value = target(root, value["$ref"])
    if not isinstance(value, dict):
        raise Unreadable(f"has {literal(value, 60)} as {what}, where a mapping should be.")
    return value | beside


class Resolver:
    """Converts the schemas of one operation, and collects the `$defs` that they need."""

    def __init__(self, root: Json, inline: bool, keep_read_only: bool = False) -> None:
        self.root, self.inline, self.keep_read_only = root, inline, keep_read_only
        self.names: dict[str, str] = {}
        self.size = 0

    def convert(self, schema: Any, open_: tuple[str, ...] = (), depth: int = 0) -> Json:
        if isinstance(schema, bool):
            return {} if schema else {"not": {}}
        if not isinstance(schema, dict):
            raise Unreadable(f"has {literal(schema, 60)} where a schema should be.")
        self.size += 1
        if self.inline and (self.size > MAX_INLINE or depth > MAX_INLINE_DEPTH):
            raise TooLargeInline
        if self.size > MAX_SCHEMAS:
            raise Unreadable(f"needs more than {MAX_SCHEMAS:,} schemas, too many to show a model.")
        schema = spell_discriminator(self._writable(schema), self.root)
        own = with_children(schema, lambda child: self.convert(child, open_, depth + 1))
        if "$ref" in own:
            own = self._reference(own, open_, depth)
        return spell_nullable(spell_bounds(own))

    def definitions(self) -> Json:
        done: Json = {}
        while waiting := [each for each in self.names if self.names[each] not in done]:
            for reference in waiting:
                schema = target(self.root, reference)
                done[self.names[reference]] = self.convert(schema, tuple(self.names))
        return done

    def _reference(self, own: Json, open_: tuple[str, ...], depth: int) -> Json:
        reference = own.pop("$ref")
        schema = target(self.root, reference)
        if isinstance(schema, dict):
            follow(self.root, schema, "a schema")
        if reference in open_ or not (self.inline or depth == 0):
            return {"$ref": f"#/$defs/{self._name(reference)}", **own}
        found = self.convert(schema, (*open_, reference), depth + 1)
        if (own.keys() & found.keys()) <= ANNOTATIONS:
            return found | own
        return own | {"allOf": [found, *own.get("allOf", [])]}

    def _name(self, reference: str) -> str:
        if reference not in self.names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])
            taken = name in self.names.values()
            self.names[reference] = f"{name}_{len(self.names)}" if taken else name
        return self.names[reference]

    def _writable(self, schema: Json) -> Json:
        """Without the `readOnly` properties, which a request does not hold even if required."""
        hidden = [] if self.keep_read_only else self._read_only(schema, 0)
        schema = dict(schema)
        if hidden and isinstance(properties := schema.get("properties"), dict):
            schema["properties"] = {k: v for k, v in properties.items() if k not in hidden}
        if hidden and isinstance(required := schema.get("required"), list):
            schema["required"] = [name for name in required if name not in hidden]
        if hidden and isinstance(parts := schema.get("allOf"), list):
            schema["allOf"] = [
                part | {"required": [name for name in part["required"] if name not in hidden]}
                if isinstance(part, dict) and isinstance(part.get("required"), list)
                else part
                for part in parts
            ]
        return schema

    def _read_only(self, schema: Json, depth: int) -> list[str]:
        properties, parts = schema.get("properties"), schema.get("allOf")
        names = [
            name
            for name, child in (properties.items() if isinstance(properties, dict) else ())
            if isinstance(child, dict) and follow(self.root, child, name).get("readOnly") is True
        ]
        for part in parts if isinstance(parts, list) and depth < 3 else ():
            if isinstance(part, dict):
                names += self._read_only(follow(self.root, part, "a schema"), depth + 1)
        return names
