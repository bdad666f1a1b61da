"""A sample as a suite's `args`: as strict as a question can justify, and no stricter."""

import re
from typing import Any

from whichtool.features.authoring.generate.evidence import flag_is_clear
from whichtool.schemas.sampling import Sample, Value
from whichtool.schemas.walk import Path
from whichtool.types.base import Json

_DAY = r"\d{4}-\d\d-\d\d"
_TIME = re.compile(r"(?i)time|HH:MM|8601")
"""Marks a parameter to which a day may rightly be given with a time."""


def expected_args(sample: Sample, question: str) -> Json:
    by_path = {value.path: value for value in sample.values}

    def matcher(data: Any, path: Path) -> Any:
        if path in by_path:
            return _scalar(by_path[path], question)
        if isinstance(data, list):
            items = [matcher(item, (*path, index)) for index, item in enumerate(data)]
            # Nothing checks that the question keeps the order in which they were drawn.
            return {"$unordered": items} if len(items) > 1 else items
        if not isinstance(data, dict):
            return data
        if path and not data:
            return {"$any": True}
        keys = {name: matcher(item, (*path, name)) for name, item in data.items()}
        # A nested object matches exactly, and the question says nothing against its other keys.
        for name in sample.undrawn.get(path, []) if path else []:
            keys[name] = {"$optional": {"$any": True}}
        return {f"${name}" if name.startswith("$") else name: item for name, item in keys.items()}

    args: Json = matcher(sample.arguments, ())
    return args


def _scalar(value: Value, question: str) -> Any:
    match value.kind:
        case "name":
            return {"$text": value.value}
        case "prose":
            return {"$contains": value.value}
        case "date-time":
            # A question rarely gives seconds or a time zone.
            return {"$regex": f"{value.value[:16]}.*"}
        case "flag" if not flag_is_clear(question, value):
            return {"$optional": {"$any": True}}
        case "code" if re.fullmatch(r"\d\d:\d\d(:00Z)?", value.value):
            return {"$regex": f"{value.value[:5]}.*"}
        case "code" if re.fullmatch(rf"{_DAY} \d\d:\d\d", value.value):
            return {"$regex": f"{value.value.replace(' ', '[T ]')}.*"}
        case "code" | "date" if re.fullmatch(_DAY, value.value) and _TIME.search(value.description):
            return {"$regex": f"{value.value}([T ].*)?"}
    return value.value
