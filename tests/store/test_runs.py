"""`run.json`: each tool once, and the sample of version 2."""

import json
import shutil
from pathlib import Path

import whichtool


def test_each_tool_is_stored_once_and_comes_back_everywhere(run, write):
    cases = [
        {"question": f"q{n}", "expect": [], "tools": [{"name": f"own_{n}"}]} for n in range(20)
    ]
    write("suite.yaml", {"cases": cases})
    assert run("-v", "distractors:30", "--out", "out").code == 0
    assert len(json.loads(Path("out/run.json").read_bytes())["tools"]) == 20 + 30
    views = whichtool.open_run("out").experiment.views
    assert [(len(view.tools), len(view.distractors)) for view in views] == [(31, 30)] * 20


def test_a_manifest_that_names_a_missing_tool_is_damaged(run, cli):
    run("--out", "out")
    stored = json.loads(Path("out/run.json").read_bytes())
    Path("out/run.json").write_text(json.dumps(stored | {"tools": []}))
    done = cli("report", "out")
    assert (done.code, "is damaged" in done.err) == (2, True)


def test_a_version_2_run(root, cli):
    shutil.copytree(root / "tests/samples/run-v2", "run")
    run = whichtool.open_run("run")
    view = run.experiment.view("suite", "task", "new")
    assert (view.system, view.instructions, view.request_params) == (
        "Be brief.",
        "Look first.",
        {"seed": 1},
    )
    assert (view.strict, view.search, view.names["x_refund"]) == (True, 1, "refund")
    assert run.experiment.cases["suite", "task"].line == 3
    assert run.column("passed") == [False, True]
    assert (run.column("failed_step"), run.column("found")) == ([2, None], [None, True])
    assert cli("report", "run").code == 0
