"""The options and results of `generate`, `blame` and `improve`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from whichtool.comparison.types import Comparison
from whichtool.types.base import Frozen
from whichtool.util.text import shorten, storable

CaseKind = Literal["direct", "near-miss", "missing-info", "no-call"]
PartKind = Literal["sentence", "parameter", "enum"]
PartVerdict = Literal["helps", "harms", "no_effect", "unclear", "too_few", "incomplete"]


class GenerateOptions(Frozen):
    """How many cases of each kind `generate` drafts."""

    per_tool: int = Field(default=3, ge=1, le=100)
    """Plain requests for each tool."""
    near_misses: int = Field(default=1, ge=0, le=100)
    """For each tool, how many similar tools to write a near miss against."""
    missing: int = Field(default=1, ge=0, le=100)
    """For each tool, requests that leave out a required value."""
    no_call: int | None = Field(default=None, ge=0, le=1000)
    """Messages that need no tool. Defaults to one for every two tools, from 2 to 12."""
    tool: Sequence[str] = ()
    """Write cases for these tools only. The suite still offers all of them."""


class BlameOptions(Frozen):
    """Which parts `blame` removes, and on which cases."""

    tool: Sequence[str] = ()
    """Examine these tools only."""
    part: Sequence[PartKind] = ()
    """Examine these kinds of part only."""
    per_tool: int | None = Field(default=None, ge=1)
    """The most cases to ask of those that expect the tool."""
    others: int = Field(default=40, ge=0)
    """The most other cases to ask for a sentence, nearest first, to see stolen calls. A
    parameter's description or enum gets a quarter as many."""


class ImproveOptions(Frozen):
    """How `improve` searches."""

    rounds: int = Field(default=20, ge=1, le=1000)
    """The most rewrites to try, one description each."""
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The share of the cases that is kept for the final test."""
    length_penalty: float = Field(default=0.25, ge=0)
    """Working cases that a rewrite must gain for every 100 characters that it adds."""
    tool: Sequence[str] = ()
    """Rewrite these tools only. All are still tested."""


class Rejection(Frozen):
    """An answer of the writer that was not used."""

    subject: str
    """The tool or parameter that it was for. Empty for a no-call case."""
    reason: str
    text: str

    @classmethod
    def of(cls, subject: str, reason: str, text: str) -> "Rejection":
        return cls(subject=subject, reason=reason, text=shorten(storable(text), 500))


class WriterLog(Frozen):
    model: str
    answers: int
    rejected: tuple[Rejection, ...] = ()
    errors: dict[str, int] = Field(default_factory=dict)
    """Requests that got no answer, by cause."""

    @property
    def reasons(self) -> dict[str, int]:
        """How many answers were rejected, by reason."""
        return dict(Counter(each.reason for each in self.rejected).most_common())


class Workload(Frozen):
    """What a command is about to ask."""

    summary: str
    requests: int
    """At most this many, the provider's retries aside."""
    notices: tuple[str, ...] = ()


class Drafted(Frozen):
    """What `generate` made."""

    version: Literal[1] = 1
    path: Path | None
    """None when no case survived, and so no file was written."""
    cases: dict[CaseKind, int]
    planned: int
    uncovered: dict[str, str]
    """The tools that no case expects, with why."""
    writer: WriterLog
    requests: int
    complete: bool
    """False after a provider error or a spent budget."""


class PartResult(Frozen):
    """What happened without one part of a tool's definition."""

    tool: str
    kind: PartKind
    parameter: str | None
    text: str
    variant: str = ""
    """What the trials without this part are stored under."""
    verdict: PartVerdict
    effect: float | None = None
    """The pass rate with the part minus that without it, over `cases`."""
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    """Two-sided, Holm-adjusted. None where too few cases changed for any test to decide."""
    cases: int = 0
    telling: int = 0
    """Cases that expect the tool, use the part, and passed with it or without it."""
    lost: tuple[str, ...] = ()
    """Cases that did worse without the part."""
    gained: tuple[str, ...] = ()
    stolen: tuple[str, ...] = ()
    """The lost cases that do not expect the tool, and called it once the part was gone."""
    tokens: float | None = None
    """Prompt tokens that the part adds to a request, where the provider reports them."""


class Blame(Frozen):
    """`blame.json`."""

    version: Literal[1] = 1
    suite: str
    model: str
    variant: str
    cases: int
    repeats: int
    parts: tuple[PartResult, ...]
    """In the order of the definitions."""
    errors: dict[str, int] = Field(default_factory=dict)
    """Trials that got no answer, by cause."""
    notices: tuple[str, ...] = ()
    requests: int = 0
    path: Path | None = Field(default=None, exclude=True)


class Attempt(Frozen):
    """One rewrite that the search tried on the working cases."""

    tool: str
    parameter: str | None
    before: str
    after: str
    outcome: Literal["kept", "fixed_nothing", "no_net_gain", "too_long", "incomplete"]
    gain: float | None = None
    """Working cases fixed minus those broken. None unless all of them were asked."""


class Improvement(Frozen):
    """`improve.json`."""

    version: Literal[1] = 1
    suite: str
    recommended: bool
    """True only when every held-out trial was answered and the verdict is `better`."""
    comparison: Comparison
    working: tuple[str, ...]
    held_out: tuple[str, ...]
    working_passed: tuple[float, float]
    """Working cases passed at the start and at the end. The search chose by this figure, so it
    overstates the gain."""
    attempts: tuple[Attempt, ...]
    stopped: str
    """Why the search ended."""
    writer: WriterLog
    errors: dict[str, int] = Field(default_factory=dict)
    """Trials of the search that got no answer, by cause."""
    requests: int
    complete: bool
    """False after any provider error."""
    path: Path | None = Field(default=None, exclude=True)
