"""Applying a variant's steps to a list of tools, and keeping the way back."""

from collections.abc import Mapping, Sequence
from typing import Any

from whichtool.errors import InputError
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.variants.draft import Materials, Offered, ViewDraft
from whichtool.variants.hosts import cut_names
from whichtool.variants.names import legal_names
from whichtool.variants.parse import Step
from whichtool.variants.rewrites import apply_rewrite
from whichtool.variants.strict import obstacles


def view_of(
    tools: Sequence[Tool],
    *,
    steps: Sequence[Step] = (),
    materials: Materials | None = None,
    **fields: object,
) -> View:
    """The view with these `fields` after `steps`, which must be built-ins or rewrites."""
    draft = ViewDraft([Offered(tool, tool) for tool in tools], materials or Materials(), fields)
    for step in steps:
        if step.kind:
            step.kind.apply(draft, step.argument)
        else:
            apply_rewrite(draft, step.text)
    if any(each.prefix for each in draft.tools):
        # What providers take, where a collision would go unnoticed.
        cut_names(draft, "64")
    shown = dict(zip(legal_names([e.tool.name for e in draft.tools]), draft.tools, strict=True))
    if "tool_choice" in (params := draft.fields.get("request_params", {})):
        names = {each.written.name: name for name, each in shown.items()}
        params["tool_choice"] = _choice_renamed(params["tool_choice"], names)
    view = View(
        tools=tuple(each.changed(name=name, metadata={}).tool for name, each in shown.items()),
        names={name: e.written.name for name, e in shown.items() if name != e.written.name},
        params={
            each.written.name: {new: old for old, new in each.params.items()}
            for each in draft.tools
            if each.params
        },
        rewrites=tuple(step.text for step in steps if not step.kind),
        distractors=tuple(each.written for each in draft.tools if each.is_distractor),
        **draft.fields,
    )
    if view.strict and (faults := list(obstacles(view))):
        raise InputError(*faults)
    return view


def _choice_renamed(choice: Any, names: Mapping[str, str]) -> Any:
    """Each provider's form of `tool_choice` has its tools under `name`, at some depth."""
    if isinstance(choice, list):
        return [_choice_renamed(each, names) for each in choice]
    if not isinstance(choice, dict):
        return choice
    return {
        key: names.get(value, value)
        if key == "name" and isinstance(value, str)
        else _choice_renamed(value, names)
        for key, value in choice.items()
    }
