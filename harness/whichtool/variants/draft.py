"""A view while steps are being applied to it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.types.view import Cut
from whichtool.util.errors import InputError


@dataclass(frozen=True)
class Materials:
    """What steps may draw on."""

    rewrites: Mapping[str, Mapping[str, Json]] = field(default_factory=dict)
    pool: Sequence[Tool] = ()
    seed: int = 0
    folder: Path = field(default_factory=Path)
    """Where a step's relative path starts."""


@dataclass(frozen=True)
class Offered:
    written: Tool
    tool: Tool
    params: dict[str, str] = field(default_factory=dict)
    """Written name to shown name."""
    is_distractor: bool = False
    prefix: str = ""
    """What steps have put before its name."""

    def changed(self, **changes: object) -> "Offered":
        return replace(self, tool=self.tool.model_copy(update=changes))


@dataclass
class ViewDraft:
    tools: list[Offered]
    materials: Materials
    fields: Json
    """Every other field of the `View`."""
    passages: list[str] = field(default_factory=list)
    """The instructions, source by source."""

    def note_cut(self, tool: Offered | None, what: Cut, words: str) -> None:
        cuts = self.fields.setdefault("cuts", {}).setdefault(tool.written.name if tool else "", {})
        cuts[what] = f"{cuts[what]}; {words}" if what in cuts else words

    def edit_tools(self, edit: Callable[[Tool], Tool]) -> None:
        self.tools = [replace(each, tool=edit(each.tool)) for each in self.tools]


def count_in(argument: str, step: str, example: str, least: int = 1) -> int:
    if not re.fullmatch("[0-9]{1,6}", argument) or int(argument) < least:
        bound = f" of at least {least}" if least else ""
        raise InputError(f'"{step}:{argument}" needs a count{bound}, as in {step}:{example}.')
    return int(argument)
