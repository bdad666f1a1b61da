"""Which parts `blame` removes, and which cases it asks without each.

Cases are chosen from the suite's text alone. Choosing those that failed in a first pass would
make their second try look like an effect of the removal.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from whichtool.features.authoring.blame.parts import Part, parts_of
from whichtool.features.authoring.split import asked
from whichtool.features.authoring.subject import Subject, chosen_tools
from whichtool.features.authoring.types import BlameOptions
from whichtool.features.authoring.words import overlap, tool_topics, topics
from whichtool.types.suite import Case
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.util.text import digest

FEWEST = 6
"""With fewer changed cases than this, a two-sided sign-flip test cannot reach 5%."""


@dataclass(frozen=True)
class Ablation:
    tool: str
    part: Part
    view: View
    cases: tuple[Case, ...]
    """Empty when asking could show nothing."""
    users: frozenset[str]
    """The cases that expect the tool, and for a parameter's part also need that parameter."""


def plan_ablations(subject: Subject, options: BlameOptions) -> list[Ablation]:
    tools, ablations = subject.tools, list[Ablation]()
    branches = defaultdict(list)
    for case in subject.cases:
        branches[subject.openings[case.id]].append(case)
    for name in chosen_tools(options.tool, list(tools)):
        others = subject.distinct(_nearest_others(subject, name))
        own = [case for case in subject.cases if name in case.expected_tools()]
        own.sort(key=lambda case: digest([subject.experiment.seed, case.id]))
        for part in parts_of(tools[name]):
            if options.part and part.kind not in options.part:
                continue
            users = [case for case in own if _uses(subject, case, name, part)]
            chosen = subject.distinct([*users, *own])[: options.per_tool]
            taken = set(chosen)
            rest = [opening for opening in others if opening not in taken]
            if part.kind == "sentence":
                chosen += rest[: options.others]
            elif chosen:
                chosen += rest[: options.others // 4]
            cases = [case for opening in chosen for case in branches[opening]]
            view = subject.shown_with(f"without {len(ablations) + 1} of {name}", [part.without])
            used = frozenset(case.id for case in users)
            ablations.append(Ablation(name, part, view, tuple(cases), used))
    if not any(ablation.cases for ablation in ablations):
        raise InputError(
            "there is nothing to remove: these tools have no such descriptions or enums, or no "
            "case expects them. Check --tool, --part and -v."
        )
    return ablations


def _uses(subject: Subject, case: Case, tool: str, part: Part) -> bool:
    if part.argument is None:
        return True
    written = subject.view.params.get(tool, {}).get(part.argument, part.argument)
    required = part.argument in part.without.parameters.get("required", ())
    # Without a check on its value, only the enum of a required parameter can fail a case.
    return (required and part.kind == "enum") or any(
        call.tool == tool and written in (call.args or {})
        for answer in case.expect
        for call in answer
    )


def _nearest_others(subject: Subject, name: str) -> Sequence[Case]:
    """The cases that do not expect the tool, those that it is likeliest to steal first."""
    by_tool = {each: tool_topics(tool) for each, tool in subject.tools.items()}
    own = by_tool[name]

    def nearness(case: Case) -> float:
        rivals = (overlap(own, by_tool.get(each, set())) for each in case.expected_tools())
        # A case that expects no call has no tool to be like, and is easily stolen.
        return overlap(own, topics(asked(case))) + max(rivals, default=0.15)

    others = [case for case in subject.cases if name not in case.expected_tools()]
    return sorted(others, key=nearness, reverse=True)
