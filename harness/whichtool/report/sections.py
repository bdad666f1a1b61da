"""Everything that the report's sections show, computed from a run."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from whichtool.analysis import failures
from whichtool.analysis.catalogue import Series, growth
from whichtool.analysis.confusion import Confusion, confusions
from whichtool.analysis.factorial import Factorial, factorials
from whichtool.analysis.position import Orders, Position, positions
from whichtool.analysis.rates import Rate, by_cell, rate
from whichtool.analysis.repair import Recovery, recoveries
from whichtool.analysis.usage import Usage, usage
from whichtool.types.comparison import Comparison
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.score import Failure, Result
from whichtool.types.settings import SCORES, ScoreName

FAILURES: dict[Failure, str] = {
    "no_call": "no tool was called where one was needed",
    "unwanted_call": "a tool was called where none was needed",
    "wrong_tool": "another tool was called",
    "unknown_tool": "the tool called was not offered",
    "missing_call": "one of several calls was left out",
    "extra_call": "there was a call too many",
    "malformed_call": "the call could not be read",
    "missing_argument": "an argument was left out",
    "unknown_argument": "the tool has no such argument",
    "wrong_key": "the right value was under another key",
    "wrong_type": "a value was of the wrong type",
    "not_in_enum": "a value was not among those allowed",
    "bad_format": "a value broke its format or bounds",
    "wrong_value": "a value was not the one expected",
    "truncated": "the reply was cut off",
    "refused": "the model refused",
    "empty_reply": "the reply was empty",
    "forbidden_call": "a forbidden tool was called",
    "max_steps": "the model ran out of steps",
}


@dataclass(frozen=True)
class Row:
    """The figures of one variant on one model, in one suite or in all."""

    variant: str
    model: str
    rates: dict[ScoreName, Rate | None]
    trials: int
    errors: int
    forbidden: int


@dataclass(frozen=True)
class Scope:
    """The mistakes of one variant on one model, or of the whole run."""

    variant: str | None
    model: str | None
    failed: int
    errors: int
    confusions: list[Confusion]
    codes: dict[Failure, failures.Tally]
    arguments: dict[tuple[str, str, str], failures.Tally]
    tags: list[failures.TagRate]


@dataclass(frozen=True)
class Sections:
    run: Run
    comparisons: Sequence[Comparison]
    rows: list[Row]
    suites: dict[str, list[Row]]
    """Empty when there is only one."""
    factorials: list[Factorial]
    growth: list[Series]
    positions: list[Position]
    recoveries: list[Recovery]
    scopes: list[Scope]
    """The whole run first."""
    flips: list[failures.Flip]
    usage: dict[tuple[str, str], Usage]
    total: Usage
    versions: dict[str, list[str]]
    """By model, the versions that its provider reported."""

    def name(self, row: Row | Scope | Position | Recovery | failures.Flip) -> str:
        """A variant and model, without the part that the whole run shares."""
        if len(self.run.experiment.models) == 1:
            return f"{row.variant}"
        if len(self.run.experiment.variants) == 1:
            return f"{row.model}"
        return f"{row.variant} on {row.model}"

    def notices(self, model: str | None, variant: str | None) -> list[Notice]:
        """Those to show at a row, a model's heading or the table's head. Each has one place.

        A notice about something that the run does not have goes to the table's head.
        """
        experiment = self.run.experiment
        models = {each.label for each in experiment.models}
        found = []
        for notice in self.run.manifest.notices:
            its_model = notice.model if notice.model in models else None
            its_variant = notice.variant if notice.variant in experiment.variants else None
            if its_variant == variant and (its_model == model or (variant and not its_model)):
                found.append(notice)
        return found

    def flip_counts(self) -> Counter[tuple[str, str]]:
        """By variant and model."""
        return Counter((flip.variant, flip.model) for flip in self.flips)

    def unfit(self, variant: str) -> int:
        """How many cases expect something that this variant's version of the tools lacks."""
        experiment = self.run.experiment
        return sum(key[1] in experiment.view(*key, variant).unfit for key in experiment.cases)


def sections(run: Run, comparisons: Sequence[Comparison], orders: Orders) -> Sections:
    experiment, cells = run.experiment, by_cell(run)
    scopes = [_scope(experiment, None, None, run.results)]
    if len(cells) > 1:
        scopes += [_scope(experiment, *key, results) for key, results in cells.items()]
    versions: dict[str, set[str]] = {model.label: set() for model in experiment.models}
    for result in run.results:
        reported = (reply.model_version for reply in result.trial.replies)
        versions[result.trial.model].update(filter(None, reported))
    return Sections(
        run=run,
        comparisons=comparisons,
        rows=[_row(*key, results) for key, results in cells.items()],
        suites=_by_suite(experiment, cells) if len(experiment.suites) > 1 else {},
        factorials=factorials(run),
        growth=growth(run),
        positions=positions(run, orders),
        recoveries=recoveries(run),
        scopes=scopes,
        flips=failures.flips(run.results),
        usage={key: _usage(results) for key, results in cells.items()},
        total=_usage(run.results),
        versions={model: sorted(found) for model, found in versions.items()},
    )


def _row(variant: str, model: str, results: list[Result]) -> Row:
    return Row(
        variant=variant,
        model=model,
        rates={score: rate(results, score) for score in SCORES},
        trials=len(results),
        errors=failures.errors_in(results),
        forbidden=sum(result.score.forbidden for result in results if result.score),
    )


def _by_suite(
    experiment: Experiment, cells: dict[tuple[str, str], list[Result]]
) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {suite.name: [] for suite in experiment.suites}
    for key, results in cells.items():
        groups: dict[str, list[Result]] = defaultdict(list)
        for result in results:
            groups[result.trial.suite].append(result)
        for suite in rows:
            rows[suite].append(_row(*key, groups[suite]))
    return rows


def _scope(
    experiment: Experiment, variant: str | None, model: str | None, results: Sequence[Result]
) -> Scope:
    return Scope(
        variant=variant,
        model=model,
        failed=sum(not result.score.passed for result in results if result.score),
        errors=failures.errors_in(results),
        confusions=confusions(experiment, results),
        codes=failures.by_code(results),
        arguments=failures.by_argument(results),
        tags=failures.by_tag(experiment, results),
    )


def _usage(results: Sequence[Result]) -> Usage:
    return usage(reply for result in results for reply in result.trial.replies)
