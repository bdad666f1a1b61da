import json

import pytest

from whichtool.backends.local.prompt import turns
from whichtool.backends.local.request import BadRequestError, read_request

TOOLS = [{"type": "function", "function": {"name": "météo", "description": "{tools} {0}"}}]
HELLO = {"role": "user", "content": "Hello"}


def test_tools_are_shown_unchanged_before_the_system_text():
    system, question = turns([{"role": "system", "content": "Be brief."}, HELLO], TOOLS)
    shown = system.text.partition("<tools>")[2].partition("</tools>")[0]
    assert json.loads(shown) == TOOLS
    assert "météo" in shown
    assert system.text.endswith("\n\nBe brief.")
    assert question == ("user", "Hello")


def test_without_tools_it_is_a_plain_chat():
    assert turns([{"role": "system", "content": "Write."}, HELLO], []) == [
        ("system", "Write."),
        ("user", "Hello"),
    ]


def test_earlier_calls_are_in_the_models_own_form_and_their_results_share_a_turn():
    calls = [
        {"function": {"name": "a", "arguments": '{"x": 1}'}},
        {"function": {"name": "b", "arguments": '{"x": '}},
    ]
    messages = [
        HELLO,
        {"role": "assistant", "content": "Looking.", "tool_calls": calls},
        {"role": "tool", "content": "one"},
        {"role": "tool", "content": [{"type": "text", "text": "two"}]},
        {"role": "user", "content": "And?"},
    ]
    assert turns(messages, TOOLS)[2:] == [
        (
            "assistant",
            'Looking.\n<tool_call>[{"name": "a", "arguments": {"x": 1}}, '
            '{"name": "b", "arguments": {"x": }]</tool_call>',
        ),
        ("user", "<tool_response>one</tool_response>\n<tool_response>two</tool_response>"),
        ("user", "And?"),
    ]


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({"role": "user", "content": [{"type": "image_url"}]}, "only text"),
        ({"role": "narrator", "content": "Meanwhile"}, "narrator"),
    ],
)
def test_a_message_that_it_cannot_read_is_refused(message, complaint):
    with pytest.raises(BadRequestError, match=complaint):
        turns([message], [])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("top_p", 0.5),
        ("stop", ["."]),
        ("tool_choice", "required"),
        ("parallel_tool_calls", False),
        ("response_format", {"type": "json_object"}),
        ("max_tokens", 0),
        ("max_tokens", "many"),
        ("temperature", -1),
        ("temperature", float("nan")),
        ("seed", 1.5),
    ],
)
def test_a_parameter_that_it_cannot_honour_is_refused(key, value):
    with pytest.raises(BadRequestError, match=key):
        read_request([HELLO], {key: value})


def test_parameters_that_change_nothing_are_accepted():
    params = {"tool_choice": "auto", "stream": False, "stop": None, "max_completion_tokens": 9}
    request = read_request([HELLO], params)
    assert (request.max_tokens, request.temperature) == (9, 0)
