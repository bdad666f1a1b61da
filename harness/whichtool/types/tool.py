"""Tools, and rewrites of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field

from whichtool.errors import Problem
from whichtool.text import digest
from whichtool.types.base import Frozen, Json


class Tool(Frozen):
    """Something a model may call."""

    name: str = Field(min_length=1)
    """The name that your code knows the tool by."""
    description: str = ""
    """What the model is told about the tool."""
    parameters: Json = Field(default_factory=lambda: {"type": "object", "properties": {}})
    """A JSON Schema for the arguments, of type object."""
    metadata: Json = Field(default_factory=dict)
    """Whatever else the source said about the tool. A model never sees it."""

    strict: ClassVar[bool] = False
    """Whether it is sent with `strict: true`."""


class StrictTool(Tool):
    """A tool in one provider's strict form."""

    strict: ClassVar[bool] = True
    null_is_omitted: bool
    """Whether that form has optional arguments sent as null."""


def tools_digest(tools: Iterable[Tool]) -> str:
    """A hash of what a model reads of these tools. Baselines store it."""
    return digest([(tool.name, tool.description, tool.parameters) for tool in tools])


def tool_entries(tools: Iterable[Tool]) -> list[Json]:
    """As a file lists them, without empty keys."""
    return [{key: value for key, value in tool.model_dump().items() if value} for tool in tools]


class Rewrite(Frozen):
    """Other wording for one tool."""

    name: str | None = Field(default=None, min_length=1)
    """Shows the tool under this name. Cases still use the name as written."""
    description: str | None = None
    """Replaces the tool's description; null removes it."""
    parameters: dict[str, Json | None] = Field(default_factory=dict)
    """By parameter, keys to merge into its schema. Null removes a key, or the parameter."""


@dataclass(frozen=True)
class Draft:
    """A tool as an importer found it, before selection and checks."""

    tool: Tool
    file: str
    line: int | None = None
    fault: str | None = None
    """Why this tool cannot be used. It is an error unless the tool is left out."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read."""


@dataclass(frozen=True)
class Toolset:
    """Checked tools, with where they came from."""

    tools: tuple[Tool, ...]
    rewrites: dict[str, dict[str, Json]]
    """By rewrite and tool, a patch in the shape of `Rewrite`."""
    places: dict[str, tuple[str, int | None]]
    """By tool, its file and line."""
    warnings: tuple[Problem, ...] = ()
    instructions: str = ""
