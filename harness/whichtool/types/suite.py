"""Suites as loaded: shorthands expanded, and the suite's settings copied into each case."""

import json
from typing import Literal

from pydantic import Field

from whichtool.errors import Problem
from whichtool.text import digest
from whichtool.types.base import Frozen, Json
from whichtool.types.tool import Tool

Strings = Literal["exact", "text", "bfcl"]
ExtraArgs = Literal["allow", "forbid"]


class ExpectedCall(Frozen):
    """A call that the model should make."""

    tool: str
    """The tool's name."""
    args: Json | None = None
    """A value or matcher for each argument to check. Without it only the name is judged."""


class PastCall(Frozen):
    id: str
    tool: str
    args: Json


class Message(Frozen):
    """An earlier turn of the conversation."""

    role: Literal["user", "assistant", "tool"]
    content: str = ""
    calls: tuple[PastCall, ...] = ()
    call_id: str | None = None
    """On a tool message, the call that it answers."""


class Case(Frozen):
    id: str
    question: str
    """Empty only when the history ends with a tool's result."""
    expect: tuple[tuple[ExpectedCall, ...], ...]
    """The acceptable answers. Each is a list of calls; an empty one means no call."""
    tags: tuple[str, ...] = ()
    ordered: bool = False
    system: str = ""
    strings: Strings = "exact"
    extra_args: ExtraArgs = "allow"
    tools: tuple[Tool, ...] | None = None
    """The case's own tools, in place of the suite's."""
    history: tuple[Message, ...] = ()
    allow: dict[str, str] = Field(default_factory=dict)
    forbid: tuple[str, ...] = ()
    max_steps: int = 5
    line: int | None = Field(default=None, exclude=True)

    def fingerprint(self) -> str:
        """Changes when what is asked or expected changes; not with tags, tools or key order."""
        asked = self.model_dump(exclude={"tags", "tools"}, exclude_defaults=True)
        return digest(json.dumps(asked, sort_keys=True))[:16]

    def expected_tools(self) -> set[str]:
        return {call.tool for answer in self.expect for call in answer}


class Suite(Frozen):
    name: str
    tools: tuple[Tool, ...]
    cases: tuple[Case, ...]
    description: str = ""
    labelled_by: str = ""
    rewrites: dict[str, dict[str, Json]] = Field(default_factory=dict, exclude=True)
    path: str | None = Field(default=None, exclude=True)
    tool_sources: tuple[str, ...] = Field(default=(), exclude=True)
    """Where the tools came from: files (the suite's own for inline tools) or live sources."""
    places: dict[str, tuple[str, int | None]] = Field(default_factory=dict, exclude=True)
    """By tool, its file and line."""
    warnings: tuple[Problem, ...] = Field(default=(), exclude=True)

    def tools_for(self, case: Case) -> tuple[Tool, ...]:
        return self.tools if case.tools is None else case.tools
