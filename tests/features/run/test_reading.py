"""Reading a stored run changes none of its records."""

import json
import shutil
from pathlib import Path

import pytest

import whichtool

STORED = ["run-v1", "run-v2", "release-0.1/verdicts/compare", "release-0.1/verdicts/gate"]


def records(folder):
    paths = Path(folder).rglob("*.json*")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.mark.parametrize("sample", STORED)
def test_no_reader_rewrites_or_upgrades_a_record(root, cli, sample):
    shutil.copytree(root / "tests/samples" / sample, "runs/old")
    before = records("runs")
    assert cli("report", "runs/old").code in (0, 1, 3)
    assert cli("history", "runs").code == 0
    whichtool.diff("runs/old", "runs/old", out="diff")
    whichtool.review("runs/old")
    assert whichtool.write_report(whichtool.open_run("runs/old")).is_file()
    assert records("runs") == before


def newer(text):
    return json.dumps([entry | {"version": 99} for entry in json.loads(text)])


@pytest.mark.parametrize("spoil", [newer, lambda text: text[:100], lambda text: ""])
def test_an_unreadable_comparison_is_refused_and_stays(run, cli, server, spoil):
    model = ["-m", "direct/m", "--api-base", server.url]
    compare = ["compare", "suite.yaml", "--before", "vague", "--margin", "5", *model]
    cli(*compare, "--out", "out")
    file = Path("out/comparison.json")
    file.write_text(spoil(file.read_text(encoding="utf-8")), encoding="utf-8")
    before = records("out")
    for command in (["report", "out"], [*compare, "--resume", "out"]):
        refused = cli(*command)
        assert refused.code == 2
        assert "comparison.json: is damaged, or from a newer whichtool" in refused.err
    assert records("out") == before


def test_a_report_is_not_written_over_a_record(run):
    run("--out", "out")
    before = records("out")
    with pytest.raises(whichtool.WhichtoolError, match="left alone"):
        whichtool.write_report(whichtool.open_run("out"), "out/run.json")
    assert records("out") == before
