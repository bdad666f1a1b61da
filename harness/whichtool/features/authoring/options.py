"""The options of `generate`, `blame` and `improve`. Each field is also a command-line flag."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from whichtool.types.base import UserInput

PartKind = Literal["sentence", "parameter", "enum"]


class GenerateOptions(UserInput):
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


class BlameOptions(UserInput):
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


class ImproveOptions(UserInput):
    """How `improve` searches."""

    rounds: int = Field(default=20, ge=1, le=1000)
    """The most rewrites to try, one description each."""
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The share of the cases that is kept for the final test."""
    length_penalty: float = Field(default=0.25, ge=0)
    """Working cases that a rewrite must gain for every 100 characters that it adds."""
    tool: Sequence[str] = ()
    """Rewrite this tool only. All tools are still tested."""
