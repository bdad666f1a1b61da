"""History, allowed first steps, forbidden calls, repair and crowded catalogues."""

import json

import pytest

import whichtool
from scripted import calls, http, prose

pytestmark = pytest.mark.usefixtures("train_files")

FIND = ("find_trains", {"origin": "York"})
REFUND = ("refund", {"ticket": "T1"})
HISTORY = [
    {"user": "Trains from York and Hull?"},
    {
        "assistant": "Looking.",
        "calls": [{"tool": "find_trains", "args": {"origin": o}} for o in ("York", "Hull")],
    },
    {"tool": {"trains": ["9:00"]}},
    {"tool": "None."},
    {"assistant": "One from York."},
]


@pytest.fixture
def play(run, server, write):
    """Run one case against replies given in order, and return its result."""

    def call(case, *answers, flags=(), suite=None):
        server.script = lambda request: answers[min(len(server.requests), len(answers)) - 1]
        write(
            "s.yaml",
            {"tools": "tools.yaml", **(suite or {}), "cases": [{"question": "Go.", **case}]},
        )
        outcome = run("--json", *flags, file="s.yaml")
        return whichtool.open_run(outcome.json["run"]).results[0]

    return call


def test_history_calls_get_ids_that_match_their_results_and_follow_renaming(play, server):
    play(
        {"history": HISTORY, "expect": []},
        prose("Bye."),
        flags=["-v", "opaque-names+opaque-params"],
    )
    messages = server.requests[0].body["messages"]
    assert [m["role"] for m in messages] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "user",
    ]
    made = messages[1]["tool_calls"]
    assert made[1]["function"] == {"name": "tool_1", "arguments": '{"arg_1": "Hull"}'}
    assert made[0]["id"] != made[1]["id"]
    results = {m["tool_call_id"]: m["content"] for m in messages[2:4]}
    assert [results[call["id"]] for call in made] == ['{"trains": ["9:00"]}', "None."]


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        (["user: a", "tool: b"], "s.yaml:7: this tool result has no matching call"),
        (["user: a", "calls: refund", "user: b"], "s.yaml:7: the call to refund has no result"),
        (["user: a", "calls: refund"], "s.yaml:7: the call to refund has no result"),
        (["user: a", "calls: refnd", "tool: b"], 's.yaml:7: no tool "refnd"'),
        (["assistant: a"], "s.yaml:6: the history must start with a `user` message"),
        (["{user: a, assistant: b}"], "s.yaml:6: each message must have exactly one of"),
        (["usr: a"], 's.yaml:6: unknown key "usr". Did you mean "user"?'),
        (["user: ''"], "s.yaml:6: this user message is empty"),
    ],
)
def test_a_malformed_history_is_a_load_error_with_its_line(run, write, turns, message):
    head = "tools: tools.yaml\ncases:\n  - question: a\n    expect: []\n    history:\n"
    result = run(file=write("s.yaml", head + "".join(f"      - {turn}\n" for turn in turns)))
    assert result.code == 2
    assert message in result.err


ALLOW = {"allow": {"find_trains": {"ticket": "T1"}}, "expect": "refund"}


@pytest.mark.parametrize(
    ("case", "answers", "requests", "failure"),
    [
        (ALLOW, [calls(REFUND)], 1, None),
        (ALLOW, [calls(FIND), calls(REFUND)], 2, None),
        (ALLOW, [calls(FIND, REFUND)], 1, None),
        (ALLOW, [calls(FIND), prose("Done.")], 2, "no_call"),
        (ALLOW, [calls(("find_trains", {}))], 1, "missing_argument"),
        (ALLOW, [calls(("find_trains", {}), REFUND)], 1, "missing_argument"),
        (ALLOW, [calls(FIND)], 5, "max_steps"),
        (ALLOW | {"max_steps": 2}, [calls(FIND), calls(REFUND)], 2, None),
        (ALLOW | {"max_steps": 2, "expect": []}, [calls(FIND)], 2, "max_steps"),
        (ALLOW | {"expect": []}, [calls(FIND), prose("Nothing to do.")], 2, None),
        (ALLOW | {"expect": "find_trains"}, [calls(FIND)], 1, None),
        (
            {"forbid": ["refund"], "expect": "find_trains"},
            [calls(FIND, REFUND)],
            1,
            "forbidden_call",
        ),
    ],
)
def test_allowed_and_forbidden_calls(play, server, case, answers, requests, failure):
    score = play(case, *answers).score
    assert (len(server.requests), score.failure, score.passed) == (
        requests,
        failure,
        failure is None,
    )


def test_steps_get_the_canned_result_and_are_cached(play, server):
    first = play({"expect": "refund"}, calls(FIND), calls(REFUND), suite={"allow": ALLOW["allow"]})
    *_, said, result = server.requests[1].body["messages"]
    assert result == {
        "role": "tool",
        "tool_call_id": said["tool_calls"][0]["id"],
        "content": '{"ticket": "T1"}',
    }
    again = play(ALLOW, http(500))
    assert (len(server.requests), again.score) == (2, first.score)
    assert again.trial.total("completion_tokens") == 24


def test_a_provider_error_in_a_later_step_leaves_the_trial_unscored(play):
    result = play(ALLOW, calls(FIND), http(500), flags=["--retries", "0"])
    assert (result.score, len(result.trial.replies)) == (None, 1)


def test_an_eval_can_fail_on_a_single_forbidden_call(run, server, write):
    write(
        "s.yaml",
        {"tools": "tools.yaml", "forbid": ["refund"], "cases": [{"question": "a", "expect": []}]},
    )
    server.script = lambda request: calls(REFUND)
    assert run(file="s.yaml").code == 0
    result = run(file=write("e.yaml", {"suites": ["s.yaml"], "fail_on_forbidden": True}))
    assert result.code == 1
    assert "1 forbidden call" in result.out


FIRST = {"expect": {"tool": "find_trains", "args": {"seat": "first"}}}


def seat(value):
    return "find_trains", {"origin": "York", "seat": value}


@pytest.mark.parametrize(
    ("answers", "requests", "failure", "repaired"),
    [
        ([calls(seat("first"))], 1, None, None),
        ([calls(seat("standard"))], 1, "wrong_value", None),
        ([calls(seat("1st")), calls(seat("first"))], 2, "not_in_enum", True),
        ([calls(seat("1st")), calls(seat("standard"))], 2, "not_in_enum", False),
        ([calls(seat("1st")), calls(seat("1")), calls(seat("first"))], 3, "not_in_enum", True),
        ([calls(seat("1st"))], 3, "not_in_enum", False),
        ([calls(("find_trains", "{")), calls(seat("first"))], 2, "malformed_call", True),
        ([calls(("trains", {})), calls(seat("first"))], 2, "unknown_tool", True),
        ([prose("<tool_call>{"), calls(seat("first"))], 2, "malformed_call", True),
    ],
)
def test_repair_keeps_the_first_attempts_scores(play, server, answers, requests, failure, repaired):
    score = play(FIRST, *answers, flags=["--repair", "2"]).score
    assert (len(server.requests), score.failure, score.repaired) == (requests, failure, repaired)
    for message in server.requests[-1].body["messages"]:
        assert all(
            json.loads(c["function"]["arguments"]) is not None
            for c in message.get("tool_calls", [])
        )


def test_an_invented_name_is_passed_back_in_a_form_that_providers_take(play, server):
    play(FIRST, calls(("find trains!", {})), flags=["--repair", "1"])
    *_, said, result = server.requests[1].body["messages"]
    assert said["tool_calls"][0]["function"]["name"] == "find_trains_"
    assert 'no tool "find trains!"' in result["content"]


def test_the_repair_error_comes_from_the_tools_as_written_under_the_names_shown(play, server):
    wrong = calls(("find_trains", {"arg_1": "York", "arg_4": "1st"}))
    play(FIRST, wrong, flags=["--repair", "1", "-v", "no-enums+opaque-params"])
    assert (
        'arg_4: "1st" is not one of ["standard", "first"].'
        in server.requests[1].body["messages"][-1]["content"]
    )


@pytest.mark.parametrize("again", [[seat("first")], [REFUND, seat("first")]])
def test_a_repair_may_resend_all_calls_or_only_the_invalid_one(play, again):
    case = {"expect": ["refund", FIRST["expect"]]}
    assert play(
        case, calls(REFUND, seat("1st")), calls(*again), flags=["--repair", "1"]
    ).score.repaired


def test_shuffle_gives_each_trial_an_order_that_the_seed_fixes(run, server):
    def orders(*flags):
        server.requests.clear()
        run("-v", "distractors:10+shuffle", "--repeats", "3", "--no-cache", *flags)
        return {tuple(tool["name"] for tool in request.tools) for request in server.requests}

    first = orders()
    assert len(first) == 12
    assert {len(set(order)) for order in first} == {12}
    assert len({frozenset(order) for order in first}) == 1
    assert orders() == first != orders("--seed", "1")


def test_calling_a_distractor_from_the_users_pool_is_a_valid_call_of_the_wrong_tool(play, write):
    write("pool.yaml", {"tools": [{"name": "refund"}, {"name": "sing"}]})
    flags = ["-v", "distractors:1", "--distractors", "pool.yaml"]
    score = play({"expect": "refund"}, calls(("sing", {})), flags=flags).score
    assert (score.failure, score.valid) == ("wrong_tool", True)
