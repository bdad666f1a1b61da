import json
import re
from pathlib import Path

import pytest

import whichtool
from scripted import calls, prose
from whichtool.usercode import checks
from whichtool.util.errors import InputError

CODE = """
import os, re, sys
print("loading")

def is_select(query):
    print("checking")
    os.write(1, b"below Python")
    with open("asked", "a") as log:
        log.write(query + ";")
    if query == "raise":
        raise ValueError("no parser")
    if query == "hang":
        re.fullmatch("(a+)+b", "a" * 99)  # holds the interpreter lock
    if query == "die":
        os._exit(7)
    return None if query == "forget" else query.startswith("select")

async def is_long(text):
    return len(text) > 1

LIMIT = 3
"""
MEMBERS = {"q": {"type": "string", "default": "x"}, "tags": {"items": {"type": "string"}}}
TOOL = {"name": "sql", "parameters": {"type": "object", "properties": MEMBERS}}
SOURCES = {name: f"python:checks.py:{name}" for name in ("is_select", "is_long")}


@pytest.fixture
def files(write):
    def make(args=None, sources=SOURCES):
        expect = {"tool": "sql", "args": args or {"q": {"$check": "is_select"}}}
        cases = [{"id": "c", "question": "Count them.", "expect": expect}]
        write("suite.yaml", json.dumps({"tools": [TOOL], "cases": cases}))
        write("evals/checks.py", CODE)
        write("evals/eval.yaml", json.dumps({"suites": "../suite.yaml", "checks": sources}))

    make()
    return make


def scored(*sent):
    lines = ({"case_id": "c", "tool_calls": [{"name": "sql", "arguments": a}]} for a in sent)
    Path("replies.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return whichtool.score_replies("evals/eval.yaml", "replies.jsonl", whichtool.Options(out="out"))


def test_a_run_stores_the_answers_so_that_opening_it_runs_no_code(files, cli, server):
    queries = iter(["select 1", "drop it", "select 1"])
    server.script = lambda _: calls(("sql", {"q": next(queries)}))
    flags = ["-m", "direct/a", "--api-base", server.url, "--repeats", "3", "--out", "out"]
    assert cli("run", "evals/eval.yaml", *flags).code == 0
    assert sorted(Path("asked").read_text().split(";")) == ["", "drop it", "select 1"]

    Path("evals/checks.py").unlink()
    assert cli("report", "out").code == 0
    assert set(whichtool.open_run("out").column("reason")) == {
        None,
        'q: expected a value that passes the check "is_select", got "drop it"',
    }


def test_a_check_that_gives_no_answer_costs_one_trial_and_prints_nothing(files, monkeypatch, capfd):
    monkeypatch.setattr(checks, "MAX_SECONDS", 1.5)
    run = scored(*({"q": q} for q in ("raise", "hang", "forget", "die", "select 1")))
    causes = ["ValueError: no parser", "within 1.5 s", "returned None", "exit code 7"]
    for cause, error in zip(causes, run.column("error")[:4], strict=True):
        assert cause in error
    assert run.column("passed") == [None, None, None, None, True]
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "checking" in printed.err


def test_a_wrong_or_missing_value_fails_without_reaching_the_check(files):
    files({"q": {"$check": "is_select"}, "tags": {"$contains": {"$check": "is_long"}}})
    run = scored(
        {"q": "select 1", "tags": ["a", "bc"]},
        {"q": "select 1", "tags": ["a", 2]},
        {"q": 5, "tags": ["bc"]},
        {"tags": ["bc"]},
    )
    assert run.column("passed") == [True, False, False, False]
    assert Path("asked").read_text() == "select 1;"

    trials = Path("out/trials.jsonl")
    trials.write_text(trials.read_text().replace("is_select:", "other:"))
    assert "has no stored result" in whichtool.open_run("out").column("error")[0]


def test_a_suite_alone_is_refused_but_can_be_linted(files, cli):
    result = cli("run", "suite.yaml", "-m", "direct/a")
    assert result.code == 2
    assert 'suite.yaml:1: no check "is_select". A suite cannot run code.' in result.err
    assert whichtool.lint_source("suite.yaml")


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({}, "Add `checks: {is_select: python:FILE.py:FUNCTION}` to evals"),
        ({"is_selct": "python:checks.py:is_select"}, 'Did you mean "is_selct"?'),
        ({"is_select": "checks.py"}, "as python:FILE.py:FUNCTION"),
        ({"is_select": "python:checks.py:is_selec"}, 'Did you mean "is_select"?'),
        ({"is_select": "python:checks.py:LIMIT"}, "is not a function"),
    ],
    ids=str,
)
def test_a_check_that_cannot_be_found_is_a_load_error(files, sources, message):
    files(sources=sources)
    with pytest.raises(InputError, match=re.escape(message)):
        scored({"q": "select 1"})


@pytest.mark.parametrize("more", [[], [{"expect": []}]])
def test_resuming_asks_a_mended_check_about_the_stored_replies(files, cli, server, write, more):
    step = {"expect": {"tool": "sql", "args": {"q": {"$check": "is_select"}}}, "result": "3"}
    cases = [{"question": q, "steps": [step, *more]} for q in ("select", "SELECT", "raise")]
    if not more:
        cases = [{"question": case["question"], "expect": step["expect"]} for case in cases]
    write("suite.yaml", {"tools": [TOOL], "cases": cases})
    server.script = lambda r: (
        prose("Three.") if r.body["messages"][1:] else calls(("sql", {"q": r.question}))
    )
    run = ("run", "evals/eval.yaml", "-m", "direct/a", "--api-base", server.url)
    assert cli(*run, "--out", "out").code == 3
    assert whichtool.open_run("out").column("passed") == [True, False, None]
    write("evals/checks.py", "def is_select(query): return query != 'select'")
    assert cli(*run, "--resume", "out").code == 0
    assert whichtool.open_run("out").column("passed") == [False, True, True]
    assert len(server.requests) == 3 + 3 * len(more)


def test_shards_that_other_code_checked_are_not_merged(files, cli, server, write):
    expect = {"tool": "sql", "args": {"q": {"$check": "is_select"}}}
    write(
        "suite.yaml", {"tools": [TOOL], "cases": [{"question": q, "expect": expect} for q in "ab"]}
    )
    run = ("run", "evals/eval.yaml", "-m", "direct/a", "--api-base", server.url)
    cli(*run, "--shard", "1/2", "--out", "one")
    write("evals/checks.py", "def is_select(query): return True")
    cli(*run, "--shard", "2/2", "--out", "two")
    done = cli("merge", "one", "two")
    assert (done.code, "the code of the checks" in " ".join(done.err.split())) == (2, True)


def test_a_resumed_gate_asks_a_mended_check_about_its_re_asks(files, cli, server, write):
    # An edit of the check itself would take its cases out of the gate.
    write("evals/checks.py", "def is_select(query): return query in open('allowed').read()")
    write(
        "evals/eval.yaml",
        {"suites": "../suite.yaml", "checks": {"is_select": SOURCES["is_select"]}},
    )
    write("allowed", "select 1")
    server.script = lambda _: calls(("sql", {"q": "select 1"}))
    flags = ("evals/eval.yaml", "-m", "direct/a", "--api-base", server.url)
    assert cli("baseline", *flags, "--save", "base.json").code == 0
    server.script = lambda _: calls(("sql", {"q": "SELECT 1"}))
    gate = ("gate", *flags, "--baseline", "base.json")
    assert cli(*gate, "--out", "out").code == 1
    asked = len(server.requests)
    # The first reply is still wrong, so the verdict rests on the confirmation runs.
    trials = Path("out/trials.jsonl")
    trials.write_text(trials.read_text().replace("SELECT 1", "drop it"))
    write("allowed", "select 1, SELECT 1")
    Path("out/gate.json").unlink()  # Only a gate that has no verdict yet can be resumed.
    assert cli(*gate, "--resume", "out").code == 0
    assert len(server.requests) == asked
