"""Everything that the report's sections show, computed from a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from whichtool.analysis.run import failures
from whichtool.analysis.run.catalogue import Series, growth
from whichtool.analysis.run.confusion import Confusion, confusions
from whichtool.analysis.run.factorial import Factorial, factorials
from whichtool.analysis.run.position import Orders, Position, positions
from whichtool.analysis.run.rates import Cell, by_cell, cells
from whichtool.analysis.run.repair import Recovery, recoveries
from whichtool.analysis.run.usage import Usage, usage
from whichtool.types.comparison import Comparison
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.score import Failure, Result
from whichtool.types.suite import Case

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
    cases: dict[tuple[str, str], Case]
    """By suite and id. A shard has only some of the experiment's."""
    rows: list[Cell]
    suites: dict[str, list[Cell]]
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

    def name(self, row: Cell | Scope | Position | Recovery | failures.Flip) -> str:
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
        return sum(key[1] in experiment.view(*key, variant).unfit for key in self.cases)


def sections(run: Run, comparisons: Sequence[Comparison], orders: Orders) -> Sections:
    experiment, groups = run.experiment, by_cell(run)
    asked = {result.trial.key[:2] for result in run.results}
    apart = experiment.suites if len(experiment.suites) > 1 else ()
    scopes = [_scope(experiment, None, None, run.results)]
    if len(groups) > 1:
        scopes += [_scope(experiment, *key, results) for key, results in groups.items()]
    versions: dict[str, set[str]] = {model.label: set() for model in experiment.models}
    for result in run.results:
        reported = (reply.model_version for reply in result.trial.replies)
        versions[result.trial.model].update(filter(None, reported))
    return Sections(
        run=run,
        comparisons=comparisons,
        cases={key: case for key, case in experiment.cases.items() if key in asked},
        rows=cells(run),
        suites={suite.name: _suite_rows(run, suite.name) for suite in apart},
        factorials=factorials(run),
        growth=growth(run),
        positions=positions(run, orders),
        recoveries=recoveries(run),
        scopes=scopes,
        flips=failures.flips(run.results),
        usage={key: _usage(results) for key, results in groups.items()},
        total=_usage(run.results),
        versions={model: sorted(found) for model, found in versions.items()},
    )


def _suite_rows(run: Run, suite: str) -> list[Cell]:
    return cells(Run(run.manifest, tuple(r for r in run.results if r.trial.suite == suite)))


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
