import json
import os
import sys
from pathlib import Path

import click
import pytest

import whichtool
from scripted import calls
from trains import SUITE, TOOLS, right


def call(name, **args):
    return {"tool_calls": [{"name": name, "arguments": args}]}


NO_CALL = {"text": "Which one?"}
FIRST = call("find_trains", origin="York", day="2027-03-02", seat="first")
RIGHT = {
    "first": FIRST,
    "hull": call("find_trains", origin="Hull"),
    "refund": call("refund", ticket="02134"),
    "thanks": NO_CALL,
}


@pytest.fixture
def record(train_files):
    """Record a run in which models `a` and `b` give these answers. `b` defaults to `a`."""

    def make(a, b=None, base=RIGHT, out="run"):
        models = {"a": base | a, "b": base | a | (b or {})}
        lines = [{"case_id": k, "model": m} | v for m in models for k, v in models[m].items()]
        return whichtool.score_replies("suite.yaml", lines, whichtool.Options(out=out))

    return make


def suite_text():
    return Path("suite.yaml").read_text()


def test_cases_that_all_fail_alike_come_first_and_unreviewed_ones_last(record, cli, write):
    write("suite.yaml", SUITE.replace("[dates]", "[unreviewed]"))
    record({"thanks": call("refund", ticket="1"), "hull": NO_CALL}, {"hull": RIGHT["hull"]})
    cases = cli("review", "run", "--json").json["cases"]
    assert [(case["id"], case["line"], case["unanimous"]) for case in cases] == [
        ("thanks", 16, True),
        ("hull", 10, False),
        ("first", 4, False),
    ]
    listing = cli("review", "run").out
    for shown in ("suite.yaml:16", "Thanks, that's all.", "no call", 'refund {"ticket": "1"}'):
        assert shown in listing


def test_accepting_changes_only_the_argument_that_differed_and_tags_the_case(record, cli):
    answer = {"first": call("find_trains", origin="YORK", day="2027-03-03", seat="first")}
    record(answer, {"first": FIRST})
    assert cli("review", "run", "--accept", "first").code == 0
    wanted = SUITE.replace("03-02", "03-03").replace("[dates]", "[dates, 'accepted-from:a']")
    assert suite_text().replace("'2027-03-03'", "2027-03-03") == wanted
    assert all(record(answer, out="again").column("passed"))


def test_accepting_both_keeps_the_old_answer_as_it_was_typed(record):
    record({"refund": NO_CALL})
    whichtool.review("run", also_accept=["refund"])
    assert "expect_any: [{tool: refund, args: {ticket: 02134}}, []]" in suite_text()
    assert all(record({}, {"refund": NO_CALL}, out="again").column("passed"))


def test_keeping_marks_a_case_as_reviewed(record, cli, write):
    write("suite.yaml", SUITE.replace("    expect: []", "    tags: [unreviewed]\n    expect: []"))
    record({})
    done = cli("review", "run", "--keep", "thanks", "--json").json
    assert done["cases"] == []
    assert done["decided"] == [{"id": "thanks", "action": "keep", "file": "suite.yaml"}]
    assert suite_text() == SUITE
    assert whichtool.review("run").cases == ()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (call("refund", ticket=7), "invalid"),
        (call("refunds"), "no such tool"),
        ({"tool_calls": [{"name": "refund", "arguments": "{"}]}, "malformed_call"),
        ({"content": "I wi", "stop_reason": "max_tokens"}, "truncated"),
        ({"error": "overloaded"}, "needs no review"),
    ],
)
def test_an_invalid_answer_is_refused_and_with_it_the_whole_command(answer, cause, record, cli):
    record({"refund": answer, "hull": NO_CALL})
    done = cli("review", "run", "--accept", "hull", "--accept", "refund")
    assert (done.code, suite_text()) == (2, SUITE)
    assert cause in done.err


def test_a_case_edited_since_the_run_is_refused_but_one_that_moved_is_not(record, cli, write):
    record({"refund": NO_CALL, "hull": NO_CALL})
    edited = "# A note.\n" + SUITE.replace("Refund 02134.", "Refund 02134, please.")
    write("suite.yaml", edited)
    done = cli("review", "run", "--accept", "refund")
    assert (done.code, suite_text()) == (2, edited)
    assert done.err.startswith("suite.yaml:14: refund was not changed: it was edited")
    assert cli("review", "run", "--accept", "hull").code == 0
    assert "edited" in cli("review", "run", "--accept", "hull").err


def test_an_anchor_that_another_case_uses_is_not_changed(record, cli, write):
    shared = SUITE.replace("expect: find_trains", "expect: &t find_trains")
    write("suite.yaml", shared := shared.replace("expect: []", "expect: *t"))
    record({"hull": NO_CALL})
    assert "anchor" in cli("review", "run", "--accept", "hull").err
    assert suite_text() == shared
    assert cli("review", "run", "--also-accept", "hull", "--accept", "thanks").code == 0
    assert "expect_any: [&t find_trains, []]" in suite_text()


def test_equally_common_answers_must_be_told_apart(record, cli):
    record({"thanks": RIGHT["hull"]}, {"thanks": RIGHT["refund"]})
    assert "thanks#2" in cli("review", "run", "--accept", "thanks").err
    assert cli("review", "run", "--accept", "thanks#2").code == 0
    case = whichtool.load_suite("suite.yaml").cases[-1]
    assert (case.expect[0][0].args, case.tags) == ({"ticket": "02134"}, ("accepted-from:b",))


STEPS = """\
tools: tools.yaml
cases:
  - id: task
    question: Refund my trip from York.
    steps:
      - expect: {tool: find_trains, args: {origin: York}}
        result: [T1]
      - expect: {tool: refund, args: {ticket: T1}}
"""


def test_the_step_that_failed_is_the_one_that_changes(record, cli, write):
    def task(*turns):
        return {"task": {"messages": [{"role": "assistant"} | turn for turn in turns]}}

    write("suite.yaml", STEPS)
    record(task(call("refund", ticket="T1")), base={}, out="early")
    assert "later steps" in cli("review", "early", "--accept", "task").err
    record(task(call("find_trains", origin="York"), call("refund", ticket="T2")), base={})
    assert cli("review", "run", "--accept", "task").code == 0
    assert suite_text().endswith(
        STEPS[STEPS.index("    steps") :].replace("ticket: T1", "ticket: T2")
    )


def test_a_renaming_variants_answer_is_accepted_under_the_suites_names(
    run, server, cli, monkeypatch
):
    server.script = lambda r: (
        calls(("tool_2", {"ticket": "9"})) if "Thanks" in r.question else right(r)
    )
    run("-v", "opaque-names", "--case", "thanks", "--out", "run")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("review", "../run", "--accept", "thanks").code == 0
    assert "expect: [{tool: refund, args: {ticket: '9'}}]" in Path("../suite.yaml").read_text()


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_link_and_a_mode_survive(record):
    Path("suite.yaml").rename("real.yaml")
    Path("real.yaml").chmod(0o600)
    Path("suite.yaml").symlink_to("real.yaml")
    record({"hull": NO_CALL})
    whichtool.review("run", accept=["hull"])
    assert "accepted-from" in Path("real.yaml").read_text()
    assert Path("real.yaml").stat().st_mode & 0o777 == 0o600


def test_in_a_terminal_each_case_takes_one_key(record, cli, monkeypatch):
    wrong = dict.fromkeys(("first", "hull", "refund"), NO_CALL) | {
        "thanks": call("refund", ticket=1)
    }
    record(wrong)
    keys = iter("?abs" + "aq")  # the last answer is invalid, so its `a` is refused
    monkeypatch.setattr(click, "getchar", lambda: next(keys))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(type(stream), "isatty", lambda _: True, raising=False)
    done = cli("review", "run")
    assert "Reviewed 2 of 4 cases" in done.out
    cases = whichtool.load_suite("suite.yaml").cases
    assert [json.dumps([len(answer) for answer in case.expect]) for case in cases] == [
        "[0]",
        "[1, 0]",
        "[1]",
        "[0]",
    ]


def test_an_answer_given_without_sight_of_the_expected_tool_is_refused(run, server, cli, write):
    write("suite.yaml", SUITE.replace("expect: find_trains", "expect: refund"))
    run("-v", "retrieve:1", "-v", "search:1", "--case", "hull", "--out", "run")
    assert "not shown the expected tool" in cli("review", "run", "--list").out
    assert cli("review", "run", "--accept", "hull").code == 2


def test_an_accepted_long_value_is_still_checked_unless_its_name_shows_prose(write):
    texts = {"address": {"type": "string"}, "message": {"type": "string"}}
    tool = {"name": "send", "parameters": {"type": "object", "properties": texts}}
    case = {"id": "a", "question": "Send it.", "expect": []}
    suite = write("suite.json", {"tools": [tool], "cases": [case]})
    long = "12 High Street, North York"
    run = whichtool.score_replies(
        suite, [{"case_id": "a"} | call("send", address=long, message=long)]
    )
    whichtool.review(run, accept=["a"])
    args = whichtool.load_suite(suite).cases[0].expect[0][0].args
    assert args == {"address": long, "message": {"$any": True}}


def test_the_suite_above_the_run_is_edited_and_not_its_twin_here(record, cli, write, monkeypatch):
    record({"hull": NO_CALL})
    write("twin/tools.yaml", TOOLS)
    write("twin/suite.yaml", SUITE)
    monkeypatch.chdir("twin")
    done = cli("review", "../run", "--accept", "hull")
    assert done.out == f"Accepted the model's answer for hull in {Path('../suite.yaml')}.\n"
    assert (suite_text(), "accepted-from" in Path("../suite.yaml").read_text()) == (SUITE, True)


def test_another_suite_of_that_name_above_the_run_is_passed_over(record, cli, write):
    write("far/suite.yaml", "tools: ../tools.yaml\ncases: [{question: Hm., expect: []}]")
    record({"hull": NO_CALL}, out="far/run")
    assert cli("review", "far/run", "--accept", "hull").out.endswith(" in suite.yaml.\n")


def test_an_old_copy_of_the_tools_is_named_with_a_command_that_mends_it(train_files, cli, write):
    write("live.yaml", TOOLS + "  - name: wave\n")
    options = whichtool.Options(out="run", tools=["live.yaml"])
    whichtool.score_replies("suite.yaml", [{"case_id": "thanks"} | call("wave")], options)
    refused = cli("review", "run", "--accept", "thanks")
    assert (refused.code, suite_text()) == (2, SUITE)
    assert "but not those in tools.yaml" in refused.err
    assert cli(*refused.err.split("`")[1].replace("SOURCE", "live.yaml").split()[1:]).code == 0
    assert cli("review", "run", "--accept", "thanks").code == 0
    assert whichtool.load_suite("suite.yaml").cases[-1].expected_tools() == {"wave"}


A, B, EVEN = {"$text": "a"}, {"$text": "b"}, {"$check": "even"}


@pytest.mark.parametrize(
    ("expected", "sent", "wanted"),
    [
        ([A, B], ["A", "c"], [A, "c"]),
        ([A, B], ["c", "A", "B"], ["c", A, B]),
        ([EVEN, EVEN], [2, 3], [EVEN, 3]),
        ({"$unordered": [A, B]}, ["B", "c"], {"$unordered": [B, "c"]}),
        (
            {"$optional": {"k": [A, B], "gone": 1, "may": {"$optional": 1}}},
            {"k": ["A", "c"], "$new": 2},
            {"k": [A, "c"], "may": {"$optional": 1}, "$$new": 2},
        ),
    ],
)
def test_matchers_that_were_met_stay_at_any_depth(expected, sent, wanted, write):
    tool = {"name": "f", "parameters": {"type": "object", "properties": {"x": {}}}}
    case = {"id": "a", "question": "Go.", "expect": {"tool": "f", "args": {"x": expected}}}
    suite = write("suite.json", {"tools": [tool], "cases": [case]})
    write("checks.py", "def even(n):\n    return n % 2 == 0\n")
    spec = write(
        "eval.json", {"suites": ["suite.json"], "checks": {"even": "python:checks.py:even"}}
    )
    run = whichtool.score_replies(spec, [{"case_id": "a"} | call("f", x=sent)])
    whichtool.review(run, accept=["a"])
    assert whichtool.load_suite(suite).cases[0].expect[0][0].args == {"x": wanted}
