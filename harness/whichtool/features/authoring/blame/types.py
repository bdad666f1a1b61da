"""The result of `blame`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from whichtool.features.authoring.options import PartKind
from whichtool.types.base import Frozen

PartVerdict = Literal["helps", "harms", "no_effect", "unclear", "too_few", "incomplete"]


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
    over_groups: bool = False
    """Whether `effect`, a mean over groups, visibly differs from the change in the pass rate."""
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
    quoted: tuple[str, ...] = ()
    """The cases whose question the part quotes. They are no evidence that it helps."""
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
