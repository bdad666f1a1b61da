"""`whichtool show`."""

import json

import pytest

TOOLS = """\
tools:
  - name: trains.find
    description: List [bold]trains[/bold] on one day.
    metadata: {owner: rail-team}
    parameters:
      type: object
      properties:
        day: {type: string, format: date, description: 출발 날짜}
        stops:
          type: array
          items: {type: object, properties: {name: {type: string, enum: [Leeds, York]}}}
      required: [day]
rewrites:
  short: {trains.find: {description: Trains.}}
"""


@pytest.fixture(autouse=True)
def _tools(write):
    write("tools.yaml", TOOLS)


def views(cli, *arguments):
    result = cli("show", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)["views"]


def test_everything_that_a_model_reads_is_printed_as_text(cli):
    out = cli("show", "tools.yaml").out
    for part in (
        "trains_find  (written as trains.find, ",
        "List [bold]trains[/bold] on one day.",
        '- day: string, format "date", required',
        "출발 날짜",
        '- name: string, enum ["Leeds", "York"]',
        "o200k_base",
    ):
        assert part in out
    assert "rail-team" not in out


def test_variants_change_the_tools_and_their_size(cli):
    original, short = views(cli, "tools.yaml", "-v", "original", "-v", "short+no-enums")
    assert short["tools"][0]["description"] == "Trains."
    assert "Leeds" not in json.dumps(short)
    assert 20 < short["tokens"] < original["tokens"] < 120


def test_an_unknown_variant_is_refused(cli):
    result = cli("show", "tools.yaml", "-v", "shortt")
    assert result.code == 2
    assert 'Did you mean "short"?' in result.err


def test_an_eval_shows_its_variants_and_a_case_its_own_tools(cli, write):
    cases = [
        {"id": "shared", "question": "Hi.", "expect": []},
        {"id": "own", "question": "Ring.", "expect": "ring", "tools": [{"name": "ring"}]},
    ]
    write("suite.yaml", {"tools": "tools.yaml", "cases": cases})
    write("eval.yaml", {"suites": ["suite.yaml"], "variants": {"a": "original", "b": "vague"}})
    shown = views(cli, "eval.yaml", "--case", "own")
    assert [(v["variant"], v["tools"][0]["name"]) for v in shown] == [("a", "ring"), ("b", "ring")]


@pytest.mark.parametrize("model", ["direct/x", "openai/x", "anthropic/claude-haiku-4-5"])
def test_what_is_shown_is_what_a_run_sends(cli, write, server, model):
    write("suite.yaml", {"tools": "tools.yaml", "cases": [{"question": "Hi.", "expect": []}]})
    target = ["suite.yaml", "-m", model, "--api-base", server.url]
    (shown,) = views(cli, *target)
    assert not server.requests
    cli("run", *target)
    assert [tool["sent"] for tool in shown["tools"]] == server.requests[0].body["tools"]


def test_what_a_provider_loses_is_missing_and_noted(cli, server):
    (shown,) = views(cli, "tools.yaml", "-m", "gemini/gemini-3.5-flash", "--api-base", server.url)
    assert "format" not in shown["tools"][0]["sent"]["parameters"]["properties"]["day"]
    assert any("format" in notice for notice in shown["notices"])


def test_the_rest_of_a_request_is_shown(cli, write, server):
    cases = [{"question": "Hi.", "expect": []}]
    write("suite.yaml", {"system": "Be [b]brief[/b].", "tools": "tools.yaml", "cases": cases})
    arguments = ["suite.yaml", "-v", "strict+param:top_p=0.5", "-v", "no-system"]
    strict, bare = views(cli, *arguments)
    assert (strict["system"], strict["params"]) == ("Be [b]brief[/b].", {"top_p": 0.5})
    assert strict["tools"][0]["parameters"]["required"] == ["day", "stops"]
    assert (strict["strict"], bare["strict"], bare["system"], bare["params"]) == (
        True,
        False,
        "",
        {},
    )
    out = cli("show", *arguments, "-m", "anthropic/claude-haiku-4-5", "--api-base", server.root).out
    for part in ("Be [b]brief[/b].", '"top_p": 0.5', "strict, "):
        assert part in out


def test_what_a_host_cuts_and_hides_is_marked(cli):
    [shown] = views(cli, "tools.yaml", "-v", "truncate:10+search:3")
    marks = [(tool["name"], tool["hidden"], bool(tool["cuts"])) for tool in shown["tools"]]
    assert marks == [("search_tools", False, False), ("trains_find", True, True)]
    assert "Cut: " in cli("show", "tools.yaml", "-v", "truncate:10").out
    assert "approximation" in cli("show", "tools.yaml", "-v", "host:claude-code").out


def test_a_misspelt_parameter_is_refused_without_a_model(cli):
    result = cli("show", "tools.yaml", "-v", "param:temprature=1")
    assert (result.code, 'Did you mean "temperature"?' in result.err) == (2, True)


def test_cases_with_an_offer_are_shown_only_the_tools_that_they_offer(cli, write):
    offers = {"a": ["sow", "dig"], "b": ["sow", "dig"], "c": ["reap"]}
    cases = [{"id": id, "question": id, "expect": [], "offer": offers[id]} for id in offers]
    write("s.yaml", {"tools": [{"name": n} for n in ("dig", "sow", "reap")], "cases": cases})
    shown = [(v["offered_in"], [t["name"] for t in v["tools"]]) for v in views(cli, "s.yaml")]
    assert shown == [(["a", "b"], ["sow", "dig"]), (["c"], ["reap"])]
    assert "s, as offered in c, variant original: 1 tool" in cli("show", "s.yaml").out
