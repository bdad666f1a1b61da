"""`-m python:FILE.py:NAME`."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from whichtool.engine.results import open_run

AGENT = """
import asyncio, os, sys, threading, time
from pydantic import BaseModel

print("loading")
CALL = {"tool_calls": [{"name": "find", "arguments": {}}]}
ANSWERED = [{"role": "tool", "content": "OK"}, {"role": "assistant", "content": "Done."}]
together = threading.Barrier(3)

class Message(BaseModel):
    tool_calls: list

def plain(messages, tools):
    assert tools[0]["function"]["name"] == "find"
    print("thinking")
    os.write(1, b"noise")
    with open("asked", "a") as log:
        log.write("x")
    return eval(messages[-1]["content"])

async def awaited(messages, tools):
    await asyncio.sleep(0.05)
    return plain(messages, tools)

def one_argument(messages): ...
"""


@pytest.fixture
def run(cli, write):
    write("agent.py", AGENT)

    def call(name, questions, *flags):
        cases = [
            {"question": f"{text} # {n}", "expect": "find"} for n, text in enumerate(questions)
        ]
        write("s.yaml", {"tools": [{"name": "find"}], "cases": cases})
        return cli("run", "s.yaml", "-m", f"python:{name}", "--json", *flags)

    return call


def outcomes(done):
    results = open_run(done.json["run"]).results
    return [(r.score.failure or "passed") if r.score else r.trial.error for r in results]


@pytest.mark.parametrize("name", ["plain", "awaited"])
def test_each_fault_costs_one_trial(name, run):
    table = {
        "CALL": "passed",
        "Message(**CALL)": "passed",
        "CALL['tool_calls']": "passed",
        "[*messages, {'role': 'assistant', **CALL}, *ANSWERED]": "passed",
        "{'messages': [{'type': 'ai', 'content': '', **CALL}]}": "passed",
        "messages": "no assistant message",
        "'Hello.'": "no_call",
        "1 / 0": "raised ZeroDivisionError at <string>:1",
        "sys.exit(1)": "raised SystemExit",
        "next(iter(()))": "raised",
        "None": "holds no reply",
        "object()": "returned",
        "time.sleep(600)": "timed out",
        "dict(CALL)": "passed",
    }
    done = run(f"agent.py:{name}", table, "--timeout=3")
    assert done.code == 3
    for outcome, wanted in zip(outcomes(done), table.values(), strict=True):
        assert wanted in outcome


def test_a_function_that_ends_its_process_is_started_again(run):
    done = run("agent.py:plain", ["os._exit(9)", "CALL"], "--concurrency=1")
    assert outcomes(done) == ["the function ended its process with the exit code 9", "passed"]


def test_it_runs_concurrently_within_the_budget_and_is_never_cached(run):
    for _ in range(2):
        done = run("agent.py:plain", ["together.wait(20) + 1 and CALL"] * 4, "--max-requests=3")
        assert outcomes(done)[:3] == ["passed"] * 3
    assert (done.code, Path("asked").read_text()) == (3, "x" * 6)


def test_what_it_prints_stays_out_of_the_json(run):
    run("agent.py:plain", ["CALL"], "--dry-run")
    command = [sys.executable, "-m", "whichtool", "run", "s.yaml", "--json"]
    done = subprocess.run([*command, "-m", "python:agent.py:plain"], capture_output=True)
    assert (done.returncode, "run" in json.loads(done.stdout)) == (0, True)
    assert b"noise" in done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("agent.py", "Write python:FILE.py:FUNCTION"),
        ("agnet.py:plain", "no file agnet.py"),
        ("agent.py:plian", 'Did you mean "plain"?'),
        ("agent.py:one_argument", "takes (messages, tools)"),
    ],
)
def test_a_function_that_cannot_be_asked_is_refused(name, message, run):
    done = run(name, ["CALL"])
    assert (done.code, message in " ".join(done.err.split())) == (2, True)


@pytest.mark.parametrize("name", ["agent.py:plain", "agent:plain"])
def test_a_run_never_mixes_the_replies_of_old_and_new_code(name, run, write, cli):
    questions = ["CALL", "MISSING"]
    assert run(name, questions, "--out", "some").code == 3
    assert run(name, questions, "--resume", "some").code == 3
    assert run(name, questions, "--shard", "1/2", "--out", "one").code == 0
    assert run(name, ["MISSING"], "--out", "none").code == 3
    write("agent.py", f"{AGENT}MISSING = CALL")
    done = run(name, questions, "--resume", "some")
    assert (done.code, "has changed" in " ".join(done.err.split())) == (2, True)
    assert run(name, questions, "--shard", "2/2", "--out", "two").code == 0
    assert cli("merge", "one", "two").code == 2
    for _ in range(2):
        assert outcomes(run(name, ["MISSING"], "--resume", "none")) == ["passed"]


CHATTY = """
def turn(name):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "c", "content": "real"}
    return [{"role": "assistant", "tool_calls": [call]}, result, DONE]

def user(text):
    return {"role": "user", "content": text}

DONE = {"role": "assistant", "content": "Done."}

def answer(messages, tools):
    new = turn("pay" if messages[-1]["role"] == "tool" else "find")
    return %s
"""


@pytest.mark.parametrize(
    "returned",
    [
        "[*messages, *new, user('Check it.'), DONE]",
        "[*messages, user('Be brief.'), *new]",
        "[*new, user('Did that answer: Go on'), DONE]",
        "[user('Be brief.'), *new]",
        "[user('An example.'), DONE, *messages, *new]",
        "[user('Task: Go on'), *messages[1:], *new, user('Check it.'), DONE]",
        "[user('In other words.'), *messages[1:], *new]",
    ],
)
def test_the_first_new_reply_is_judged_among_the_functions_own_user_messages(returned, cli, write):
    write("agent.py", CHATTY % returned)
    cases = [
        {"id": "quiet", "question": "Go on", "expect": [], "forbid": ["find"]},
        {"question": "Go on", "steps": [{"expect": "find", "result": "x"}, {"expect": "pay"}]},
    ]
    write("s.yaml", {"tools": [{"name": "find"}, {"name": "pay"}], "cases": cases})
    done = cli("run", "s.yaml", "-m", "python:agent.py:answer", "--json")
    assert outcomes(done) == ["forbidden_call", "passed"]
    messages = runpy.run_path("agent.py")["answer"]([{"role": "user", "content": "Go on"}], [])
    write("log.jsonl", json.dumps({"case_id": "quiet", "messages": messages}))
    done = cli("score", "s.yaml", "--case", "quiet", "--replies", "log.jsonl", "--json")
    assert outcomes(done) == ["forbidden_call"]
