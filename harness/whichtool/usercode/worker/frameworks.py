"""Finding out what the agents, tools and servers of other frameworks would send to a model.

An agent is run up to its first request, which is captured and not sent. Each framework has a
module with a `read` function, listed in `_READERS`. That module alone imports the framework, and
it is imported only when the user's code holds one of the framework's objects.
"""

import importlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from . import JsonObject
from .errors import UserCodeError, describe_exception, first_cause, is_user_file

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}
PROBE_QUESTION = "What can you do for me, agent?"
FORCED_CALL_NOTE = "the agent forces a tool call. whichtool leaves that choice to the model."
_CONTEXT_ADVICE = (
    'name a dict in place of the agent: `TESTED = {"agent": agent, "context": YOUR_CONTEXT}`, '
    "with a context or deps object such as a real run gets, which may be None."
)
_READERS = {
    "pydantic_agents": {
        *("pydantic_ai.AbstractAgent", "pydantic_ai.AbstractToolset", "pydantic_ai.Tool"),
    },
    "openai_agents": {
        *("agents.Agent", "agents.FunctionTool", "agents.Handoff", "agents.WebSearchTool"),
        *("agents.FileSearchTool", "agents.CodeInterpreterTool", "agents.ImageGenerationTool"),
        *("agents.HostedMCPTool", "agents.ShellTool", "agents.ApplyPatchTool", "agents.CustomTool"),
    },
    "langchain_agents": {"langchain_core.Runnable", "langgraph.StateGraph"},
    "mcp_servers": {
        *("fastmcp.FastMCP", "fastmcp.Tool", "mcp.FastMCP", "mcp.MCPServer", "mcp.Server"),
    },
}
"""For each reader module, the classes that it reads."""
_RUN_KEYS = {"agent", "context", "state", "config"}


class StopRun(BaseException):
    """Ends an agent's run. It is not an `Exception`, so that no retry or fallback catches it."""


class MissingContext:
    """Stands in for a context that the user did not supply, and stops the run if it is used.

    `None` would not do, because it would get into a prompt as the word "None".
    """

    def __init__(self) -> None:
        self._used = False

    def _use(self, *_: object) -> NoReturn:
        self._used = True
        raise StopRun

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Frameworks probe objects for their own private attributes.
            raise AttributeError(name)
        self._use()

    def __bool__(self) -> bool:
        # LangGraph passes the context on as `context or default`, which is not a use.
        return str(sys._getframe(1).f_globals["__name__"]).startswith("langgraph.") or self._use()

    __str__ = __repr__ = __format__ = __getitem__ = __iter__ = __len__ = _use


@dataclass(repr=False)
class AgentRun:
    """A framework's object, the inputs for running it, and the request that was captured."""

    agent: Any
    context: Any = field(default_factory=MissingContext)
    state: Mapping[str, Any] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    request: JsonObject | None = None
    notes: list[str] = field(default_factory=list)

    def capture(
        self, tools: Iterable[Any], prompts: Iterable[str | None], later_tools: Iterable[str] = ()
    ) -> NoReturn:
        """Keep the first request, whose tools may be in any provider's format, and end the run.

        `later_tools` are the names of tools that the agent has but this request does not offer.
        """
        if self.request is None:
            self.request = {
                "kind": "agent",
                "tools": json.loads(json.dumps(list(tools), default=str)),
                "prompt": "\n\n".join(filter(None, prompts)),
                "notes": list(self.notes),
                "later_tools": list(later_tools),
            }
        raise StopRun

    def first_request(self, start: Callable[[], object], advice: str = "") -> JsonObject:
        """Call `start`, which runs the agent with a model that calls `capture`."""
        failure = None
        try:
            start()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # from the user's code, or a `StopRun` inside a group
            failure = first_cause(error)
        if isinstance(self.context, MissingContext) and self.context._used:
            raise UserCodeError(
                f"its prompt or tools need run-time context. To supply it, {_CONTEXT_ADVICE}"
            )
        if self.request is not None:
            return self.request
        if isinstance(failure, UserCodeError):
            raise failure
        if failure is None:
            raise UserCodeError(
                "the agent finished without sending a request to a model, so its tools are not "
                "known. Point python: at its list of tools instead."
            )
        raise UserCodeError(
            f"preparing its first request {describe_exception(failure)}. "
            f"If it needs run-time context, {_CONTEXT_ADVICE} {advice}".strip()
        )


def class_names(kind: Any) -> set[str]:
    """A class and its bases as `package.Name`, which stays the same if a release moves one."""
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in bases}


def as_framework_object(value: Any) -> AgentRun | None:
    """Recognise a framework's object, alone or as `{"agent": ..., "context": ...}`."""
    if isinstance(value, Mapping) and value.keys() <= _RUN_KEYS and _reader(value.get("agent")):
        return AgentRun(**value)
    return AgentRun(value) if _reader(value) else None


def describe_framework_object(run: AgentRun) -> JsonObject:
    reader = importlib.import_module(f".{_reader(run.agent)}", __package__)
    # A new thread has its own event loop, so this works in a notebook, which already runs one.
    with _without_telemetry(), ThreadPoolExecutor(1) as pool:
        description: JsonObject = pool.submit(reader.read, run).result()
    return description


@contextmanager
def watching_context(holder: type, name: str) -> Iterator[None]:
    """Count it as a use when the user's code reads a `MissingContext` from `holder.name`.

    The stand-in itself cannot notice `is None`, nor tell the user's `isinstance` from a library's.
    """
    had_attribute, original = name in vars(holder), vars(holder).get(name)
    slot: Any = original if hasattr(original, "__set__") else None

    def get_field(instance: object) -> object:
        value = slot.__get__(instance) if slot else vars(instance)[name]
        if isinstance(value, MissingContext) and is_user_file(sys._getframe(1).f_code.co_filename):
            value._use()
        return value

    def set_field(instance: object, value: object) -> None:
        vars(instance)[name] = value

    setattr(holder, name, property(get_field, slot.__set__ if slot else set_field))
    try:
        yield
    finally:
        if had_attribute:
            setattr(holder, name, original)
        else:
            delattr(holder, name)


def _reader(value: Any) -> str | None:
    names = class_names(type(value))
    if "langchain_core.BaseTool" in names:  # It is a Runnable too, but it must not be run.
        return None
    return next((module for module, classes in _READERS.items() if names & classes), None)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    added = {name: value for name, value in NO_TELEMETRY.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
