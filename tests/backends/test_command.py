"""The contract with providers, through the whole command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from scripted import calls, http, prose, render

FORMATS = ["direct", "chat", "responses", "anthropic", "gemini"]
SCHEMA = {"type": "object", "properties": {"day": {"type": "string", "format": "date"}}}
TOOLS = [
    {"name": "find", "description": "Find trains.", "parameters": SCHEMA},
    {"name": "clock", "description": "Tell the time."},
]
RIGHT = calls(("find", {"day": "2027-03-02"}))


@pytest.fixture
def arguments(write, model):
    def make(route, count=1, *flags, **suite):
        expect = {"tool": "find", "args": {"day": "2027-03-02"}}
        cases = [{"id": f"c{n}", "question": str(n), "expect": expect} for n in range(count)]
        path = write("s.yaml", {"tools": TOOLS, "cases": cases, **suite})
        return [
            "run",
            str(path),
            "-m",
            model(route).model,
            "--api-base",
            model(route).api_base,
            *flags,
        ]

    return make


@pytest.fixture
def run(cli, arguments):
    """The exit code, and the rows of the results table in the order of the cases."""

    def call(*given, **suite):
        import pyarrow.parquet

        outcome = cli(*arguments(*given, **suite), "--json")
        table = pyarrow.parquet.read_table(Path(outcome.json["run"], "results.parquet"))
        return outcome.code, sorted(table.to_pylist(), key=lambda row: row["case_id"])

    return call


@pytest.mark.parametrize("route", FORMATS)
def test_provider_errors_are_counted_and_never_scored(route, server, run):
    answers = [RIGHT] * 6 + [prose("No.")] + [http(429)] * 3
    server.script = lambda request: answers[int(request.question)]
    code, rows = run(route, 10, "--retries", "1")
    assert code == 3
    assert [row["passed"] for row in rows] == [True] * 6 + [False] + [None] * 3
    assert all("HTTP 429" in row["error"] for row in rows[7:])


@pytest.mark.parametrize("route", FORMATS)
def test_a_second_step_pairs_each_call_with_its_result(route, server, run):
    server.script = lambda request: RIGHT if server.requests[1:] else calls(("clock", {}))
    code, [row] = run(route, allow={"clock": "noon"})
    assert (code, row["passed"], row["steps"]) == (0, True, 2)
    body = server.requests[1].body
    _, assistant, result = body.get("messages") or body.get("input") or body["contents"]
    call_id, result_id = {
        "responses": lambda: (assistant["call_id"], result["call_id"]),
        "anthropic": lambda: (assistant["content"][0]["id"], result["content"][0]["tool_use_id"]),
        "gemini": lambda: ("clock", result["parts"][0]["function_response"]["name"]),
    }.get(route, lambda: (assistant["tool_calls"][0]["id"], result["tool_call_id"]))()
    assert call_id == result_id
    assert ("clock" in json.dumps(assistant), "noon" in json.dumps(result)) == (True, True)


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_a_broken_call_is_scored_and_the_run_goes_on(route, server, run):
    def script(request):
        body = render(RIGHT, request)
        if request.question == "0":
            body["choices"][0]["message"]["tool_calls"][0]["function"] = None
        if request.question == "1":
            return http(400, {"error": {"code": "tool_use_failed", "message": "Failed"}})
        return http(200, body)

    server.script = script
    code, rows = run(route, 3)
    assert (code, [row["failure"] for row in rows]) == (0, ["malformed_call"] * 2 + [None])


def test_repeats_and_variants_are_asked_once_each(server, run):
    flags = ["--repeats", "4", "-v", "original", "-v", "vague", "-v", "no-enums"]
    run("direct", 1, *flags)
    assert len(server.requests) == 8
    _, rows = run("direct", 1, *flags)
    assert (len(server.requests), [row["cached"] for row in rows]) == (8, [True] * 12)


def test_a_spent_budget_ends_with_exit_3(server, run):
    code, rows = run("anthropic", 6, "--max-cost", "0.0003")
    assert code == 3
    assert 0 < len(server.requests) == sum(row["error"] is None for row in rows) < 6


def test_a_cached_run_warns_without_litellm_or_a_key(server, cli, arguments, monkeypatch):
    command = arguments("gemini", 2, "--api-key-env", "MINE")
    monkeypatch.setenv("MINE", "sk-0123456789")
    assert cli(*command).code == 0
    monkeypatch.delenv("MINE")
    program = (
        "import sys; from whichtool.cli import main\n"
        "sys.exit(main(sys.argv[1:]) or 'litellm' in sys.modules)"
    )
    again = subprocess.run(
        [sys.executable, "-c", program, *command], capture_output=True, text=True
    )
    assert (again.returncode, len(server.requests)) == (0, 2)
    assert "removes `format`" in " ".join(again.stderr.split())
