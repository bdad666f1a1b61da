"""Applying a named rewrite."""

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
    patches = draft.materials.rewrites[name]
    names = {e.tool.name: patches.get(e.written.name, {}).get("name") for e in draft.tools}
    # First, so that the rewrite's own wording is left as its author wrote it.
    if renamed := {old: new for old, new in names.items() if new}:
        rename_tools(draft, renamed)
    sent = [legal_names([each.tool.name])[0] for each in draft.tools]
    for new, shown in zip(names.values(), sent, strict=True):
        if new and legal_names([new]) != [new]:
            raise InputError(
                f"the rewrite {literal(name)} has the name {literal(new)}, which providers "
                "refuse. Use at most 64 letters, digits, _ and -."
            )
        if new and sent.count(shown) > 1:
            twins = (e for e, each in zip(draft.tools, sent, strict=True) if each == shown)
            tools = " and ".join(each.written.name for each in twins)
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
