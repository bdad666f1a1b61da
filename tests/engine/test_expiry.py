"""Old replies are not reused, whether they are in the cache or in a run's folder."""

import time
from pathlib import Path

import pytest

import whichtool
from aging import DAY, HOUR, age_the_cache, age_the_run
from scripted import calls, http, prose
from whichtool.backends.direct import DirectBackend

FLOOR = ("--min-pass", "0.9")


def broken(request):
    return prose("No idea.")


def test_a_floor_catches_a_model_that_broke_overnight(run, server):
    assert run(*FLOOR).code == 0
    server.script = broken
    age_the_cache(13 * HOUR)
    assert run(*FLOOR).code == 1


@pytest.mark.parametrize(
    ("flags", "age", "expired"),
    [
        (FLOOR, 11 * HOUR, 0),
        (FLOOR, 13 * HOUR, 4),
        ((), 6 * DAY, 0),
        ((), 8 * DAY, 4),
        ((*FLOOR, "--max-age", 30 * DAY), 8 * DAY, 0),
        (("--max-age", 60), 61, 4),
    ],
)
def test_a_dry_run_counts_the_replies_that_the_run_requests_again(run, server, flags, age, expired):
    run()
    age_the_cache(age)
    server.requests.clear()
    estimate = run(*flags, "--dry-run", "--json").json
    assert (estimate["expired"], estimate["cached"]) == (expired, 4 - expired)
    assert ("4 cached replies will be requested again" in run(*flags, "--dry-run").out) == (
        expired > 0
    )
    for _ in range(2):  # The new replies replace the old ones.
        assert run(*flags).code == 0
        assert len(server.requests) == expired


def test_a_forbidden_call_is_caught_the_next_night(run, server, write):
    cases = [{"question": "Thanks.", "expect": [], "forbid": ["refund"]}]
    write("s.yaml", {"tools": "tools.yaml", "cases": cases})
    write("e.yaml", {"suites": ["s.yaml"], "fail_on_forbidden": True})
    assert run(file="e.yaml").code == 0
    server.script = lambda request: calls(("refund", {"ticket": "1"}))
    age_the_cache(13 * HOUR)
    assert run(file="e.yaml").code == 1


def test_compare_requests_both_sides_again(run, cli, server):
    command = ["compare", "suite.yaml", "--before", "vague", "-m", "direct/m"]
    for total in (8, 16):
        assert cli(*command, "--api-base", server.url).code == 0
        assert len(server.requests) == total
        age_the_cache(13 * HOUR)


def test_an_outage_does_not_bring_expired_replies_back(run, server):
    run(*FLOOR)
    age_the_cache(13 * HOUR)
    server.script = lambda request: http(408)
    assert run(*FLOOR, "--retries", "0").code == 3


def test_a_later_step_expires_although_the_first_is_recent(run, server):
    server.script = lambda request: calls(("refund", {}))
    run("--case", "refund", "--repair", "1")
    age_the_cache(13 * HOUR)
    run("--case", "refund", *FLOOR)
    server.requests.clear()
    run("--case", "refund", "--repair", "1", *FLOOR)
    assert [request.body["messages"][-1]["role"] for request in server.requests] == ["tool"]


def test_with_no_age_allowed_a_run_still_sends_each_request_once(run, server):
    run("-v", "vague")
    server.requests.clear()
    run("--max-age", "0", "-v", "vague", "-v", "vague+no-system", "-v", "no-system+vague")
    assert len(server.requests) == 8


@pytest.mark.parametrize(("params", "requests"), [({}, 1), ({"temperature": 0.7}, 2)])
def test_only_an_in_process_model_at_temperature_0_is_exempt(
    server, model, ask, monkeypatch, params, requests
):
    monkeypatch.setattr(DirectBackend, "in_process", True)
    ask(model(params=params))
    age_the_cache(30 * DAY)
    ask(model(params=params))
    assert len(server.requests) == requests


def test_a_rejected_default_is_tried_again_after_a_week(server, model, ask, monkeypatch):
    refusal = http(400, {"error": {"message": "temperature is not supported"}})
    server.script = lambda request: refusal if "temperature" in request.body else prose("Hi.")
    ask(model())
    server.script = lambda request: prose("Hi.")
    now = time.time
    for days, temperature in ((6, None), (8, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: now() + days * DAY)
        ask(model(), f"Day {days}?")
        assert server.requests[-1].body.get("temperature") == temperature


@pytest.mark.parametrize(("flags", "age"), [(FLOOR, 13 * HOUR), ((), 8 * DAY)])
def test_resume_refuses_expired_replies_and_keeps_them(run, server, flags, age):
    assert run("--max-requests", "2", "--out", "out").code == 3
    age_the_run("out", age)
    journal = Path("out/trials.jsonl").read_bytes()
    for more in ((), ("--dry-run",)):
        refused = run(*flags, "--resume", "out", *more)
        assert (refused.code, "--max-age" in refused.err) == (2, True)
    assert Path("out/trials.jsonl").read_bytes() == journal
    assert run(*flags, "--resume", "out", "--max-age", 9 * DAY).code == 0
    assert len(server.requests) == 4


def test_merge_refuses_a_shard_of_an_earlier_night(run, cli):
    for part in (1, 2):
        run(*FLOOR, "--shard", f"{part}/2", "--out", f"s{part}")
    age_the_run("s1", DAY)
    refused = cli("merge", "s1", "s2")
    assert (refused.code, "s1: was run 24 hours before the last" in refused.err) == (2, True)
    assert cli("merge", "s1", "s2", "--max-age", 2 * DAY).code == 0
    age_the_run("s2", DAY)
    assert whichtool.merge(["s1", "s2"]).exit_code == 0


def test_merge_judges_no_floor_on_a_shard_that_was_run_without_it(run, cli, server):
    run()
    age_the_cache(DAY)
    run(*FLOOR, "--shard", "1/2", "--out", "s1")
    run("--shard", "2/2", "--out", "s2")
    refused = cli("merge", "s1", "s2")
    assert (refused.code, "s2: used cached replies" in refused.err) == (2, True)
