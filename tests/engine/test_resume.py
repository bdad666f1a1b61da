import json
import os
import random
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

import trains
import whichtool
from scripted import HANG, RESET, calls, http, prose
from whichtool.store.runs import lock_run

pytestmark = pytest.mark.usefixtures("train_files")

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def steady(request):
    return prose("Hello.") if int(request.question[1:]) % 3 else calls(("refund", {"ticket": "1"}))


def outcomes(folder):
    return [(result.trial.key, result.score) for result in whichtool.open_run(folder).results]


def journal(folder="out"):
    return [json.loads(line) for line in Path(folder, "trials.jsonl").read_text().splitlines()]


def start(server, *flags, **more):
    command = [sys.executable, "-m", "whichtool", "run", "s.yaml", "-m", "direct/m", "--no-cache"]
    command += ["--api-base", server.url, *flags]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **more
    )


def test_resume_asks_only_for_what_is_missing_torn_or_errored(run, server, write):
    write("s.yaml", trains.numbered(5))
    server.script = lambda request: http(408) if request.question == "q2" else steady(request)
    first = run("--no-cache", "--concurrency", "1", "--retries", "0", "--out", "out", file="s.yaml")
    assert first.code == 3
    assert "--resume out" in first.out
    lines = Path("out/trials.jsonl").read_bytes().splitlines(keepends=True)
    write("out/trials.jsonl", b"".join(lines[:3]) + lines[3][:-20])

    server.script, server.requests[:] = steady, []
    assert run("--no-cache", "--resume", "out", file="s.yaml").code == 0
    assert sorted(request.question for request in server.requests) == ["q2", "q3", "q4"]
    assert sorted(trial["case_id"] for trial in journal()) == ["c0", "c1", "c2", "c3", "c4"]
    run("--no-cache", "--out", "whole", file="s.yaml")
    assert outcomes("out") == outcomes("whole")


@pytest.mark.parametrize(
    ("file", "old", "new", "flags", "what"),
    [
        ("suite.yaml", "from Hull", "from Hove", [], "the cases"),
        ("suite.yaml", "seat: first", "seat: standard", [], "the cases"),
        ("tools.yaml", "a ticket", "one ticket", [], "the tools"),
        ("tools.yaml", "", "", ["--repeats", "2"], "the repeats"),
        ("tools.yaml", "", "", ["-v", "vague"], "the variants"),
        ("tools.yaml", "", "", ["-m", "direct/other"], "the models"),
    ],
)
def test_resume_refuses_changed_inputs_and_leaves_the_run_alone(
    run, write, file, old, new, flags, what
):
    run("--out", "out")
    before = journal()
    write(file, Path(file).read_text().replace(old, new))
    result = run("--resume", "out", *flags)
    assert (result.code, journal()) == (2, before)
    assert f"the inputs have changed: {what}" in result.err


def test_two_processes_cannot_write_one_run(run):
    run("--out", "out")
    with lock_run(Path("out")):
        assert "being written by another" in run("--resume", "out").err


@posix
def test_ctrl_c_keeps_what_was_answered_and_says_how_to_go_on(run, server, write):
    write("s.yaml", trains.numbered(5))
    reached = threading.Event()
    server.script = lambda r: (reached.set(), HANG)[1] if r.question == "q3" else steady(r)
    process = start(
        server,
        "--concurrency",
        "1",
        "--out",
        "out",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    assert reached.wait(120)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, len(journal())) == (130, 3)
    assert "--resume out" in errors
    assert "Traceback" not in errors


@posix
def test_a_full_disk_ends_the_run_as_incomplete_and_it_can_be_resumed(run, server, write):
    import resource

    write("s.yaml", trains.numbered(5))
    server.script = lambda request: prose("x" * 20_000)
    full = start(
        server,
        "--out",
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2),
    )
    _, errors = full.communicate(timeout=120)
    assert full.returncode == 3
    assert "--resume out" in errors
    server.requests.clear()
    assert run("--no-cache", "--resume", "out", file="s.yaml").code == 0
    assert (len(server.requests), len(journal())) == (3, 5)


@posix
def test_5000_trials_survive_20_percent_faults_and_two_kills(server, write):
    write("s.yaml", trains.numbered(1000))
    soon = {"Retry-After": "0"}
    faults = [http(429, headers=soon), http(500, headers=soon), HANG, RESET, http(200, "<html>")]
    chance, lock, served, victim = random.Random(0), threading.Lock(), Counter(), []

    def script(request):
        with lock:
            fault = chance.randrange(len(faults)) if chance.random() < 0.2 else None
            served[fault] += 1
            if fault is None and served[None] in (1500, 3200):
                victim[-1].kill()
        return steady(request) if fault is None else faults[fault]

    server.script = script
    flags = ["--repeats", "5", "--concurrency", "200", "--timeout", "2", "--retries", "12"]
    for where in ("--out", "--resume", "--resume"):
        victim.append(start(server, *flags, where, "out"))
        victim[-1].communicate(timeout=900)

    assert [process.returncode for process in victim] == [-9, -9, 0]
    assert min(served.values()) > 150
    trials = Counter((trial["case_id"], trial["repeat"]) for trial in journal())
    assert trials == Counter((f"c{case}", repeat) for case in range(1000) for repeat in range(5))
    assert all(score.passed is bool(int(key.case_id[1:]) % 3) for key, score in outcomes("out"))


def test_merged_shards_equal_the_whole_run(run, cli, server):
    flags = ["--no-cache", "-v", "original", "-v", "shuffle", "--repeats", "2"]
    for part in (1, 2, 3):
        assert run(*flags, "--shard", f"{part}/3", "--out", f"s{part}").code == 0
    assert len(server.requests) <= 16
    assert cli("merge", "s3", "s1", "s2", "--out", "out").code == 0
    run(*flags, "--out", "whole")
    assert outcomes("out") == outcomes("whole")


def test_merge_names_every_shard_that_is_missing_doubled_or_foreign(run, cli):
    run("--shard", "1/3", "--out", "a")
    run("--shard", "1/3", "--out", "b")
    run("--shard", "2/3", "--out", "c", "--repeats", "2")
    run("--out", "d")
    result = cli("merge", "a", "b", "c", "d", "--out", "out")
    assert (result.code, Path("out").exists()) == (2, False)
    assert [line.split(". ")[0] for line in result.err.splitlines()] == [
        "b: is shard 1/3, and so is a",
        "c: does not belong with a: it differs in the repeats",
        "d: is not a shard: it was run without --shard",
        "missing: shard 2/3, 3/3",
    ]


@pytest.mark.parametrize(
    ("text", "message"), [('{"version": 4}', "newer"), ('{"vers', "damaged"), ("[]", "damaged")]
)
def test_a_run_that_cannot_be_read_is_refused_with_the_cause(cli, write, text, message):
    write("out/run.json", text)
    result = cli("report", "out")
    assert result.code == 2
    assert message in result.err


def test_an_edit_to_a_module_that_the_model_imports_is_noticed(cli, write):
    write("wording.py", "REPLY = 'Hello.'\n")
    write("agent.py", "from wording import REPLY\ndef answer(messages, tools):\n    return REPLY\n")
    command = ["run", "suite.yaml", "-m", "python:agent.py:answer"]
    assert cli(*command, "--max-requests", "2", "--out", "out").code == 3
    cli(*command, "--shard", "1/2", "--out", "s1")
    write("wording.py", "REPLY = 'Goodbye.'\n")
    resumed = cli(*command, "--resume", "out")
    assert (resumed.code, "the code of python:agent.py:answer" in resumed.err) == (2, True)
    cli(*command, "--shard", "2/2", "--out", "s2")
    assert "differs in the code of the function" in cli("merge", "s1", "s2").err


def test_a_branch_that_moved_under_a_python_model_is_noticed(cli, write):
    def commit(reply):
        write("agent.py", f"def answer(messages, tools):\n    return {reply!r}\n")
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["init", "-q"], ["add", "*.py", "*.yaml"], ["commit", "-qm", reply]):
            subprocess.run(["git", *identity, *words], check=True, capture_output=True)

    command = ["run", "suite.yaml", "-m", "python:agent.py:answer", "-v", "git:HEAD"]
    commit("Hello.")
    first = Path("agent.py").read_text()
    assert cli(*command, "--max-requests", "2", "--out", "out").code == 3
    commit("Goodbye.")
    write("agent.py", first)
    resumed = cli(*command, "--resume", "out")
    assert (resumed.code, "the code of python:agent.py:answer" in resumed.err) == (2, True)
