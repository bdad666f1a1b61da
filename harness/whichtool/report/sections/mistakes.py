"""The sections on mistakes (by failure code, argument and tag) and on cases that flip."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from whichtool.report.page_data import PageData, once_per_page
from whichtool.report.sections.confusion import Confusion, confusions
from whichtool.scoring.rates import errors_in, group_results, rate
from whichtool.types.score import Failure, Rate, Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey

FAILURE_MEANINGS: dict[Failure, str] = {
    "no_call": "no tool was called where one was needed",
    "unwanted_call": "a tool was called where none was needed",
    "wrong_tool": "another tool was called",
    "unknown_tool": "the tool called was not offered",
    "missing_call": "one of several calls was left out",
    "extra_call": "an extra call was made",
    "malformed_call": "the call could not be parsed",
    "missing_argument": "an argument was left out",
    "unknown_argument": "the tool has no such argument",
    "wrong_key": "the right value was given for the wrong argument",
    "wrong_type": "a value had the wrong type",
    "not_in_enum": "a value was not one of the allowed values",
    "bad_format": "a value had the wrong format or was out of range",
    "wrong_value": "a value was not the one expected",
    "truncated": "the reply was cut off",
    "refused": "the model refused",
    "empty_reply": "the reply was empty",
    "forbidden_call": "a forbidden tool was called",
    "max_steps": "the model ran out of steps",
    "not_found": "the expected tool was never shown",
}


@dataclass(frozen=True)
class FailureCount:
    trials: int
    cases: int
    main: int = 0
    """For a failure code, the number of trials in which it is the main fault."""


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

    @property
    def case(self) -> CaseKey:
        return CaseKey(self.suite, self.case_id)


@dataclass(frozen=True)
class Mistakes:
    """The mistakes of one variant on one model, or of the whole page if both are None."""

    variant: str | None
    model: str | None
    failed: int
    errors: int
    confusions: list[Confusion]
    codes: dict[Failure, FailureCount]
    arguments: dict[tuple[str, str, str], FailureCount]
    tags: list[TagRate]


def mistakes_section(page: PageData) -> list[Mistakes]:
    """All mistakes together, then those of each row if there are several. Empty if none failed."""
    overall = _mistakes_in(page, page.results)
    if not overall.failed:
        return []
    rows = page.grid.results.items() if len(page.rows) > 1 else ()
    return [overall, *(_mistakes_in(page, results, *cell) for cell, results in rows)]


@once_per_page
def flips_section(page: PageData) -> list[Flip]:
    return find_flips(page.results)


def _mistakes_in(
    page: PageData, results: Sequence[Result], variant: str | None = None, model: str | None = None
) -> Mistakes:
    return Mistakes(
        variant=variant,
        model=model,
        failed=sum(not result.score.passed for result in results if result.score),
        errors=errors_in(results),
        confusions=confusions(page.cases, results),
        codes=failures_by_code(results),
        arguments=failures_by_argument(results),
        tags=pass_rates_by_tag(page.cases, results),
    )


def failures_by_code(results: Iterable[Result]) -> dict[Failure, FailureCount]:
    """A trial counts for every code that it shows. The most frequent main fault comes first."""
    found: dict[Failure, list[Result]] = defaultdict(list)
    main: Counter[Failure | None] = Counter()
    for result in results:
        if result.score:
            main[result.score.failure] += 1
            for code in {fault.code for fault in result.score.faults}:
                found[code].append(result)
    ranked = sorted(found, key=lambda code: (-main[code], -len(found[code]), code))
    return {code: _failure_count(found[code], main[code]) for code in ranked}


def faulty_arguments(score: Score) -> list[tuple[str, str]]:
    """The tool and the name of each wrong argument, without duplicates.

    A call of the wrong tool is left out: its arguments are wrong only as a consequence.
    """
    calls = [
        (score.calls[pair.actual].name, pair.wrong)
        for pair in score.pairs
        if pair.actual is not None
    ]
    return sorted({(tool, argument) for tool, wrong in calls for argument in wrong})


def failures_by_argument(results: Iterable[Result]) -> dict[tuple[str, str, str], FailureCount]:
    """By suite, tool and argument. A trial counts for every argument that it got wrong."""
    found: dict[tuple[str, str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.score:
            for tool, argument in faulty_arguments(result.score):
                found[result.trial.suite, tool, argument].append(result)
    ranked = sorted(found, key=lambda key: (-len(found[key]), key))
    return {key: _failure_count(found[key]) for key in ranked}


def pass_rates_by_tag(cases: Mapping[CaseKey, Case], results: Iterable[Result]) -> list[TagRate]:
    """The lowest pass rate comes first, and tags without an answered trial come last."""
    found: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        for tag in set(cases[result.trial.case].tags):
            found[tag].append(result)
    rates = [TagRate(tag, rate(group), errors_in(group)) for tag, group in found.items()]
    return sorted(rates, key=lambda row: (row.passed.value if row.passed else math.inf, row.tag))


def find_flips(results: Iterable[Result]) -> list[Flip]:
    """The cases that are most evenly split between passing and failing come first."""
    found = []
    for key, group in group_results(results, lambda trial: trial.key.case_in_cell).items():
        passes = [result.score.passed for result in group if result.score]
        if any(passes) and not all(passes):
            found.append(Flip(*key, sum(passes), len(passes)))
    return sorted(found, key=lambda flip: abs(2 * flip.passed - flip.answered) / flip.answered)


def _failure_count(results: list[Result], main: int = 0) -> FailureCount:
    return FailureCount(len(results), len({result.trial.case for result in results}), main)
