"""Applying a named rewrite to a tool."""

from typing import Any

from whichtool.schemas.walk import properties
from whichtool.types.base import Json
from whichtool.types.tool import Tool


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
