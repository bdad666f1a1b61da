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


def rename_mentions(text: str, names: Mapping[str, str]) -> str:
    """Update the names that `text` mentions, so that "use search_flights instead" stays true.

    A name that is also a plain word, such as `refund`, is left alone.
    """
    found = [name for name in names if name in text and re.search(r"\w[_.-]\w|[a-z][A-Z]", name)]
    if not found:
        return text
    longest_first = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{longest_first})(?!\w)", lambda m: names[m[0]], text, flags=re.ASCII)


def _rename_mentions(tool: Tool, names: Mapping[str, str]) -> Tool:
    def rename_in_description(schema: Json) -> Json:
        if "description" in schema:
            schema["description"] = rename_mentions(schema["description"], names)
        return schema

    changes = rename_in_description({"description": tool.description})
    return tool.model_copy(
        update=changes | {"parameters": map_schema(tool.parameters, rename_in_description)}
    )


def rename_tools(draft: ViewDraft, names: Mapping[str, str]) -> None:
    """Rename tools, and their mentions in descriptions and instructions.

    The keys of `names` are the names shown so far. A renamed tool keeps its prefix.
    """
    mentions = {}
    for index, tool in enumerate(draft.tools):
        if new := names.get(tool.shown.name):
            mentions[tool.shown.name.removeprefix(tool.prefix)] = new
            draft.tools[index] = tool.changed(name=tool.prefix + new)
    draft.edit_tools(lambda tool: _rename_mentions(tool, mentions))
    draft.source_instructions = [
        rename_mentions(text, mentions) for text in draft.source_instructions
    ]


def opaque_names(draft: ViewDraft) -> None:
    rename_tools(draft, {tool.shown.name: f"tool_{n}" for n, tool in enumerate(draft.tools, 1)})
    # Generated schemas repeat the name in their title.
    draft.tools = [
        tool.changed(parameters=without("title")(tool.shown.parameters)) for tool in draft.tools
    ]


def opaque_params(draft: ViewDraft) -> None:
    for index, tool in enumerate(draft.tools):
        listed = parameter_names(tool.shown.parameters)
        names = {name: f"arg_{number}" for number, name in enumerate(listed, 1)}
        shown = _rename_mentions(tool.shown, names)
        parameters = map_schema(rename_parameters(shown.parameters, names), without("title"))
        written = {new: old for old, new in tool.params.items()}
        params = {written.get(old, old): new for old, new in names.items()}
        draft.tools[index] = replace(tool, shown=shown, params=params).changed(
            parameters=parameters
        )


def legal_names(names: list[str]) -> list[str]:
    """Return distinct names that every provider accepts. A name that is already legal is kept."""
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
