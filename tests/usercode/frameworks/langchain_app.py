"""LangChain and LangGraph agents. They ask the model at OPENAI_BASE_URL."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelRetryMiddleware,
    TodoListMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import GenericFakeChatModel
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from openai import OpenAI

model = ChatOpenAI(model="gpt-4.1")


@dataclass
class Customer:
    name: str


@tool(parse_docstring=True)
def refund(order: str, runtime: ToolRuntime, way: Literal["card", "cash"] = "card"):
    """Pay an order back.

    Args:
        order: Its number.
        way: How to pay.
    """
    Path("ran").touch()


@tool
def track(order: str):
    """Find a parcel."""
    Path("ran").touch()


def graph_of(node):
    graph = StateGraph(MessagesState).add_node("first", node).add_edge(START, "first")
    return graph.add_node("tools", ToolNode([refund, track])).compile()


async def ask(state):
    messages = [("system", "Track it."), *state["messages"]]
    return {"messages": [await model.bind_tools([track]).ainvoke(messages)]}


@dynamic_prompt
def greeting(request):
    return f"You serve {request.runtime.context}."


@wrap_model_call
def unchanged(request, handler):
    return handler(request)


saver = InMemorySaver()
agent = create_agent(
    model,
    [refund, track],
    system_prompt="You work in a shop.",
    middleware=[TodoListMiddleware(), ModelRetryMiddleware(), unchanged],
    checkpointer=saver,
    context_schema=Customer,
)
by_hand = graph_of(ask)
personal = create_agent(model, [refund], middleware=[greeting], context_schema=Customer)
undeclared = create_agent(model, [refund], middleware=[greeting])
context = Customer("Ada")
parts = [model.bind_tools([track]), refund]


class Homemade(GenericFakeChatModel):
    def bind_tools(self, tools, **more):
        return self


homemade = create_agent(Homemade(messages=iter([])), [track], system_prompt="Track it.")
unbuilt = [StateGraph(MessagesState).add_node(ask).add_edge(START, "ask"), ToolNode([refund])]
routed = graph_of(lambda state: {"messages": [model.invoke("Which desk?")]})
tool_first = graph_of(lambda state: track.invoke({"order": "A1"}))
raw_client = graph_of(lambda state: OpenAI().chat.completions.create(model="m", messages=[]))


def send(agent, **more):
    given, config = {"messages": [("user", "Hello")]}, {"configurable": {"thread_id": "1"}}
    if agent is by_hand:
        return asyncio.run(agent.ainvoke(given))
    return agent.invoke(given, config, **more)
