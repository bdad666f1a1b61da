import json
import sys
from pathlib import Path

import pytest

from whichtool.cli import main
from whichtool.engine.results import open_run
from whichtool.features.run.recorded import score_replies
from whichtool.util.errors import InputError

SUITE = """
tools:
  - name: garden.dig
    parameters: {type: object, properties: {depth: {type: integer}}}
cases:
  - {id: dig, question: Dig 3 deep., expect: {tool: garden.dig, args: {depth: 3}}}
  - {id: thanks, question: Thanks., expect: []}
"""
CALL = {"name": "garden.dig", "arguments": {"depth": 3}}
WIRE = {"name": "garden_dig", "arguments": '{"depth": 3}'}
CHAT = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"type": "function", "function": WIRE}],
}
ITEM = {"type": "function_call", "call_id": "c"} | WIRE
BLOCK = {"type": "tool_use", "id": "t", "name": "garden_dig", "input": {"depth": 3}}
DIG = {"case_id": "dig", "tool_calls": [CALL]}
THANKS = {"case_id": "thanks", "tool_calls": []}


@pytest.fixture
def replies(write):
    write("s.yaml", SUITE)
    return lambda *lines: write(
        "r.jsonl", "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    )


@pytest.fixture
def score(cli):
    return lambda *more: cli("score", "s.yaml", "--replies", "r.jsonl", "--out", "run", *more)


def outcomes(file, case_id):
    results = score_replies("s.yaml", file).results
    return [r.score.failure or "passed" for r in results if r.trial.case_id == case_id]


def test_a_right_call_passes_in_every_form(replies):
    forms = [
        {"tool_calls": [CALL], "anything": "else", "output": {"rows": 2}, "choices": [1, 2]},
        *({"tool_calls": [call]} for call in (WIRE, ITEM, BLOCK)),
        CHAT,
        {"message": CHAT},
        {"function_call": WIRE},
        {"output": [ITEM | {"type": "mcp_call"}]},
        {"content": [BLOCK | {"type": "mcp_tool_use"}]},
        {"response": {"choices": [{"message": CHAT, "finish_reason": "tool_calls"}]}},
        {"output": [{"type": "reasoning"}, ITEM], "text": {"format": {}}, "error": None},
        {"content": [{"type": "text", "text": "On it."}, BLOCK], "stop_reason": "tool_use"},
        {"content": [BLOCK], "tool_calls": [{"name": "garden_dig", "args": {"depth": 3}}]},
    ]
    file = replies(*({"case_id": "dig"} | form for form in forms))
    assert outcomes(file, "dig") == ["passed"] * len(forms)


def test_only_a_whole_reply_without_an_attempt_is_a_right_silence(replies):
    words = [{"type": "message", "content": [{"type": "output_text", "text": "Welcome."}]}]
    table = [
        ({"tool_calls": []}, "passed"),
        ({"text": "Welcome.\u2028"}, "passed"),
        ({"output": words}, "passed"),
        ({"tool_calls": [], "text": ""}, "empty_reply"),
        ({"content": "Wel", "stop_reason": "max_tokens"}, "truncated"),
        ({"output": words, "incomplete_details": {"reason": "max_output_tokens"}}, "truncated"),
        ({"message": {"content": None, "refusal": "No."}}, "refused"),
        ({"tool_calls": [{"type": "function", "function": None}]}, "malformed_call"),
        ({"tool_calls": [WIRE | {"arguments": '{"depth": \ud800'}]}, "malformed_call"),
        ({"tool_calls": [7]}, "malformed_call"),
        (
            {"content": "Hm.", "invalid_tool_calls": [{"name": "garden_dig", "args": "{"}]},
            "malformed_call",
        ),
        ({"tool_calls": [], "text": f"<tool_call>{json.dumps(CALL)}"}, "malformed_call"),
    ]
    file = replies(*({"case_id": "thanks"} | form for form, _ in table))
    assert outcomes(file, "thanks") == [outcome for _, outcome in table]


def test_the_run_is_ordinary_and_lines_take_the_free_repeats(replies, score, cli):
    replies(DIG, DIG | {"repeat": 0}, DIG, THANKS | {"repeat": 7})
    assert score().code == 0
    run = open_run(Path("run"))
    assert run.manifest.recorded
    assert sorted((r.trial.case_id, r.trial.repeat) for r in run.results) == [
        *(("dig", repeat) for repeat in range(3)),
        ("thanks", 7),
    ]
    assert Path("run/report.html").exists()
    assert cli("report", "run").code == 0


def test_a_case_without_a_reply_is_an_error_for_each_model(replies, score):
    outage = THANKS | {"error": {"message": "overloaded"}}
    replies(DIG, outage, DIG | {"model": "b"})
    assert score("-m", "a").code == 3
    errors = {r.trial.model: r.trial.error for r in open_run(Path("run")).results if not r.score}
    assert "overloaded" in errors["a"]
    assert "no reply" in errors["b"]


def test_a_selection_sets_other_lines_aside_and_a_floor_sets_the_exit_code(replies, score):
    replies(THANKS, DIG | {"tool_calls": []})
    assert score("--case", "dig", "--min-pass", "0.5").code == 1
    assert [r.trial.case_id for r in open_run(Path("run")).results] == ["dig"]


def test_bad_lines_are_reported_together_and_nothing_is_written(replies, score):
    table = [
        ("{", "not JSON"),
        ("[]", "not a JSON object"),
        ({"tool_calls": []}, "case_id"),
        (DIG | {"case_id": "digg"}, 'Did you mean "dig"'),
        (DIG | {"repeat": -1}, "whole number"),
        (DIG | {"repeat": 1}, "already on line 1"),
        ({"case_id": "dig"}, "no reply"),
        ({"case_id": "dig", "text": "Sure.", "toolCalls": [CALL]}, 'Did you mean "tool_calls"'),
        (DIG | {"tool_calls": "dig"}, "Give a list"),
        ({"case_id": "dig", "choices": [{}, {}]}, "2 choices"),
        ({"case_id": "dig", "content": [{"toolUse": CALL}]}, "without a `type`"),
        (DIG | {"tool_calls": [{"tool": "garden.dig", "args": {}}]}, 'Did you mean "name"'),
        (
            DIG | {"tool_calls": [{"function": "garden.dig", "arguments": {}}]},
            'Did you mean "name"',
        ),
        ({"case_id": "dig", "content": [{"type": "tool-call", "toolName": "a"}]}, '"toolName"'),
        (DIG | {"tool_calls": [{"name": "a", "params": {"depth": 3}}]}, 'Did you mean "arguments"'),
    ]
    replies(DIG | {"repeat": 1}, *(line for line, _ in table))
    done = score()
    assert done.code == 2
    said = [line for line in done.err.splitlines() if "r.jsonl:" in line]
    for number, (line, (_, cause)) in enumerate(zip(said, table, strict=True), 2):
        assert f"r.jsonl:{number}: " in line
        assert cause in line
    assert not Path("run").exists()


def test_an_empty_file_is_not_a_success(replies, score):
    replies("")
    assert score().code == 2


def test_an_error_inside_a_response_is_not_a_wrong_answer(replies):
    failed = {"status": "failed", "error": {"message": "overloaded"}, "output": []}
    file = replies(
        {"case_id": "dig", "response": failed}, THANKS | {"response": {"error": "overloaded"}}
    )
    trials = [result.trial for result in score_replies("s.yaml", file).results]
    assert ["overloaded" in (trial.error or "") for trial in trials] == [True, True]


def test_cached_tokens_count_once(replies):
    usages = ({"input_tokens": 10}, {"prompt_tokens": 100})
    file = replies(*(DIG | {"usage": usage | {"cache_read_input_tokens": 90}} for usage in usages))
    assert score_replies("s.yaml", file).column("prompt_tokens")[:2] == [100, 100]


TASK = """
tools:
  - {name: look}
  - {name: wipe}
  - {name: dig, parameters: {type: object, properties: {depth: {type: integer}}}}
cases:
  - id: task
    history: [{user: Dig.}, {assistant: Later.}]
    question: Dig.
    forbid: wipe
    steps:
      - {expect: look, result: clay}
      - {expect: [], user: Three.}
      - {expect: {tool: dig, args: {depth: 3}}}
"""


def used(name, **args):
    return [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t", "name": name, "input": args}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": "sand"}],
        },
    ]


EARLIER = [{"role": "user", "content": "Dig."}, {"role": "assistant", "content": "Later."}]
ASKED = [{"role": "assistant", "content": "How deep?"}, {"role": "user", "content": "Three."}]
WHOLE = [EARLIER[0], *used("look"), *ASKED, *used("dig", depth=3)]


def test_a_conversation_is_judged_from_the_cases_question_on(write):
    summed_up = [*WHOLE, {"role": "assistant", "content": "Dug."}]
    table = [
        ({"messages": WHOLE}, None),
        ({"messages": [{"role": "system", "content": "Hi."}, *EARLIER, *WHOLE]}, None),
        ({"messages": WHOLE[1:]}, None),
        ({"messages": json.dumps(WHOLE).encode()}, None),
        ({"messages": [{"role": "user", "content": "It is May. Dig."}, *WHOLE[1:]]}, None),
        ({"messages": summed_up, "output": "Dug."}, None),
        ({"messages": WHOLE[:-2], "response": WHOLE[-2]}, None),
        ({"messages": [*WHOLE[:-2], *used("dig", depth=4)]}, 3),
        ({"messages": [*WHOLE[:3], *used("dig", depth=3)]}, 2),
        ({"messages": WHOLE[:3]}, 2),
    ]
    run = score_replies(write("t.yaml", TASK), [{"case_id": "task"} | line for line, _ in table])
    assert run.column("failed_step") == [step for _, step in table]
    assert run.results[0].trial.feedback == (("sand",), ("Three.",))
    assert not run.manifest.notices


def test_calls_before_a_lone_reply_are_pointed_out(write):
    cases = [{"id": name, "question": "Dig.", "expect": "dig"} for name in "ab"]
    suite = write("t.json", {"tools": [{"name": "dig"}], "cases": cases})
    asked = [{"role": "user", "content": "Dig."}]
    lines = [
        {"case_id": "a", "messages": asked + used("dig"), "text": "Dug."},
        {"case_id": "b", "messages": asked, "text": "No."},
    ]
    [notice] = score_replies(suite, lines).manifest.notices
    assert "only the reply beside them is scored: a." in notice.message


def test_calls_after_the_judged_reply_are_pointed_out(write):
    run = score_replies(
        write("t.yaml", TASK), [{"case_id": "task", "messages": WHOLE + used("wipe")}]
    )
    assert "the forbidden wipe" in str(run.manifest.notices[0])


def test_a_pass_does_not_hide_or_deny_a_forbidden_call_that_was_not_scored(write, cli):
    write("t.yaml", TASK)
    write("r.json", [{"case_id": "task", "messages": WHOLE + used("wipe")}])
    out = cli("score", "t.yaml", "--replies", "r.json", "--out", "run").out
    assert "calls of the forbidden wipe" in out.splitlines()[1]
    assert "distractors" not in out
    assert "No forbidden tool was called" not in Path("run/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"role": "user", "content": "Sow."}, *WHOLE[1:]], "Check the `case_id`"),
        (WHOLE[:1], "no reply after the question"),
        ([WHOLE[0], {"content": "Hm."}], "message 2 has no `role`"),
        ([WHOLE[0], {"role": "assistant", "toolCalls": [CALL]}], 'Did you mean "tool_calls"'),
        ("Dig.", "Give a list"),
    ],
)
def test_a_conversation_that_cannot_be_placed_is_an_error_of_the_file(messages, cause, write):
    with pytest.raises(InputError, match=f"replies:1: .*{cause}"):
        score_replies(write("t.yaml", TASK), [{"case_id": "task", "messages": messages}])


def test_a_librarys_own_objects_are_read(replies):
    from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

    made = AIMessage("", tool_calls=[{"name": "garden_dig", "args": {"depth": 3}, "id": "c"}])
    objects = [HumanMessage("Dig 3 deep."), made]
    forms = [objects, messages_to_dict(objects), [message.to_json() for message in objects]]
    lines = [{"messages": form} for form in (*forms, {"messages": [("user", "Dig 3 deep."), made]})]
    assert (
        outcomes([{"case_id": "dig"} | x for x in (*lines, {"response": made})], "dig")
        == ["passed"] * 5
    )


def test_pydantic_ais_own_objects_are_read(replies):
    said = pytest.importorskip("pydantic_ai.messages")
    messages = [
        said.ModelRequest([said.UserPromptPart("Dig 3 deep.")]),
        said.ModelResponse([said.ToolCallPart("garden_dig", {"depth": "3"}, "a")]),
        said.ModelRequest([said.ToolReturnPart("garden_dig", "Not a number.", "a")]),
        said.ModelResponse(
            [said.ThinkingPart("Hm."), said.ToolCallPart("garden_dig", {"depth": 3})]
        ),
    ]
    score = score_replies("s.yaml", [{"case_id": "dig", "messages": messages}]).results[0].score
    assert (score.failure, score.repaired) == ("wrong_type", True)


def test_a_request_beside_its_reply_is_not_the_conversation(replies):
    asked = [{"role": "user", "content": "Earlier."}, *used("garden_dig", depth=9)]
    file = replies(DIG | {"messages": asked}, DIG | {"messages": ["odd"]})
    assert outcomes(file, "dig") == ["passed"] * 2


def test_replies_may_be_one_json_array(replies, write, score):
    write("r.jsonl", json.dumps([DIG, THANKS], indent=2))
    assert score().code == 0


def test_a_closed_output_changes_no_exit_code(replies, monkeypatch):
    replies(DIG, THANKS)
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["score", "s.yaml", "--replies", "r.jsonl"]) == 0
    assert main(["score", "s.yaml", "--replies", "gone.jsonl"]) == 2
