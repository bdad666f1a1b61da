"""A trial that an error interrupts keeps what was measured before it."""

from pathlib import Path

import pandas as pd
import pytest

import whichtool
from scripted import calls, http

VALID, INVALID = calls(("refund", {"ticket": "1"})), calls(("refund", {}))
REPAIR = ("--repair", "1", "--retries", "0", "--no-cache")


def is_later_request(request):
    return request.body["messages"][-1]["role"] == "tool"


def three_lost_repairs(request):
    if is_later_request(request):
        return http(400)
    return INVALID if request.question in ("q0", "q1", "q2") else VALID


@pytest.fixture
def refunds(run, server, write):
    cases = [{"id": f"c{n}", "question": f"q{n}", "expect": "refund"} for n in range(10)]
    write("s.yaml", {"tools": "tools.yaml", "cases": cases})
    server.script = three_lost_repairs
    return lambda *flags: run(*REPAIR, *flags, file="s.yaml")


def test_a_first_attempt_keeps_its_score_when_its_repair_fails(refunds, cli):
    done = refunds("--out", "out")
    assert (done.code, "70% 7/10" in done.out) == (3, True)
    assert "3 repairs ended in an error" in done.out
    table = pd.read_parquet("out/results.parquet")
    assert table.passed.tolist() == [False] * 3 + [True] * 7
    assert table.repaired.isna().all()
    assert table.error.isna().all()
    assert table.repair_error.notna().tolist() == [True] * 3 + [False] * 7
    stored = cli("report", "out", "--json").json
    assert (stored["errors"], stored["complete"]) == (0, False)
    assert stored["cells"][0]["rates"]["passed"]["value"] == 0.7


def test_lost_repairs_do_not_hide_a_missed_floor(refunds):
    assert refunds("--min-pass", "0.9").code == 1


def test_resume_requests_only_the_repairs(refunds, server):
    refunds("--out", "out")
    assert "3 unfinished trials" in refunds("--resume", "out", "--dry-run").out
    server.script = lambda request: http(400, {"error": {"message": "still down"}})
    refunds("--resume", "out")
    again = whichtool.open_run("out")
    assert again.column("passed").count(False) == 3
    assert "still down" in again.results[0].repair_error

    server.script, server.requests[:] = lambda request: VALID, []
    assert refunds("--resume", "out").code == 0
    assert list(map(is_later_request, server.requests)) == [True] * 3
    finished = whichtool.open_run("out")
    assert finished.column("passed") == [False] * 3 + [True] * 7
    assert finished.column("repaired") == [True] * 3 + [None] * 7
    assert len(Path("out/trials.jsonl").read_bytes().splitlines()) == 10


@pytest.fixture
def task(run, write):
    steps = [{"expect": "refund", "result": "Done."}, {"expect": "find_trains"}]
    write("s.yaml", {"tools": "tools.yaml", "cases": [{"question": "Rebook.", "steps": steps}]})
    return lambda *flags: run(*REPAIR, *flags, file="s.yaml")


def test_an_error_between_steps_leaves_no_score_and_resume_goes_on_from_there(task, server):
    server.script = lambda request: http(400) if is_later_request(request) else VALID
    assert task("--out", "out").code == 3
    assert whichtool.open_run("out").column("passed") == [None]
    server.script = lambda request: calls(("find_trains", {"origin": "York"}))
    assert task("--resume", "out").code == 0
    assert whichtool.open_run("out").column("passed") == [True]


def test_a_task_stays_failed_when_an_error_follows_a_repaired_step(task, server):
    replies = iter([INVALID, VALID, http(400)])
    server.script = lambda request: next(replies)
    task("--out", "out")
    [result] = whichtool.open_run("out").results
    assert (result.score.passed, result.score.failed_step) == (False, 1)
    assert result.score.repaired is None
