"""Each page's commands, run in order in a copy of the project. Every model is the scripted one."""

import csv
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from manual import PAGES, ROOT, example_files, shell_lines
from scripted import calls, prose
from whichtool.backends.direct import DirectBackend
from whichtool.cli import build_app
from whichtool.engine import configured_model as target

PARSED_ONLY = {
    "mcp:http": "needs a server at that address",
    "bfcl": "needs the benchmark's data",
}
PLUMBING = ("git", "cp", "mkdir")


with (ROOT / "examples/parcels/questions.csv").open(encoding="utf-8", newline="") as table:
    TUTORIAL = {row["question"]: row for row in csv.DictReader(table) if row["tool"]}


def answer(request):
    """It answers a tutorial question rightly only if the tool has more than a few words of
    description. It knows no other cases, so their scores mean nothing."""
    if row := TUTORIAL.get(request.body["messages"][-1]["content"]):
        tool = next(tool for tool in request.tools if tool["name"] == row["tool"])
        name = tool["name"] if len(tool["description"].split()) > 4 else "parcel_info"
        return calls((name, json.loads(row["arguments"])))
    if request.tools and len(request.body["messages"]) < 4:
        return calls((request.tools[0]["name"], {}))
    return prose("Could you look into this for me, please?")


@pytest.fixture
def project(write, server, monkeypatch):
    Path("clone").mkdir()
    monkeypatch.chdir("clone")
    for folder in ("suites", "tool_defs", "evals", "examples", "reports/example"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copytree(Path(__file__).with_name("project"), ".", dirs_exist_ok=True)
    for path in Path("evals").glob("*.yaml"):  # once is enough here
        path.write_text(re.sub(r"(?m)^repeats:.*", "", path.read_text("utf-8")), "utf-8")
    for path, text in example_files().items():
        write(path, text)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}
    os.environ["SHOP_TOKEN"] = "not-a-secret"
    for command in ("init -q -b main", "add -A", "commit -qm start"):
        subprocess.run(["git", *command.split()], check=True)

    def scripted(model):
        """The model's settings are still checked."""
        if model.model.startswith("python:"):
            return real(model)
        real(model.model_copy(update={"model": "direct/x", "api_base": server.url}))
        reach = {"model": "direct/x", "api_base": server.url, "api_key_env": None}
        return DirectBackend(model.model_copy(update=reach | {"name": model.label}))

    real = target.backend_for
    monkeypatch.setattr(target, "backend_for", scripted)
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    server.script = answer


def exit_code_shown(line):
    """A command in the manual succeeds unless it ends in a comment such as `# exits with 1`."""
    shown = re.search(r"# exits with (\d+)", line)
    return int(shown[1]) if shown else 0


def has_commands(page):
    return any(line.startswith("whichtool ") for line in shell_lines(PAGES[page]))


@pytest.mark.parametrize("page", list(filter(has_commands, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run(page, project, cli):
    for line in shell_lines(PAGES[page]):
        program, *arguments = shlex.split(re.split(r" [|>] ", line)[0], comments=True) or [""]
        if program == "cd":
            os.chdir(*arguments)
        elif program in PLUMBING:
            subprocess.run([program, *arguments], check=True, capture_output=True)
        elif program == "whichtool" and any(text in line for text in PARSED_ONLY):
            build_app().parse_args(arguments, exit_on_error=False)
        elif program == "whichtool":
            done = cli(*arguments)
            assert done.code == exit_code_shown(line), (line, done.out, done.err)
