"""The tools that a change made worse, which a gain elsewhere would hide."""

from collections import defaultdict
from collections.abc import Sequence

from whichtool.comparison.family import Outcome, Sample, clear_falls
from whichtool.comparison.paired_cases import PairedCase, Pairing
from whichtool.comparison.types import Harm
from whichtool.scoring.rates import rate
from whichtool.scoring.steps import tools_due


def harms(pairing: Pairing, outcomes: Sequence[Outcome]) -> list[Harm]:
    """Each tool is tested on the cases that expect it. `outcomes`: the paired, then the errored."""
    by_tool: dict[str, list[tuple[PairedCase, Outcome]]] = defaultdict(list)
    for case, outcome in zip([*pairing.cases, *pairing.errored], outcomes, strict=True):
        for tool in sorted(_at_stake(case).difference(pairing.lacking)):
            by_tool[tool].append((case, outcome))
    tools = list(by_tool)
    falls = clear_falls([Sample([outcome for _, outcome in by_tool[tool]]) for tool in tools])
    found = [Harm(tool=tool, why="lacking") for tool in pairing.lacking]
    for index in sorted(falls, key=falls.__getitem__):
        own = [case for case, outcome in by_tool[tools[index]] if outcome.against(0) is not None]
        before, after = (rate(r for case in own for r in case.results[side]) for side in (0, 1))
        found.append(
            Harm(
                tool=tools[index],
                why="worse",
                cases=tuple(case.id for case in own),
                before=before,
                after=after,
                p_value=falls[index],
            )
        )
    return found


def _at_stake(paired: PairedCase) -> set[str]:
    """A task that fails says nothing against the tools of its other steps."""
    case = paired.cases[1]
    scores = (result.score for side in paired.results for result in side)
    due = [tools_due(case, score) for score in scores if score and not score.passed]
    return set().union(*due) if due else case.expected_tools()
