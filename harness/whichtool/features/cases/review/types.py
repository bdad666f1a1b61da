"""The cases of a run that a person should look at, and what came of it."""

from dataclasses import dataclass, field
from typing import Literal

from whichtool.types.score import ReadCall
from whichtool.types.suite import Case
from whichtool.types.trial import Trial

Action = Literal["accept", "also-accept", "keep"]


@dataclass(frozen=True)
class Answer:
    """One way in which a case was answered."""

    calls: tuple[ReadCall, ...]
    """For a case with `steps` that failed, those of the step that failed."""
    text: str
    passed: bool
    reason: str | None
    step: int | None
    obstacle: str | None
    """Why it cannot be accepted."""
    models: tuple[str, ...]
    variants: tuple[str, ...]
    trials: tuple[Trial, ...] = field(repr=False)


@dataclass(frozen=True)
class ReviewItem:
    """A case that failed, or that nobody has reviewed."""

    id: str
    """`SUITE/ID` where another suite of the run has the same id."""
    suite: str
    case: Case = field(repr=False)
    """As the run has it."""
    file: str | None
    line: int | None
    unreviewed: bool
    unanimous: bool
    """Every trial failed, and in the same way."""
    answers: tuple[Answer, ...]
    """The failing ones first, by how often they were given."""
    obstacle: str | None = None
    """Why its suite cannot be changed, such as an edit of the case since the run."""


@dataclass(frozen=True)
class Decision:
    doubt: ReviewItem
    action: Action
    answer: Answer | None = None


@dataclass(frozen=True)
class Review:
    cases: tuple[ReviewItem, ...]
    """Those still open, the likeliest wrong labels first."""
    decided: tuple[Decision, ...] = ()
