"""Failures by code, argument and tag, and the cases that flip between repeats."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from whichtool.scoring.rates import errors_in, group_results, rate
from whichtool.types.score import Failure, Rate, Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey


@dataclass(frozen=True)
class Tally:
    trials: int
    cases: int
    main: int = 0
    """Of a code's trials, those in which it is the most telling fault."""


@dataclass(frozen=True)
class TagRate:
    tag: str
    passed: Rate | None
    errors: int


@dataclass(frozen=True)
class Flip:
    """A case that both passed and failed on one variant and model."""

    suite: str
    case_id: str
    variant: str
    model: str
    passed: int
    answered: int


def by_code(results: Iterable[Result]) -> dict[Failure, Tally]:
    """A trial counts for every code that it shows. The most frequent main fault comes first."""
    found: dict[Failure, list[Result]] = defaultdict(list)
    main: Counter[Failure | None] = Counter()
    for result in results:
        if result.score:
            main[result.score.failure] += 1
            for code in {fault.code for fault in result.score.faults}:
                found[code].append(result)
    ranked = sorted(found, key=lambda code: (-main[code], -len(found[code]), code))
    return {code: _tally(found[code], main[code]) for code in ranked}


def faulty_arguments(score: Score) -> list[tuple[str, str]]:
    """The tool and name of each argument at fault, once.

    A call of the wrong tool is left out: its arguments are wrong only as a consequence.
    """
    calls = [(score.calls[p.actual].name, p.wrong) for p in score.pairs if p.actual is not None]
    return sorted({(tool, argument) for tool, wrong in calls for argument in wrong})


def by_argument(results: Iterable[Result]) -> dict[tuple[str, str, str], Tally]:
    """By suite, tool and argument. A trial counts for every argument that it got wrong."""
    found: dict[tuple[str, str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.score:
            for tool, argument in faulty_arguments(result.score):
                found[result.trial.suite, tool, argument].append(result)
    return {key: _tally(found[key]) for key in sorted(found, key=lambda k: (-len(found[k]), k))}


def by_tag(cases: Mapping[CaseKey, Case], results: Iterable[Result]) -> list[TagRate]:
    """The lowest pass rate first."""
    found: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        for tag in set(cases[result.trial.case].tags):
            found[tag].append(result)
    rates = [TagRate(tag, rate(group), errors_in(group)) for tag, group in found.items()]
    return sorted(rates, key=lambda each: (each.passed.value if each.passed else 2, each.tag))


def flips(results: Iterable[Result]) -> list[Flip]:
    """The most evenly split first."""
    found = []
    for key, group in group_results(results, lambda trial: trial.key.case_in_cell).items():
        passes = [result.score.passed for result in group if result.score]
        if any(passes) and not all(passes):
            found.append(Flip(*key, sum(passes), len(passes)))
    return sorted(found, key=lambda flip: abs(2 * flip.passed - flip.answered) / flip.answered)


def _tally(results: list[Result], main: int = 0) -> Tally:
    return Tally(len(results), len({r.trial.case for r in results}), main)
