"""OpenAPI's `discriminator` as plain alternatives, which a model can see and a validator check."""

from collections import defaultdict
from typing import Any

from whichtool.schemas.rename import pointer
from whichtool.schemas.walk import branches, member, pointer_steps, resolve
from whichtool.types.base import Json


def with_subtypes(root: Json) -> Json:
    """The document, in which a parent with a discriminator stands for any of its subtypes.

    What the subtypes inherit from it moves to a schema of its own, `NAME.base`.
    """
    schemas = resolve("#/components/schemas", root)
    if not isinstance(schemas, dict):
        return root
    heirs: dict[str, list[str]] = defaultdict(list)
    for name, schema in schemas.items():
        for part in _listed(schema, "allOf"):
            heirs[_reference(part)].append(_address(name))
    parents = {n: s for n, s in schemas.items() if _discriminator(s) and heirs[_address(n)]}
    bases = {_address(name): _address(f"{name}.base") for name in parents}

    def on_bases(schema: Any) -> Any:
        if not (parts := _listed(schema, "allOf")):
            return schema
        moved = (p | {"$ref": bases[r]} if (r := _reference(p)) in bases else p for p in parts)
        return schema | {"allOf": list(moved)}

    changed = {name: on_bases(schema) for name, schema in schemas.items()}
    for name, parent in parents.items():
        base = dict(changed[name])
        choice = {key: base.pop(key) for key in ("oneOf", "anyOf") if key in base}
        mapping = _mapping(discriminator := base["discriminator"])
        family = list(heirs[_address(name)])
        for each in family:
            family += [heir for heir in heirs[each] if heir not in family]
        options = [bases.get(each, each) for each in dict.fromkeys([*mapping.values(), *family])]
        names = {_name(each): each for each in family if each not in mapping.values()} | mapping
        own: Json = {key: parent[key] for key in ("description", "nullable") if key in parent}
        if choice:  # alternatives that do not inherit from it still need what it declares
            own = base | choice | {"discriminator": discriminator}
        else:
            renamed = {value: bases.get(each, each) for value, each in names.items()}
            own["discriminator"] = discriminator | {"mapping": renamed}
            own["anyOf"] = [{"$ref": each} for each in options]
        changed |= {name: own, f"{name}.base": base}
    return root | {"components": root["components"] | {"schemas": changed}}


def spell_discriminator(schema: Json, root: Json) -> Json:
    """Each alternative says which value selects it. The mapping goes, as it points nowhere."""
    if not (discriminator := _discriminator(schema)):
        return schema
    key, mapping = discriminator["propertyName"], _mapping(discriminator)

    def tagged(option: Any) -> Any:
        if not (reference := _reference(option)) or "properties" in option:
            return option
        values = [v for v, each in mapping.items() if each == reference] or [_name(reference)]
        for rule in branches(member(option, root, key), root):
            allowed = [rule["const"]] if "const" in rule else rule.get("enum")
            if isinstance(allowed, list) and (len(allowed) == 1 or values[0] not in allowed):
                return option
            if rule.get("type", "string") != "string":
                return option
        return option | {"properties": {key: {"type": "string", "enum": values}}}

    options = {k: list(map(tagged, _listed(schema, k))) for k in ("oneOf", "anyOf") if k in schema}
    return schema | options | {"discriminator": {"propertyName": key}}


def _discriminator(schema: Any) -> Json | None:
    found = schema.get("discriminator") if isinstance(schema, dict) else None
    return found if isinstance(found, dict) and isinstance(found.get("propertyName"), str) else None


def _mapping(discriminator: Json) -> dict[str, str]:
    """From a value to a reference. A document may give a schema's name instead."""
    given = discriminator.get("mapping")
    pairs = given.items() if isinstance(given, dict) else ()
    return {value: str(to) if "/" in str(to) else _address(str(to)) for value, to in pairs}


def _listed(schema: Any, keyword: str) -> list[Any]:
    found = schema.get(keyword) if isinstance(schema, dict) else None
    return found if isinstance(found, list) else []


def _reference(schema: Any) -> str:
    return str(schema.get("$ref", "")) if isinstance(schema, dict) else ""


def _address(name: str) -> str:
    return pointer(["components", "schemas", name])


def _name(reference: str) -> str:
    return "".join(pointer_steps(reference)[-1:])
