"""Each case over many runs: whether it flips, and since when it has been failing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from whichtool.features.history.nights import Night
from whichtool.types.trial import CaseInCell


class Seen(NamedTuple):
    """A case in one run."""

    night: Night
    era: int
    """It rises with every change of tools, prompt, settings or model version."""
    outcomes: bytes


@dataclass(frozen=True)
class Flaky:
    suite: str
    case_id: str
    variant: str
    model: str
    flips: int
    """Times that a trial's outcome differed from the one before."""
    unexplained: int
    """The flips that no change of tools, prompt, settings or model version went with."""
    passed: int
    trials: int
    by_run: tuple[float, ...]
    """Its pass rate in the runs that answered it."""
    per_run: tuple[float | None, ...]
    """The same for every run of the trend, with None where it has no new answer."""


@dataclass(frozen=True)
class Failing:
    """A case that has passed before, and failed every trial of its latest runs."""

    suite: str
    case_id: str
    variant: str
    model: str
    since: str
    """The first of those runs."""
    runs: int
    confirmed: bool
    """It failed more than one run, or the gate's re-asks. Else it may be chance."""
    passed_before: int
    trials_before: int
    per_run: tuple[float | None, ...]
    recovered: tuple[str, ...]
    """The runs in which it failed, and then passed when the gate asked again."""


@dataclass(frozen=True)
class FailingTool:
    """A tool for which at least half of the cases that ever passed are confirmed as failing."""

    suite: str
    tool: str
    variant: str
    model: str
    since: str
    """The run in which most of them began to fail."""
    failing: tuple[str, ...]
    cases: int
    """How many of its cases ever passed."""


Records = Mapping[CaseInCell, Sequence[Seen]]


def _per_run(seen: Sequence[Seen], runs: Sequence[str]) -> tuple[float | None, ...]:
    shares = {each.night.folder: sum(each.outcomes) / len(each.outcomes) for each in seen}
    return tuple(map(shares.get, runs))


def flaky(records: Records, runs: Sequence[str]) -> list[Flaky]:
    """The most unexplained flips first."""
    found = []
    for key, seen in records.items():
        trials = [(each.era, outcome) for each in seen for outcome in each.outcomes]
        if flips := [one[0] == other[0] for one, other in pairwise(trials) if one[1] != other[1]]:
            passed, shares = sum(outcome for _, outcome in trials), _per_run(seen, runs)
            answered = tuple(share for share in shares if share is not None)
            found.append(Flaky(*key, len(flips), sum(flips), passed, len(trials), answered, shares))
    return sorted(found, key=lambda c: (-c.unexplained, -c.flips, c.trials, c.case_id))


def ever_passed(key: CaseInCell, seen: Iterable[Seen]) -> bool:
    """A case that the gate asked again has passed in its baseline."""
    return any(any(each.outcomes) or key in each.night.reasked for each in seen)


def failing(records: Records, runs: Sequence[str]) -> list[Failing]:
    """Those that chance explains least come first."""
    cases = (_failing(key, seen, runs) for key, seen in records.items() if ever_passed(key, seen))

    def by_chance(case: Failing) -> float:
        return (1 - (case.passed_before + 1) / (case.trials_before + 2)) ** case.runs

    return sorted(filter(None, cases), key=lambda case: (not case.confirmed, by_chance(case)))


def _failing(key: CaseInCell, seen: Sequence[Seen], runs: Sequence[str]) -> Failing | None:
    def failed(each: Seen) -> bool:
        return not any(each.outcomes) and each.night.reasked.get(key) != "recovered"

    if not (streak := list(takewhile(failed, reversed(seen)))):
        return None
    before = b"".join(each.outcomes for each in seen[: -len(streak)])
    return Failing(
        *key,
        since=streak[-1].night.folder,
        runs=len(streak),
        confirmed=len(streak) > 1 or key in streak[0].night.reasked,
        passed_before=sum(before),
        trials_before=len(before),
        per_run=_per_run(seen, runs),
        recovered=tuple(e.night.folder for e in seen if e.night.reasked.get(key) == "recovered"),
    )


def failing_tools(records: Records, cases: Iterable[Failing]) -> list[FailingTool]:
    """The most failing cases first."""

    def tools(key: CaseInCell) -> list[tuple[str, str, str, str]]:
        return [(key.suite, tool, *key.cell) for tool in records[key][-1].night.expected[key.case]]

    sizes = Counter(
        t for key, seen in records.items() if ever_passed(key, seen) for t in tools(key)
    )
    broken = defaultdict(list)
    for case in (each for each in cases if each.confirmed):
        for tool in tools(CaseInCell(case.suite, case.case_id, case.variant, case.model)):
            broken[tool].append(case)
    found = [
        FailingTool(*tool, mode(c.since for c in own), tuple(c.case_id for c in own), sizes[tool])
        for tool, own in broken.items()
        if 2 * len(own) >= sizes[tool]
    ]
    return sorted(found, key=lambda each: (-len(each.failing), each.tool))
