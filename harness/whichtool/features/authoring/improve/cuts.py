"""Improving under a variant that cuts tools down on their way to the model, as a host does.

The user's own tools are not cut, so they are written out whole, with only the new descriptions.
"""

from collections.abc import Mapping, Sequence

from whichtool.features.authoring.answers import Unusable
from whichtool.features.authoring.improve.targets import Target, reworded, text_of
from whichtool.features.authoring.subject import Subject
from whichtool.features.authoring.types import Attempt
from whichtool.types.tool import Tool
from whichtool.util.errors import InputError
from whichtool.variants.apply import view_of
from whichtool.variants.parse import Step, parse_variant

_CUTTING = ("host", "truncate", "drop", "drop-at-root", "schema-limit")


def _steps(subject: Subject) -> tuple[Step, ...]:
    text = subject.experiment.variants[subject.view.variant]
    return parse_variant(text, subject.suite.rewrites).steps


def _cutting(subject: Subject) -> list[Step]:
    return [step for step in _steps(subject) if step.kind and step.name in _CUTTING]


def _written(subject: Subject) -> dict[str, Tool]:
    return {tool.name: tool for tool in subject.view.version or subject.suite.tools}


def check_start(subject: Subject) -> None:
    """Refuse a start from which no tool file could be written that is what was tested."""
    steps, cutting, variant = _steps(subject), _cutting(subject), subject.view.variant
    if subject.view.params or any(step.name == "opaque-names" for step in steps):
        raise InputError(
            f'"{variant}" hides names, so descriptions written for it would not fit your tools. '
            "Start from a variant that keeps them."
        )
    rewording = [
        step.text
        for step in steps
        if step.text in subject.view.rewrites
        or (step.changes & {"descriptions", "enums", "schemas"} and step not in cutting)
        if step.name not in ("strict", "tool-limit")
    ]
    if cutting and rewording:
        raise InputError(
            f'"{variant}" both rewords the tools ({rewording[0]}) and cuts them '
            f"({cutting[0].text}), so they could not be written out whole. Leave one out."
        )
    if subject.view.rewrites and (renamed := _renamed(subject)):
        raise InputError(
            f'"{variant}" renames {renamed[0]}, so descriptions written for it would not fit your '
            "tools. Start from a variant that keeps the names."
        )
    if subject.view.version is not None and "" in subject.view.cuts:
        raise InputError(
            f'"{variant}" cuts the instructions of {steps[0].text}, so they could not be written '
            "out whole. Give those tools with --tools."
        )


def _renamed(subject: Subject) -> list[str]:
    """The tools whose names are more than prefixed or cut."""
    written = _written(subject)
    steps = [step for step in _steps(subject) if step.name in ("prefix", "cut-names")]
    plain = view_of(list(written.values()), steps=steps, suite="", variant="")
    return [name for name in written if plain.shown_name(name) != subject.view.shown_name(name)]


def check_uncut(subject: Subject, target: Target, text: str) -> str:
    """The search shows a new text whole, so the variant must do so too."""
    if cutting := _cutting(subject):
        tool = reworded(_written(subject)[target.tool], target, text)
        [shown] = view_of([tool], steps=cutting, suite="", variant="").tools
        if text_of(shown, target) != text:
            raise Unusable("too long", "That would be cut short. Use fewer words.")
    return text


def tools_to_write(
    subject: Subject, shown: Mapping[str, Tool], attempts: Sequence[Attempt]
) -> list[Tool]:
    """The finalist under the suite's names."""
    written = _written(subject)
    if _cutting(subject):
        for kept in (attempt for attempt in attempts if attempt.outcome == "kept"):
            target = Target(kept.tool, kept.parameter)
            written[kept.tool] = reworded(written[kept.tool], target, kept.after)
        return list(written.values())
    return [
        tool.model_copy(update={"name": name, "metadata": written.get(name, tool).metadata})
        for name, tool in shown.items()
    ]
