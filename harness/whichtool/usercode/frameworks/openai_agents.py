"""An agent, tool or handoff of the OpenAI Agents SDK."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any, NoReturn

from agents import Agent, Handoff, Model, RunConfig, RunContextWrapper, Runner
from agents.models.openai_responses import Converter

from whichtool.types.tool import Listing
from whichtool.usercode.frameworks.request import FORCED, QUESTION, Run, Stop, watching


def read(run: Run) -> Listing:
    with watching(RunContextWrapper, "context"):
        return run.finish(lambda: asyncio.run(_start(run)))


async def _start(run: Run) -> None:
    agent = run.agent
    if isinstance(agent, Handoff):
        agent = Agent(name="tools", handoffs=[agent])
    elif not isinstance(agent, Agent):
        agent = Agent(name="tools", tools=[agent])
    if agent.prompt:
        run.notes.append("its `prompt` is stored at OpenAI, so that text is not sent here.")
    if agent.model_settings.tool_choice not in (None, "auto", "none"):
        run.notes.append(FORCED)
    # A guardrail is often a model of its own.
    agent = agent.clone(input_guardrails=[], hooks=None, prompt=None)
    config = RunConfig(model=_Reader(run), tracing_disabled=True)
    async with AsyncExitStack() as stack:
        for server in agent.mcp_servers:
            if getattr(server, "session", None) is None:
                stack.push_async_callback(server.cleanup)
                await server.connect()
        await Runner.run(agent, QUESTION, context=run.context, run_config=config)


class _Reader(Model):  # type: ignore[misc]
    def __init__(self, run: Run) -> None:
        self._run = run

    async def get_response(
        self, *, system_instructions: str | None, tools: Any, handoffs: Any, **_: Any
    ) -> NoReturn:
        self._run.take(Converter.convert_tools(tools, handoffs).tools, [system_instructions])

    def stream_response(self, *_: Any, **__: Any) -> NoReturn:
        raise Stop
