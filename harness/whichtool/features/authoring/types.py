"""The options of `generate`, `blame` and `improve`. Each field is also a command-line flag."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from whichtool.types.base import Frozen, Written

PartKind = Literal["sentence", "parameter", "enum"]
PartVerdict = Literal["helps", "harms", "no_effect", "unclear", "too_few", "incomplete"]


class GenerateOptions(Written):
    """How many cases of each kind `generate` drafts."""

    per_tool: int = Field(default=3, ge=1, le=100)
    """Plain requests for each tool."""
    near_misses: int = Field(default=1, ge=0, le=100)
    """For each tool, how many similar tools to write a near miss against."""
    missing: int = Field(default=1, ge=0, le=100)
    """For each tool, requests that leave out a required value."""
    no_call: int | None = Field(default=None, ge=0, le=1000)
    """Messages that need no tool; by default one for every two tools, from 2 to 12."""
    tool: Sequence[str] = ()
    """Write cases for this tool only, while offering all."""


class BlameOptions(Written):
    """Which parts `blame` removes, and on which cases."""

    tool: Sequence[str] = ()
    """Examine this tool only."""
    part: Sequence[PartKind] = ()
    """Examine this kind of part only."""
    per_tool: int | None = Field(default=None, ge=1)
    """The most cases to ask of those that expect the tool; by default all."""
    others: int = Field(default=40, ge=0)
    """The most other cases to ask for a sentence, nearest first, to see stolen calls.
    A parameter's description or enum gets a quarter as many."""


class ImproveOptions(Written):
    """How `improve` searches."""

    rounds: int = Field(default=20, ge=1, le=1000)
    """The most rewrites to try, one description each."""
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The share of the cases that is kept for the final test."""
    length_penalty: float = Field(default=0.25, ge=0)
    """Working cases that a rewrite must gain for every 100 characters that it adds."""
    tool: Sequence[str] = ()
    """Rewrite this tool only. All tools are still tested."""


class PartResult(Frozen):
    """What happened without one part of a tool's definition."""

    tool: str
    kind: PartKind
    parameter: str | None
    text: str
    variant: str = ""
    """The variant name under which the trials without this part are stored."""
    verdict: PartVerdict
    effect: float | None = None
    """The pass rate with the part minus that without it, over `cases`."""
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    """Two-sided, Holm-adjusted. None where too few cases changed for any test to decide."""
    cases: int = 0
    telling: int = 0
    """The cases that could have shown a loss: they expect the tool, use the part, and passed on
    at least one side."""
    lost: tuple[str, ...] = ()
    """Cases that did worse without the part."""
    gained: tuple[str, ...] = ()
    stolen: tuple[str, ...] = ()
    """The lost cases that do not expect the tool, and called it once the part was gone."""
    tokens: float | None = None
    """Prompt tokens that the part adds to a request, where the provider reports them."""


class Blame(Frozen):
    """The result of `blame`, which is stored as `blame.json`."""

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
