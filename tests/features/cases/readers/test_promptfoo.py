import pytest

import whichtool
from trains import TOOLS

CONFIG = """\
prompts:
  - file://chat.json
  - Another wording of {{ask}}
providers:
  - id: openai:chat:some-model
    config: {tools: file://tools.yaml}
extensions: [file://hooks.js]
defaultTest:
  vars: {day: Monday}
  assert: [{type: is-valid-openai-tools-call}]
tests:
  - description: script
    vars: {ask: 'From "York"?'}
    assert:
      - type: javascript
        value: >-
          output[0].function.name === 'find_trains'
          && JSON.parse(output[0].function.arguments).guests === 2
      - {type: icontains, value: york, transform: 'JSON.parse(output[0].function.arguments).origin'}
      - {type: llm-rubric, value: Is polite}
  - vars: {ask: [Both please., Do both.]}
    assert: [{type: tool-call-f1, value: 'refund, find_trains'}]
  - vars: {ask: Refund T1., ticket: T1}
    assert:
      - {type: 'trajectory:tool-args-match', value: {name: refund, args: {ticket: '{{ticket}}'}}}
      - {type: 'not-trajectory:tool-used', value: find_trains}
  - vars: {ask: Nothing asserted.}
  - vars: {other: A variable is missing.}
    assert: [{type: tool-call-f1, value: refund}]
  - file://more.csv
  - file://make.py
"""
CHAT = '[{"role": "system", "content": "It is {{day}}."}, {"role": "user", "content": "{{ask}}"}]'


def test_tool_assertions_are_carried_over_and_everything_else_is_listed(cli, write):
    write("p/tools.yaml", TOOLS.removeprefix("tools:\n"))
    write("p/chat.json", CHAT)
    write("p/more.csv", "ask,__expected\nThanks.,finish-reason:stop\n")
    done = cli("import", write("p/promptfooconfig.yaml", CONFIG), "--out", "s.yaml", "--json").json
    suite = whichtool.load_suite("s.yaml")
    both = [("refund", None), ("find_trains", None)]
    assert [
        (case.question, [(call.tool, call.args) for call in case.expect[0]]) for case in suite.cases
    ] == [
        ('From "York"?', [("find_trains", {"guests": 2, "origin": {"$regex": "(?i).*york.*"}})]),
        ("Both please.", both),
        ("Do both.", both),
        ("Refund T1.", [("refund", {"ticket": "T1"})]),
        ("Thanks.", []),
    ]
    assert (suite.cases[0].id, suite.cases[0].system) == ("script", "It is Monday.")
    assert suite.cases[3].forbid == ("find_trains",)
    messages = [*done["skipped"], *done["warnings"]]
    lines = {3: "prompt", 5: "provider", 7: "extensions", 20: "llm-rubric"}
    lines |= {27: "which tool", 28: "'ask' is undefined", 31: "is code"}
    assert len(messages) == len(lines)
    for number, cause in lines.items():
        assert any(f"yaml:{number}: " in message and cause in message for message in messages)


SUBTLE = """\
prompts: ['{{ask}}']
tests:
  - vars: {ask: [file://ask.txt, 'Refund {{ticket}}.', 'Is {{ odd }} a ticket?'], ticket: T1}
    assert:
      - {type: icontains, value: refund}
      - {type: tool-call-f1, value: find_trains, weight: 0}
      - {type: 'trajectory:tool-args-match', value: {name: refund, args: {ticket: T1}}}
      - {type: 'trajectory:tool-args-match', value: {name: refund, args: {ticket: T2}}}
"""


def test_variables_are_filled_in_and_doubtful_assertions_are_named(cli, write):
    write("ask.txt", "Money back.\n")
    tools = write("tools.yaml", TOOLS)
    done = cli("import", write("p.yaml", SUBTLE), "--out", "s.yaml", "--tools", tools)
    cases = whichtool.load_suite("s.yaml").cases
    assert [case.question for case in cases] == [
        "Money back.",
        "Refund T1.",
        "Is {{ odd }} a ticket?",
    ]
    assert [(call.tool, call.args) for call in cases[0].expect[0]] == [("refund", {"ticket": "T1"})]
    for cause in ("read as the tool", "`weight: 0`", "already checks `ticket`"):
        assert cause in done.err


def named(index, name):
    return {"type": "javascript", "value": f"output[{index}].function.name === '{name}'"}


def used(*names, kind="tool-call-f1"):
    return {"type": kind, "value": names}


def equals(value, part=".x"):
    transform = f"JSON.parse(output[0].function.arguments){part}"
    return {"type": "equals", "value": value, "transform": transform}


SEQUENCE = "trajectory:tool-sequence"
A_WITH_X = {"type": "trajectory:tool-args-match", "value": {"name": "a", "args": {"x": "1"}}}


@pytest.mark.parametrize(
    ("checks", "calls", "ordered", "listed"),
    [
        ([used("a", "b"), named(0, "b")], "b a", True, None),
        ([used("b", kind="trajectory:tool-used"), named(0, "a")], "a b", True, None),
        ([named(1, "b"), named(0, "a")], "a b", True, None),
        ([A_WITH_X, named(0, "b")], "b a=1", True, None),
        ([equals("1"), used("b"), named(0, "a")], "a=1 b", True, None),
        ([equals("1"), used("a")], "a=1", False, None),
        ([equals("1"), used("b", "a", kind=SEQUENCE)], "b=1 a", True, "in one reply"),
        ([used("a"), equals("file://x.txt")], "a=hello", False, None),
        ([used("a"), equals("file://x.py")], "a", False, "is code"),
        ([used("a", "b", "c"), named(0, "c")], "c a b", False, "position is ignored"),
        ([used("a", "b"), equals("1")], "a b", False, "says which tool"),
        ([named(0, "a"), named(0, "b")], "a", False, "expects `a` there"),
        ([used("a"), equals("1"), equals({"x": "2"}, "")], "a=1", False, "already checks `x`"),
        ([A_WITH_X, equals("2")], "a=2", False, "two assertions check `x`"),
        ([used("a", "b", kind=SEQUENCE), used("b", "a", kind=SEQUENCE)], "a b", True, "already"),
        ([used("a", "b", kind=SEQUENCE), named(0, "b")], None, False, "disagree about the order"),
    ],
)
def test_assertions_add_up_and_none_replaces_another(checks, calls, ordered, listed, cli, write):
    write("x.txt", "hello\n")
    schema = {"type": "object", "properties": {"x": {"type": "string"}}}
    write("t.json", {"tools": [{"name": name, "parameters": schema} for name in "abc"]})
    config = write("p.json", {"prompts": ["Go."], "tests": [{"assert": checks}]})
    done = cli("import", config, "--out", "s.yaml", "--tools", "t.json")
    assert listed in done.err if listed else not done.err
    assert done.code == (0 if calls else 2)
    if calls:
        (case,) = whichtool.load_suite("s.yaml").cases
        found = ["=".join([call.tool, *(call.args or {}).values()]) for call in case.expect[0]]
        assert (" ".join(found), case.ordered) == (calls, ordered)
