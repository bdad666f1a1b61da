"""Asking a model through each route, without a suite."""

import asyncio

import pytest

from whichtool.engine import retries
from whichtool.engine.dispatcher import Dispatcher
from whichtool.types.settings import Model, Options
from whichtool.types.tool import Tool
from whichtool.types.trial import Request
from whichtool.wire.errors import ProviderError

TOOL = Tool(
    name="find_trains",
    description="List trains.",
    parameters={"type": "object", "properties": {"origin": {"type": "string"}}},
)

ROUTES = {
    "direct": ("direct/x", "url"),
    "chat": ("openai/x", "url"),
    "responses": ("openai/responses/x", "url"),
    "anthropic": ("anthropic/claude-haiku-4-5", "root"),
    "gemini": ("gemini/gemini-3.5-flash", "root"),
    "ollama": ("ollama_chat/x", "root"),
    "groq": ("groq/x", "url"),
}


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.002)


@pytest.fixture
def model(server):
    """Makes a model that reaches the scripted server by one of `ROUTES`."""

    def make(route="direct", **fields):
        name, base = ROUTES[route]
        return Model(**{"model": name, "api_base": getattr(server, base), **fields})

    return make


class Asker:
    """Asks through a new dispatcher each time, and keeps the last one to look at."""

    def many(self, model, questions, **options):
        """Each outcome is a reply or an error. `model` may be a list, one for each question."""
        models = model if isinstance(model, list) else [model] * len(questions)

        async def outcome(model, question):
            if isinstance(question, str):
                question = Request(({"role": "user", "content": question},), (TOOL,))
            try:
                return await self.dispatcher.ask(model, question)
            except ProviderError as error:
                return error

        async def main():
            async with Dispatcher(Options(**options)) as self.dispatcher:
                # A deadlock then fails its test instead of hanging the suite.
                return await asyncio.wait_for(asyncio.gather(*map(outcome, models, questions)), 120)

        return asyncio.run(main())

    def __call__(self, model, question="Trains from York?", **options):
        return self.many(model, [question], **options)[0]


@pytest.fixture
def ask():
    return Asker()
