"""However large the input, a command leads with its answer and fits one screen."""

import json
import shlex
import sys
from math import ceil
from pathlib import Path

import pytest

import whichtool
from scripted import prose
from whichtool.features.lint.rules import RULES, Finding
from whichtool.features.lint.terminal import print_findings

TOOL_COUNT = 120


def height(done):
    return sum(ceil(max(len(line), 1) / 100) for line in (done.out + done.err).splitlines())


@pytest.fixture
def tools(write):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in "abc"}}
    entries = [
        {"name": f"dig_bed_{n}", "description": f"Turns over plot{n}.", "parameters": schema}
        for n in range(TOOL_COUNT)
    ]
    return write("tools.yaml", {"tools": [*entries, {"name": "ring_bell"}]})


def test_lint_in_a_terminal_shows_the_error_that_hundreds_of_warnings_precede(
    cli, tools, monkeypatch
):
    total = len(cli("lint", tools, "--json").json["findings"])
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    done = cli("lint", tools)
    lines = done.out.splitlines()
    findings = [line for line in lines if line.startswith("tools.yaml:")]
    assert (done.code, total > 3 * TOOL_COUNT, height(done) <= 24) == (1, True, True)
    assert lines[0].startswith(f"1 error, {total - 1} warnings. Fix them")
    assert "[no-description] ring_bell" in findings[0]
    assert lines[-1].startswith(f"Showing {len(findings)} of {total} findings.")


def test_lint_in_a_terminal_fits_when_every_rule_is_broken(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    print_findings([Finding(code, "is wrong", "tools.yaml", 1) for code in RULES])
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), max(map(len, lines)) <= 100) == (24, True)


def test_lint_in_a_pipe_lists_every_finding_after_the_totals(cli, tools):
    report = cli("lint", tools, "--json").json
    lines = cli("lint", tools).out.splitlines()
    assert lines[0].startswith(f"1 error, {report['warnings']} warnings.")
    assert sum(line.startswith("tools.yaml:") for line in lines) == len(report["findings"])


@pytest.mark.parametrize(
    ("servers", "places"),
    [(["mcp:cd .. && python a.py"], ["MCP server"]), (["mcp:a", "mcp:b"], ["mcp:a", "mcp:b"])],
)
def test_lint_names_a_server_only_to_tell_it_from_another(servers, places, capsys):
    print_findings([Finding("generic-name", "is vague", server, tool="run") for server in servers])
    lines = capsys.readouterr().out.splitlines()[-len(servers) :]
    assert lines == [f"{place}: warning [generic-name] run: is vague" for place in places]


def table(good_rows):
    rows = [f"Dig plot {n},dig_bed_{n}" for n in range(good_rows)]
    rows += [f"Sow row {n},sow_row_{n}" for n in range(200)]
    rows += [f"Water {n},water" for n in range(50)]
    return "\n".join(["question,tool", *rows])


def test_import_leads_with_its_totals_and_its_most_common_reason(cli, tools, write):
    arguments = ("import", write("t.csv", table(100)), "--tools", tools, "--out", "s.yaml")
    done = cli(*arguments)
    assert done.out.splitlines()[:2] == [
        "Wrote 100 cases to s.yaml, and left out 250.",
        "Next: whichtool run s.yaml -m MODEL",
    ]
    assert height(done) <= 24
    first, *others, last = done.err.splitlines()
    assert first.startswith('warning: t.csv:302: left out: no tool "water"')
    assert first.endswith("The same applies to 49 more, the next on line 303.")
    assert last.startswith(f"And {200 - len(others)} more warnings.")
    assert len(cli(*arguments, "--json", "--force").json["skipped"]) == 250


def test_an_import_without_a_case_says_so_first(cli, tools, write):
    done = cli("import", write("t.csv", table(0)), "--tools", tools, "--out", "s.yaml")
    assert (done.code, height(done) <= 24) == (2, True)
    assert done.err.startswith("t.csv: no case could be imported: 250 entries")


def test_other_warnings_never_hide_the_one_about_personal_data(cli, tools, write):
    def record(name):
        call = {"id": "c", "function": {"name": name, "arguments": "{}"}}
        messages = [{"role": "user", "content": name}, {"role": "assistant", "tool_calls": [call]}]
        return json.dumps({"messages": messages})

    log = write("log.jsonl", "\n".join(map(record, ["ring_bell", *map("x{}".format, range(99))])))
    done = cli("import", log, "--tools", tools, "--out", "s.yaml")
    assert (done.code, height(done) <= 24) == (0, True)
    assert "personal data" in done.err


def test_the_command_that_import_suggests_runs_a_suite_with_copied_tools(cli, tools, write, server):
    write("t.csv", "question,tool\nRing.,ring_bell")
    done = cli("import", "t.csv", "--tools", tools, "--only", "ring*", "--out", "my suite.yaml")
    command = done.out.splitlines()[1].replace("MODEL", "direct/m")
    assert cli(*shlex.split(command)[2:], "--api-base", server.url, "--dry-run").code == 0


def test_import_suggests_an_eval_file_where_the_suite_alone_would_be_refused(cli, write, server):
    write("t.py", "def ring_bell(): ...")
    assert cli("init", "python:t.py:ring_bell").code == 0
    write("t.csv", "question,tool\nRing.,ring_bell")
    suite, copy = "suites/starter.yaml", "tool_defs/starter.yaml"
    done = cli("import", "t.csv", "--tools", copy, "--out", suite, "--force")
    assert done.out.splitlines()[1] == "Next: whichtool run evals/starter.yaml"
    other = cli("import", "t.csv", "--tools", copy, "--out", "suites/other.yaml")
    assert "Next: run an eval file that lists suites/other.yaml" in other.out
    model = ("-m", "direct/m", "--api-base", server.url, "--dry-run")
    assert [cli("run", file, *model).code for file in (suite, "evals/starter.yaml")] == [2, 0]


@pytest.mark.parametrize("command", ["init", "lint", "show", "run"])
def test_code_given_as_a_file_is_not_called_bad_yaml(cli, write, command):
    write("t.py", "def ring_bell(times: int): ...")
    write("t.js", "server.tool({name: 'ring_bell'});")
    assert "write python:t.py:NAME" in cli(command, "t.py").err
    assert "write 'mcp:COMMAND'" in cli(command, "t.js").err


def test_a_question_that_looks_like_an_offer_adds_no_known_tools(cli, tools, write):
    write("t.json", [{"question": "Ring about this\n    offer: half price", "tool": "ring_bell"}])
    write("u.json", [{"question": "Ring.", "tool": "ring_bell", "offer": ["ring_bell"]}])
    for source, has_offer in (("t.json", False), ("u.json", True)):
        assert cli("import", source, "--tools", tools, "--out", "s.yaml", "--force").code == 0
        assert ("known_tools" in Path("s.yaml").read_text()) == has_offer


def test_init_leads_with_the_next_command_and_counts_the_warnings_that_do_not_fit(cli, write):
    def upload(n):
        body = {"content": {f"application/x-{n}": {"schema": {"type": "string"}}}}
        return {"post": {"operationId": f"send{n}", "requestBody": body}}

    write("api.yaml", {"openapi": "3.0.0", "paths": {f"/{n}": upload(n) for n in range(60)}})
    done = cli("init", "api.yaml")
    assert done.out.splitlines()[1].startswith("Next: replace the cases in suites/starter.yaml")
    assert done.out.splitlines()[2] == "Then run: whichtool run evals/starter.yaml"
    assert height(done) <= 24
    *shown, last = done.err.splitlines()
    listed = cli("lint", "api.yaml").out.count("[load-warning]")
    assert last == f"And {listed - len(shown)} more warnings, which `whichtool lint` lists."


def test_review_outside_a_terminal_lists_every_case_only_when_asked(cli, tools, write):
    cases = [{"id": f"c{n}", "question": f"Ring {n}", "expect": "ring_bell"} for n in range(40)]
    write("s.yaml", {"tools": str(tools), "cases": cases})
    replies = [{"case_id": case["id"], "model": "m", "text": "No."} for case in cases]
    whichtool.score_replies("s.yaml", replies, whichtool.Options(out="run"))
    done = cli("review", "run")
    assert done.out.startswith("40 cases to review.\nNext: ")
    shown = done.out.count("s.yaml:")
    assert (shown > 0, height(done) <= 24) == (True, True)
    assert done.out.endswith(f"Showing {shown} of 40. To see them all, add --list.\n")
    assert cli("review", "run", "--list").out.count("s.yaml:") == 40
    kept = cli("review", "run", *(word for case in cases for word in ("--keep", case["id"])))
    assert kept.out == "Kept the expectation of c0, c1, c2, c3, c4 and 35 more in s.yaml.\n"


def test_split_fits(cli, tools, write):
    cases = [{"question": f"Dig plot{n}", "expect": f"dig_bed_{n}"} for n in range(TOOL_COUNT)]
    write("s.yaml", {"tools": str(tools), "cases": cases})
    done = cli("split", "s.yaml", "--held-out", "h.yaml")
    assert done.out.startswith("Held out ")
    assert done.out.splitlines()[1].startswith("Next: commit s.yaml, h.yaml")
    assert height(done) <= 24


def test_generate_fits_when_no_tool_gets_a_case(cli, tools, server):
    server.script = lambda request: prose("No.")
    writer = ("--writer", "direct/w", "--api-base", server.url)
    done = cli("generate", tools, *writer, "--out", "s.yaml", "--only", "dig_bed_[0-3]?")
    assert done.out.startswith("No usable case was drafted, so no file was written.\nNext: ")
    assert "No case covers 30 tools" in done.out
    assert height(done) <= 24
