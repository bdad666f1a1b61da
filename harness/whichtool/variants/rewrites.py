"""Applying a named rewrite."""

from collections import Counter
from dataclasses import replace
from typing import Any

from whichtool.errors import InputError
from whichtool.schemas.rename import rename_parameters
from whichtool.schemas.walk import properties
from whichtool.text import literal
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.variants.draft import ViewDraft
from whichtool.variants.names import rename_tools


def apply_rewrite(draft: ViewDraft, name: str) -> None:
    patches = draft.materials.rewrites[name]
    names = {e.tool.name: patches.get(e.written.name, {}).get("name") for e in draft.tools}
    # First, so that the rewrite's own wording is left as its author wrote it.
    if renamed := {old: new for old, new in names.items() if new}:
        rename_tools(draft, renamed)
    for shown, count in Counter(each.tool.name for each in draft.tools).items():
        if count > 1:
            tools = " and ".join(e.written.name for e in draft.tools if e.tool.name == shown)
            raise InputError(
                f"the rewrite {literal(name)} would show {tools} under one name, "
                f"{literal(shown)}. Give each its own `name`."
            )
    for index, each in enumerate(draft.tools):
        if patch := patches.get(each.written.name):
            if each.params:
                changes = {"properties": patch.get("parameters", {})}
                patch = patch | {
                    "parameters": rename_parameters(changes, each.params)["properties"]
                }
            draft.tools[index] = replace(each, tool=rewrite(each.tool, patch))


def rewrite(tool: Tool, patch: Json) -> Tool:
    """Merge `patch` into the tool. Null removes a key, or a whole parameter."""
    parameters = tool.parameters
    # An earlier step or another version may lack a parameter, and rewording must not add it.
    declared = properties(parameters, parameters)
    if changes := {k: v for k, v in patch.get("parameters", {}).items() if k in declared}:
        parameters = _merge(parameters, {"properties": changes})
    description = patch.get("description", tool.description) or ""
    return tool.model_copy(update={"description": description, "parameters": parameters})


def _merge(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge(merged.get(key), value)
    members = patch.get("properties")
    if isinstance(members, dict) and isinstance(merged.get("required"), list):
        merged["required"] = [n for n in merged["required"] if members.get(n, True) is not None]
    return merged
