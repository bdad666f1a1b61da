"""Requests, replies and trials.

A run holds these by the hundred thousand, so they are slotted dataclasses: a fifth of the
memory of pydantic models. pydantic still reads and writes them.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from whichtool.types.base import Json
from whichtool.types.tool import Tool


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Json, ...]
    """In the form of OpenAI's chat API."""
    tools: tuple[Tool, ...] = ()
    repeat: int = 0
    """Never sent. It makes an otherwise identical request a new one for the cache."""


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call as it arrived."""

    name: str | None
    arguments: str
    """Unparsed, because it may not be JSON."""


Ending = Literal["done", "truncated", "refused", "malformed"]


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model answered. Whatever the provider did not report is None."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    ending: Ending = "done"
    """`malformed`: the provider itself says that the model wrote a broken call."""
    finish_reason: str | None = None
    """In the provider's own words."""
    message: Json | None = None
    """The assistant message to pass back in a next step, with an id on each of `calls` and the
    provider's own fields (thought signatures, thinking blocks). It is None when `text` and
    `calls` are enough to rebuild it."""
    model_version: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None
    """What the original request cost, in US dollars."""
    latency: float | None = None
    """Seconds of the attempt that succeeded."""
    created: float | None = None
    """Unix time of arrival."""
    cached: bool = False
    """It cost this run nothing: it came from the cache or from an identical request."""
    cache_read_tokens: int | None = None
    """How many of `prompt_tokens` the provider read from its prompt cache."""
    cache_write_tokens: int | None = None
    """How many of `prompt_tokens` the provider wrote to its prompt cache."""


@dataclass(frozen=True, slots=True)
class Search:
    """One ranking of the hidden tools."""

    query: str
    found: tuple[str, ...]
    """The names as shown, the best first."""
    by_model: bool = False
    """False for the ranking that `retrieve` makes from the question."""


class CaseKey(NamedTuple):
    suite: str
    case_id: str


class CellKey(NamedTuple):
    """One variant on one model."""

    variant: str
    model: str


class CaseInCell(NamedTuple):
    """A trial's key without its repeat."""

    suite: str
    case_id: str
    variant: str
    model: str

    @property
    def case(self) -> CaseKey:
        return CaseKey(self.suite, self.case_id)

    @property
    def cell(self) -> CellKey:
        return CellKey(self.variant, self.model)


class TrialKey(NamedTuple):
    suite: str
    case_id: str
    variant: str
    model: str
    repeat: int

    @property
    def case(self) -> CaseKey:
        return CaseKey(self.suite, self.case_id)

    @property
    def cell(self) -> CellKey:
        return CellKey(self.variant, self.model)

    @property
    def case_in_cell(self) -> CaseInCell:
        return CaseInCell(self.suite, self.case_id, self.variant, self.model)


@dataclass(frozen=True, slots=True)
class Trial:
    """One case x variant x model x repeat, ending in replies or a provider error."""

    suite: str
    case_id: str
    variant: str
    model: str
    repeat: int
    replies: tuple[Reply, ...] = ()
    """More than one after allowed first steps or repairs."""
    feedback: tuple[tuple[str, ...], ...] = ()
    """For each reply that we answered, the tool results or errors that we sent back."""
    error: str | None = None
    checks: tuple[tuple[str, bool], ...] = ()
    """What the user's checks answered, by the check's name and a hash of the value."""
    searches: tuple[Search, ...] = ()

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.suite, self.case_id, self.variant, self.model, self.repeat)

    @property
    def case(self) -> CaseKey:
        return CaseKey(self.suite, self.case_id)

    @property
    def cell(self) -> CellKey:
        return CellKey(self.variant, self.model)

    def total(
        self, field: Literal["prompt_tokens", "completion_tokens", "cost", "latency"]
    ) -> float | None:
        """The sum over the replies; unknown if any part is."""
        parts = [getattr(reply, field) for reply in self.replies]
        return None if not parts or None in parts else sum(parts)
