"""Applying a named rewrite: a user's patch to the names, descriptions and parameters of tools."""

from dataclasses import replace
from typing import Any

from whichtool.schemas.rename import rename_parameters
from whichtool.schemas.walk import properties
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.errors import InputError
from whichtool.util.text import literal
from whichtool.variants.draft import ViewDraft
from whichtool.variants.names import legal_names, rename_tools


def apply_rewrite(draft: ViewDraft, name: str) -> None:
    patches = draft.inputs.rewrites[name]
    new_names = {
        tool.shown.name: patches.get(tool.written.name, {}).get("name") for tool in draft.tools
    }
    # Renaming updates mentions in descriptions. It comes first, so that it does not touch the
    # rewrite's own wording.
    if renamed := {old: new for old, new in new_names.items() if new}:
        rename_tools(draft, renamed)
    _check_new_names(draft, name, list(new_names.values()))
    for index, tool in enumerate(draft.tools):
        if patch := patches.get(tool.written.name):
            if tool.params:
                changes = rename_parameters(
                    {"properties": patch.get("parameters", {})}, tool.params
                )
                patch = patch | {"parameters": changes["properties"]}
            draft.tools[index] = replace(tool, shown=patch_tool(tool.shown, patch))


def _check_new_names(draft: ViewDraft, rewrite_name: str, new_names: list[str | None]) -> None:
    """`new_names` has an entry for each tool, which is None if the rewrite keeps its name."""
    sent_names = [legal_names([tool.shown.name])[0] for tool in draft.tools]
    for new_name, sent_name in zip(new_names, sent_names, strict=True):
        if not new_name:
            continue
        if legal_names([new_name]) != [new_name]:
            raise InputError(
                f"the rewrite {literal(rewrite_name)} has the name {literal(new_name)}, which "
                "providers reject. Use at most 64 letters, digits, _ and -."
            )
        if sent_names.count(sent_name) > 1:
            colliding = " and ".join(
                tool.written.name
                for tool, name in zip(draft.tools, sent_names, strict=True)
                if name == sent_name
            )
            raise InputError(
                f"the rewrite {literal(rewrite_name)} would show {colliding} under one name, "
                f"{literal(sent_name)}. Give each its own `name`."
            )


def patch_tool(tool: Tool, patch: Json) -> Tool:
    """Merge `patch` into the tool. Null removes a key, or a whole parameter."""
    parameters = tool.parameters
    # An earlier step or another version may lack a parameter, and rewording must not add it.
    declared = properties(parameters, parameters)
    patched = patch.get("parameters", {})
    if changes := {name: change for name, change in patched.items() if name in declared}:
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
        merged["required"] = [
            name for name in merged["required"] if members.get(name, True) is not None
        ]
    return merged
