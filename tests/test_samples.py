"""What users stored with an earlier version opens whole. The samples are never edited."""

import json
import shutil

import whichtool
from judging import case_of
from whichtool.loading.experiments import load_experiment


def test_version_1_tool_suite_and_eval_files(root):
    experiment = load_experiment(root / "tests/samples/files-v1/evals/library.yaml")
    assert (len(experiment.cases), experiment.repeats, experiment.floors) == (8, 3, {"passed": 0.8})
    assert [model.label for model in experiment.models] == [
        "anthropic/claude-haiku-4-5",
        "in-house",
    ]
    assert experiment.view("library", "audio", "terse").tools[0].description == "Books."
    # Baselines and stored runs know a case by its id and its fingerprint.
    assert {case.id: case.fingerprint() for case in experiment.suites[1].cases} == {
        "then-let-me-keep-it-until-261329": "2b1cd478d6547ba6",
        "renew-my-woolf-until-june-1st-ea3a89": "b789eedbad80cecb",
        "don-t-change-anything-just-tell-352fff": "3303036e26c66b8d",
    }


def test_a_version_1_run(root, cli):
    shutil.copytree(root / "tests/samples/run-v1", "run")
    run = whichtool.open_run("run")
    stored = json.loads((root / "tests/samples/run-v1/run.json").read_bytes())
    assert run.manifest.model_dump(mode="json") == stored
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


def test_the_order_of_keys_is_no_edit():
    one, other = (case_of([("f", args)]) for args in ({"a": 1, "b": 2}, {"b": 2, "a": 1}))
    assert one.fingerprint() == other.fingerprint() != case_of([("f", {"a": 1})]).fingerprint()
