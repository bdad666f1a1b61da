"""Runs the shell steps of action.yml as a GitHub runner would. Other actions' steps are skipped."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from whichtool.util.document import read_document


def git(*arguments):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *who, *arguments], text=True).strip()


def commit():
    git("add", "-A")
    git("commit", "-qm", "Save")


@dataclass
class Job:
    code: int
    log: str
    summary: str


class Runner:
    """`temp` lasts from one job to the next, as if the caches had been restored."""

    def __init__(self, temp, install=False):
        """Without `install`, the whichtool under test stands in for the one the Action installs."""
        self.temp, self.install, self.jobs = temp, install, 0
        if not install:
            script = temp / "whichtool/venv/bin/whichtool"
            script.parent.mkdir(parents=True)
            script.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m whichtool "$@"\n')
            script.chmod(0o755)

    def run(self, workflow, secrets=None, event="pull_request", secret_source="Actions", **inputs):
        """Run the workflow in a new checkout of the working directory's HEAD."""
        self.jobs += 1
        [job] = read_document(workflow).data["jobs"].values()
        checkout, step = job["steps"][0], job["steps"][-1]
        files = Path(tempfile.mkdtemp(dir=self.temp))
        workspace, depth = files / "workspace", checkout["with"].get("fetch-depth", 1)
        git("clone", "-q", f"--depth={depth}", Path.cwd().as_uri(), str(workspace))
        action = read_document(workspace / step["uses"] / "action.yml").data
        given = step["with"] | {name.replace("_", "-"): value for name, value in inputs.items()}
        assert given.keys() <= action["inputs"].keys()
        context = {
            "runner.temp": str(self.temp),
            "github.secret_source": secret_source,
            "steps.python.outputs.python-path": sys.executable,
            "steps.install.outputs.id": "id",
        }
        for name, entry in action["inputs"].items():
            context[f"inputs.{name}"] = given.get(name, entry.get("default", ""))
        for name in step.get("env", ()):
            context[f"secrets.{name}"] = (secrets or {}).get(name, "")

        def expand(env):
            pattern = re.compile(r"\$\{\{ (\S+) \}\}")
            return {k: pattern.sub(lambda found: context[found[1]], v) for k, v in env.items()}

        summary, output = files / "summary", files / "output"
        summary.touch()
        env = os.environ | expand(step.get("env", {}))
        env.pop("VIRTUAL_ENV", None)
        env |= {
            "GITHUB_ACTION_PATH": str(workspace / step["uses"]),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_JOB": "whichtool",
            "GITHUB_OUTPUT": str(output),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_RUN_ID": str(self.jobs),
            "GITHUB_SHA": git("rev-parse", "HEAD"),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(self.temp),
        }
        for part in action["runs"]["steps"]:
            if "run" not in part or (part["id"] == "install" and not self.install):
                continue
            output.write_text("")
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", part["run"]],
                cwd=workspace,
                env=env | expand(part["env"]),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
                context[f"steps.{part['id']}.outputs.{name}"] = value
            if done.returncode:
                break
        return Job(done.returncode, done.stdout, summary.read_text())
