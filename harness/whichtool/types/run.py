"""A run: what `run.json` holds, and the scored trials."""

import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from whichtool.types.base import Frozen, Json
from whichtool.types.experiment import Experiment
from whichtool.types.score import SCORES, Result, Score
from whichtool.types.suite import UNREVIEWED, Case
from whichtool.types.trial import Trial, TrialKey
from whichtool.util.redaction import redact_url
from whichtool.util.text import literal, plural

if TYPE_CHECKING:
    import pandas as pd

Endpoint = Annotated[str, AfterValidator(redact_url)]
"""A URL as it is stored, with a placeholder for any key in its path."""


LATER_CALLS, EARLIER_CALLS = "later-calls", "earlier-calls"
UNSCORED_CALLS = LATER_CALLS, EARLIER_CALLS
"""The codes of the notices that recorded conversations hold calls which were not scored."""


class Notice(Frozen):
    """Something that a reader must know to trust the figures of a model or a variant."""

    code: str
    message: str
    model: str | None = None
    variant: str | None = None

    def __str__(self) -> str:
        about = [name for name in (self.model, self.variant) if name and name not in self.message]
        return f"{', '.join(about)}: {self.message}" if about else self.message


def unreviewed_notice(cases: Collection[Case]) -> list[Notice]:
    """The notice for a result that rests on these cases, or none if all are reviewed."""
    count = sum(UNREVIEWED in case.tags for case in cases)
    return [Notice(code=UNREVIEWED, message=unreviewed_message(count, len(cases)))] if count else []


def unreviewed_message(count: int, cases: int) -> str:
    return (
        f"{count:,} of {plural(cases, 'case')} {'is' if count == 1 else 'are'} unreviewed: "
        "what is expected is what a model once did, which may be wrong. "
        "`whichtool review RUN` goes through them."
    )


class SentParams(Frozen):
    """What one model was really sent besides messages and tools."""

    params: Json = Field(default_factory=dict)
    endpoint: Endpoint | None = None
    variants: dict[str, Json] = Field(default_factory=dict)
    """The parameters sent under each variant that changes them."""
    in_process: bool = False
    """Whether the model runs inside this process, and so cannot change behind its name."""


class Manifest(Frozen):
    version: Literal[1, 2, 3] = 3
    created: str
    """ISO 8601, in UTC."""
    experiment: Experiment
    shard: tuple[int, int] | None = None
    recorded: bool = False
    """The replies were recorded elsewhere, so cases may have any number of repeats."""
    sent: dict[str, SentParams] = Field(default_factory=dict)
    """By model."""
    function_digests: dict[str, str] = Field(default_factory=dict)
    """A hash of the source file of each `python:` model, by the model's name."""
    notices: tuple[Notice, ...] = ()
    libraries: dict[str, str] = Field(default_factory=dict)
    git_commit: str | None = None
    summary: Json = Field(default_factory=dict)
    """Written for other programs. whichtool ignores it and recomputes it from the trials."""


@dataclass(frozen=True)
class Run:
    """A scored run. A trial that was planned but never answered appears as an error."""

    manifest: Manifest = field(repr=False)
    results: tuple[Result, ...] = field(repr=False)
    path: Path | None = None

    @property
    def experiment(self) -> Experiment:
        return self.manifest.experiment

    @property
    def errors(self) -> int:
        """How many trials have no score."""
        return sum(result.score is None for result in self.results)

    @property
    def complete(self) -> bool:
        """Whether no trial ended in an error, not even during a repair."""
        return all(result.trial.error is None for result in self.results)

    def dataframe(self) -> "pd.DataFrame":
        """A row per trial, with the columns of `results.parquet`."""
        import pandas as pd

        nullable = {"bool": "boolean", "int64": "Int64", "double": "Float64", "string": "string"}
        return pd.DataFrame(
            {name: pd.Series(self.column(name), dtype=nullable[COLUMNS[name]]) for name in COLUMNS}
        )

    def column(self, name: Any) -> list[Any]:
        """The values of one of `COLUMNS`."""
        if name == "error":  # Filtering on it must not drop a scored first attempt.
            return [None if result.score else result.trial.error for result in self.results]
        if name in ("group", "repair_error"):
            return [getattr(result, name) for result in self.results]
        if name in _CASE_COLUMNS:
            values = {key: _CASE_COLUMNS[name](case) for key, case in self.experiment.cases.items()}
            return [values[result.trial.case] for result in self.results]
        if name in _TRIAL_COLUMNS:
            return [_TRIAL_COLUMNS[name](result.trial) for result in self.results]
        read = _called if name == "called" else attrgetter(name)
        return [read(result.score) if result.score else None for result in self.results]


def _expected(case: Case) -> str:
    """A list of calls, or a list of such lists where several answers are acceptable."""
    answers = [[call.model_dump(exclude_none=True) for call in answer] for answer in case.expect]
    return literal(answers if len(answers) > 1 else answers[0], sys.maxsize)


def _called(score: Score) -> str:
    calls = [
        {"tool": call.name, "args": call.raw if call.arguments is None else call.arguments}
        for call in score.calls
    ]
    return literal(calls, sys.maxsize)


_CASE_COLUMNS: dict[str, Callable[[Case], str]] = {
    "question": attrgetter("question"),
    "tags": lambda case: ", ".join(case.tags),
    "expected": _expected,
}
_TOTALS = ("prompt_tokens", "completion_tokens", "cost", "latency")
_TRIAL_COLUMNS: dict[str, Callable[[Trial], Any]] = {
    **{name: attrgetter(name) for name in TrialKey._fields},
    **{name: methodcaller("total", name) for name in _TOTALS},
    "cached": lambda trial: bool(trial.replies) and all(r.cached for r in trial.replies),
    "model_version": lambda trial: trial.replies[0].model_version if trial.replies else None,
}

COLUMNS = {
    **dict.fromkeys(("suite", "case_id", "variant", "model"), "string"),
    "repeat": "int64",
    **dict.fromkeys(sorted(SCORES, key=lambda name: name == "passed"), "bool"),
    **dict.fromkeys(("failure", "reason", "error"), "string"),
    "repaired": "bool",
    **dict.fromkeys(("forbidden", "steps", "prompt_tokens", "completion_tokens"), "int64"),
    **dict.fromkeys(("cost", "latency"), "double"),
    "cached": "bool",
    "model_version": "string",
    "failed_step": "int64",
    "found": "bool",
    **dict.fromkeys((*_CASE_COLUMNS, "called", "group", "repair_error"), "string"),
    "risky": "bool",
}
"""The columns of the results table, with their Arrow types."""
