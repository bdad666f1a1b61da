"""Failures by code, argument and tag, and the cases that flip between repeats."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from whichtool.analysis.run.rates import Rate, rate
from whichtool.types.experiment import Experiment
from whichtool.types.score import Failure, Result, Score


@dataclass(frozen=True)
class Tally:
    trials: int
    cases: int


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
    """Each failed trial once, under its most telling fault. The most frequent first."""
    found: dict[Failure, list[Result]] = defaultdict(list)
    for result in results:
        if result.score and result.score.failure:
            found[result.score.failure].append(result)
    return {code: _tally(found[code]) for code in sorted(found, key=lambda c: (-len(found[c]), c))}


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


def by_tag(experiment: Experiment, results: Iterable[Result]) -> list[TagRate]:
    """The lowest pass rate first."""
    found: dict[str, list[Result]] = defaultdict(list)
    cases = experiment.cases
    for result in results:
        for tag in set(cases[result.trial.suite, result.trial.case_id].tags):
            found[tag].append(result)
    rates = [TagRate(tag, rate(group), errors_in(group)) for tag, group in found.items()]
    return sorted(rates, key=lambda each: (each.passed.value if each.passed else 2, each.tag))


def flips(results: Iterable[Result]) -> list[Flip]:
    """The most evenly split first."""
    answered: Counter[tuple[str, str, str, str]] = Counter()
    passed: Counter[tuple[str, str, str, str]] = Counter()
    for result in results:
        if result.score:
            trial = result.trial
            key = trial.suite, trial.case_id, trial.variant, trial.model
            answered[key] += 1
            passed[key] += result.score.passed
    found = [Flip(*key, passed[key], n) for key, n in answered.items() if 0 < passed[key] < n]
    return sorted(found, key=lambda flip: abs(2 * flip.passed - flip.answered) / flip.answered)


def errors_in(results: Iterable[Result]) -> int:
    return sum(result.score is None for result in results)


def _tally(results: list[Result]) -> Tally:
    return Tally(len(results), len({(r.trial.suite, r.trial.case_id) for r in results}))
