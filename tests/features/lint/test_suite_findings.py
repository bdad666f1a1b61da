import json

import pytest

from whichtool import lint_source
from whichtool.features.lint import lines


def tool(**members):
    return {"name": "book", "parameters": {"type": "object", "properties": members}}


def found(path, code):
    return [finding for finding in lint_source(path) if finding.code == code]


def test_a_suite_is_read_once_for_all_the_tools_that_its_cases_bring(write, monkeypatch):
    reads, read = [], lines.read_document
    monkeypatch.setattr(lines, "read_document", lambda file: reads.append(file) or read(file))
    padding = "  #\n" * 5
    cases = (
        f"- question: q{n}\n  expect: []\n{padding}  tools: [{json.dumps(tool(**{f'p{n}': {}}))}]\n"
        for n in range(20)
    )
    findings = found(write("suite.yaml", "cases:\n" + "".join(cases)), "untyped-parameter")
    assert [(finding.parameter, finding.line) for finding in findings] == [
        (f"p{n}", 9 + 8 * n) for n in range(20)
    ]
    assert len(reads) == 1


@pytest.mark.parametrize("indent", [None, 1])
def test_a_rejected_expectation_names_its_case_tool_and_parameter(write, indent):
    stops = {"type": "array", "items": {"properties": {"n": {"type": "integer", "maximum": 3}}}}
    wanted = {
        "fine": [{"n": 1}],
        "large": [{"n": 4}],
        "text": {"$one_of": [[{"n": {"$text": "a"}}]]},
    }
    cases = [
        {"id": name, "question": name, "expect": {"tool": "book", "args": {"stops": value}}}
        for name, value in wanted.items()
    ]
    path = write(
        "suite.json", json.dumps({"tools": [tool(stops=stops)], "cases": cases}, indent=indent)
    )
    assert [(f.case_id, f.tool, f.parameter) for f in found(path, "rejected-expectation")] == [
        ("large", "book", "stops[].n"),
        ("text", "book", "stops[].n"),
    ]


@pytest.mark.parametrize(
    ("schema", "code", "count"),
    [
        ({"type": "string", "nullable": True}, "ignored-nullable", 1),
        ({"type": ["string", "null"], "enum": ["a"], "nullable": True}, "ignored-nullable", 1),
        ({"type": ["string", "null"], "nullable": True}, "ignored-nullable", 0),
        ({"type": "string", "nullable": False}, "ignored-nullable", 0),
        ({"pattern": r"^\p{L}+$"}, "unportable-schema", 1),
        ({"pattern": r"^(?<year>\d+)$"}, "unportable-schema", 1),
        ({"patternProperties": {r"\P{N}": {}}}, "unportable-schema", 1),
        ({"pattern": r"^\\p[a-z]+$"}, "unportable-schema", 0),
    ],
    ids=str,
)
def test_what_an_mcp_schema_says_in_another_dialect_is_found(write, schema, code, count):
    listing = {"tools": [{"name": "book", "inputSchema": tool(x=schema)["parameters"]}]}
    findings = found(write("tools.json", json.dumps(listing)), code)
    assert [finding.parameter for finding in findings] == ["x"] * count


def task(told, then, first="a"):
    return {"steps": [{"expect": first, "result" if first else "user": told}, {"expect": then}]}


@pytest.mark.parametrize(
    ("cases", "codes"),
    [
        ([task("x", "b"), task("y", [])], []),
        ([task("yes", "b", []), task("no", [], [])], []),
        ([task("x", "b"), task("x", [])], ["conflicting-cases"]),
        ([task("x", "b"), task("y", "a", "b")], ["conflicting-cases"]),
        ([task("x", "b"), task("y", []), task("y", "b")], ["conflicting-cases"]),
        ([task("x", "b"), task("x", "b")], ["duplicate-question"]),
        ([task("x", "b"), {"expect": "a"}], ["duplicate-question"]),
        ([task("x", "b"), {"steps": [{"expect": ["a", "b"]}]}], []),
        ([{"expect": "a"}, {"expect": ["a", "b"]}], ["conflicting-cases"]),
        ([{"expect": name, "allow": {"a": "x"}} for name in "ab"], []),
        ([{"expect": "a"}, {"offer": ["b"], "expect": []}], []),
        ([{"offer": ["a"], "expect": "a"}, {"offer": ["a"], "expect": []}], ["conflicting-cases"]),
    ],
)
def test_cases_conflict_only_if_no_model_can_pass_both(write, cases, codes):
    cases = [{"id": f"c{n}", "question": "Go.", **case} for n, case in enumerate(cases)]
    findings = lint_source(write("s.json", {"tools": [{"name": n} for n in "ab"], "cases": cases}))
    assert [finding.code for finding in findings if "asks the same" in finding.message] == codes
