"""What users stored with an earlier version opens whole. The samples are never edited."""

import json
import shutil

import whichtool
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
        "then-let-me-keep-it-until-261329": "ddd2d46033c53204",
        "renew-my-woolf-until-june-1st-ea3a89": "e383d2e8e25791ac",
        "don-t-change-anything-just-tell-352fff": "e683e91e386626a4",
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
