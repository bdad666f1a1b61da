"""A LangChain or LangGraph agent, or a chat model with tools bound.

A graph hides its model in its nodes, so the graph is run, and a callback ends it where a model or a
tool is about to start. A node may also reach a model without LangChain, so it gets no network.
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

from whichtool.types.tool import Listing
from whichtool.usercode.frameworks import class_names
from whichtool.usercode.frameworks.request import FORCED, QUESTION, Run, Stop, watching
from whichtool.util.text import listed

_ADVICE = 'The dict may also hold the graph\'s "state" and "config".'
_NAME_IT = "Name the agent or the bound model inside it, or its list of tools."
_running: ContextVar["_Reader | None"] = ContextVar("running", default=None)


def read(run: Run) -> Listing:
    reader = _Reader(run)
    _running.set(reader)  # in a thread that ends with this call
    graphs = sys.modules.get("langgraph.runtime")
    watch = watching(graphs.Runtime, "context") if graphs else nullcontext()
    with tracing_context(enabled=False), watch:
        listing = run.finish(lambda: _start(run, reader), _ADVICE)
    if not listing.drafts:
        raise run.refuse(f"its first request to a model offers no tools. {_NAME_IT}")
    return listing


def _start(run: Run, reader: "_Reader") -> None:
    agent, more = run.agent, {}
    given: Any = {"messages": [HumanMessage(QUESTION)], "input": QUESTION, **run.state}
    if hasattr(agent, "tools_by_name"):
        run.take(map(convert_to_openai_tool, agent.tools_by_name.values()), [])
    if "langgraph.StateGraph" in class_names(type(agent)):
        agent = run.agent = agent.compile()
    if "langgraph.Pregel" in class_names(type(agent)):
        agent = agent.copy({"checkpointer": None, "cache": None})
        more["context"] = run.context
    elif isinstance(getattr(agent, "bound", agent), BaseChatModel):
        given = given["messages"]
    config = {**run.config, "callbacks": [reader]}
    try:
        try:
            agent.invoke(given, config, **more)
        except (TypeError, NotImplementedError) as error:
            if "sync" not in str(error).lower():
                raise
            asyncio.run(agent.ainvoke(given, config, **more))
    finally:
        if reader.too_early:
            raise run.refuse(f"it {reader.too_early} before it asks a chat model. {_NAME_IT}")


class _Reader(BaseCallbackHandler):
    run_inline = raise_error = True

    def __init__(self, run: Run) -> None:
        self._run, self.too_early = run, ""

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **more: Any
    ) -> NoReturn:
        request, notes = more.get("invocation_params") or {}, self._run.notes
        bound = request.get("tools") or request.get("functions") or ()
        tools = [each if isinstance(each, dict) else convert_to_openai_tool(each) for each in bound]
        prompts = [str(each.text) for each in messages[0] if isinstance(each, SystemMessage)]
        if len(messages[0]) - len(prompts) > 1:
            notes.append("its request has example messages, which are left out. Use `history:`.")
        if request.get("tool_choice") not in (None, "auto", "none", {"type": "auto"}):
            notes.append(FORCED)
        nodes = getattr(self._run.agent, "nodes", {}).values()
        held = [t for node in nodes for t in getattr(node.bound, "tools_by_name", {}).values()]
        if held and not tools and _is_agents_own(more):
            tools = list(map(convert_to_openai_tool, held))
            notes.append("its model does not show its tools, so those of the graph are taken.")
        offered = str(tools)
        if later := [tool.name for tool in held if repr(tool.name) not in offered]:
            notes.append(f"only its first request is read, which does not offer {listed(later)}.")
        self._run.take(tools, prompts)

    def stop(self, what: str) -> NoReturn:
        if self._run.listing is None:
            self.too_early = self.too_early or what
        raise Stop

    def on_llm_start(self, *_: Any, **__: Any) -> NoReturn:
        self.stop("asks a text model")

    def on_tool_start(self, *_: Any, **__: Any) -> NoReturn:
        self.stop("starts a tool")


def _is_agents_own(call: dict[str, Any]) -> bool:
    """Whether this is a prebuilt agent's model, and not a router or a selector of tools."""
    node = (call.get("metadata") or {}).get("langgraph_node")
    is_structured = "ls_structured_output_format" in (call.get("options") or {})
    return node in ("model", "agent") and not is_structured


def _refuse_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo") and (reader := _running.get()):
        reader.stop("opens a connection")


if sys.platform != "win32":  # where an event loop connects to itself
    sys.addaudithook(_refuse_network)
