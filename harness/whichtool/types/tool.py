"""Tools, and rewrites of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from whichtool.errors import Problem
from whichtool.text import digest
from whichtool.types.base import Frozen, Json

if TYPE_CHECKING:
    from whichtool.types.suite import Case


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


class View(Frozen):
    """All that a request shows besides the case, and the way back to the suite's names."""

    suite: str
    variant: str
    case_id: str | None = None
    """Set for a case that brings its own tools."""
    tools: tuple[Tool, ...]
    """What is sent, in order unless `shuffled`."""
    names: dict[str, str] = Field(default_factory=dict)
    """Shown name to written name, for the tools that were renamed."""
    params: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By written tool name: shown parameter name to written name, at any depth."""
    version: tuple[Tool, ...] | None = None
    """Another version of the tools (a path or `git:` step), which validity is judged by."""
    distractors: tuple[Tool, ...] = ()
    """The added tools, as written."""
    shuffled: bool = False
    unfit: dict[str, str] = Field(default_factory=dict)
    """Cases whose expectation does not fit `version`, with why. Comparisons leave them out."""
    instructions: str = ""
    """Text that comes with the tools."""
    system: str | None = None
    """The prompt that takes the place of the suite's. None keeps the suite's."""
    system_file: str | None = Field(default=None, exclude=True)
    case_systems: dict[str, str] = Field(default_factory=dict)
    """By case, the prompt that takes the place of its own."""
    request_params: Json = Field(default_factory=dict)
    """Laid over each model's own."""
    strict: bool = False
    """Whether each model gets the tools in its provider's strict form."""

    def written_name(self, shown: str) -> str:
        return self.names.get(shown, shown)

    def shown_name(self, written: str) -> str:
        return next((shown for shown, own in self.names.items() if own == written), written)

    def prompt_for(self, case: "Case") -> str:
        usual = case.system if case.own_system or self.system is None else self.system
        return self.case_systems.get(case.id, usual)

    def system_for(self, case: "Case") -> str:
        """The whole system message."""
        return "\n\n".join(filter(None, (self.prompt_for(case), self.instructions)))
