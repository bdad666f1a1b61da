"""Applying a variant's steps to a list of tools, and keeping the way back."""

from collections.abc import Sequence

from whichtool.types.tool import Passage, Tool
from whichtool.types.view import View
from whichtool.util.errors import InputError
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
    instructions: str = "",
    passages: Sequence[Passage] = (),
    **fields: object,
) -> View:
    """The view with these `fields` after `steps`, which must be built-ins or rewrites.

    `passages` are what the `instructions` were joined from, if that is known.
    """
    draft = ViewDraft([Offered(tool, tool) for tool in tools], materials or Materials(), fields)
    texts = [passage.text.strip() for passage in passages]
    draft.passages = texts if "\n\n".join(texts) == instructions else [instructions]
    for step in steps:
        if step.kind:
            step.kind.apply(draft, step.argument)
        else:
            apply_rewrite(draft, step.text)
    if any(each.prefix for each in draft.tools):
        # What providers take, where a collision would go unnoticed.
        cut_names(draft, "64")
    shown = dict(zip(legal_names([e.tool.name for e in draft.tools]), draft.tools, strict=True))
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
        instructions="\n\n".join(draft.passages),
        **draft.fields,
    )
    if view.strict and (faults := list(obstacles(view))):
        raise InputError(*faults)
    return view
