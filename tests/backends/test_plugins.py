"""Models that run inside the process."""

import time
from importlib.metadata import EntryPoint, EntryPoints

import pytest

from whichtool.backends import plugin, registry
from whichtool.types.settings import Model
from whichtool.util.errors import SetupError

MODEL = Model(model="toy/small")


class Toy:
    concurrency = 1
    timeout = 5.0

    def __init__(self):
        self.weights, self.loading, self.prepared, self.asked = "v1", 0, 0, []

    def fingerprint(self, name):
        if name != "small":
            raise SetupError(f"no toy {name}")
        return self.weights

    def prepare(self, name):
        self.prepared += 1
        time.sleep(self.loading)

    def handler(self):
        from litellm import ModelResponse
        from litellm.llms.custom_llm import CustomLLM, CustomLLMError

        asked = self.asked

        class Handler(CustomLLM):
            async def acompletion(self, *, messages, optional_params, **more):
                asked.append(optional_params)
                if messages[0]["content"] == "long":
                    raise CustomLLMError(400, "the prompt is beyond the context")
                return ModelResponse(choices=[{"message": {"content": "Hi"}}])

        return Handler()


@pytest.fixture
def toy(monkeypatch):
    toy = Toy()
    for module in (registry, plugin):
        monkeypatch.setattr(module, "plugins", lambda: EntryPoints([EntryPoint("toy", "toy", "g")]))
    monkeypatch.setattr(EntryPoint, "load", lambda self: toy)
    return toy


def test_it_is_free_and_prepared_only_to_be_asked(toy, ask):
    reply = ask(MODEL, max_cost=0)
    assert (reply.text, reply.cost, ask.dispatcher.concurrency(MODEL)) == ("Hi", 0, 1)
    assert "strict" not in toy.asked[0]["tools"][0]["function"]
    assert (ask(MODEL).cached, toy.prepared) == (True, 1)
    toy.weights, toy.loading = "v2", 0.6
    assert not ask(MODEL, timeout=0.5).cached


def test_a_prompt_beyond_its_context_fails_that_request_alone(toy, ask):
    long, short = ask.many(MODEL, ["long", "short"])
    assert (str(long), short.text) == ("the prompt is beyond the context", "Hi")
    assert (len(toy.asked), ask.dispatcher.stopped) == (2, {})


def test_an_unknown_name_stops_the_model(toy, ask):
    ask(Model(model="toy/huge"))
    assert ask.dispatcher.stopped == {"toy/huge": "no toy huge"}
