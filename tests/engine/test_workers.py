"""The order of trials, and giving up on those that a server refuses."""

from itertools import groupby

import pytest

from scripted import http, prose
from whichtool import Options, run


@pytest.fixture
def errors(server, model, write):
    """By variant, the errors of 60 cases against a server that refuses some requests."""
    cases = [{"question": str(n), "expect": []} for n in range(60)]
    write("s.json", {"tools": [{"name": "find", "description": "Find."}], "cases": cases})

    def call(refuses):
        def script(request):
            said = f"Bad schema (request req_{len(server.requests)})"
            return http(400, {"error": {"message": said}}) if refuses(request) else prose("Hi")

        server.script = script
        done = run("s.json", Options(models=[model()], variants=["original", "no-descriptions"]))
        failed = [result.trial for result in done.results if not result.score]
        assert all("Bad schema" in trial.error for trial in failed)
        return [sum(t.variant == variant for t in failed) for variant in done.experiment.variants]

    return call


def test_the_same_refusal_of_every_request_stops_the_model_early(server, errors):
    assert errors(lambda request: True) == [60, 60]
    assert len(server.requests) <= 20


def test_a_refused_variant_stops_no_other(server, errors):
    assert errors(lambda request: request.tools[0]["description"]) == [60, 0]
    assert len(server.requests) <= 60 + 15


def test_refused_cases_that_stand_together_stop_nothing(errors):
    assert errors(lambda request: int(request.question) < 40) == [40, 40]


def test_variants_take_turns(server, model, errors):
    run(
        "s.json", Options(models=[model()], variants=["original", "no-descriptions"], concurrency=1)
    )
    turns = groupby(request.tools[0]["description"] for request in server.requests)
    assert [len(list(turn)) for _, turn in turns] == [50, 50, 10, 10]
