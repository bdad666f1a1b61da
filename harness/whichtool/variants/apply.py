"""Applying a variant's steps to a list of tools."""

from collections.abc import Sequence

from whichtool.types.suite import Case
from whichtool.types.tool import SKILL_KEY, SourceInstructions, Tool
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.variants.draft import DraftTool, StepInputs, ViewDraft
from whichtool.variants.hosts import check_tool_limit, cut_names
from whichtool.variants.names import legal_names
from whichtool.variants.rewrites import apply_rewrite
from whichtool.variants.skills import ACTIVATE_SKILL, view_with_skill_catalogue
from whichtool.variants.steps import VariantStep
from whichtool.variants.strict import strict_conversion_faults


def build_view(
    tools: Sequence[Tool],
    *,
    steps: Sequence[VariantStep] = (),
    inputs: StepInputs | None = None,
    instructions: str = "",
    source_instructions: Sequence[SourceInstructions] = (),
    cases: Sequence[Case] = (),
    **fields: object,
) -> View:
    """Apply `steps`, which must be built-in steps or rewrites, and return the resulting view.

    `fields` are further fields of the `View`. `source_instructions` are the texts that
    `instructions` was joined from, if they are known. With `cases`, a limit on the number of tools
    applies to what each of them offers.
    """
    draft = ViewDraft([DraftTool(tool, tool) for tool in tools], inputs or StepInputs(), fields)
    texts = [passage.text.strip() for passage in source_instructions]
    draft.source_instructions = texts if "\n\n".join(texts) == instructions else [instructions]
    for step in steps:
        if step.kind:
            step.kind.apply(draft, step.argument)
        else:
            apply_rewrite(draft, step.text)
    if any(tool.prefix for tool in draft.tools):
        # Providers take at most 64 characters. Cutting here reports names that then collide,
        # which `legal_names` would silently number.
        cut_names(draft, "64")
    legal = legal_names([tool.shown.name for tool in draft.tools])
    # A skill's name is sent as the value of an argument, which may be any text.
    by_name = {
        tool.shown.name if tool.shown.is_skill else name: tool
        for name, tool in zip(legal, draft.tools, strict=True)
    }
    if ACTIVATE_SKILL in by_name and any(tool.shown.is_skill for tool in draft.tools):
        raise InputError(
            f"skills are loaded through a tool named {ACTIVATE_SKILL}, but one of your tools "
            "already has that name. Rename it in its source, or leave it out with --exclude "
            f"{ACTIVATE_SKILL}."
        )
    view = View(
        tools=tuple(_as_shown(tool.shown, name) for name, tool in by_name.items()),
        names={
            name: tool.written.name for name, tool in by_name.items() if name != tool.written.name
        },
        params={
            tool.written.name: {shown: written for written, shown in tool.params.items()}
            for tool in draft.tools
            if tool.params
        },
        rewrites=tuple(step.text for step in steps if not step.kind),
        distractors=tuple(tool.written for tool in draft.tools if tool.is_distractor),
        instructions="\n\n".join(draft.source_instructions),
        **draft.fields,
    )
    if view.strict and (faults := list(strict_conversion_faults(view_with_skill_catalogue(view)))):
        raise InputError(*faults)
    if draft.tool_limit:
        check_tool_limit(view, cases, draft.tool_limit)
    return view


def _as_shown(tool: Tool, name: str) -> Tool:
    metadata = {SKILL_KEY: True} if tool.is_skill else {}
    return tool.model_copy(update={"name": name, "metadata": metadata})
