"""An OpenAPI 3 description as tools, one for each operation."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from whichtool.sources.references import (
    ANNOTATIONS,
    Resolver,
    TooLargeInline,
    Unreadable,
    follow,
    with_plain_references,
)
from whichtool.sources.subtypes import with_subtypes
from whichtool.types.base import Json
from whichtool.types.tool import Draft, Tool
from whichtool.util.document import Document
from whichtool.util.errors import InputError
from whichtool.util.text import literal

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_PLACES = ("path", "query", "querystring", "header", "cookie")
_READ = ("operationId", "summary", "description", "parameters", "requestBody")
# The specification says to ignore parameters that redefine these.
_TRANSPORT_HEADERS = ("accept", "content-type", "authorization")


def read_openapi(doc: Document) -> list[Draft]:
    root = doc.data
    key = "openapi" if "openapi" in root else "swagger"
    if key == "swagger" or not re.match(r"3\.[012](\.|$)", str(root[key])):
        message = (
            f"this is {key} {root[key]}, and whichtool reads OpenAPI 3.0 to 3.2. "
            "Convert it first" + (", with swagger2openapi for one." if key == "swagger" else ".")
        )
        raise InputError(doc.problem([key], message))
    root = with_plain_references(root, (), {})
    full = with_subtypes(root)
    paths = root.get("paths")
    drafts: list[Draft] = []
    for path, item in paths.items() if isinstance(paths, dict) else ():
        if path.startswith("x-"):
            continue
        try:
            item = follow(root, item or {}, "a path")
        except Unreadable as error:
            line = doc.line(["paths", path])
            drafts.append(Draft(Tool(name=_slug(path) or "root"), doc.file, line, str(error)))
            continue
        operations: dict[tuple[str, ...], Any] = {
            (method,): item[method] for method in item if method in _METHODS
        }
        if isinstance(more := item.get("additionalOperations"), dict):
            operations |= {("additionalOperations", method): more[method] for method in more}
        for where, operation in operations.items():
            draft = _operation(full, path, where[-1], item, operation)
            plain = _operation(root, path, where[-1], item, operation) if draft.fault else draft
            if draft.fault and not plain.fault:
                note = f"is shown without a discriminator's subtypes. With them it {draft.fault}"
                draft = replace(plain, notes=(*plain.notes, note))
            drafts.append(replace(draft, file=doc.file, line=doc.line(["paths", path, *where])))
    if not drafts:
        raise InputError(doc.problem(["paths"], "there is no operation under `paths`."))
    return drafts


def _slug(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")


def _operation(root: Json, path: str, method: str, item: Json, operation: Any) -> Draft:
    """Without its file and line."""
    name = _slug(f"{method.lower()} {path}")
    try:
        operation = follow(root, operation, "the operation")
        name = str(operation.get("operationId") or name)
        try:
            schema, places, notes = _arguments(Resolver(root, inline=True), item, operation)
        except TooLargeInline:
            schema, places, notes = _arguments(Resolver(root, inline=False), item, operation)
    except Unreadable as error:
        return Draft(Tool(name=name), "", fault=str(error))
    source = operation if operation.keys() & {"summary", "description"} else item
    words = (str(source.get(key) or "").strip() for key in ("summary", "description"))
    tool = Tool(
        name=name,
        description="\n\n".join(dict.fromkeys(filter(None, words))),
        parameters=schema,
        metadata={"method": method.upper(), "path": path}
        | ({"in": places} if places else {})
        | {key: value for key, value in operation.items() if key not in _READ},
    )
    return Draft(tool, "", notes=tuple(notes))


def _arguments(resolver: Resolver, item: Json, operation: Json) -> tuple[Json, Json, list[str]]:
    """The schema of the arguments, where in the request each goes, and notes."""
    schema: Json = {"type": "object", "properties": {}, "required": []}
    places: Json = {}
    notes: list[str] = []

    def add(name: str, place: str, value: Any, required: Any) -> None:
        schema["properties"][name], places[name] = value, place
        schema["required"] += [name] if required else []

    parameters = _parameters(resolver.root, item, operation)
    uses = Counter(name for name, _ in parameters)
    for (name, place), parameter in parameters.items():
        if uses[name] > 1:
            renamed = _free(f"{place}_{name}", [*uses, *places])
            notes.append(f'has several parameters "{name}"; the one in the {place} is "{renamed}".')
            name = renamed
        value = resolver.convert(parameter.get("schema", _content(resolver.root, parameter)[1]))
        value |= {k: parameter[k] for k in ("description", "example") if parameter.get(k)}
        value |= {"deprecated": True} if parameter.get("deprecated") else {}
        add(name, place, value, place == "path" or parameter.get("required"))

    if operation.get("requestBody") is not None:
        body = follow(resolver.root, operation["requestBody"], "the request body")
        media, value = _content(resolver.root, body)
        value = resolver.convert(value)
        if media and not _is_json(media):
            notes.append(f"takes its body as {media}, which is shown as JSON arguments.")
            value = value or {"type": "string"}
        fields = _fields(value)
        if fields and (clashes := [name for name in fields["properties"] if name in places]):
            notes.append(
                f"has {literal(clashes[0])} both as a parameter and in its body, so the body is "
                f'the one argument "{_free("body", places)}".'
            )
        # Fields that are required only if a body is sent cannot be required of every call.
        if fields and not clashes and (body.get("required") or not fields["required"]):
            for name, field in fields["properties"].items():
                add(name, "body", field, name in fields["required"])
            if "additionalProperties" in fields:
                schema["additionalProperties"] = fields["additionalProperties"]
            if words := body.get("description") or value.get("description"):
                schema["description"] = words
        else:
            value |= {"description": body["description"]} if body.get("description") else {}
            add(_free("body", places), "whole body", value, body.get("required"))

    if not schema["required"]:
        del schema["required"]
    if definitions := resolver.definitions():
        schema["$defs"] = definitions
    return schema, places, notes


def _parameters(root: Json, item: Json, operation: Json) -> dict[tuple[str, str], Json]:
    """By name and place. An operation's own override those of its path."""
    found = {}
    for listed in (item.get("parameters") or [], operation.get("parameters") or []):
        if not isinstance(listed, list):
            raise Unreadable("has `parameters` that are not a list.")
        for each in listed:
            parameter = follow(root, each, "a parameter")
            name, place = parameter.get("name"), parameter.get("in")
            if not isinstance(name, str) or place not in _PLACES:
                raise Unreadable(
                    f"has the parameter {literal(parameter, 80)}, which needs a `name`, and `in` "
                    "with path, query, header or cookie."
                )
            if "type" in parameter and not parameter.keys() & {"schema", "content"}:
                raise Unreadable(f'gives "{name}" a `type` outside `schema`, as Swagger 2 did.')
            if place != "header" or name.lower() not in _TRANSPORT_HEADERS:
                found[name, place] = parameter
    return found


def _is_json(media: str) -> bool:
    return media.partition(";")[0].strip().lower().endswith(("/json", "+json", "*/*"))


def _content(root: Json, holder: Json) -> tuple[str, Any]:
    """The media type nearest to JSON, and its schema."""
    content = holder.get("content")
    if not content or not isinstance(content, dict):
        return "", {}
    media = min(content, key=lambda each: (not _is_json(each), "form" not in each))
    found = follow(root, content[media], media) if isinstance(content[media], dict) else {}
    streamed = {"type": "array", "items": found["itemSchema"]} if "itemSchema" in found else {}
    return media, found.get("schema", streamed)


def _fields(schema: Any) -> Json | None:
    """A body's properties, if they can stand as arguments and mean all that the body did."""
    plain = {"type", "properties", "required", "additionalProperties", "allOf", *ANNOTATIONS}
    merged: Json = {"properties": {}, "required": []}
    parts = [schema]
    for part in parts:
        if (
            not isinstance(part, dict)
            or part.get("type", "object") != "object"
            or any(key not in plain and not key.startswith("x-") for key in part)
            or not isinstance(properties := part.get("properties", {}), dict)
            or not isinstance(required := part.get("required", []), list)
            or not isinstance(inner := part.get("allOf", []), list)
        ):
            return None
        parts += inner
        for name, field in properties.items():
            known = merged["properties"].get(name, field)
            merged["properties"][name] = field if known == field else {"allOf": [known, field]}
        merged["required"] += required
        if "additionalProperties" in part:
            merged["additionalProperties"] = part["additionalProperties"]
    whole = all(isinstance(n, str) and n in merged["properties"] for n in merged["required"])
    return merged if merged["properties"] and whole else None


def _free(name: str, taken: Any) -> str:
    while name in taken:
        name = f"request_{name}"
    return name
