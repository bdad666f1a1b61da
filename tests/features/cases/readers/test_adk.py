import json

import pytest

import whichtool

HULL, TICKET = {"origin": "Hull"}, {"ticket": "T1"}
TURNS = [("Trains from Hull?", [("find_trains", HULL)], "At nine."), ("Thanks.", [], "Welcome.")]


def old_turn(question, calls, reply):
    uses = [{"tool_name": tool, "tool_input": args} for tool, args in calls]
    return {"query": question, "expected_tool_use": uses, "reference": reply}


def new_turn(question, calls, reply):
    return {
        "user_content": {"parts": [{"text": question, "inline_data": None}]},
        "final_response": {"parts": [{"text": "Hm.", "thought": True}, {"text": reply}]},
        "intermediate_data": {"tool_uses": [{"name": tool, "args": args} for tool, args in calls]},
    }


def event_turn(question, calls, reply):
    parts = [
        part
        for tool, args in calls
        for part in (
            {"functionCall": {"id": tool, "name": tool, "args": args}},
            {"functionResponse": {"id": tool, "name": tool, "response": {"ticket": "T1"}}},
        )
    ]
    return {
        "userContent": {"parts": [{"text": question}]},
        "finalResponse": {"parts": [{"text": reply}]},
        "intermediateData": {"invocationEvents": [{"content": {"parts": [p]}} for p in parts]},
    }


def eval_set(turns):
    return {"eval_cases": [{"eval_id": "trip", "conversation": turns}]}


@pytest.fixture
def load(cli, write, train_files):
    def run(content):
        file = write("a.test.json", json.dumps(content, indent=2))
        done = cli("import", file, "--out", "s.yaml", "--tools", "tools.yaml")
        return done, whichtool.load_suite("s.yaml").cases if done.code == 0 else ()

    return run


def answers(case):
    return [[(call.tool, call.args) for call in answer] for answer in case.expect]


@pytest.mark.parametrize(
    "content",
    [
        [old_turn(*turn) for turn in TURNS],
        [{"name": "trip", "data": [old_turn(*turn) for turn in TURNS]}],
        eval_set([new_turn(*turn) for turn in TURNS]),
        {"evalCases": [{"evalId": "trip", "conversation": [event_turn(*turn) for turn in TURNS]}]},
    ],
)
def test_a_conversation_keeps_its_turns_and_arguments_in_one_group(content, load):
    _, (first, second) = load(content)
    assert (first.question, answers(first)) == ("Trains from Hull?", [[("find_trains", HULL)]])
    assert (second.question, answers(second)) == ("Thanks.", [[]])
    asked, called, _, replied = second.history
    assert (asked.content, called.calls[0].args, replied.content) == (
        first.question,
        HULL,
        "At nine.",
    )
    assert first.group is not None
    assert first.group == second.group


def test_a_later_call_is_a_case_only_if_the_results_before_it_are_known(load):
    calls = [("find_trains", HULL), ("refund", TICKET)]
    _, (first, second) = load(eval_set([event_turn("Refund it.", calls, "Done.")]))
    assert answers(first) == [calls[:1], calls]
    assert (second.history[-1].content, answers(second)) == ('{"ticket": "T1"}', [calls[1:]])


def test_several_calls_without_results_are_checked_in_the_first_reply(load):
    calls = [("find_trains", HULL), ("refund", TICKET)]
    done, (case,) = load([old_turn("Refund it.", calls, "Done.")])
    assert answers(case) == [calls[:1], calls]
    assert "only the first reply" in done.err


def test_a_turn_without_a_label_is_only_history(load):
    turns = [new_turn(*TURNS[0]) | {"intermediate_data": None}, new_turn(*TURNS[1])]
    done, (case,) = load(eval_set(turns))
    assert "does not say which tools" in done.err
    assert (case.question, len(case.history)) == ("Thanks.", 2)


def test_what_follows_an_unreadable_turn_is_left_out(load):
    image = {"user_content": {"parts": [{"text": "This?"}, {"inline_data": {"data": "AA"}}]}}
    done, _ = load(eval_set([image, new_turn(*TURNS[1])]))
    assert done.code == 2
    assert "an image" in done.err
    assert "follows the turn" in done.err


def test_a_transfer_is_skipped_and_values_are_typed(load):
    calls = [("transfer_to_agent", {"agent_name": "rail"}), ("find_trains", HULL | {"guests": "2"})]
    _, (case,) = load(eval_set([new_turn("For two.", calls, "Done.")]))
    assert answers(case) == [[("find_trains", HULL | {"guests": 2})]]


def test_a_damaged_set_is_not_read_as_separate_questions(cli, write, train_files):
    text = json.dumps([old_turn(*turn) for turn in TURNS], indent=2)
    file = write("a.json", f"```json\n{text}\n```\n")
    done = cli("import", file, "--out", "s.yaml", "--tools", "tools.yaml")
    assert (done.code, "Markdown fence" in done.err) == (2, True)
