"""Files, runs, baselines and the cache that the release stored open whole."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pytest

import whichtool
from released.contents import lost_values
from released.library import (
    ANY_AGE,
    CACHED_MODELS,
    RECORDED_URL,
    RELEASE,
    SAMPLES,
    edit,
    forgetful,
    sample,
    unpack,
)
from released.usage import VERDICTS, rows

WORDING = ("reason",)
MEASURED = (*WORDING, "latency", "prompt_tokens", "cached")


def lost_rows(run, ignore):
    return lost_values(list(sample("rows.json").values()), rows(run), ignore)


def read(path):
    return json.loads(Path(path).read_bytes())


def test_tool_suite_and_eval_files_give_the_same_experiment_and_scores(project):
    run = whichtool.run("eval.yaml")
    assert not lost_values(read("runs/finished/run.json")["experiment"], run.experiment)
    assert not lost_rows(run, MEASURED)


def test_shorthands_in_files_mean_the_same(server):
    model = whichtool.Model(model="direct/x", api_base=server.url)
    file = SAMPLES / "files-v1/evals/library.yaml"
    experiment = whichtool.run(file, whichtool.Options(models=[model], max_requests=0)).experiment
    assert (len(experiment.cases), experiment.repeats, experiment.floors) == (8, 3, {"passed": 0.8})
    assert experiment.view("library", "audio", "terse").tools[0].description == "Books."
    # Baselines and stored runs know a case by its id, which here comes from its question.
    assert [case.id for case in experiment.suites[1].cases] == [
        "then-let-me-keep-it-until-261329",
        "renew-my-woolf-until-june-1st-ea3a89",
        "don-t-change-anything-just-tell-352fff",
    ]
    arguments = experiment.suites[1].cases[0].expect[0][0].args
    assert arguments == {"barcode": "004417", "until": "2027-05-20"}


def test_a_finished_run_opens_whole_before_and_after_its_report_is_renewed(project, cli, server):
    released = read("runs/finished/run.json")
    for _ in range(2):
        run = whichtool.open_run("runs/finished")
        assert not lost_values(released, run.manifest, ("version", "summary"))
        assert not lost_rows(run, WORDING)
        assert cli("report", "runs/finished").code == 0
    assert "Anything by Bront" in Path("runs/finished/report.html").read_text(encoding="utf-8")
    assert not server.requests


def test_every_stored_reply_is_read(project):
    trials = {
        (result.trial.case_id, result.trial.variant): result.trial
        for result in whichtool.open_run("runs/finished").results
    }
    lines = Path("runs/finished/trials.jsonl").read_bytes().splitlines()
    assert len(lines) == len(trials) == 14
    for stored in map(json.loads, lines):
        assert not lost_values(stored, trials[stored["case_id"], stored["variant"]])


def test_a_run_with_failures_and_an_error(cli):
    shutil.copytree(SAMPLES / "run-v1", "run")
    run = whichtool.open_run("run")
    assert not lost_values(read("run/run.json"), run.manifest, ("version", "summary"))
    outcomes = [r.score and (r.score.failure, r.score.steps, r.score.repaired) for r in run.results]
    assert outcomes == [
        ("bad_format", 1, True),
        (None, 2, None),
        ("forbidden_call", 1, None),
        None,
        ("unknown_argument", 1, False),
        ("forbidden_call", 1, False),
    ]
    assert cli("report", "run").code == 3


def test_diff_pairs_every_case_of_a_stored_run_with_a_fresh_one(project, cli, server):
    server.script = forgetful
    cli("run", "eval.yaml", "--out", "fresh")
    done = cli("diff", "runs/finished", "fresh", "-v", "hidden", "-m", "clerk", "--json")
    [found] = done.json["comparisons"]
    assert (found["cases"], found["unpaired"], found["identical"]) == (7, [], True)
    assert (found["fixed"], found["broken"]) == ([], ["search"])


def test_history_follows_a_stored_run_into_a_fresh_one(project, cli):
    cli("run", "eval.yaml", "--out", "runs/fresh")
    found = cli("history", "runs", "--json").json
    [trend] = found["trends"]
    for line in trend["lines"]:
        points = [(p["run"], p["rates"]["passed"]["hits"], p["changes"]) for p in line["points"]]
        assert points == [("finished", 5, []), ("fresh", 5, [])]
    assert [line["variant"] for line in trend["lines"]] == ["precise", "hidden"]


def test_resume_asks_only_what_is_missing(project, cli, server):
    before = whichtool.open_run("unfinished")
    missing = {(r.trial.case_id, r.trial.variant) for r in before.results if r.score is None}
    assert len(missing) == 7
    assert cli("run", "eval.yaml", "--resume", "unfinished", "--no-cache", *ANY_AGE).code == 0
    after = whichtool.open_run("unfinished")
    assert not lost_rows(after, MEASURED)
    asked = [r.trial for r in after.results if (r.trial.case_id, r.trial.variant) in missing]
    assert len(server.requests) == sum(len(trial.replies) for trial in asked)


def test_shards_merge(project, cli, server):
    assert cli("merge", "shards/1", "shards/2", "--out", "whole").code == 0
    assert not lost_rows(whichtool.open_run("whole"), (*WORDING, "latency"))
    assert not server.requests


def test_a_stored_shard_merges_with_a_fresh_one(project, cli):
    cli("run", "eval.yaml", "--shard", "2/2", "--out", "fresh")
    assert cli("merge", "shards/1", "fresh", "--out", "whole", *ANY_AGE).code == 0
    assert not lost_rows(whichtool.open_run("whole"), MEASURED)


def test_diff_leaves_out_a_case_that_was_edited_since(project, cli):
    edit("desk.yaml", "a week more", "one week more")
    cli("run", "eval.yaml", "--out", "fresh")
    done = cli("diff", "runs/finished", "fresh", "-v", "precise", "--json")
    [found] = done.json["comparisons"]
    assert (found["cases"], len(found["unpaired"])) == (6, 1)


@pytest.mark.parametrize("name", VERDICTS)
def test_the_run_of_another_command_opens_whole(name, server):
    unpack(server.url, "verdicts")
    run = whichtool.open_run(name)
    assert not lost_values(read(f"{name}/run.json"), run.manifest, ("version", "summary"))
    assert run.errors == 0


def test_diff_finds_a_stored_comparison_again(cli, server):
    unpack(server.url, "verdicts")
    done = cli("diff", "compare", "--before", "broken.yaml", "--after", "original", "--json")
    figures = ("verdict", "difference", "p_value", "fixed", "broken", "cases", "changed_tools")
    released = [
        {name: comparison[name] for name in figures}
        for comparison in read("compare/comparison.json")
    ]
    assert not lost_values(released, done.json["comparisons"])


def test_a_stored_gate_resumes_to_the_same_verdict_without_asking(upgraded_project, cli, server):
    unpack(server.url, "verdicts")
    released = read("gate/gate.json")
    Path("gate/gate.json").unlink()  # as if the gate had been stopped just before its verdict
    done = cli(*VERDICTS["gate"].split(), "--resume", "gate", "--json", *ANY_AGE)
    assert (done.code, server.requests) == (1, [])
    assert not lost_values(released, done.json, ("version", "missed", "message", "reason"))


@pytest.fixture(params=["desk", "shelf"])
def gate(request, project, cli, server):
    """The desk suite has a system prompt, and the shelf suite has none."""
    shelf = ["shelf.yaml", "-m", "direct/clerk", "--api-base", server.url]
    source = shelf if request.param == "shelf" else ["eval.yaml"]
    return lambda: cli("gate", *source, "--baseline", f"baselines/{request.param}.json", "--json")


def test_the_gate_passes_and_sees_no_change(gate):
    done = gate()
    assert (done.code, done.json["changes"]) == (0, [])


def test_the_gate_fails_when_cases_break(gate, server):
    server.script = forgetful
    done = gate()
    assert (done.code, done.json["changes"]) == (1, [])


def test_the_gate_tells_which_tool_was_edited(gate):
    edit("tools.yaml", "Extend one loan.", "Extend a loan.")
    [change, *_] = gate().json["changes"]
    assert (change["kind"], change["names"]) == ("tools", ["loans.renew"])


def test_an_edited_system_prompt_does_not_pass_the_gate_unremarked(project, cli):
    edit("desk.yaml", "at a library", "at a bookshop")
    done = cli("gate", "eval.yaml", "--baseline", "baselines/desk.json", "--json")
    assert done.code == 2 or done.json["changes"]


def test_the_order_of_keys_in_a_case_is_no_edit(project, cli):
    old, new = "author: {$text: brontë}, medium: audio", "medium: audio, author: {$text: brontë}"
    edit("desk.yaml", old, new)
    done = cli("gate", "eval.yaml", "--baseline", "baselines/desk.json", "--json")
    assert (done.code, done.json["changes"]) == (0, [])


def test_the_gate_tells_which_case_was_edited(project, cli, server):
    edit("shelf.yaml", "author: Joyce", "author: James Joyce")
    model = ("-m", "direct/clerk", "--api-base", server.url)
    done = cli("gate", "shelf.yaml", *model, "--baseline", "baselines/shelf.json", "--json")
    [change] = done.json["changes"]
    assert change["kind"] == "cases"
    assert ["joyce" in name for name in change["names"]] == [True]


@pytest.mark.parametrize("model", CACHED_MODELS)
def test_the_cache_answers_every_request(model):
    recorded = sample("surface.json")["litellm"]
    if not model.startswith("direct/") and metadata.version("litellm") != recorded:
        pytest.skip(f"litellm's version is part of the key, and the sample is from {recorded}")
    unpack(RECORDED_URL, "project")
    with closing(sqlite3.connect(Path(os.environ["WHICHTOOL_CACHE"], "replies.sqlite"))) as cache:
        cache.executescript((RELEASE / "cache.sql").read_text(encoding="utf-8"))
    # With no request allowed, a miss is an error and nothing is sent.
    options = whichtool.Options(
        models=[model], api_base=RECORDED_URL, variants=["hidden"], max_requests=0, max_age=1e10
    )
    run = whichtool.run("eval.yaml", options)
    assert run.errors == 0
    released = [row for row in sample("rows.json").values() if row["variant"] == "hidden"]
    cached = [row | {"cached": True, "model": model} for row in released]
    assert not lost_values(cached, rows(run), (*WORDING, "latency", "prompt_tokens", "cost"))
