"""What `explain` returns, which is also what `--json` prints."""

from typing import Literal

from whichtool.scoring.causes import CauseKind
from whichtool.types.base import Frozen


class Wording(Frozen):
    """The description of a tool, or of one of its parameters, as it was in the run."""

    tool: str
    parameter: str | None = None
    text: str
    """It ends in an ellipsis if it was cut."""
    schema_text: str | None = None
    """For a parameter, the rest of its schema."""
    file: str | None = None
    line: int | None = None
    found: Literal["text", "definition"] | None = None
    """What is at that line: the text, or only the tool's definition if the text was not found."""


class Example(Frozen):
    case: str
    question: str
    problem: str


class CauseSummary(Frozen):
    kind: CauseKind
    title: str
    trials: int
    cases: int
    risky: int = 0
    """How many of the trials made a wrong call to a tool that writes or destroys."""


class ExplainedCause(CauseSummary):
    detail: str
    edit: str
    """The kind of edit that usually helps."""
    wording: tuple[Wording, ...]
    examples: tuple[Example, ...]


class DoubtfulLabel(Example):
    why: str
    file: str | None
    line: int | None


class LeftOut(Frozen):
    """The failed trials that are not under `causes` or `doubtful_labels`."""

    causes: int
    trials: int
    risky: int
    largest: tuple[CauseSummary, ...]
    doubtful_labels: int


class Explanation(Frozen):
    version: Literal[1] = 1
    run: str | None
    variant: str
    models: tuple[str, ...]
    tool: str | None
    """If it is set, only the failures that involve this tool are explained."""
    trials: int
    """The number of answered trials."""
    failed: int
    risky: int
    notes: tuple[str, ...]
    causes: tuple[ExplainedCause, ...]
    """Causes with risky calls come first, and then the largest."""
    doubtful_labels: tuple[DoubtfulLabel, ...]
    left_out: LeftOut
