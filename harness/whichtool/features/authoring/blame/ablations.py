"""Which parts of a tool's definition `blame` removes, and which cases it asks without each.

Cases are chosen from the suite's text alone. If we chose those that failed in a first pass, a
pass on their second try would look like an effect of the removal.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from whichtool.features.authoring.blame.similarity import overlap, tool_topics, topics
from whichtool.features.authoring.options import BlameOptions, PartKind
from whichtool.features.authoring.planning import chosen_tools
from whichtool.features.authoring.starting_point import StartingPoint
from whichtool.schemas.walk import SchemaPath, json_type, nodes
from whichtool.types.suite import Case, offered_names
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.util.text import digest, first_sentence, literal


@dataclass(frozen=True)
class Part:
    """A sentence of a tool's description, a parameter's description, or an enum."""

    kind: PartKind
    text: str
    without: Tool
    """The tool's definition without this part."""
    parameter: str | None = None
    """The parameter's path, such as `stops[].station`."""
    argument: str | None = None
    """The top-level argument that holds it. None for a sentence or a shared definition."""


@dataclass(frozen=True)
class Ablation:
    """One part to remove, and the cases to ask without it."""

    tool: str
    part: Part
    view: View
    cases: tuple[Case, ...]
    """Empty if no case could show an effect."""
    using_cases: frozenset[str]
    """The cases that expect the tool and, if the part belongs to a parameter, depend on it."""


def plan_ablations(start: StartingPoint, settings: BlameOptions) -> list[Ablation]:
    tools, ablations = start.tools, list[Ablation]()
    by_group = defaultdict(list)
    for case in start.cases:
        by_group[start.groups[case.id]].append(case)
    for name in chosen_tools(settings.tool, list(tools)):
        offers_tool = partial(_offers, start.view, name)
        others = start.distinct_groups(filter(offers_tool, _nearest_others(start, name)))
        expecting = [case for case in start.cases if name in case.expected_tools()]
        expecting.sort(key=lambda case: digest([start.experiment.seed, case.id]))
        for part in parts_of(tools[name]):
            if settings.part and part.kind not in settings.part:
                continue
            using = [case for case in expecting if _uses(start, case, name, part)]
            own = start.distinct_groups([*using, *expecting])[: settings.per_tool]
            groups = own + _other_groups(part, own, others, settings.others)
            cases = tuple(case for group in groups for case in by_group[group])
            view = start.view_with(f"without {len(ablations) + 1} of {name}", [part.without])
            using_ids = frozenset(case.id for case in using)
            ablations.append(Ablation(name, part, view, cases, using_ids))
    if not any(ablation.cases for ablation in ablations):
        raise InputError(
            "there is nothing to remove: these tools have no such descriptions or enums, or no "
            "case expects them. Check --tool, --part and -v."
        )
    return ablations


def _offers(view: View, tool: str, case: Case) -> bool:
    """A case that is not shown the tool says nothing about its wording."""
    offer = view.offer_for(case)
    return offer is None or tool in offered_names(offer, view.new_tools)


def _other_groups(part: Part, own: list[str], others: list[str], limit: int) -> list[str]:
    """Choose the cases of other tools that are asked, to see whether this tool steals them."""
    if part.kind != "sentence":
        limit = limit // 4 if own else 0
    chosen = set(own)
    return [group for group in others if group not in chosen][:limit]


def _uses(start: StartingPoint, case: Case, tool: str, part: Part) -> bool:
    if part.argument is None:
        return True
    written = start.view.params.get(tool, {}).get(part.argument, part.argument)
    required = part.argument in part.without.parameters.get("required", ())
    # Without a check on its value, only the enum of a required parameter can fail a case.
    return (required and part.kind == "enum") or any(
        call.tool == tool and written in (call.args or {})
        for answer in case.expect
        for call in answer
    )


def _nearest_others(start: StartingPoint, name: str) -> Sequence[Case]:
    """The cases that do not expect the tool, starting with those it is most likely to steal."""
    by_tool = {other: tool_topics(tool) for other, tool in start.tools.items()}
    own = by_tool[name]

    def similarity(case: Case) -> float:
        rivals = (overlap(own, by_tool.get(other, set())) for other in case.expected_tools())
        # A case that expects no call has no tool to compare, and is easily stolen.
        return overlap(own, topics(case.last_user_message)) + max(rivals, default=0.15)

    others = [case for case in start.cases if name not in case.expected_tools()]
    return sorted(others, key=similarity, reverse=True)


def parts_of(tool: Tool) -> list[Part]:
    parts = [
        Part("sentence", text, tool.model_copy(update={"description": rest}))
        for text, rest in _sentences(tool.description)
    ]
    found = list(nodes(tool.parameters))
    # Under `not` and `if`, an enum is a condition and says nothing of what to send.
    conditions = [(*path, key) for path, _, own, _ in found for key in ("not", "if") if key in own]
    for path, label, schema, _ in found:
        if any(path[: len(condition)] == condition for condition in conditions):
            continue
        where = label or "(all parameters)", str(path[1]) if path[:1] == ("properties",) else None
        if text := str(schema.get("description", "")).strip():
            parts.append(Part("parameter", text, _without(tool, path, "description"), *where))
        if members := schema.get("enum"):
            listed = ", ".join(
                member if isinstance(member, str) else literal(member) for member in members
            )
            parts.append(Part("enum", listed, _without(tool, path, "enum"), *where))
    return parts


def _sentences(description: str) -> Iterator[tuple[str, str]]:
    """Yield each sentence, and the description without it but otherwise unchanged."""
    start = 0
    while rest := description[start:].strip():
        sentence = first_sentence(rest) or rest
        start = description.index(sentence, start)
        end = start + len(sentence)
        yield sentence, (description[:start] + description[end:].lstrip()).strip()
        start = end


def _without(tool: Tool, path: SchemaPath, keyword: str) -> Tool:
    root = deepcopy(tool.parameters)
    schema: Any = root
    for step in path:
        schema = schema[step]
    removed = schema.pop(keyword)
    if keyword == "enum" and len(kinds := set(map(json_type, removed))) == 1:
        # The enum may be all that implied the type, and only one thing is removed at a time.
        schema.setdefault("type", kinds.pop())
    return tool.model_copy(update={"parameters": root})
