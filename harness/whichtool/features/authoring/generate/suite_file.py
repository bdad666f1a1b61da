"""Turning drafted questions into the text of a suite file.

A case expects its arguments as strictly as its question can justify, and no more strictly.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import yaml

from whichtool.features.authoring.generate.briefs import Brief
from whichtool.features.authoring.generate.checks import flag_is_clear
from whichtool.schemas.sample_values import TODAY
from whichtool.schemas.sampling import ArgumentSample, SampledValue
from whichtool.schemas.walk import SchemaPath
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.words import name_words
from whichtool.util.yaml_writer import dump_yaml

_DAY = r"\d{4}-\d\d-\d\d"
_TIME = re.compile(r"(?i)time|HH:MM|8601")
"""Matches the description of a parameter for which a date with a time is also correct."""


def suite_text(cases: Sequence[Json], tools: Json, writer: str, seed: int, has_dates: bool) -> str:
    header = (
        f"Drafted by `whichtool generate` with seed {seed}. Arguments were drawn from the schemas\n"
        "and a model wrote the questions. Read the cases before you rely on them."
    )
    top = {"labelled_by": f"model-labelled: questions written by {writer}"}
    top |= {"system": f"Today is {TODAY}."} if has_dates else {}
    return f"{dump_yaml(top | tools, header)}\ncases:\n" + "\n".join(map(_case_text, cases))


def _case_text(case: Json) -> str:
    """Put the tags, the alternatives and each argument on one line, as a person would."""
    root: Any = yaml.compose(dump_yaml([case]), yaml.SafeLoader)
    for key, node in root.value[0].value:
        if key.value in ("tags", "expect_any"):
            node.flow_style = True
        elif key.value == "expect":
            for argument in _argument_nodes(node):
                argument.flow_style = True
    text: str = yaml.serialize(root, Dumper=yaml.SafeDumper, allow_unicode=True, width=10_000)
    return textwrap.indent(text, "  ")


def _argument_nodes(calls: yaml.Node) -> list[Any]:
    args = [node for call in calls.value for key, node in call.value if key.value == "args"]
    return [argument for mapping in args for _, argument in mapping.value]


def case_entries(drafted: Sequence[tuple[Brief, str]], tools: Sequence[Tool]) -> list[Json]:
    """The cases as a suite file holds them, grouped by tool, with the no-call cases last."""
    order = {tool.name: index for index, tool in enumerate(tools)}

    def sort_key(brief: Brief) -> tuple[int, bool, str]:
        position = len(order) if brief.kind == "no-call" else order[brief.tool.name]
        return position, brief.kind == "missing-info", brief.kind

    counts: Counter[str] = Counter()
    entries = []
    for brief, question in sorted(drafted, key=lambda pair: sort_key(pair[0])):
        parts = [] if brief.kind == "no-call" else name_words(brief.tool.name)
        prefix = "-".join(parts if brief.kind == "direct" else [*parts, brief.kind]) or "case"
        counts[prefix] += 1
        entry = {"id": f"{prefix}-{counts[prefix]}", "question": question, "tags": [brief.kind]}
        entries.append(entry | _expectation(brief, question))
    return entries


def _expectation(brief: Brief, question: str) -> Json:
    if brief.lookups:
        return {"expect_any": [[], *([name] for name in brief.lookups)]}
    if brief.kind in ("no-call", "missing-info"):
        return {"expect": []}
    call: Json = {"tool": brief.tool.name}
    if args := _expected_args(brief.sample, question):
        call["args"] = args
    # `$contains` is sensitive to letter case and spacing, unless `strings` says otherwise.
    lenient = {"strings": "text"} if any(value.kind == "prose" for value in brief.given) else {}
    return lenient | {"expect": [call]}


def _expected_args(sample: ArgumentSample, question: str) -> Json:
    by_path = {value.path: value for value in sample.values}

    def matcher(data: Any, path: SchemaPath) -> Any:
        if path in by_path:
            return _scalar_matcher(by_path[path], question)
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


def _scalar_matcher(value: SampledValue, question: str) -> Any:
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
