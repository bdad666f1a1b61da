"""Suites, models and tables from Python."""

import json
from datetime import date

import pytest

import trains
import whichtool
from scripted import http, prose

pytestmark = pytest.mark.usefixtures("train_files")


def options(server, **more):
    return whichtool.Options(models=[whichtool.Model("direct/x", api_base=server.url)], **more)


def test_a_suite_from_python_data_runs_and_its_table_holds_the_case(server):
    server.script = trains.right
    args = {"day": date(2027, 3, 2), "origin": {"$text": "york"}}
    case = {
        "question": "First class from York tomorrow?",
        "tags": ("a", "b"),
        "expect": {"tool": "find_trains", "args": args},
    }
    suite = whichtool.load_suite({"tools": "tools.yaml", "cases": [case]})
    [row] = whichtool.run(suite, options(server)).dataframe().to_dict("records")
    assert (row["passed"], row["question"], row["tags"]) == (True, case["question"], "a, b")
    assert json.loads(row["expected"]) == [
        {"tool": "find_trains", "args": args | {"day": "2027-03-02"}}
    ]
    assert json.loads(row["called"])[0]["args"]["seat"] == "first"


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"question": "a", "expcet": []}, 'Did you mean "expect"'),
        ({"question": object()}, "only JSON data"),
    ],
)
def test_faults_in_python_data_are_named(case, words):
    with pytest.raises(whichtool.WhichtoolError, match=words):
        whichtool.load_suite({"tools": "tools.yaml", "cases": [case]})


def test_a_case_may_offer_no_tools(server):
    server.script = lambda request: prose("Hello.")
    suite = whichtool.load_suite(
        {"tools": "tools.yaml", "cases": [{"question": "a", "tools": [], "expect": []}]}
    )
    run = whichtool.run(suite, options(server, variants=["original", "strict+retrieve:1"]))
    assert run.column("passed") == [True, True]
    assert not any("tools" in request.body for request in server.requests)


def test_cases_are_chosen_by_pattern(server, write):
    def chosen(*patterns):
        return whichtool.run("ids.yaml", options(server, cases=patterns)).column("case_id")

    cases = [{"id": name, "question": name, "expect": []} for name in ("a1", "a2", "a[1]", "b")]
    write("ids.yaml", {"tools": "tools.yaml", "cases": cases})
    assert chosen("a?", "b") == ["a1", "a2", "b"]
    assert chosen("a[1]") == ["a[1]"]
    with pytest.raises(whichtool.WhichtoolError, match="no case has the id"):
        chosen("z*")


def test_the_result_shows_a_missed_floor(server):
    server.script = lambda request: prose("No idea.")
    options = whichtool.Options(models=["direct/m"], api_base=server.url, min_pass=0.9)
    run = whichtool.run("suite.yaml", options)
    for result in (run, whichtool.open_run(run.path)):
        assert (result.exit_code, len(result.missed)) == (1, 1)
        rate, miss = result.summary.splitlines()
        assert rate.startswith("original on direct/m: passed 25%")
        assert miss == f"Missed: {result.missed[0]}"
    assert isinstance(run, whichtool.Run)


def test_the_result_shows_an_outage(server):
    server.script = lambda request: http(408)
    options = whichtool.Options(models=["direct/m"], api_base=server.url, retries=0, min_pass=0.9)
    run = whichtool.run("suite.yaml", options)
    assert (run.exit_code, run.missed) == (3, ())
    assert "Incomplete: 4 trials ended in an error" in run.summary
