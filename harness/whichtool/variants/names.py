"""Showing tools and parameters under other names."""

import re
from collections.abc import Mapping
from dataclasses import replace

from whichtool.schemas.rename import parameter_names, rename_parameters
from whichtool.schemas.walk import map_schema
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.variants.draft import ViewDraft
from whichtool.variants.edits import without

_LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def renamed_in(text: str, names: Mapping[str, str]) -> str:
    """Keep "use search_flights instead" true. A name that is also a plain word is left alone."""
    found = [name for name in names if name in text and re.search(r"\w[_.]\w|[a-z][A-Z]", name)]
    if not found:
        return text
    longest_first = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{longest_first})(?!\w)", lambda m: names[m[0]], text, flags=re.ASCII)


def _mentions_renamed(tool: Tool, names: Mapping[str, str]) -> Tool:
    def follow(schema: Json) -> Json:
        if "description" in schema:
            schema["description"] = renamed_in(schema["description"], names)
        return schema

    changes = follow({"description": tool.description})
    return tool.model_copy(update=changes | {"parameters": map_schema(tool.parameters, follow)})


def rename_tools(draft: ViewDraft, names: Mapping[str, str]) -> None:
    """By the name that is shown so far. A prefix stays. Descriptions and instructions follow."""
    mentions = {}
    for index, each in enumerate(draft.tools):
        if new := names.get(each.tool.name):
            mentions[each.tool.name.removeprefix(each.prefix)] = new
            draft.tools[index] = each.changed(name=each.prefix + new)
    draft.edit_tools(lambda tool: _mentions_renamed(tool, mentions))
    draft.passages = [renamed_in(text, mentions) for text in draft.passages]


def opaque_names(draft: ViewDraft) -> None:
    rename_tools(draft, {each.tool.name: f"tool_{n}" for n, each in enumerate(draft.tools, 1)})
    # Generated schemas repeat the name in their title.
    draft.tools = [e.changed(parameters=without("title")(e.tool.parameters)) for e in draft.tools]


def opaque_params(draft: ViewDraft) -> None:
    for index, each in enumerate(draft.tools):
        listed = parameter_names(each.tool.parameters)
        names = {name: f"arg_{number}" for number, name in enumerate(listed, 1)}
        tool = _mentions_renamed(each.tool, names)
        parameters = map_schema(rename_parameters(tool.parameters, names), without("title"))
        written = {new: old for old, new in each.params.items()}
        params = {written.get(old, old): new for old, new in names.items()}
        draft.tools[index] = replace(each, tool=tool, params=params).changed(parameters=parameters)


def legal_names(names: list[str]) -> list[str]:
    """Names that every provider takes, all distinct. A legal name never changes."""
    taken = {name for name in names if _LEGAL.fullmatch(name)}
    legal = []
    for name in names:
        if not _LEGAL.fullmatch(name):
            stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-") or "tool"
            stem = stem if stem[0].isalpha() else f"_{stem}"
            name, number = stem[:64], 1
            while name in taken:
                number += 1
                name = f"{stem[:58]}_{number}"
            taken.add(name)
        legal.append(name)
    return legal
