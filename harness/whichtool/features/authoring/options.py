"""The options of `generate`, `blame` and `improve`. Each field is also a command-line flag."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from whichtool.types.base import UserInput

PartKind = Literal["sentence", "parameter", "enum"]


class GenerateOptions(UserInput):
    """How many cases of each kind `generate` drafts."""

    per_tool: int = Field(default=3, ge=1, le=100)
    """How many direct requests to write for each tool."""
    near_misses: int = Field(default=1, ge=0, le=100)
    """How many near misses to write for each tool. A near miss is a request that is easily
    mistaken for a request to a similar tool."""
    missing: int = Field(default=1, ge=0, le=100)
    """How many requests that omit a required value to write for each tool."""
    no_call: int | None = Field(default=None, ge=0, le=1000)
    """How many messages that need no tool to write. Default: one for every two tools, but at
    least 2 and at most 12."""
    tool: Sequence[str] = ()
    """Write cases only for this tool. The suite still offers all the tools."""


class BlameOptions(UserInput):
    """Which parts `blame` removes, and on which cases."""

    tool: Sequence[str] = ()
    """Test only the parts of this tool. Default: all tools."""
    part: Sequence[PartKind] = ()
    """Test only this kind of part. Default: all kinds."""
    per_tool: int | None = Field(default=None, ge=1)
    """For each tool, the maximum number of cases to run that expect it. Default: all."""
    others: int = Field(default=40, ge=0)
    """For each sentence, the maximum number of other cases to run, most similar first, to see
    whether the tool is called by mistake. A parameter description or an enum gets a quarter as
    many."""


class ImproveOptions(UserInput):
    """How `improve` searches."""

    rounds: int = Field(default=20, ge=1, le=1000)
    """The maximum number of rewrites to try. Each changes one description."""
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The fraction of the cases to hold out for the final test, between 0 and 1."""
    length_penalty: float = Field(default=0.25, ge=0)
    """How many more cases a rewrite must pass, during the search, for every 100 characters that
    it adds."""
    tool: Sequence[str] = ()
    """Rewrite only this tool. The cases of all tools are still run. Default: all tools."""
