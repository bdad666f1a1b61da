"""The output of `whichtool show`, as text for the terminal and as JSON."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from whichtool.features.tools.show import TOOL_FIELDS, Shown, ShownTool
from whichtool.output.console import print_line, warn
from whichtool.types.base import Json
from whichtool.util.text import listed, plural

_Line = tuple[str, str]
"""Text and its style."""


def print_shown(views: Sequence[Shown]) -> None:
    for problem in dict.fromkeys(problem for shown in views for problem in shown.warnings):
        warn(str(problem))
    for shown in views:
        size = f"{plural(len(shown.tools), 'tool')}, {plural(shown.tokens, 'token')}"
        order = ", in a different order for each trial" if shown.shuffled else ""
        print_line(f"{_title(shown)}: {size}{order}", "bold")
        for notice in shown.notices:
            print_line(f"  Note: {notice}", "yellow")
    print_line(
        f"Tokens are counted with OpenAI's {views[0].tokenizer} on compact JSON. A model's own "
        "count will differ.",
        "dim",
    )
    for shown in views:
        _print_view(shown)


def _print_view(shown: Shown) -> None:
    print_line("")
    print_line(_title(shown), "bold underline")
    sections = {
        "System prompt": shown.system,
        "Instructions": shown.instructions,
        "Parameters": json.dumps(shown.params, ensure_ascii=False) if shown.params else "",
    }
    for heading, text in sections.items():
        if text:
            print_line("")
            print_line(heading, "bold")
            print_line(textwrap.indent(text.rstrip(), "  "))
    for cut in shown.instruction_cuts:
        print_line(f"  Cut: {cut}", "yellow")
    for tool in shown.tools:
        print_line("")
        for text, style in _tool_lines(tool):
            print_line(text, style)


def _title(shown: Shown) -> str:
    case = f", case {shown.case_id}" if shown.case_id else ""
    if shown.offered_in:
        case = f", as offered in {listed(shown.offered_in, 3)}"
    model = f", as sent to {shown.model}" if shown.model else ""
    return f"{shown.suite}{case}, variant {shown.variant}{model}"


def _tool_lines(shown: ShownTool) -> Iterator[_Line]:
    tool = shown.tool
    written = f"written as {shown.written_name}, " if shown.written_name != tool.name else ""
    labels = ("hidden, " if shown.hidden else "") + ("strict, " if tool.strict else "")
    yield f"{tool.name}  ({written}{labels}{plural(shown.tokens, 'token')})", "bold cyan"
    yield from ((f"  Cut: {cut}", "yellow") for cut in shown.cuts)
    if shown.sent is not None:
        yield textwrap.indent(json.dumps(shown.sent, indent=2, ensure_ascii=False), "  "), ""
        return
    yield textwrap.indent(tool.description or "(no description)", "  "), ""
    root = dict(tool.parameters)
    if root.get("type") == "object":
        del root["type"]
    if summary := _keyword_summary(root):
        yield f"  ({summary})", "dim"
    if isinstance(text := root.get("description"), str) and text:
        yield textwrap.indent(text, "  "), "dim"
    yield from _child_lines(root, "  ")


def _child_schemas(schema: Json) -> Iterator[tuple[str, str, Any]]:
    """The schemas that get lines of their own, each with its keyword and label."""
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions") and isinstance(value, dict):
            prefix = "" if keyword == "properties" else f"{keyword}/"
            yield from ((keyword, prefix + name, child) for name, child in value.items())
        elif keyword in ("anyOf", "oneOf", "allOf") and isinstance(value, list):
            yield from ((keyword, f"({keyword})", child) for child in value)
        elif keyword == "items" and isinstance(value, dict):
            yield keyword, "(each)", value


def _child_lines(schema: Json, indent: str) -> Iterator[_Line]:
    for keyword, label, child in _child_schemas(schema):
        required = keyword == "properties" and label in _required_names(schema)
        summary = _keyword_summary(child) if isinstance(child, dict) else json.dumps(child)
        summary = ", ".join(filter(None, [summary, "required" if required else ""]))
        yield f"{indent}- {label}: {summary}".removesuffix(": "), ""
        if isinstance(child, dict):
            if isinstance(text := child.get("description"), str) and text:
                yield textwrap.indent(text, f"{indent}    "), "dim"
            yield from _child_lines(child, f"{indent}    ")


def _required_names(schema: Json) -> list[str]:
    names = schema.get("required")
    return names if isinstance(names, list) else []


def _keyword_summary(schema: Json) -> str:
    """List every keyword that has no line of its own, so that all that a model reads is shown."""
    shown_elsewhere = {keyword for keyword, _, _ in _child_schemas(schema)} | {"properties"}
    if set(_required_names(schema)) <= set(schema.get("properties") or ()):
        shown_elsewhere.add("required")
    if isinstance(kind := schema.get("type"), str):
        shown_elsewhere.add("type")
    rest = (
        f"{keyword} {json.dumps(value, ensure_ascii=False)}"
        for keyword, value in schema.items()
        if keyword not in shown_elsewhere and keyword != "description"
    )
    return ", ".join([*([kind] if isinstance(kind, str) else []), *rest])


def shown_json(views: Sequence[Shown]) -> Json:
    return {"version": 1, "views": [_view_json(shown) for shown in views]}


def _view_json(shown: Shown) -> Json:
    fields = ("suite", "variant", "case_id", "model", "shuffled", "notices", "tokenizer", "tokens")
    request = ("system", "instructions", "instruction_cuts", "params", "strict", "offered_in")
    tools = [
        entry.tool.model_dump(include=TOOL_FIELDS)
        | {key: getattr(entry, key) for key in ("written_name", "tokens", "sent", "cuts", "hidden")}
        for entry in shown.tools
    ]
    return {name: getattr(shown, name) for name in (*fields, *request)} | {"tools": tools}
