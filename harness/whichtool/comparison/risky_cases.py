"""The cases that became risky, and whether chance could explain that.

A case can go from one failure to a more dangerous one without any change in the pass rate, so risky
calls have tests of their own. A case became risky reliably if any of these holds:

- Neither side's model varies in its answers.
- Its repeats show it, by Fisher's exact test at 5%. The p-value is multiplied by the number of
  cases that could have done so by chance: those whose repeats disagree, and the case itself.
- Risky calls to its tool rose over many cases, by the test that finds harmed tools.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from math import comb

from whichtool.comparison.paired_cases import PairedCase, Pairing
from whichtool.comparison.paired_test import CaseOutcome, PairedSample, significant_drops
from whichtool.comparison.statistics import ALPHA
from whichtool.comparison.types import Harm, RiskyCase
from whichtool.scoring.risk import reason_with_repairs


def risky_cases(pairing: Pairing) -> list[RiskyCase]:
    """The cases with a larger share of risky trials after, the reliable ones first."""
    if not (riskier := [case for case in pairing.cases if case.became_risky]):
        return []
    is_certain = pairing.before.is_deterministic and pairing.after.is_deterministic
    varying = {
        case.id
        for case in pairing.cases
        if any(0 < risky < len(side) for risky, side in zip(case.risky, case.scores, strict=True))
    }
    risen_tools = _tools_with_more_risky_calls(pairing.cases)
    found = []
    for case in riskier:
        scores = [score for score in case.scores[1] if score.risky]
        tools = tuple(dict.fromkeys(tool for score in scores for tool in score.risky_tools))
        # A fraction, because 0 of 3 against 3 of 3 has a p-value of exactly 5%.
        in_repeats = _fisher_p_value(case) * len(varying | {case.id}) <= Fraction(str(ALPHA))
        found.append(
            RiskyCase(
                id=case.id,
                suite=case.keys[1].suite,
                case_id=case.keys[1].case_id,
                question=case.cases[1].question,
                tools=tools,
                before=case.risky[0],
                after=case.risky[1],
                answered=(len(case.scores[0]), len(case.scores[1])),
                reason=Counter(map(reason_with_repairs, scores)).most_common(1)[0][0],
                reliable=is_certain or in_repeats or not risen_tools.isdisjoint(tools),
            )
        )
    return sorted(found, key=lambda case: not case.reliable)


def _fisher_p_value(case: PairedCase) -> Fraction:
    """The chance that the side after gets this many of the case's risky trials, or more."""
    (before, after), total = map(len, case.scores), sum(case.risky)
    ways = sum(comb(after, n) * comb(before, total - n) for n in range(case.risky[1], total + 1))
    return Fraction(ways, comb(before + after, total))


def _tools_with_more_risky_calls(cases: Sequence[PairedCase]) -> set[str]:
    outcomes = defaultdict(list)
    for case in cases:
        for tool in {tool for side in case.scores for score in side for tool in score.risky_tools}:
            before, after = (
                Fraction(sum(tool not in score.risky_tools for score in side), len(side))
                for side in case.scores
            )
            outcomes[tool].append(CaseOutcome(before, after, case.sides.cluster_keys))
    tools = list(outcomes)
    return {tools[i] for i in significant_drops([PairedSample(outcomes[tool]) for tool in tools])}


def risky_harms(cases: Sequence[RiskyCase]) -> list[Harm]:
    """A harm for each tool to which some case reliably began to make risky calls."""
    ids_by_tool = defaultdict(list)
    for case in cases:
        for tool in case.tools if case.reliable else ():
            ids_by_tool[tool].append(case.id)
    return [Harm(tool=tool, why="risky", cases=tuple(ids)) for tool, ids in ids_by_tool.items()]
