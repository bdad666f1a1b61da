"""Variants that change more than the tools: what is checked, said and sent."""

import time

import pytest

from scripted import http, prose

SCHEMA = {"type": "object", "properties": {"day": {"type": "string"}}}
TOOLS = [{"name": "find", "description": "Find it.", "parameters": SCHEMA}]


@pytest.fixture
def run(cli, write, model):
    def call(route, variants, *flags, cases=1, **fields):
        asked = [{"question": f"Go {n}.", "expect": []} for n in range(cases)]
        write("s.yaml", {"system": "Be brief.", "tools": TOOLS, "cases": asked})
        settings = model(route, name="m", **fields).model_dump(exclude_defaults=True)
        path = write("e.yaml", {"suites": ["s.yaml"], "models": [settings]})
        return cli("run", path, *(f"--variant={variant}" for variant in variants), *flags)

    return call


def codes(outcome):
    return {(notice["code"], notice["variant"]) for notice in outcome.json["notices"]}


def test_a_parameter_is_sent_and_recorded(server, run):
    variants = ["original", "param:top_p=0.5", "no-system"]
    shown = run("chat", variants, "--dry-run", "--json").json
    assert (shown["notices"], shown["requests"]) == ([], 3)
    sent = shown["sent"]["m"]
    assert sent["variants"] == {"param:top_p=0.5": sent["params"] | {"top_p": 0.5}}
    run("chat", variants, "--concurrency=1")
    assert [request.body.get("top_p") for request in server.requests] == [None, 0.5, None]


@pytest.mark.parametrize(
    ("route", "step", "more"),
    [("responses", "param:seed=1", ["dropped_param"]), ("direct", "param:temperature=0", [])],
)
def test_a_parameter_that_changes_nothing_makes_variants_identical(route, step, more, run):
    found = codes(run(route, ["original", step], "--dry-run", "--json"))
    assert found == {(code, step) for code in ["identical_variants", *more]}


@pytest.mark.parametrize(
    ("route", "step", "message"),
    [
        ("direct", "param:temprature=1", 'Did you mean "temperature"?'),
        ("direct", "param:stream=true", "`param:stream` is set by whichtool"),
        ("direct", "param:temperature=0,7", 'takes a number, like 0.7, not "0,7"'),
        ("direct", "param:max_tokens=true", "takes a number, like 100"),
        ("direct", "param:timeout=5", "Use --timeout"),
        ("anthropic", "param:seed=1", "Change its `param:` step"),
    ],
)
def test_a_bad_parameter_is_refused_before_any_request(route, step, message, server, run):
    outcome = run(route, ["original", step])
    assert (outcome.code, server.requests) == (2, [])
    assert message in " ".join(outcome.err.split())
    assert f'variant "{step}"' in " ".join(outcome.err.split())


def test_variants_share_the_models_rate_and_its_breaker(server, run):
    variants = [f"param:seed={n}" for n in range(5)]
    times = []
    server.script = lambda request: times.append(time.monotonic()) or prose("Hi")
    run("direct", variants, rpm=600)
    assert times[-1] - times[0] >= 0.3
    server.script = lambda request: http(401)
    assert run("direct", variants, "--no-cache", concurrency=1).code == 3
    assert len(server.requests) == 5 + 1


def test_a_parameter_that_the_server_refuses_stops_its_variant_alone(server, run):
    refusal = http(400, {"error": {"message": "Unsupported parameter: 'seed'"}})
    server.script = lambda request: refusal if "seed" in request.body else prose("Hi")
    assert run("direct", ["param:seed=1", "original"], cases=5, concurrency=1).code == 3
    assert ["seed" in request.body for request in server.requests] == [True] + [False] * 5
