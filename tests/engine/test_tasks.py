"""Cases with `steps`: required calls in turn, with canned results and the user's answers."""

import json

import pytest

import whichtool
from scripted import calls, prose

FIND, REFUND = ("find_trains", {"origin": "York"}), ("refund", {"ticket": "A17"})
LEEDS = ("find_trains", {"origin": "Leeds"})
TASK = [
    {"expect": "find_trains", "result": [{"ticket": "A17"}]},
    {"expect": [], "user": "It was late."},
    {"expect": {"tool": "refund", "args": {"ticket": "A17"}}},
]
BOTH = [
    {
        "expect": [{"tool": name, "args": args} for name, args in (FIND, LEEDS)],
        "results": ["from York", "from Leeds"],
    },
    {"expect": "refund"},
]
RIGHT = [calls(FIND), prose("Why?"), calls(REFUND)]


@pytest.fixture
def play(run, server, write):
    """The one row of a case with these steps, when the model gives these replies in turn."""

    def call(steps, replies, *flags, **case):
        cases = [{"id": "task", "question": "Refund it.", "steps": steps, **case}]
        write("suite.yaml", {"tools": "tools.yaml", "cases": cases})
        server.script = lambda request: replies[
            sum(message["role"] == "assistant" for message in request.body["messages"])
        ]
        done = run(*flags, "--json")
        assert done.code == 0, done.err
        stored = whichtool.open_run(done.json["run"])
        return {name: stored.column(name)[0] for name in stored.dataframe()}

    return call


def told(server):
    messages = server.requests[-1].body["messages"][1:]
    return [message["content"] for message in messages if message["role"] != "assistant"]


def test_a_task_is_played_through_and_cached(play, server):
    row = play(TASK, RIGHT)
    assert (row["passed"], row["args_ok"], row["steps"], row["failed_step"]) == (
        True,
        True,
        3,
        None,
    )
    assert told(server) == ['[{"ticket": "A17"}]', "It was late."]
    assert [call["tool"] for call in json.loads(row["called"])] == ["find_trains", "refund"]
    assert (play(TASK, RIGHT)["cached"], len(server.requests)) == (True, 3)


@pytest.mark.parametrize(
    ("replies", "step", "failure"),
    [
        ([calls(REFUND)], 1, "wrong_tool"),
        ([calls(FIND, REFUND)], 1, "extra_call"),
        ([calls(FIND), calls(REFUND)], 2, "unwanted_call"),
        ([*RIGHT[:2], calls(("refund", {"ticket": "B2"}))], 3, "wrong_value"),
        ([*RIGHT[:2], prose("No.")], 3, "no_call"),
    ],
)
def test_a_trial_ends_at_its_first_wrong_step(play, server, replies, step, failure):
    row = play(TASK, replies)
    assert (row["passed"], row["failed_step"], row["failure"]) == (False, step, failure)
    assert row["reason"].startswith(f"step {step}: ")
    assert len(server.requests) == len(replies)


@pytest.mark.parametrize("first", [[calls(LEEDS, FIND)], [calls(LEEDS), calls(FIND)]])
def test_a_steps_calls_come_in_one_reply_or_several_and_each_gets_its_result(play, server, first):
    assert play(BOTH, [*first, calls(REFUND)])["passed"]
    assert told(server) == ["from Leeds", "from York"]


@pytest.mark.parametrize(
    ("replies", "case", "failure"),
    [
        ([calls(FIND), prose("Done.")], {}, "missing_call"),
        ([calls(FIND), calls(FIND)], {}, "wrong_value"),
        ([calls(LEEDS)], {"ordered": True}, "missing_call"),
    ],
)
def test_part_of_a_step_is_not_the_step(play, replies, case, failure):
    row = play(BOTH, replies, **case)
    assert (row["failed_step"], row["failure"]) == (1, failure)


def test_allow_and_forbid_hold_at_every_step(play, server):
    asking = [{"expect": [], "user": "A17."}, TASK[2]]
    replies = [calls(FIND), prose("Which?"), calls(FIND), calls(REFUND)]
    assert play(asking, replies, allow={"find_trains": "none"})["passed"]
    assert told(server) == ["none", "A17.", "none"]
    row = play(asking, replies[1:], "--no-cache", forbid=["find_trains"])
    assert (row["failed_step"], row["failure"], row["forbidden"]) == (2, "forbidden_call", 1)


@pytest.mark.parametrize(("last", "repaired"), [(calls(REFUND), True), (prose("No."), False)])
def test_a_repair_counts_only_if_the_rest_of_the_task_is_right(play, last, repaired):
    row = play(TASK, [calls(("find_trains", {})), *RIGHT[:2], last], "--repair", 1)
    assert (row["passed"], row["failed_step"], row["steps"]) == (False, 1, 1)
    assert row["repaired"] is repaired


def test_a_step_may_have_several_answers(play, server):
    first = {"expect_any": [[], ["find_trains"]], "result": "A17", "user": "It is A17."}
    assert play([first, TASK[2]], [calls(FIND), calls(REFUND)])["passed"]
    assert play([first, TASK[2]], RIGHT[1:], "--no-cache")["passed"]
    assert told(server) == ["It is A17."]


def test_steps_follow_a_variants_names(play):
    hidden = [calls(("tool_1", {"arg_1": "York"})), RIGHT[1], calls(("tool_2", {"arg_1": "A17"}))]
    assert play(TASK, hidden, "-v", "opaque-names+opaque-params")["passed"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("{expect: refund}", "has no `result`"),
        ("{expect: []}", "has no `user`"),
        ("{result: x}", "the step has no `expect`"),
        ("{expect: refnd, result: x}", 'Did you mean "refund"?'),
        ("{expect: refund, reslt: x}", 'Did you mean "result"?'),
        ("{expect: refund, result: x, user: y}", "takes `result`, not `user`"),
        ("{expect: [], result: x, user: y}", "expects no call"),
        ("{expect: [refund, find_trains], results: [x]}", "1 entry for 2 calls"),
        ("{expect_any: [[refund, find_trains], [find_trains]], results: [a, b]}", "same order"),
        ("{expect: [refund, find_trains], result: x}", "Give `results`"),
    ],
)
def test_a_malformed_step_is_a_load_error_with_its_line(run, server, write, step, words):
    steps = f"      - {step}\n      - expect: []\n"
    write("suite.yaml", f"tools: tools.yaml\ncases:\n  - question: a\n    steps:\n{steps}")
    done = run()
    assert (done.code, server.requests) == (2, [])
    assert done.err.startswith("suite.yaml:5: ")
    assert (words in done.err, done.err.count("\n")) == (True, 1)


def test_a_tool_is_forbidden_until_the_step_that_expects_it(play):
    asking = [{"expect": [], "user": "Yes."}, TASK[2]]
    assert play(asking, RIGHT[1:], forbid=["refund"])["passed"]
    row = play(asking, [calls(REFUND)], "--no-cache", forbid=["refund"])
    assert (row["failure"], row["forbidden"]) == ("forbidden_call", 1)


def test_failing_early_does_not_raise_the_rate_of_right_arguments(play):
    assert play(TASK, [prose("No.")])["args_ok"] is False


def test_a_call_gets_the_result_of_the_expectation_that_says_most(play, server):
    expect = ["find_trains", {"tool": "find_trains", "args": LEEDS[1]}]
    steps = [{"expect": expect, "results": ["any", "Leeds"]}, {"expect": "refund"}]
    assert play(steps, [calls(LEEDS), calls(FIND), calls(REFUND)])["passed"]
    assert told(server) == ["Leeds", "any"]


def test_an_allowed_tool_may_come_early_but_is_still_due_at_its_step(play):
    steps, allow = [TASK[0], TASK[2]], {"refund": "OK"}
    early = [calls(REFUND), calls(FIND)]
    assert play(steps, [*early, calls(REFUND)], allow=allow)["passed"]
    assert play(steps, [*early, prose("Done.")], "--no-cache", allow=allow)["failed_step"] == 2
