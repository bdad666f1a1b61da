import pytest

from whichtool.backends.local.parsing import parse_reply
from whichtool.types.trial import Call

A = '{"name": "a", "arguments": {"x": 1.0}}'
CALL = Call("a", '{"x": 1.0}')


@pytest.mark.parametrize(
    ("reply", "text", "calls"),
    [
        (f"<tool_call>[{A}]</tool_call>", "", [CALL]),
        (f"<tool_call>\n[{A},\n{A}]\n</tool_call>\n", "", [CALL, CALL]),
        (f"<tool_call>{A}</tool_call><tool_call>[{A}]</tool_call>", "", [CALL, CALL]),
        (f"Sure. <tool_call>[{A}]</tool_call>Done.", "Sure. Done.", [CALL]),
        ("None fits. <tool_call>[]</tool_call>", "None fits.", []),
        ('<tool_call>[{"name": "a", "arguments": "{}"}]</tool_call>', "", [Call("a", '"{}"')]),
        (
            '<tool_call>[{"name": "a", "arguments": {"x": "</tool_call> é"}}]</tool_call>',
            "",
            [Call("a", '{"x": "</tool_call> é"}')],
        ),
    ],
)
def test_well_formed_calls_are_separated_from_the_text(reply, text, calls):
    assert parse_reply(reply) == (text, calls)


def test_an_empty_list_is_an_answer_without_markup():
    text, calls = parse_reply("<tool_call>[]</tool_call>")
    assert text.strip()
    assert "tool_call" not in text
    assert calls == []


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Which city?",
        f"[{A}]",
        f"<tool_call>[{A}]",
        f"<tool_call>[{A}</tool_call>",
        f"<tool_call>[{A}]</tool_call><tool_call>[{{",
        f"<tool_call>[{A}]</tool_call>[{A}]</tool_call>",
        f"<tool_call>[{A}, 3]</tool_call>",
        "<tool_call></tool_call>",
        '<tool_call>[{"name": "a"}]</tool_call>',
        '<tool_call>[{"name": null, "arguments": {}}]</tool_call>',
        '<tool_call>[{"name": "a", "arguments": {}, "x": 1}]</tool_call>',
        '<tool_call>[{"name": "a", "arguments": {"x": 1, "x": 2}}]</tool_call>',
        '<tool_call>[{"name": "a", "arguments": {"x": NaN}}]</tool_call>',
        '<tool_call>[{"name": "a", "arguments": {"x": "\\ud83d"}}]</tool_call>',
    ],
)
def test_anything_else_stays_text_as_it_came(reply):
    assert parse_reply(reply) == (reply, [])


@pytest.mark.parametrize(
    ("written", "arguments"),
    [(r'"{\n  \"x\": 1\n}"', '{\n  "x": 1\n}'), ('{"x": 1}', '{"x": 1}'), ('"{x"', "{x")],
)
def test_quoted_arguments_are_unquoted_and_not_repaired(written, arguments):
    reply = f'<tool_call>\n{{"name": "a", "arguments": {written}}}\n</tool_call>'
    assert parse_reply(reply, quoted=True) == ("", [Call("a", arguments)])
