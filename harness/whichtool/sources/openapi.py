"""Reading an OpenAPI 3 document as tools, one for each operation."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from whichtool.sources.openapi_schemas import (
    ANNOTATIONS,
    SchemaConverter,
    TooLargeToInline,
    UnreadableOperation,
    follow_references,
    with_static_references,
    with_subtypes,
)
from whichtool.types.base import Json
from whichtool.types.tool import Tool, ToolDraft
from whichtool.util.document import Document
from whichtool.util.errors import InputError
from whichtool.util.text import literal

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_LOCATIONS = ("path", "query", "querystring", "header", "cookie")
_KEYS_NOT_METADATA = ("operationId", "summary", "description", "parameters", "requestBody")
_SIMPLE_KEYWORDS = {"type", "properties", "required", "additionalProperties", "allOf", *ANNOTATIONS}
# The specification says to ignore parameters that redefine these.
_TRANSPORT_HEADERS = ("accept", "content-type", "authorization")


def read_openapi(doc: Document) -> list[ToolDraft]:
    root = doc.data
    key = "openapi" if "openapi" in root else "swagger"
    if key == "swagger" or not re.match(r"3\.[012](\.|$)", str(root[key])):
        message = (
            f"this is {key} {root[key]}, and whichtool reads OpenAPI 3.0 to 3.2. "
            "Convert it first"
            + (", for example with swagger2openapi." if key == "swagger" else ".")
        )
        raise InputError(doc.problem([key], message))
    root = with_static_references(root, (), {})
    expanded = with_subtypes(root)
    paths = root.get("paths")
    drafts: list[ToolDraft] = []
    for path, item in paths.items() if isinstance(paths, dict) else ():
        if not path.startswith("x-"):
            drafts += _read_path(doc, root, expanded, path, item)
    if not drafts:
        raise InputError(
            doc.problem(
                ["paths"], "there is no operation under `paths`, so there are no tools to read."
            )
        )
    return drafts


def _read_path(
    doc: Document, root: Json, expanded: Json, path: str, item: Any
) -> Iterator[ToolDraft]:
    """`expanded` is the document with its subtypes. `root` is used where that cannot be read."""
    try:
        item = follow_references(root, item or {}, "a path")
    except UnreadableOperation as error:
        line = doc.line(["paths", path])
        yield ToolDraft(Tool(name=_slug(path) or "root"), doc.file, line, str(error))
        return
    operations: dict[tuple[str, ...], Any] = {
        (method,): item[method] for method in item if method in _METHODS
    }
    if isinstance(additional := item.get("additionalOperations"), dict):
        operations |= {("additionalOperations", name): additional[name] for name in additional}
    for where, operation in operations.items():
        draft = _read_operation(expanded, path, where[-1], item, operation)
        if draft.fault:
            simpler = _read_operation(root, path, where[-1], item, operation)
            if not simpler.fault:
                note = (
                    "is shown without the subtypes of its `discriminator`, because with them it "
                    f"{draft.fault}"
                )
                draft = replace(simpler, notes=(*simpler.notes, note))
        yield replace(draft, file=doc.file, line=doc.line(["paths", path, *where]))


def _slug(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")


def _read_operation(root: Json, path: str, method: str, item: Json, operation: Any) -> ToolDraft:
    """Read one operation. The caller fills in the draft's file and line."""
    name = _slug(f"{method.lower()} {path}")
    try:
        operation = follow_references(root, operation, "the operation")
        name = str(operation.get("operationId") or name)
        try:
            arguments = _Arguments(SchemaConverter(root, inline=True)).read(item, operation)
        except TooLargeToInline:
            arguments = _Arguments(SchemaConverter(root, inline=False)).read(item, operation)
    except UnreadableOperation as error:
        return ToolDraft(Tool(name=name), "", fault=str(error))
    source = operation if operation.keys() & {"summary", "description"} else item
    texts = (str(source.get(key) or "").strip() for key in ("summary", "description"))
    tool = Tool(
        name=name,
        description="\n\n".join(dict.fromkeys(filter(None, texts))),
        parameters=arguments.schema,
        metadata={"method": method.upper(), "path": path}
        | ({"in": arguments.locations} if arguments.locations else {})
        | {key: value for key, value in operation.items() if key not in _KEYS_NOT_METADATA},
    )
    return ToolDraft(tool, "", notes=tuple(arguments.notes))


@dataclass
class _Arguments:
    """Collects an operation's parameters and request body into the schema of one tool."""

    converter: SchemaConverter
    schema: Json = field(
        default_factory=lambda: {"type": "object", "properties": {}, "required": []}
    )
    locations: dict[str, str] = field(default_factory=dict)
    """Where in the HTTP request each argument goes."""
    notes: list[str] = field(default_factory=list)

    def read(self, item: Json, operation: Json) -> Self:
        root = self.converter.root
        self._add_parameters(_operation_parameters(root, item, operation))
        if operation.get("requestBody") is not None:
            self._add_body(follow_references(root, operation["requestBody"], "the request body"))
        if not self.schema["required"]:
            del self.schema["required"]
        if definitions := self.converter.definitions():
            self.schema["$defs"] = definitions
        return self

    def _add(self, name: str, location: str, schema: Any, required: object) -> None:
        self.schema["properties"][name], self.locations[name] = schema, location
        if required:
            self.schema["required"].append(name)

    def _add_parameters(self, parameters: dict[tuple[str, str], Json]) -> None:
        uses = Counter(name for name, _ in parameters)
        for (name, location), parameter in parameters.items():
            if uses[name] > 1:
                renamed = _unused_name(f"{location}_{name}", [*uses, *self.locations])
                self.notes.append(
                    f'has several parameters "{name}"; the one in the {location} is renamed to '
                    f'"{renamed}".'
                )
                name = renamed
            _, content_schema = _preferred_content(self.converter.root, parameter)
            schema = self.converter.convert(parameter.get("schema", content_schema))
            schema |= {
                key: parameter[key] for key in ("description", "example") if parameter.get(key)
            }
            if parameter.get("deprecated"):
                schema["deprecated"] = True
            self._add(name, location, schema, location == "path" or parameter.get("required"))

    def _add_body(self, body: Json) -> None:
        """Add each field of the body as an argument if possible, or else the body as one."""
        media, schema = _preferred_content(self.converter.root, body)
        schema = self.converter.convert(schema)
        if media and not _is_json(media):
            self.notes.append(f"takes its body as {media}, which is shown as JSON arguments.")
            schema = schema or {"type": "string"}
        body_name, fields = _unused_name("body", self.locations), _body_fields(schema)
        if fields and (
            clashes := [name for name in fields["properties"] if name in self.locations]
        ):
            self.notes.append(
                f"has {literal(clashes[0])} both as a parameter and in its body, so the whole "
                f'body becomes one argument, "{body_name}".'
            )
        # Fields that are required only if a body is sent cannot be required of every call.
        elif fields and (body.get("required") or not fields["required"]):
            self._add_fields(fields, body.get("description") or schema.get("description"))
            return
        if body.get("description"):
            schema["description"] = body["description"]
        self._add(body_name, "whole body", schema, body.get("required"))

    def _add_fields(self, fields: Json, description: object) -> None:
        for name, schema in fields["properties"].items():
            self._add(name, "body", schema, name in fields["required"])
        if "additionalProperties" in fields:
            self.schema["additionalProperties"] = fields["additionalProperties"]
        if description:
            self.schema["description"] = description


def _operation_parameters(root: Json, item: Json, operation: Json) -> dict[tuple[str, str], Json]:
    """The parameters by name and location. An operation's own override those of its path."""
    parameters = {}
    for entries in (item.get("parameters") or [], operation.get("parameters") or []):
        if not isinstance(entries, list):
            raise UnreadableOperation("has `parameters` that are not a list.")
        for entry in entries:
            parameter = follow_references(root, entry, "a parameter")
            name, location = parameter.get("name"), parameter.get("in")
            if not isinstance(name, str) or location not in _LOCATIONS:
                raise UnreadableOperation(
                    f"has the parameter {literal(parameter, 80)}, which needs a `name`, and `in` "
                    "with path, query, header or cookie."
                )
            if "type" in parameter and not parameter.keys() & {"schema", "content"}:
                raise UnreadableOperation(
                    f'gives "{name}" a `type` outside `schema`, as in Swagger 2. Move it under '
                    "`schema`."
                )
            if location != "header" or name.lower() not in _TRANSPORT_HEADERS:
                parameters[name, location] = parameter
    return parameters


def _is_json(media: str) -> bool:
    return media.partition(";")[0].strip().lower().endswith(("/json", "+json", "*/*"))


def _preferred_content(root: Json, holder: Json) -> tuple[str, Any]:
    """The media type nearest to JSON, and its schema."""
    content = holder.get("content")
    if not content or not isinstance(content, dict):
        return "", {}
    media = min(content, key=lambda name: (not _is_json(name), "form" not in name))
    media_type = (
        follow_references(root, content[media], media) if isinstance(content[media], dict) else {}
    )
    streamed = (
        {"type": "array", "items": media_type["itemSchema"]} if "itemSchema" in media_type else {}
    )
    return media, media_type.get("schema", streamed)


def _body_fields(schema: Any) -> Json | None:
    """Merge a body's properties, if as separate arguments they would mean all that it does."""
    merged: Json = {"properties": {}, "required": []}
    parts = [schema]
    for part in parts:
        if not _is_simple_object(part):
            return None
        parts += part.get("allOf", [])
        for name, child in part.get("properties", {}).items():
            known = merged["properties"].get(name, child)
            merged["properties"][name] = child if known == child else {"allOf": [known, child]}
        merged["required"] += part.get("required", [])
        if "additionalProperties" in part:
            merged["additionalProperties"] = part["additionalProperties"]
    properties = merged["properties"]
    all_declared = all(isinstance(name, str) and name in properties for name in merged["required"])
    return merged if properties and all_declared else None


def _is_simple_object(schema: Any) -> bool:
    """Whether a schema only lists an object's properties, in a well-formed way."""
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return False
    if any(key not in _SIMPLE_KEYWORDS and not key.startswith("x-") for key in schema):
        return False
    shapes = {"properties": dict, "required": list, "allOf": list}
    return all(isinstance(schema[key], shape) for key, shape in shapes.items() if key in schema)


def _unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"request_{name}"
    return name
