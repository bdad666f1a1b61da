"""Calls that a model wrote as text, against prose that mentions a tool."""

import pytest

from judging import reply, score, tool

TOOLS = [
    tool("water_bed", ["bed"], bed="string"),
    tool("list_beds"),
    tool("search", query="string"),
]


@pytest.mark.parametrize(
    "text",
    [
        "<｜DSML｜tool_calls>...",
        "declaration:default_api:water_bed{bed:north}",
        'On it.\n<｜X｜run name="water_bed">\n<｜X｜value name="bed">north</｜X｜value>',
        "<|go|>water_bed\n<key>bed</key><value>north</value>",
        'Sure! @@water_bed<<{"bed": "the north one"}>>',
        "call:list_beds{}",
        "⟦use⟧::water_bed[bed=north]",
        '{"do": "water_bed", "with": {"bed": "north"}}',
    ],
)
def test_a_call_in_any_syntax_is_no_correct_silence(text):
    assert score(TOOLS, [], reply(text=text)).failure == "malformed_call"


@pytest.mark.parametrize(
    "text",
    [
        "I can use water_bed when you tell me which bed: north or south?",
        'You could call water_bed(bed="north") yourself.',
        "Tools:\n- water_bed(bed: string)\n- list_beds()",
        "1. water_bed (bed: which one)",
        "water_bed (the watering tool) needs one thing. bed: its name.",
        "| water_bed | (bed: string) |",
        "See [search](https://example.com/?query=beds) for more.",
        "您可以使用water_bed(bed=north)来浇水。",
        "water_bed{bed:north} is how it would look, but I will not run it.",
    ],
)
def test_prose_may_mention_a_tool(text):
    assert score(TOOLS, [], reply(text=text)).passed


def test_a_key_given_twice_is_said_in_the_reason():
    twice = score(TOOLS, ["water_bed"], reply(("water_bed", '{"bed": "a", "bed": "b"}')))
    assert (twice.valid, twice.failure) == (False, "malformed_call")
    assert twice.reason == 'bed: got "b", which repeats the key "bed", first given as "a"'
    assert score(TOOLS, ["water_bed"], reply(("water_bed", '{"bed": "a", "bed": "a"}'))).passed


def test_thinking_in_a_stored_reply_is_not_the_answer():
    assert score(
        TOOLS, [], reply(text="<think>maybe <tool_call> no.</think>You are welcome.")
    ).passed
