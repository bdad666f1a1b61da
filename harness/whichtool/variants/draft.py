"""The mutable state that a variant's steps work on, before it is frozen into a `View`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.types.view import Cut
from whichtool.util.errors import InputError
from whichtool.util.files import read_text


@dataclass(frozen=True)
class StepInputs:
    """What steps may use besides the tools: named rewrites, the distractor pool and the seed."""

    rewrites: Mapping[str, Mapping[str, Json]] = field(default_factory=dict)
    pool: Sequence[Tool] = ()
    seed: int = 0
    folder: Path = field(default_factory=Path)
    """The folder from which a relative path in a step is resolved."""
    read_text: Callable[[Path], str] = field(default=read_text)
    """Reads a file that a step names. After `git:REF`, it reads the commit's."""


@dataclass(frozen=True)
class DraftTool:
    written: Tool
    """The tool as the user wrote it."""
    shown: Tool
    """The tool after the steps so far."""
    params: dict[str, str] = field(default_factory=dict)
    """Maps a parameter's written name to its shown name."""
    is_distractor: bool = False
    prefix: str = ""
    """The text that steps have put before the tool's name."""

    def changed(self, **changes: object) -> "DraftTool":
        return replace(self, shown=self.shown.model_copy(update=changes))


@dataclass
class ViewDraft:
    tools: list[DraftTool]
    inputs: StepInputs
    fields: Json
    """Every other field of the `View`."""
    source_instructions: list[str] = field(default_factory=list)
    """The instructions that come with the tools, with one entry for each source."""
    tool_limit: int | None = None
    """The most tools that one request may have. It is checked after the last step."""

    def record_cut(self, tool: DraftTool | None, what: Cut, message: str) -> None:
        """Record what a step removed from a tool, or from the instructions if `tool` is None."""
        cuts = self.fields.setdefault("cuts", {}).setdefault(tool.written.name if tool else "", {})
        cuts[what] = f"{cuts[what]}; {message}" if what in cuts else message

    def edit_tools(self, edit: Callable[[Tool], Tool]) -> None:
        self.tools = [replace(tool, shown=edit(tool.shown)) for tool in self.tools]


def parse_count(argument: str, step: str, example: str, least: int = 1) -> int:
    if not re.fullmatch("[0-9]{1,6}", argument) or int(argument) < least:
        bound = f" of at least {least}" if least else ""
        raise InputError(
            f'"{step}:{argument}" needs a whole number{bound}, as in {step}:{example}.'
        )
    return int(argument)
