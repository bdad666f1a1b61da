"""Suites as loaded: shorthands expanded, and the suite's settings copied into each case."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from whichtool.types.base import Frozen, Json, UserInput
from whichtool.types.tool import Tool, ToolOrigin
from whichtool.util.errors import CheckError, Problem
from whichtool.util.text import digest

UNREVIEWED = "unreviewed"
"""The tag of a case whose expectation is only what a model was seen to do."""
Strings = Literal["exact", "text", "bfcl"]
ExtraArgs = Literal["allow", "forbid"]
Check = Callable[[str, Any], bool]
"""Evaluates `{$check: NAME}`, given the check's name and an argument's value."""


def _no_check(name: str, value: Any) -> bool:
    raise CheckError(f'nothing answers the check "{name}".')


class ExpectedCall(UserInput):
    """A call that the model should make."""

    tool: str
    """The tool's name."""
    args: Json | None = None
    """The expected value or a matcher for each argument to check. Without `args`, the call only
    needs the right tool name and arguments that are valid for its schema."""


class HistoryCall(Frozen):
    id: str
    tool: str
    args: Json


class Message(Frozen):
    """An earlier turn of the conversation."""

    role: Literal["user", "assistant", "tool"]
    content: str = ""
    calls: tuple[HistoryCall, ...] = ()
    call_id: str | None = None
    """On a tool message, the call that it answers."""


Answers = tuple[tuple[ExpectedCall, ...], ...]
"""Acceptable answers. Each is a list of calls; an empty one means no call."""


class Step(Frozen):
    """One thing that the model must do, and what it is told once it has."""

    expect: Answers
    results: tuple[str, ...] = ()
    """The result of each expected call, in order. A single result is given to every call."""
    user: str = ""
    """The next message, after an answer without calls."""

    def result(self, index: int) -> str:
        return self.results[min(index, len(self.results) - 1)]


class Case(Frozen):
    id: str
    question: str
    """Empty only when the history ends with a tool's result."""
    expect: Answers
    """With `steps`, every combination of their answers, in the order of `itertools.product`."""
    steps: tuple[Step, ...] = ()
    tags: tuple[str, ...] = ()
    group: str | None = None
    """The group as written. Cases without one may still be grouped by their wording."""
    xfail: str | None = None
    """Why the case is known to fail."""
    held_out: bool = False
    """Whether no output may show the case's question or calls."""
    ordered: bool = False
    system: str = ""
    own_system: bool = False
    """Whether `system` is the case's own, and not its suite's."""
    strings: Strings = "exact"
    extra_args: ExtraArgs = "allow"
    extra_calls: ExtraArgs = "forbid"
    offer: tuple[str, ...] | None = None
    """The names of the suite's tools that the case offers, in order. None offers them all."""
    tools: tuple[Tool, ...] | None = None
    """The case's own tools, in place of the suite's."""
    instructions: str = Field(default="", exclude=True)
    """The instructions that came with the case's own tools."""
    history: tuple[Message, ...] = ()
    allow: dict[str, str] = Field(default_factory=dict)
    forbid: tuple[str, ...] = ()
    max_steps: int = 5
    line: int | None = None
    check: Check = Field(default=_no_check, exclude=True, repr=False)
    """Set while a trial is scored."""

    def fingerprint(self) -> str:
        """A hash of what is asked and expected, ignoring prompt, tools, tags and key order."""
        return self._digest("system")

    def fingerprint_with_prompt(self) -> str:
        """The fingerprint that version 1 baselines store, which covers the prompt too."""
        return self._digest()

    def _digest(self, *ignored: str) -> str:
        labels = ("tags", "group", "xfail", "held_out", "line")
        exclude = {*labels, "offer", "tools", "own_system", *ignored}
        fields = self.model_dump(exclude=exclude, exclude_defaults=True)
        return digest(json.dumps(fields, sort_keys=True))[:16]

    @property
    def last_user_message(self) -> str:
        """The question, or else the user's last message in the history."""
        messages = [message.content for message in self.history if message.role == "user"]
        return self.question or (messages[-1] if messages else "")

    @property
    def max_searches(self) -> int:
        """The most search-only replies in one attempt. They do not count towards `max_steps`."""
        return max(1, self.max_steps - 1)

    def max_replies(self, may_search: bool = False) -> int:
        """The most replies that a trial of this case can take, not counting repairs."""
        preliminary = (self.max_steps - 1) * bool(self.allow) + self.max_searches * may_search
        steps = [step.expect for step in self.steps] or [self.expect] * may_search
        return sum(preliminary + max(1, *map(len, answers)) for answers in steps) or preliminary + 1

    def history_tools(self) -> list[str]:
        """The names of the tools that are called in the case's history."""
        return [call.tool for message in self.history for call in message.calls]

    def expected_tools(self) -> set[str]:
        return {call.tool for answer in self.expect for call in answer}


class HeldOutSet(Frozen):
    """The held-out cases of one suite, as their tries are counted."""

    id: str
    path: Path
    cases: int


class Suite(Frozen):
    name: str
    tools: tuple[Tool, ...]
    cases: tuple[Case, ...]
    new_tools: tuple[str, ...] = ()
    """Named tools that the suite's file does not have. Every case is offered them."""
    known_tools: frozenset[str] = Field(default=frozenset(), exclude=True)
    """The names of the tools that the cases were written for, so that any other one is new."""
    description: str = ""
    labelled_by: str = ""
    instructions: str = Field(default="", exclude=True)
    """Text that came with the tools. A stored run has it in its views."""
    rewrites: dict[str, dict[str, Json]] = Field(default_factory=dict, exclude=True)
    path: str | None = None
    """The path as the user gave it, which is usually relative to the working directory."""
    tool_sources: tuple[str, ...] = Field(default=(), exclude=True)
    """The files that the tools came from: the suite's own for inline tools."""
    origin: ToolOrigin = Field(default=ToolOrigin(), exclude=True)
    places: dict[str, tuple[str, int | None]] = Field(default_factory=dict, exclude=True)
    """By tool, its file and line."""
    warnings: tuple[Problem, ...] = Field(default=(), exclude=True)
    has_held_out: bool = Field(default=False, exclude=True)
    held_out: HeldOutSet | None = Field(default=None, exclude=True)
    """Set only if the held-out cases were loaded."""

    def tools_for(self, case: Case) -> tuple[Tool, ...]:
        if case.tools is not None:
            return case.tools
        return offered_tools(self.tools, case.offer, self.new_tools)


def offered_names(offer: Sequence[str], new_tools: Sequence[str]) -> tuple[str, ...]:
    """A case's `offer`, followed by the new tools. A case that offers no tool gets none."""
    return tuple(dict.fromkeys((*offer, *new_tools))) if offer else ()


def offered_tools(
    tools: tuple[Tool, ...], offer: Sequence[str] | None, new_tools: Sequence[str]
) -> tuple[Tool, ...]:
    if offer is None:
        return tools
    by_name = {tool.name: tool for tool in tools}
    return tuple(by_name[name] for name in offered_names(offer, new_tools) if name in by_name)
