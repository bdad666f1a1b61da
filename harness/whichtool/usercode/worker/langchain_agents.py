"""Capturing the first request of a LangChain or LangGraph agent, or of a model with tools bound.

A graph hides its model in its nodes, so we run the graph, and a callback stops it when a model or a
tool is about to start. A node may also call a model without LangChain, so the network is blocked.
"""

import asyncio
import sys
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, NoReturn

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langsmith import tracing_context

from . import JsonObject
from .errors import UserCodeError
from .frameworks import (
    FORCED_CALL_NOTE,
    PROBE_QUESTION,
    AgentRun,
    StopRun,
    class_names,
    watching_context,
)

_STATE_ADVICE = 'The dict may also hold the graph\'s "state" and "config".'
_NAME_ADVICE = "Point python: at the agent or the bound model inside it, or at its list of tools."
_active_handler: ContextVar["_CapturingHandler | None"] = ContextVar("running", default=None)


def read(run: AgentRun) -> JsonObject:
    handler = _CapturingHandler(run)
    _active_handler.set(handler)  # It needs no reset, because the thread ends with this call.
    runtime = sys.modules.get("langgraph.runtime")
    watch = watching_context(runtime.Runtime, "context") if runtime else nullcontext()
    with tracing_context(enabled=False), watch:
        request = run.first_request(lambda: _run_agent(run, handler), _STATE_ADVICE)
    if not request["tools"]:
        raise UserCodeError(f"its first request to a model offers no tools. {_NAME_ADVICE}")
    return request


def _run_agent(run: AgentRun, handler: "_CapturingHandler") -> None:
    agent, options = run.agent, {}
    inputs: Any = {"messages": [HumanMessage(PROBE_QUESTION)], "input": PROBE_QUESTION, **run.state}
    if hasattr(agent, "tools_by_name"):
        run.capture(map(convert_to_openai_tool, agent.tools_by_name.values()), [])
    if "langgraph.StateGraph" in class_names(type(agent)):
        agent = run.agent = agent.compile()
    if "langgraph.Pregel" in class_names(type(agent)):
        agent = agent.copy({"checkpointer": None, "cache": None})
        options["context"] = run.context
    elif isinstance(getattr(agent, "bound", agent), BaseChatModel):
        inputs = inputs["messages"]
    config = {**run.config, "callbacks": [handler]}
    try:
        try:
            agent.invoke(inputs, config, **options)
        except (TypeError, NotImplementedError) as error:
            if "sync" not in str(error).lower():
                raise
            asyncio.run(agent.ainvoke(inputs, config, **options))
    finally:
        if handler.too_early:
            raise UserCodeError(
                f"it {handler.too_early} before it asks a chat model. {_NAME_ADVICE}"
            )


class _CapturingHandler(BaseCallbackHandler):
    run_inline = raise_error = True

    def __init__(self, run: AgentRun) -> None:
        self._run = run
        self.too_early = ""
        """What the agent did, if anything, before it called a chat model."""

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **details: Any
    ) -> NoReturn:
        request, notes = details.get("invocation_params") or {}, self._run.notes
        bound = request.get("tools") or request.get("functions") or ()
        tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in bound]
        prompts = [
            str(message.text) for message in messages[0] if isinstance(message, SystemMessage)
        ]
        if len(messages[0]) - len(prompts) > 1:
            notes.append("its request has example messages, which are left out. Use `history:`.")
        if request.get("tool_choice") not in (None, "auto", "none", {"type": "auto"}):
            notes.append(FORCED_CALL_NOTE)
        graph_tools = _tools_in_nodes(self._run.agent)
        if graph_tools and not tools and _is_main_model_call(details):
            tools = list(map(convert_to_openai_tool, graph_tools))
            notes.append("its model does not expose its tools, so the graph's tools are used.")
        offered = str(tools)
        later = [tool.name for tool in graph_tools if repr(tool.name) not in offered]
        self._run.capture(tools, prompts, later)

    def stop(self, what: str) -> NoReturn:
        if self._run.request is None:
            self.too_early = self.too_early or what
        raise StopRun

    def on_llm_start(self, *_: Any, **__: Any) -> NoReturn:
        self.stop("asks a text model")

    def on_tool_start(self, *_: Any, **__: Any) -> NoReturn:
        self.stop("starts a tool")


def _tools_in_nodes(graph: Any) -> list[Any]:
    nodes = getattr(graph, "nodes", {}).values()
    return [tool for node in nodes for tool in getattr(node.bound, "tools_by_name", {}).values()]


def _is_main_model_call(call: dict[str, Any]) -> bool:
    """Whether this is a prebuilt agent's model, and not a router or a selector of tools."""
    node = (call.get("metadata") or {}).get("langgraph_node")
    is_structured = "ls_structured_output_format" in (call.get("options") or {})
    return node in ("model", "agent") and not is_structured


def _refuse_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo") and (handler := _active_handler.get()):
        handler.stop("opens a connection")


if sys.platform != "win32":  # On Windows, an event loop opens a connection to itself.
    sys.addaudithook(_refuse_network)
