"""Capturing the first request of an agent, tool or handoff of the OpenAI Agents SDK."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any, NoReturn

from agents import Agent, Handoff, Model, RunConfig, RunContextWrapper, Runner
from agents.models.openai_responses import Converter

from . import JsonObject
from .frameworks import (
    FORCED_CALL_NOTE,
    PROBE_QUESTION,
    AgentRun,
    StopRun,
    watching_context,
)


def read(run: AgentRun) -> JsonObject:
    with watching_context(RunContextWrapper, "context"):
        return run.first_request(lambda: asyncio.run(_run_agent(run)))


async def _run_agent(run: AgentRun) -> None:
    agent = run.agent
    if isinstance(agent, Handoff):
        agent = Agent(name="tools", handoffs=[agent])
    elif not isinstance(agent, Agent):
        agent = Agent(name="tools", tools=[agent])
    if agent.prompt:
        run.notes.append("its `prompt` is stored at OpenAI, so that text is not sent here.")
    if agent.model_settings.tool_choice not in (None, "auto", "none"):
        run.notes.append(FORCED_CALL_NOTE)
    # Guardrails are removed because they often call a model of their own.
    agent = agent.clone(input_guardrails=[], hooks=None, prompt=None)
    config = RunConfig(model=_CapturingModel(run), tracing_disabled=True)
    async with AsyncExitStack() as stack:
        for server in agent.mcp_servers:
            if getattr(server, "session", None) is None:
                stack.push_async_callback(server.cleanup)
                await server.connect()
        await Runner.run(agent, PROBE_QUESTION, context=run.context, run_config=config)


class _CapturingModel(Model):  # type: ignore[misc]
    def __init__(self, run: AgentRun) -> None:
        self._run = run

    async def get_response(
        self, *, system_instructions: str | None, tools: Any, handoffs: Any, **_: Any
    ) -> NoReturn:
        self._run.capture(Converter.convert_tools(tools, handoffs).tools, [system_instructions])

    def stream_response(self, *_: Any, **__: Any) -> NoReturn:
        raise StopRun
