"""Tools, and rewrites of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from whichtool.types.base import Json, UserInput
from whichtool.util.errors import Problem
from whichtool.util.text import digest

SERVER_KEY, OWN_NAME_KEY = "mcp_server", "mcp_name"
"""Keys of `Tool.metadata`: the MCP server's name, and the tool's name there if we renamed it."""
SKILL_KEY, WHEN_TO_USE_KEY = "agent_skill", "when_to_use"
"""Keys of `Tool.metadata`: true for an Agent Skill, and the text that some hosts add to one."""
SKILLS_PREFIX = "skills:"
"""The start of a source that is a folder of Agent Skills."""


class Tool(UserInput):
    """Something a model may call."""

    name: str = Field(min_length=1)
    """The name that your code knows the tool by."""
    description: str = ""
    """What the model is told about the tool."""
    parameters: Json = Field(default_factory=lambda: {"type": "object", "properties": {}})
    """A JSON Schema for the arguments, of type object."""
    metadata: Json = Field(default_factory=dict)
    """Any other information that the source gave about the tool. It is never sent to a model."""

    strict: ClassVar[bool] = False
    """Whether it is sent with `strict: true`."""

    @property
    def is_skill(self) -> bool:
        """Whether a model loads it through `activate_skill`, and does not call it by its name."""
        return self.metadata.get(SKILL_KEY) is True


class StrictTool(Tool):
    """A tool in one provider's strict form."""

    strict: ClassVar[bool] = True
    null_is_omitted: bool
    """Whether that form has optional arguments sent as null."""


def tools_digest(tools: Iterable[Tool]) -> str:
    """A hash of what a model reads of these tools. Baselines store it."""
    return digest(
        [
            (tool.name, tool.description, SKILL_KEY if tool.is_skill else tool.parameters)
            for tool in tools
        ]
    )


def tool_entries(tools: Iterable[Tool]) -> list[Json]:
    """The tools as entries of a tool file, without empty keys."""
    return [{key: value for key, value in tool.model_dump().items() if value} for tool in tools]


def tool_file_body(tools: Iterable[Tool], instructions: str) -> Json:
    return ({"instructions": instructions} if instructions else {}) | {"tools": tool_entries(tools)}


class Rewrite(UserInput):
    """An alternative wording of one tool."""

    name: str | None = Field(default=None, min_length=1)
    """The name to show the model instead. Cases still use the tool's original name."""
    description: str | None = None
    """Replaces the tool's description; null removes it."""
    parameters: dict[str, Json | None] = Field(default_factory=dict)
    """For each parameter, keys to merge into its schema. Null removes a key or a whole
    parameter."""


@dataclass(frozen=True)
class ToolDraft:
    """A tool as it was read from a source, before it is filtered and validated."""

    tool: Tool
    file: str
    line: int | None = None
    fault: str | None = None
    """Why this tool cannot be used. It is an error unless the tool is left out."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read."""

    def named(self, name: str) -> "ToolDraft":
        return replace(self, tool=self.tool.model_copy(update={"name": name}))


@dataclass(frozen=True)
class SourceInstructions:
    """The instructions that one source sends with its tools, and where they are written."""

    text: str
    file: str
    line: int | None = None
    from_server: bool = False


@dataclass
class ToolListing:
    """The tools, instructions and warnings that were read from one source."""

    drafts: list[ToolDraft] = field(default_factory=list)
    source_instructions: list[SourceInstructions] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def add(self, other: "ToolListing") -> None:
        self.drafts += other.drafts
        self.source_instructions += other.source_instructions
        self.warnings += other.warnings


@dataclass(frozen=True)
class ToolOrigin:
    """Where tools came from, used to read them at a commit and to locate lint findings."""

    sources: tuple[str, ...] = field(default=(), repr=False)
    """The sources as typed, which may hold secrets. Empty for a suite's own tools."""
    base: Path = Path()
    from_eval_file: bool = False
    """Whether an eval file names the sources, so that at a commit it may name others."""
    copy_of: str = ""
    """The source of which a suite's own tools are only a copy, which may be out of date."""
    source_instructions: tuple[SourceInstructions, ...] = ()
    earlier: dict[tuple[str, str], ToolListing] = field(
        default_factory=dict, compare=False, repr=False
    )
    """A cache of live sources read at a commit, which the suites of one eval file share."""


@dataclass(frozen=True)
class Toolset:
    """Validated tools, with where they came from."""

    tools: tuple[Tool, ...]
    rewrites: dict[str, dict[str, Json]]
    """By rewrite and tool, a patch in the shape of `Rewrite`."""
    places: dict[str, tuple[str, int | None]]
    """By tool, its file and line."""
    warnings: tuple[Problem, ...] = ()
    instructions: str = ""
    origin: ToolOrigin = ToolOrigin()
    left_out: tuple[str, ...] = ()
    """The names of the tools that `only` or `exclude` removed."""
    named: bool = False
    """Whether the user named these tools, so that they replace a case's own tools too."""
