"""The runs and baselines that each later release stored open whole."""

import json
from pathlib import Path

import pytest

import whichtool
from released.contents import lost_values
from released.library import ANY_AGE, SAMPLES, forgetful, unpack
from released.usage import VERDICTS, rows

MEASURED = ("reason", "latency", "prompt_tokens", "cached")


@pytest.fixture(params=sorted(SAMPLES.glob("stored-v*")), ids=lambda folder: folder.name)
def released_rows(request, project, server):
    unpack(server.url, request.param / "stored", request.param / "verdicts")
    return list(json.loads((request.param / "rows.json").read_bytes()).values())


def test_every_run_opens_whole(released_rows):
    for name in ("runs/finished", "unfinished", "shards/1", *VERDICTS):
        stored = json.loads(Path(name, "run.json").read_bytes())
        assert stored["version"] > 1
        tools = stored.pop("tools")
        suites, views = stored["experiment"]["suites"], stored["experiment"]["views"]
        for parent in (*suites, *views, *(case for suite in suites for case in suite["cases"])):
            for key in ("tools", "version", "distractors"):
                if parent.get(key):
                    parent[key] = [tools[index] for index in parent[key]]
        assert not lost_values(stored, whichtool.open_run(name).manifest, ("summary",))
    assert not lost_values(released_rows, rows(whichtool.open_run("runs/finished")), ("reason",))


def test_a_run_resumes_and_shards_merge(released_rows, cli):
    assert cli("run", "eval.yaml", "--resume", "unfinished", *ANY_AGE).code == 0
    assert cli("merge", "shards/1", "shards/2", "--out", "whole").code == 0
    for name in ("unfinished", "whole"):
        assert not lost_values(released_rows, rows(whichtool.open_run(name)), MEASURED)


def test_the_gate_passes_until_cases_break(released_rows, cli, server):
    gate = ("gate", "eval.yaml", "--baseline", "baselines/desk.json", "--json")
    done = cli(*gate)
    assert (done.code, done.json["changes"]) == (0, [])
    server.script = forgetful
    assert cli(*gate).code == 1


def test_a_stored_verdict_is_reported_again(released_rows, cli):
    for name in ("compare", "gate"):
        cli("report", name)
        assert "find_books" in Path(name, "report.html").read_text(encoding="utf-8")
