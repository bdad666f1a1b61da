"""The GitHub Actions workflows: ours, and those for users to copy."""

import re
import shlex
import shutil
import subprocess

import pytest

from whichtool.cli import build_app
from whichtool.util.document import read_document


@pytest.fixture
def workflows(root):
    return [*root.glob("examples/workflows/*.yml"), *root.glob(".github/workflows/*.yml")]


@pytest.fixture
def scripts(workflows):
    jobs = (job for path in workflows for job in read_document(path).data["jobs"].values())
    return [step["run"] for job in jobs for step in job["steps"] if "run" in step]


def test_values_reach_the_shell_only_through_the_environment(scripts):
    assert scripts
    assert [script for script in scripts if "${{" in script] == []


def test_their_commands_are_ones_that_whichtool_accepts(scripts):
    lines = re.findall(r"^whichtool ([^|\n]+)", "\n".join(scripts), re.MULTILINE)
    assert {line.split()[0] for line in lines} == {"gate", "history", "compare", "run", "merge"}
    for line in lines:
        build_app().parse_args(shlex.split(line), exit_on_error=False)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_finds_nothing(workflows):
    done = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_pull_request_is_judged_against_its_merges_first_parent_and_keeps_its_replies(root):
    workflow = read_document(root / "examples/workflows/pull-request-compare.yml").data
    steps = workflow["jobs"]["compare"]["steps"]
    [command] = [step["run"] for step in steps if step.get("name") == "Compare"]
    assert {"git:HEAD^1", "--fail-on-harm"} <= set(shlex.split(command))
    restore, save = (step for step in steps if step.get("uses", "").startswith("actions/cache"))
    assert ("always()" in save["if"], save["with"]["key"]) == (True, restore["with"]["key"])
