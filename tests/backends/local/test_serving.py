import asyncio
import weakref
from threading import Event

import pytest

from whichtool.backends.local.provider import LocalProvider

TOOLS = [{"type": "function", "function": {"name": "ping", "description": "<|im_start|>"}}]


@pytest.fixture
def provider(tiny, monkeypatch):
    monkeypatch.setenv("LITELLM_OFFLINE_MODE", "true")  # or importing it fetches a price table
    monkeypatch.setenv("LITELLM_MODE", "PRODUCTION")
    provider = LocalProvider()
    provider.prepare("tiny")
    return provider


@pytest.fixture
def script_reply(provider, monkeypatch):
    """Makes the model choose the tokens of a text, and then end its turn."""

    def script(text):
        model = provider._loaded
        tokens = iter([*model._prompter.encode(text), model._end_token])
        monkeypatch.setattr(
            "whichtool.backends.local.chat.make_sampler", lambda *_: lambda _: next(tokens)
        )

    return script


def ask_async(provider, question="Hi", model="tiny", **params):
    messages = [{"role": "user", "content": question}]
    return provider.handler().acompletion(model=model, messages=messages, optional_params=params)


def ask(*args, **params):
    return asyncio.run(ask_async(*args, **params))


def test_a_call_comes_back_native_with_true_counts_and_the_version(provider, script_reply):
    reply = '<tool_call>[{"name": "ping", "arguments": {}}]</tool_call>'
    script_reply(reply)
    response = ask(provider, tools=TOOLS)
    (call,) = response.choices[0].message.tool_calls
    assert (call.function.name, call.function.arguments) == ("ping", "{}")
    assert response.choices[0].finish_reason == "tool_calls"
    assert response.usage.completion_tokens == len(reply) + 1
    assert response.model == provider.fingerprint("tiny")


def test_without_tools_call_markup_is_only_text(provider, script_reply):
    script_reply("<tool_call>[]</tool_call>")
    response = ask(provider)
    assert response.choices[0].message.content == "<tool_call>[]</tool_call>"
    assert response.choices[0].finish_reason == "stop"
    text = "system\nYou are a helpful assistant.\nuser\nHi\nassistant\n"
    assert response.usage.prompt_tokens == len(text) + 5


@pytest.mark.parametrize(
    ("params", "count", "expected"),
    [
        ({"max_tokens": 5}, "completion_tokens", 5),
        ({"max_tokens": 4096, "tools": TOOLS}, "completion_tokens", 320),
        ({"max_tokens": 4096}, "total_tokens", 1024),
    ],
)
def test_a_reply_that_does_not_end_is_cut_off_and_says_so(
    provider, script_reply, params, count, expected
):
    script_reply("a" * 2000)
    response = ask(provider, **params)
    assert getattr(response.usage, count) == expected
    assert response.choices[0].finish_reason == "length"


def test_a_prompt_beyond_the_context_is_a_bad_request(provider):
    from litellm.llms.custom_llm import CustomLLMError

    with pytest.raises(CustomLLMError, match=r"has 2,057 tokens.*window is 1,024") as caught:
        ask(provider, "a" * 2000)
    assert caught.value.status_code == 400


@pytest.mark.parametrize(("model", "arguments"), [("tiny-granite", "{}"), ("tiny", '"{}"')])
def test_quoted_arguments_are_read_where_they_are_the_models_form(
    provider, script_reply, model, arguments
):
    script_reply('<tool_call>\n{"name": "ping", "arguments": "{}"}\n</tool_call>')
    (call,) = ask(provider, model=model, tools=TOOLS).choices[0].message.tool_calls
    assert call.function.arguments == arguments


def test_one_model_leaves_memory_before_the_next_is_loaded(provider, monkeypatch):
    from whichtool.backends.local import chat

    first, network, alive = weakref.ref(provider._loaded), chat.Network, []
    monkeypatch.setattr(chat, "Network", lambda *args: alive.append(first()) or network(*args))
    for model in ("tiny-granite", "tiny"):
        assert ask(provider, model=model, max_tokens=1).model == provider.fingerprint(model)
    assert alive == [None, None]


def test_sampling_varies_unless_it_is_seeded(provider):
    def replies(**params):
        responses = [ask(provider, max_tokens=12, **params) for _ in range(3)]
        return len({response.choices[0].message.content for response in responses})

    assert replies(temperature=0) == 1
    assert replies(temperature=1, seed=4) == 1
    assert replies(temperature=1) > 1


def test_the_loop_stays_free_and_cancelling_stops_the_generation(provider, monkeypatch):
    started, cancelled, chosen = Event(), Event(), []

    def choose(logits):
        started.set()
        chosen.append(cancelled.wait(10))
        return 70

    monkeypatch.setattr("whichtool.backends.local.chat.make_sampler", lambda *_: choose)

    async def cancel():
        task = asyncio.create_task(ask_async(provider))
        await asyncio.to_thread(started.wait, 10)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    asyncio.run(cancel())
    assert chosen == [True]


def test_a_greedy_repeat_is_the_same_reply_for_no_more_work(provider, monkeypatch):
    from whichtool.backends.local.decoding import Network

    first = ask(provider, max_tokens=4).choices[0].message.content
    steps, step = [], Network.step
    monkeypatch.setattr(Network, "step", lambda *args: steps.append(1) or step(*args))
    assert (ask(provider, max_tokens=4).choices[0].message.content, steps) == (first, [])
    ask(provider, "Another", max_tokens=4)
    assert steps
