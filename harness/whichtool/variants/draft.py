"""A view while steps are being applied to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whichtool.types.base import Json
from whichtool.types.tool import Tool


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

    def changed(self, **changes: object) -> "Offered":
        return replace(self, tool=self.tool.model_copy(update=changes))


@dataclass
class ViewDraft:
    tools: list[Offered]
    materials: Materials
    fields: Json
    """Every other field of the `View`."""

    def edit_tools(self, edit: Callable[[Tool], Tool]) -> None:
        self.tools = [replace(each, tool=edit(each.tool)) for each in self.tools]
