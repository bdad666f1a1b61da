"""`whichtool lint` on files: places, exit codes, suites and evals."""

import json
import re
from pathlib import Path

import pytest

from whichtool.features.lint.api import lint_source
from whichtool.features.lint.rules import RULES

TOOLS = """\
tools:
  - name: find_trains
    description: List the services between two stations.
    parameters:
      type: object
      properties:
        seats: {type: integer, description: How many travel.}
      required: [seats]
  - name: cancel_ticket
    description: Refund a journey that has not begun.
"""
CASES = """\
tools: tools.yaml
cases:
  - {id: a, question: "Trains for two?", expect: find_trains, tags: [one]}
  - {id: b, question: Refund me., expect: cancel_ticket}
  - {id: c, question: Thanks., expect: []}
"""
UNDESCRIBED = TOOLS.replace(", description: How many travel.", "")


def found(source):
    return [(f.code, Path(f.file).name, f.line) for f in lint_source(source)]


@pytest.fixture
def tools(write):
    return write("tools.yaml", TOOLS)


def test_clean_files_exit_0(cli, write, tools):
    result = cli("lint", "--strict", str(tools), str(write("suite.yaml", CASES)))
    assert (result.code, result.out.strip()) == (0, "No findings.")


def test_a_warning_has_its_line_and_fix_and_fails_only_when_strict(cli, write):
    write("tools.yaml", UNDESCRIBED)
    result = cli("lint", "tools.yaml")
    place = "tools.yaml:7: warning [undescribed-parameter] find_trains"
    line = f'{place}: parameter "seats" has no description'
    assert (result.code, result.out.splitlines()[-1]) == (0, line)
    assert RULES["undescribed-parameter"].fix in result.out
    assert cli("lint", "tools.yaml", "--strict").code == 1


def test_an_error_exits_1_unless_its_rule_is_off(cli, write):
    write("tools.yaml", TOOLS.replace("[seats]", "[seats, day]"))
    result = cli("lint", "tools.yaml", "--json")
    report = json.loads(result.out)
    assert (result.code, report["errors"], report["warnings"]) == (1, 1, 0)
    expected = {"code": "unknown-required", "line": 8, "tool": "find_trains", "parameter": "day"}
    assert report["findings"][0].items() >= expected.items()
    assert cli("lint", "tools.yaml", "--ignore", "generic-name,unknown-required").code == 0


def test_a_misspelt_code_is_refused(cli, tools):
    result = cli("lint", str(tools), "--ignore", "generic-nam")
    assert result.code == 2
    assert 'Did you mean "generic-name"?' in result.err


def test_a_parameter_has_its_own_line_in_another_format(write):
    schema = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
    function = {"name": "send_fax", "description": "Transmit a page.", "parameters": schema}
    text = json.dumps([{"type": "function", "function": function}], indent=1)
    line = text[: text.index('"to"')].count("\n") + 1
    assert found(write("openai.json", text)) == [("undescribed-parameter", "openai.json", line)]


def test_broken_and_repeated_tools_are_findings_beside_the_rest(write):
    more = "  - {name: find_trains, description: Again.}\n  - {name: ring_bell}\n"
    broken = "  - {name: pay_fare, parameters: {properties: {sum: {type: money}}}}\n"
    assert found(write("tools.yaml", TOOLS + more + broken)) == [
        ("duplicate-name", "tools.yaml", 11),
        ("no-description", "tools.yaml", 12),
        ("unusable-tool", "tools.yaml", 13),
    ]


@pytest.mark.parametrize("arguments", [["nowhere.yaml"], ["tools.yaml", "--only", "zzz"], []])
def test_bad_input_exits_2(cli, tools, arguments):
    result = cli("lint", *arguments)
    assert (result.code, result.out) == (2, "")


def test_a_filter_does_not_make_a_reference_stale(cli, write):
    write("tools.yaml", TOOLS.replace("stations.", "stations. Use the cancel_ticket tool to undo."))
    assert cli("lint", "tools.yaml", "--only", "find_trains", "--strict").code == 0


def test_control_codes_do_not_reach_the_terminal(cli, write):
    write("tools.json", json.dumps([{"name": "[red]\x1b[2J", "description": "Clear a screen."}]))
    out = cli("lint", "tools.json").out
    assert "\x1b" not in out
    assert "[red]\\x1b[2J" in out


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("expect: cancel_ticket", "expect: []", ("uncovered-tool", "tools.yaml", 9)),
        ("expect: []", "expect: find_trains", ("no-silent-case", "suite.yaml", 3)),
        (
            "expect: []}",
            "expect: []}\n  - {id: d, question: '  THANKS!', expect: []}",
            ("duplicate-question", "suite.yaml", 6),
        ),
        ("Thanks.", "Refund me.", ("conflicting-cases", "suite.yaml", 5)),
        (
            "expect: find_trains",
            "expect: {tool: find_trains, args: {seats: two}}",
            ("rejected-expectation", "suite.yaml", 3),
        ),
        (
            "expect: find_trains",
            "expect: {tool: find_trains, args: {seats: {$text: two}}}",
            ("rejected-expectation", "suite.yaml", 3),
        ),
        (
            "expect: []",
            "expect: [], tools: [{name: ring_bell}]",
            ("no-description", "suite.yaml", 5),
        ),
    ],
)
def test_suite_rules(write, tools, old, new, expected):
    assert found(write("suite.yaml", CASES.replace(old, new))) == [expected]


def test_one_question_in_two_settings_is_no_duplicate(write, tools):
    again = "  - {id: d, question: Refund me., system: Refunds are closed., expect: []}\n"
    assert found(write("suite.yaml", CASES + again)) == []


def test_an_eval_reports_shared_tools_once_and_covers_whole_suites(write):
    write("tools.yaml", UNDESCRIBED)
    write("one.yaml", CASES)
    write("two.yaml", CASES)
    path = write("eval.yaml", "suites: [one.yaml, two.yaml]\ntags: [one]\n")
    assert found(path) == [("undescribed-parameter", "tools.yaml", 7)]


def test_every_rule_is_documented_with_its_severity():
    page = (Path(__file__).parents[3] / "docs" / "lint.md").read_text("utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \| (error|warning) \|", page, re.MULTILINE)
    assert dict(rows) == {code: rule.severity for code, rule in RULES.items()}


def test_real_catalogues(shared):
    folder = shared / "data" / "tools"
    github = {(f.code, f.tool) for f in lint_source(folder / "mcp_github_new_2026-08.json")}
    assert {("stale-reference", "label_write"), ("enum-in-prose", "sub_issue_write")} <= github
    assert ("similar-tools", "unstar_repository") not in github
    korean = {finding.code for finding in lint_source(folder / "openai_functionchat.json")}
    assert korean == {"date-without-format", "unexplained-optional"}
    crowd = {finding.code for finding in lint_source(folder / "mcp_live_all_servers.json")}
    assert {"duplicate-name", "too-many-tools", "no-description"} <= crowd


def test_tools_are_uncovered_when_every_case_brings_its_own(write):
    case = {"question": "Dig.", "tools": [{"name": "dig"}], "expect": "dig"}
    findings = lint_source(write("s.yaml", {"tools": [{"name": "sow"}], "cases": [case]}))
    assert [finding.tool for finding in findings if finding.code == "uncovered-tool"] == ["sow"]
