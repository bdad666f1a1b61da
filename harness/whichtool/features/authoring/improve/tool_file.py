"""Making sure that the tool file which `improve` writes is the one that it tested.

A starting variant may cut the tools on their way to the model, as an MCP host does. The user's
own tools must not be cut, so they are then written out in full, with only the new descriptions.
"""

from collections.abc import Mapping, Sequence

from whichtool.features.authoring.improve.targets import (
    RewriteAttempt,
    Target,
    description_of,
    with_description,
)
from whichtool.features.authoring.starting_point import StartingPoint
from whichtool.features.authoring.writer import Unusable
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.variants.apply import build_view
from whichtool.variants.steps import VariantStep, parse_variant

_CUTTING_STEPS = ("host", "truncate", "drop", "drop-at-root", "schema-limit")


def _steps(start: StartingPoint) -> tuple[VariantStep, ...]:
    text = start.experiment.variants[start.view.variant]
    return parse_variant(text, start.suite.rewrites)


def _cuts(step: VariantStep) -> bool:
    return step.kind is not None and step.name in _CUTTING_STEPS


def _cutting_steps(start: StartingPoint) -> list[VariantStep]:
    return [step for step in _steps(start) if _cuts(step)]


def _written_tools(start: StartingPoint) -> dict[str, Tool]:
    return {tool.name: tool for tool in start.view.version or start.suite.tools}


def check_start(start: StartingPoint) -> None:
    """Refuse a starting variant under which the written tools would differ from the tested ones."""
    steps, cutting, variant = _steps(start), _cutting_steps(start), start.view.variant
    if start.view.params or any(step.name == "opaque-names" for step in steps):
        raise InputError(
            f'the variant "{variant}" hides the names of tools or parameters, so descriptions '
            "written for it would not fit your tools. Start from a variant that keeps them."
        )
    rewording = [step.text for step in steps if _rewords(step, start.view)]
    if cutting and rewording:
        raise InputError(
            f'the variant "{variant}" both rewords the tools ({rewording[0]}) and truncates them '
            f"({cutting[0].text}), so improve could not write a complete tool file. Remove one of "
            "these steps."
        )
    if start.view.rewrites and (renamed := _renamed_tools(start)):
        raise InputError(
            f'the variant "{variant}" renames {renamed[0]}, so descriptions written for it would '
            "not fit your tools. Start from a variant that keeps the names."
        )
    if start.view.version is not None and "" in start.view.cuts:
        raise InputError(
            f'the variant "{variant}" truncates the instructions of {steps[0].text}, so improve '
            "could not write a complete tool file. Pass those tools with --tools."
        )


def _rewords(step: VariantStep, view: View) -> bool:
    if step.name in ("strict", "tool-limit"):
        return False
    if step.text in view.rewrites:
        return True
    return bool(step.changes & {"descriptions", "enums", "schemas"}) and not _cuts(step)


def _renamed_tools(start: StartingPoint) -> list[str]:
    """The tools whose names the variant changes by more than a prefix or a cut."""
    written = _written_tools(start)
    steps = [step for step in _steps(start) if step.name in ("prefix", "cut-names")]
    unrenamed = build_view(list(written.values()), steps=steps, suite="", variant="")
    return [name for name in written if unrenamed.shown_name(name) != start.view.shown_name(name)]


def check_uncut(start: StartingPoint, target: Target, text: str) -> str:
    """Reject a text that the variant would cut, because the search tests it uncut."""
    if cutting := _cutting_steps(start):
        tool = with_description(_written_tools(start)[target.tool], target, text)
        [shown] = build_view([tool], steps=cutting, suite="", variant="").tools
        if description_of(shown, target) != text:
            raise Unusable("too long", "That would be cut short. Use fewer words.")
    return text


def tools_to_write(
    start: StartingPoint, shown: Mapping[str, Tool], attempts: Sequence[RewriteAttempt]
) -> list[Tool]:
    """Return the finalist's tools under the names that the suite gives them."""
    written = _written_tools(start)
    if _cutting_steps(start):
        for kept in (attempt for attempt in attempts if attempt.outcome == "kept"):
            target = Target(kept.tool, kept.parameter)
            written[kept.tool] = with_description(written[kept.tool], target, kept.after)
        return list(written.values())
    return [
        tool.model_copy(update={"name": name, "metadata": written.get(name, tool).metadata})
        for name, tool in shown.items()
    ]
