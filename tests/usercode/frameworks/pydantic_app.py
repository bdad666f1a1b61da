"""Pydantic AI agents. They ask the model at OPENAI_BASE_URL."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fastmcp.client.transports import StdioTransport
from pydantic import BaseModel, Field
from pydantic_ai import Agent, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import ProcessEventStream
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.fallback import FallbackModel


@dataclass
class Customer:
    name: str


class Line(BaseModel):
    sku: str
    count: int = Field(1, ge=1, description="How many.")


def refund(ctx: RunContext[Customer], lines: list[Line], way: Literal["card", "cash"] = "card"):
    """Pay some lines back.

    Args:
        lines: What comes back.
        way: How to pay.

    Returns:
        The amount.
    """
    Path("ran").touch()


def track(order: str):
    """Find a parcel."""
    Path("ran").touch()


async def hidden(ctx, definition):
    return None


async def ignore(ctx, events):
    async for _ in events:
        pass


toolset = FunctionToolset([track], instructions="Track before you refund.").prefixed("post")
agent = Agent(
    "openai-chat:gpt-4.1",
    system_prompt="You work in a shop.",
    instructions="Be brief.",
    tools=[refund, Tool(track, name="secret", prepare=hidden)],
    toolsets=[toolset],
)


@agent.instructions
def closing_day():
    return "We close on Sundays."


typed = Agent("openai:gpt-4.1", tools=[track], output_type=Line, instructions="Give a line.")
fallback = Agent(FallbackModel("openai-chat:gpt-4.1", "openai-chat:gpt-4o"), tools=[refund])
streaming = Agent("openai-chat:gpt-4.1", tools=[track], capabilities=[ProcessEventStream(ignore)])
garden = StdioTransport(sys.executable, [str(Path(__file__).parents[1] / "odd_server.py"), "good"])
with_server = Agent("openai-chat:gpt-4.1", toolsets=[MCPToolset(garden, include_instructions=True)])

personal = Agent("openai-chat:gpt-4.1", tools=[refund], deps_type=Customer)
personal.instructions(lambda ctx: f"You serve {ctx.deps}.")
context = Customer("Ada")
parts = [toolset, Tool(refund)]


def send(agent, **more):
    agent.run_sync("Hello", deps=more.get("context"))
