"""Tools as a model will read them."""

from dataclasses import dataclass, field

from whichtool.errors import Problem
from whichtool.types.base import Json
from whichtool.types.tool import Tool

TOOL_FIELDS = {"name", "description", "parameters"}
"""What a model reads of a tool."""


@dataclass(frozen=True)
class ShownTool:
    tool: Tool
    """After the variant's steps."""
    written_name: str
    tokens: int
    """Of `sent` where there is one, else of the name, description and parameters, as JSON."""
    sent: Json | None = None
    """Its entry in the request to the model, in the provider's own format."""
    cuts: tuple[str, ...] = ()
    """What the variant cut off, in words."""
    hidden: bool = False
    """The model sees it only once it has been retrieved or found by a search."""


@dataclass(frozen=True)
class Shown:
    """One list of tools, under one variant, for one model or for none in particular."""

    suite: str
    variant: str
    tools: tuple[ShownTool, ...]
    tokenizer: str
    case_id: str | None = None
    """Set for a case that brings its own tools."""
    model: str | None = None
    shuffled: bool = False
    notices: tuple[str, ...] = ()
    """What the provider, or litellm on the way to it, changes."""
    warnings: tuple[Problem, ...] = ()
    system: str = ""
    """The system prompt. A case that has its own is sent that instead."""
    instructions: str = ""
    """The text that comes with the tools. It follows the prompt in the system message."""
    params: Json = field(default_factory=dict)
    """The request parameters that the model is sent; without a model, those the variant sets."""
    strict: bool = False
    instruction_cuts: tuple[str, ...] = ()
    """What the variant cut off the instructions, in words."""

    @property
    def tokens(self) -> int:
        """Of the tools."""
        return sum(tool.tokens for tool in self.tools)
