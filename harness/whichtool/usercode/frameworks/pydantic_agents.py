"""A Pydantic AI agent, toolset or tool."""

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

from whichtool.types.tool import Listing
from whichtool.usercode.frameworks.request import FORCED, QUESTION, Run, Stop, watching


def read(run: Run) -> Listing:
    allowed, models.ALLOW_MODEL_REQUESTS = models.ALLOW_MODEL_REQUESTS, False
    try:
        with watching(RunContext, "deps"):
            return run.finish(lambda: asyncio.run(_start(run)))
    finally:
        models.ALLOW_MODEL_REQUESTS = allowed


async def _start(run: Run) -> None:
    agent = run.agent
    if isinstance(agent, Tool):
        agent = Agent(tools=[agent])
    elif isinstance(agent, AbstractToolset):
        agent = Agent(toolsets=[agent])
    # The agent's own model prepares the request, because each provider gets its own schemas.
    own = models.infer_model(agent.model) if agent.model else FunctionModel(_never)
    while isinstance(own, FallbackModel):
        own = own.models[0]
    with agent.override(model=_Reader(own, run)):
        await agent.run(QUESTION, deps=run.context)


def _never(*_: object) -> NoReturn:
    raise Stop


class _Reader(WrapperModel):  # type: ignore[misc]
    def __init__(self, model: Any, run: Run) -> None:
        super().__init__(model)
        self._run = run

    async def request(self, messages: Any, model_settings: Any, parameters: Any) -> Any:
        _, sent = self.wrapped.prepare_request(model_settings, parameters)
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters_json_schema,
                "strict": tool.strict or None,
            }
            for tool in (*sent.declared_function_tools, *sent.output_tools)
        ]
        parts = [part for message in messages for part in message.parts]
        prompts = [part.content for part in parts if isinstance(part, SystemPromptPart)]
        prompts += [part.content for part in sent.instruction_parts or ()]
        if not sent.allow_text_output:
            self._run.notes.append(FORCED)
        self._run.take([*tools, *({"type": tool.kind} for tool in sent.native_tools)], prompts)

    @asynccontextmanager
    async def request_stream(self, *request: Any, **_: Any) -> AsyncIterator[None]:
        """An agent with a handler for events streams."""
        yield await self.request(*request[:3])
