"""Helpers for reading JSON whose shape cannot be trusted. None of them raises for a wrong shape."""

import json
from typing import Any

from whichtool.types.base import Json
from whichtool.util.document import MAX_DEPTH


def parse_json(text: str | bytes) -> Any:
    """Return None if the text is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def first_dict(value: object) -> Json:
    """Return the first item of a list if it is an object, and otherwise an empty dict."""
    return as_dict(next(iter(as_list(value)), None))


def find(objects: list[Json], kind: type, *keys: str) -> Any:
    """Return the first value of exactly that type under one of the keys, skipping empty strings."""
    for fields in objects:
        for key in keys:
            if type(value := fields.get(key)) is kind and value != "":
                return value
    return None


def too_deep(value: Json) -> bool:
    """Whether a value is nested more than `MAX_DEPTH` levels deep."""
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        nested = (node.values() if isinstance(node, dict) else node for node in level)
        level = [item for items in nested for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True
