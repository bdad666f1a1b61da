"""Verdicts on trials of several requests."""

import pytest

from scripted import calls, http, render

STEPS = [{"expect": "refund", "result": "Done."}, {"expect": "cancel"}]


@pytest.fixture
def tasks(shop):
    """The second step needs its tool's description. A prompt's size is its count of messages."""

    def answer(request):
        messages = request.body["messages"]
        knows = len(messages) > 1 and "Cancel" in request.tools[0]["description"]
        body = render(calls(("cancel" if knows else "refund", {"id": 1})), request)
        return http(200, body | {"usage": {"prompt_tokens": 100 * len(messages)}})

    shop.suite([{"id": f"c{n}", "question": f"Stop {n}", "steps": STEPS} for n in range(12)])
    shop.server.script = answer
    return shop


def test_only_the_tool_of_the_step_that_broke_is_harmed(tasks):
    tasks.compare("--before", "original", "--after", "terse")
    assert tasks.entry["harmed"] == ["cancel"]


def test_the_gate_names_the_tools_of_the_step_that_broke(tasks):
    tasks.ask("baseline", "--save", "then.json")
    tasks.tools("Handles it.")
    found = tasks.ask("gate", "--baseline", "then.json", "--json").json
    named = {(suspect["tool"], suspect["role"]) for suspect in found["suspects"]}
    assert named == {("cancel", "expected"), ("refund", "called")}


def test_tokens_are_counted_over_all_the_requests_of_a_trial(tasks):
    output = " ".join(tasks.compare("--before", "terse").out.split())
    assert "Prompt tokens per trial, over all its requests: 400 before, 400 after" in output
    assert [(s["prompt_tokens"], s["trial_tokens"]) for s in tasks.entry["sides"]] == [
        (100, 400)
    ] * 2
