"""`compare --held-out`: counting the try, and judging it at that try's error rate.

A try is a result that has not been seen before. So the same edit with another model, more repeats,
fewer cases or other replies is a new try, and repeating a command from the cache is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from whichtool.comparison.held_out import MAX_TRIES, alpha_at, at_try, can_show_better, concealed
from whichtool.comparison.types import Comparison
from whichtool.scoring.groups import case_groups
from whichtool.store.tries import Try, read_tries, record_tries, tries_path
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.suite import HeldOutSet
from whichtool.types.tool import tools_digest
from whichtool.types.trial import CellKey
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.files import check_writable
from whichtool.util.text import digest, listed, plural

_MAX_ERROR_SHARE = 0.1
_RENEW = (
    "Renew them with cases that no editor has seen: "
    "`whichtool split SUITE --held-out FILE --renew NEW.yaml`."
)


@dataclass(frozen=True)
class HeldOutTry:
    """Where a comparison stands among the tries on its held-out cases."""

    number: int | None
    """None if no case was compared, which costs no try."""
    repeated: bool
    """Whether an earlier command had this same result, and was counted for it."""
    edits: int
    """How many distinct edits have been tested on the cases."""
    tries_left: int
    """How many further tries could still be `better`."""
    files: tuple[str, ...]
    """The tries files, which are to be committed."""

    @property
    def used_up(self) -> bool:
        return not self.tries_left

    def as_json(self) -> dict[str, object]:
        keys = ("repeated", "edits", "tries_left", "used_up", "files")
        return {"try": self.number} | {key: getattr(self, key) for key in keys}

    def sentences(self) -> list[str]:
        if self.number is None:
            return ["No held-out case was compared, so this does not count as a try."]
        again = ", seen before and not counted again" if self.repeated else ""
        edits = plural(self.edits, "distinct edit")
        lines = [
            "Judged on held-out cases only, which are not shown. "
            f"This is try {self.number}{again}; {edits} tested so far."
        ]
        if self.number > 1:
            lines.append(
                f"The p-value and interval allow for the earlier tries: a gain now needs an "
                f"unadjusted p < {alpha_at(self.number):.2g}."
            )
        left = f"{plural(self.tries_left, 'try', 'tries')} left, each stricter than the last."
        return [
            *lines,
            f"The held-out cases are used up. {_RENEW}" if self.used_up else left,
            f"Commit {listed(self.files, 3)}, even if you discard the edit.",
        ]


def check_tries_left(experiment: Experiment) -> None:
    for held_out in _sets(experiment):
        if _last_number(read_tries(held_out)) >= MAX_TRIES:
            message = f"these held-out cases are used up, after {MAX_TRIES} tries. {_RENEW}"
            raise InputError(Problem(message, str(held_out.path)))
        check_writable(tries_path(held_out.path))


def judge_held_out(
    run: Run, pairs: Sequence[tuple[CellKey, CellKey]], comparisons: Sequence[Comparison]
) -> tuple[list[Comparison], HeldOutTry]:
    """Record the try before anything about it is shown, and return what may be shown."""
    if run.errors > _MAX_ERROR_SHARE * len(run.results):
        raise IncompleteError(
            f"{run.errors:,} of {plural(len(run.results), 'trial')} got no reply, so there is no "
            "result and no try was counted. The errors are hidden, as they may quote a case: run "
            "without --held-out to see their cause, and check any --max-cost or --max-requests."
        )
    experiment, sets = run.experiment, _sets(run.experiment)
    result = _result_digest(run, pairs, comparisons)
    history = [read_tries(held_out) for held_out in sets]
    repeated = all(any(entry.result == result for entry in tries) for tries in history)
    if any(comparison.cases for comparison in comparisons):
        edits = tuple(dict.fromkeys(_edit_digest(experiment, after.variant) for _, after in pairs))
        today, next_number = datetime.now(UTC).date(), 1 + max(map(_last_number, history))
        for held_out, tries in zip(sets, history, strict=True):
            new = Try(
                cases=held_out.id, number=next_number, date=str(today), edits=edits, result=result
            )
            is_known = any(entry.result == result for entry in tries)
            record_tries(held_out, tries if is_known else [*tries, new])
    # Read again, because another command may have been counted at the same moment.
    recorded = [entry for held_out in sets for entry in read_tries(held_out)]
    number = max((entry.number for entry in recorded if entry.result == result), default=None)
    not_asked = sum(held_out.cases for held_out in sets) - len(experiment.cases)
    groups = len(set(case_groups(experiment).values())) + not_asked
    later = range(_last_number(recorded) + 1, MAX_TRIES + 1)
    standing = HeldOutTry(
        number,
        repeated,
        edits=len({edit for entry in recorded for edit in entry.edits}),
        tries_left=sum(can_show_better(groups, later_try) for later_try in later),
        files=tuple(str(tries_path(held_out.path)) for held_out in sets),
    )
    if number and number > MAX_TRIES:
        raise InputError(f"the held-out cases were used up by another command just now. {_RENEW}")
    return [concealed(at_try(comparison, number or 1)) for comparison in comparisons], standing


def _sets(experiment: Experiment) -> list[HeldOutSet]:
    return [suite.held_out for suite in experiment.suites if suite.held_out]


def _last_number(tries: Sequence[Try]) -> int:
    return max((entry.number for entry in tries), default=0)


def _edit_digest(experiment: Experiment, variant: str) -> str:
    """A hash of the tools and prompts of a variant, whatever it is called."""
    views = (view for view in experiment.views if view.variant == variant)
    tools = [[tools_digest(view.tools), view.request_params] for view in views]
    prompts = {
        experiment.view(*key, variant).system_for(case) for key, case in experiment.cases.items()
    }
    return digest([tools, sorted(prompts)])[:12]


def _result_digest(
    run: Run, pairs: Sequence[tuple[CellKey, CellKey]], comparisons: Sequence[Comparison]
) -> str:
    experiment = run.experiment
    cells = list(dict.fromkeys(cell for pair in pairs for cell in pair))
    models = [experiment.model_for_variant(cell.model, cell.variant) for cell in cells]
    trials = sorted(
        digest(
            [
                cells.index(result.trial.key.cell),
                experiment.fingerprint(result.trial.case, result.trial.variant),
                result.trial.repeat,
                result.score and result.score.passed,
            ]
        )
        for result in run.results
        if result.trial.key.cell in cells
    )
    settings = [[model.label, model.params] for model in models]
    return digest([settings, trials, [comparison.p_value for comparison in comparisons]])[:16]
