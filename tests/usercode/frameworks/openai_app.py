"""Agents of the OpenAI Agents SDK. They ask the model at OPENAI_BASE_URL."""

import asyncio
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agents import (
    Agent,
    GuardrailFunctionOutput,
    RunConfig,
    RunContextWrapper,
    Runner,
    WebSearchTool,
    function_tool,
    handoff,
    input_guardrail,
)
from agents.mcp import MCPServerStdio
from pydantic import BaseModel


@dataclass
class Customer:
    name: str


class Why(BaseModel):
    reason: str


@function_tool
def refund(ctx: RunContextWrapper[Customer], order: str, way: Literal["card", "cash"] = "card"):
    """Pay an order back.

    Args:
        order: Its number.
    """
    Path("ran").touch()


@function_tool(is_enabled=False)
def secret():
    """Not offered."""


@input_guardrail
def guard(ctx, agent, text):
    Path("ran").touch()
    return GuardrailFunctionOutput(None, tripwire_triggered=False)


billing = Agent(name="Billing agent", handoff_description="Knows invoices.")
manager = handoff(Agent(name="Manager"), input_type=Why, on_handoff=lambda ctx, why: None)
agent = Agent(
    name="Shop",
    instructions="You work in a shop.",
    tools=[refund, secret, billing.as_tool("ask_billing", "Ask about an invoice.")],
    handoffs=[billing, manager],
    input_guardrails=[guard],
)
script = str(Path(__file__).parents[1] / "odd_server.py")
garden = MCPServerStdio({"command": sys.executable, "args": [script, "good"]})
with_server = Agent(name="Garden", instructions="Dig.", mcp_servers=[garden], tools=[refund])
searching = Agent(name="Search", tools=[refund, WebSearchTool()])

personal = Agent(name="P", instructions=lambda ctx, _: f"You serve {ctx.context}.", tools=[refund])
context = Customer("Ada")
parts = [refund, manager]
by_name = {"pay_back": refund}


def send(agent, **more):
    async def start():
        async with AsyncExitStack() as stack:
            for server in agent.mcp_servers:
                await stack.enter_async_context(server)
            await Runner.run(agent, "Hello", run_config=RunConfig(tracing_disabled=True), **more)

    asyncio.run(start())
