"""A run: what `run.json` holds, and the scored trials."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from whichtool.types.base import Frozen, Json
from whichtool.types.experiment import Experiment
from whichtool.types.score import Result

if TYPE_CHECKING:
    import pandas as pd


class Notice(Frozen):
    """Something that a reader must know to trust the figures of a model or a variant."""

    code: str
    message: str
    model: str | None = None
    variant: str | None = None

    def __str__(self) -> str:
        about = [name for name in (self.model, self.variant) if name and name not in self.message]
        return f"{', '.join(about)}: {self.message}" if about else self.message


class Sent(Frozen):
    """What one model was really sent besides messages and tools."""

    params: Json = Field(default_factory=dict)
    endpoint: str | None = None
    variants: dict[str, Json] = Field(default_factory=dict)
    """`params` again, for each variant that changes them."""


class Manifest(Frozen):
    version: Literal[1] = 1
    created: str
    """ISO 8601, in UTC."""
    experiment: Experiment
    shard: tuple[int, int] | None = None
    recorded: bool = False
    """The replies were recorded elsewhere, so cases may have any number of repeats."""
    sent: dict[str, Sent] = Field(default_factory=dict)
    """By model."""
    notices: tuple[Notice, ...] = ()
    libraries: dict[str, str] = Field(default_factory=dict)
    git_commit: str | None = None
    summary: Json = Field(default_factory=dict)
    """For other programs to read. whichtool derives it afresh from the trials."""


@dataclass(frozen=True)
class Run:
    """A run, scored. A trial that was planned and never answered is here as an error."""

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

    def dataframe(self) -> "pd.DataFrame":
        """A row per trial, with the columns of `results.parquet`."""
        import pandas as pd

        nullable = {"bool": "boolean", "int64": "Int64", "double": "Float64", "string": "string"}
        return pd.DataFrame(
            {name: pd.Series(self.column(name), dtype=nullable[COLUMNS[name]]) for name in COLUMNS}
        )

    def column(self, name: Any) -> list[Any]:
        """The values of one of `COLUMNS`."""
        trials = (result.trial for result in self.results)
        if name in ("prompt_tokens", "completion_tokens", "cost", "latency"):
            return [trial.total(name) for trial in trials]
        if name in ("suite", "case_id", "variant", "model", "repeat", "error"):
            return [getattr(trial, name) for trial in trials]
        if name == "cached":
            return [bool(t.replies) and all(r.cached for r in t.replies) for t in trials]
        if name == "model_version":
            return [t.replies[0].model_version if t.replies else None for t in trials]
        return [getattr(r.score, name) if r.score else None for r in self.results]


COLUMNS = {
    **dict.fromkeys(("suite", "case_id", "variant", "model"), "string"),
    "repeat": "int64",
    **dict.fromkeys(("name_ok", "args_ok", "valid", "valid_as_shown", "passed"), "bool"),
    **dict.fromkeys(("failure", "reason", "error"), "string"),
    "repaired": "bool",
    **dict.fromkeys(("forbidden", "steps", "prompt_tokens", "completion_tokens"), "int64"),
    **dict.fromkeys(("cost", "latency"), "double"),
    "cached": "bool",
    "model_version": "string",
}
"""The columns of the results table, with their Arrow types."""
