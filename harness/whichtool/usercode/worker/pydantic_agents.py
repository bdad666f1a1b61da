"""Capturing the first request of a Pydantic AI agent, toolset or tool."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NoReturn

from pydantic_ai import Agent, RunContext, Tool, models
from pydantic_ai.messages import SystemPromptPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.toolsets import AbstractToolset

from . import JsonObject
from .frameworks import (
    FORCED_CALL_NOTE,
    PROBE_QUESTION,
    AgentRun,
    StopRun,
    watching_context,
)


def read(run: AgentRun) -> JsonObject:
    allowed, models.ALLOW_MODEL_REQUESTS = models.ALLOW_MODEL_REQUESTS, False
    try:
        with watching_context(RunContext, "deps"):
            return run.first_request(lambda: asyncio.run(_run_agent(run)))
    finally:
        models.ALLOW_MODEL_REQUESTS = allowed


async def _run_agent(run: AgentRun) -> None:
    agent = run.agent
    if isinstance(agent, Tool):
        agent = Agent(tools=[agent])
    elif isinstance(agent, AbstractToolset):
        agent = Agent(toolsets=[agent])
    # The agent's own model prepares the request, because each provider gets its own schemas.
    model = models.infer_model(agent.model) if agent.model else FunctionModel(_stop_run)
    while isinstance(model, FallbackModel):
        model = model.models[0]
    with agent.override(model=_CapturingModel(model, run)):
        await agent.run(PROBE_QUESTION, deps=run.context)


def _stop_run(*_: object) -> NoReturn:
    raise StopRun


class _CapturingModel(WrapperModel):  # type: ignore[misc]
    def __init__(self, model: Any, run: AgentRun) -> None:
        super().__init__(model)
        self._run = run

    async def request(self, messages: Any, model_settings: Any, parameters: Any) -> Any:
        _, sent = self.wrapped.prepare_request(model_settings, parameters)
        # A case scores the first reply, so deferred tools are offered in place of the search.
        functions = [tool for tool in sent.function_tools if tool.tool_kind != "tool-search"]
        native = [{"type": tool.kind} for tool in sent.native_tools if tool.kind != "tool_search"]
        if deferred := [tool.name for tool in functions if tool.defer_loading]:
            self._run.notes.append(
                f"the agent loads {', '.join(deferred)} on demand. "
                "whichtool offers every tool from the start, without the tool search."
            )
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters_json_schema,
                "strict": tool.strict or None,
            }
            for tool in (*functions, *sent.output_tools)
        ]
        parts = [part for message in messages for part in message.parts]
        prompts = [part.content for part in parts if isinstance(part, SystemPromptPart)]
        prompts += [part.content for part in sent.instruction_parts or ()]
        if not sent.allow_text_output:
            self._run.notes.append(FORCED_CALL_NOTE)
        self._run.capture([*tools, *native], prompts)

    @asynccontextmanager
    async def request_stream(self, *request: Any, **_: Any) -> AsyncIterator[None]:
        """An agent that has an event handler makes streaming requests."""
        yield await self.request(*request[:3])
