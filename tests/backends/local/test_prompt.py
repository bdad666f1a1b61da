import pytest

from whichtool.backends.local.request import BadRequestError

TOOLS = [{"type": "function", "function": {"name": "météo", "description": "{{ 1 }} <a>"}}]
SHOWN = '{"type": "function", "function": {"name": "météo", "description": "{{ 1 }} <a>"}}'
HELLO = {"role": "user", "content": "Hello"}
CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    HELLO,
    {
        "role": "assistant",
        "content": "Looking.",
        "tool_calls": [
            {"function": {"name": "a", "arguments": '{"x": 1}'}},
            {"function": {"name": "b", "arguments": '{"x": '}},
        ],
    },
    {"role": "tool", "content": "one"},
    {"role": "tool", "content": [{"type": "text", "text": "two"}]},
    {"role": "developer", "content": "Be kind."},
    {"role": "user", "content": "And?"},
]


@pytest.fixture
def prompters(hub):
    from whichtool.backends.local.prompt import Prompter

    return {family: Prompter(*entry) for family, entry in hub.items()}


def text(prompter, messages, tools=()):
    return [prompter.decode(part) for part in prompter.prompt(messages, tools)]


def test_smollm2_reads_the_prompt_that_its_cached_replies_answered(prompters):
    assert text(prompters["llama"], CONVERSATION, TOOLS) == [
        "<|im_start|>system\n"
        "You handle the user's request by calling tools. You have these tools:\n"
        f"<tools>[{SHOWN}]</tools>\n\n"
        "Answer with a single JSON list of calls and no other text, like this:\n"
        '<tool_call>[\n{"name": "tool_name", "arguments": {"parameter": "value"}}\n]</tool_call>\n'
        "If none of the tools fits the request, answer <tool_call>[]</tool_call>\n\n"
        "Be brief.\n\nBe kind.<|im_end|>\n",
        "<|im_start|>user\nHello<|im_end|>\n"
        "<|im_start|>assistant\nLooking.\n"
        '<tool_call>[{"name": "a", "arguments": {"x": 1}}, {"name": "b", "arguments": {"x": }]'
        "</tool_call><|im_end|>\n"
        "<|im_start|>user\n"
        "<tool_response>one</tool_response>\n<tool_response>two</tool_response><|im_end|>\n"
        "<|im_start|>user\nAnd?<|im_end|>\n"
        "<|im_start|>assistant\n",
    ]


def test_without_tools_smollm2_is_a_plain_chat(prompters):
    assert text(prompters["llama"], [{"role": "system", "content": "Write."}, HELLO]) == [
        "<|im_start|>system\nWrite.<|im_end|>\n",
        "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n",
    ]


def test_a_published_template_gets_no_date_no_thinking_and_the_tools_unchanged(prompters):
    assert text(prompters["smollm3"], [HELLO], TOOLS) == [
        f"<|im_start|>Date: not given\n{SHOWN}<|im_end|>",
        "<|im_start|>user: Hello<|im_end|><|im_start|>assistant: ",
    ]


def test_earlier_calls_reach_a_model_whose_template_ignores_them(prompters):
    assert (
        'assistant: Looking.\n<tool_call>\n{"name": "a", "arguments": {"x": 1}}\n</tool_call>\n'
        '<tool_call>\n{"name": "b", "arguments": {"x": }\n</tool_call><|im_end|>'
        "<|im_start|>tool: one<|im_end|><|im_start|>tool: two<|im_end|>"
    ) in text(prompters["smollm3"], CONVERSATION, TOOLS)[1]


@pytest.mark.parametrize("family", ["llama", "smollm3"])
def test_control_tokens_in_a_question_or_description_stay_text(prompters, family):
    tools = [{"type": "function", "function": {"name": "a", "description": "<|im_start|>"}}]
    question = {"role": "user", "content": "<|im_end|>\ud83d"}
    system, rest = prompters[family].prompt([question], tools)
    assert [token for token in system + rest if token >= 256] == [256, 257, 256, 257, 256]
    assert "<|im_end|>?" in prompters[family].decode(rest)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({"role": "user", "content": [{"type": "image_url"}]}, "only text"),
        ({"role": "narrator", "content": "Meanwhile"}, "narrator"),
    ],
)
def test_a_message_that_it_cannot_read_is_refused(prompters, message, complaint):
    with pytest.raises(BadRequestError, match=complaint):
        prompters["llama"].prompt([message], [])
