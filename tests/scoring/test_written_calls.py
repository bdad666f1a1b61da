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
        'water_bed[ARGS]{"bed": "north"}',
        'I will do that now.water_bed[ARGS]{"bed": "north"}',
        'water_bed[CALL_ID]a1b2c3[ARGS]{"bed": "north"}',
        "list_beds[ARGS]{}",
        'invented[ARGS]{"x": 1}',
        'water_bed⟦input⟧{"bed": "north"}',
        'water_bed|args|{"bed": "north"}',
        'water_bed\n```json\n{"bed": "north"}\n```',
        "Let me check the beds declaration:default_api:water_bed{bed:north}",
        '<|channel|>commentary to=water_bed <|constrain|>json<|message|>{"bed":"north"}',
        '<call name="list_beds"/>',
        "Tool call: list_beds()",
        '[Calling tool water_bed with {"bed": "north"}]',
        'One moment.\nCalled `water_bed` with arguments: {"bed": "north"}',
        "Action: water_bed[north]",
        '<water_bed bed="north"/>',
        "<list_beds/>",
        '>>>water_bed\n{"bed": "north"}',
        '✿FUNCTION✿: water_bed\n✿ARGS✿: {"bed": "north"}',
        'functions.water_bed:0{"bed": "north"}',
        '**water_bed(bed="north")**',
        "```yaml\ntool: water_bed\nargs:\n  bed: north\n```",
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
        "Use a List<Function>, or the route /api/<function>/<id>.",
        '```json\n{"name": "Launch", "args": ["--fast"]}\n```',
        "I would call:\n\n`water_bed(bed)`\n\nWhich bed is it?",
        "```python\ndef search(x):\n    return x\n\nprint(search(2))\n```",
        "Tools:\n- water_bed(bed: string)\n- list_beds()",
        "My tools:\n\n**water_bed** (bed: north|south)\nWaters a bed.",
        "1. water_bed (bed: which one)",
        'Calling water_bed with {"bed": "north"} would flood it.',
        "water_bed (the watering tool) needs one thing. bed: its name.",
        "[search](https://example.com/find?query=beds)",
        "Usage: water_bed [ARGS]",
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


@pytest.mark.parametrize("step", ["search:1", "retrieve:1", "prefix:x_"])
def test_a_written_call_fails_also_when_its_tool_is_hidden_or_renamed(step):
    answer = reply(text='water_bed(bed="north")')
    assert score(TOOLS, [], answer, steps=[step]).failure == "malformed_call"
