"""Finding the way through JSON whose shape cannot be trusted."""

import json
from typing import Any

from whichtool.types.base import Json

MAX_DEPTH = 100


def parse_json(text: str | bytes) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def first(value: object) -> Json:
    return mapping(next(iter(sequence(value)), None))


def find(objects: list[Json], kind: type, *keys: str) -> Any:
    """The first value of that type under one of the keys, or None."""
    for each in objects:
        for key in keys:
            if type(value := each.get(key)) is kind and value != "":
                return value
    return None


def too_deep(value: Json) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        nested = (v.values() if isinstance(v, dict) else v for v in level)
        level = [v for values in nested for v in values if isinstance(v, dict | list)]
        if not level:
            return False
    return True
