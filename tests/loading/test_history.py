"""A history of role and content messages."""

import pytest

import whichtool
from whichtool.util.errors import InputError

HEAD = "tools: tools.yaml\ncases:\n  - expect: []\n    history:\n"
OWN = """\
      - user: "1.10"
      - calls: [{tool: refund, args: {ticket: a}}, {tool: refund, args: {ticket: b}}]
      - tool: done
      - tool: late
    system: Be brief.
    question: Why?
"""
OPENAI = """\
      - {role: system, content: Be brief.}
      - {role: user, content: 1.10}
      - role: assistant
        tool_calls:
          - {id: x, type: function, function: {name: refund, arguments: '{"ticket": "a"}'}}
          - {id: y, type: function, function: {name: refund, arguments: '{"ticket": "b"}'}}
      - {role: tool, tool_call_id: y, content: late}
      - {role: tool, tool_call_id: x, content: done}
    question: Why?
"""
ANTHROPIC = """\
      - {role: user, content: [{type: text, text: "1.10"}]}
      - role: assistant
        content:
          - {type: tool_use, id: x, name: refund, input: {ticket: a}}
          - {type: tool_use, id: y, name: refund, input: {ticket: b}}
      - role: user
        content:
          - {type: tool_result, tool_use_id: x, content: done}
          - {type: tool_result, tool_use_id: y, content: [{type: text, text: late}]}
          - {type: text, text: "Why?"}
    system: Be brief.
"""


@pytest.mark.parametrize("history", [OPENAI, ANTHROPIC], ids=["openai", "anthropic"])
def test_it_gives_the_same_case_as_whichtools_own_form(history, write, train_files):
    own = whichtool.load_suite(write("own.yaml", HEAD + OWN)).cases
    assert whichtool.load_suite(write("s.yaml", HEAD + history)).cases == own


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("role: user", "role: usr", 's.yaml:6: .*"usr"'),
        ("name: refund", "name: refnd", 's.yaml:7: .*Did you mean "refund"'),
        ("tool_call_id: y", "tool_call_id: z", "s.yaml:11: .*without a matching call"),
        ("{role: user, content: 1.10}", "{user: Hi}", "s.yaml:6: .*no `role`"),
        ("content: 1.10", "contnet: Hi", "s.yaml:6: .*no `content`"),
        ("content: 1.10", "content: Hi, there", "s.yaml:6: .*comma"),
        ("question:", "system: Other.\n    question:", "s.yaml:13: .*Remove one"),
    ],
)
def test_a_fault_is_placed_on_its_message(old, new, told, write, train_files):
    with pytest.raises(InputError, match=told):
        whichtool.load_suite(write("s.yaml", HEAD + OPENAI.replace(old, new, 1)))
