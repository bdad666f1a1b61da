"""The commands in the README of examples/bikes, run in order."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from manual import shell_lines
from scripted import calls, prose
from whichtool.util.document import read_document

pytestmark = pytest.mark.frameworks


def test_from_init_to_a_compared_docstring_edit_and_a_gate(root, cli, server):
    shutil.copytree(root / "examples/bikes", ".", dirs_exist_ok=True)
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}
    expected = {c["question"]: c["expect"] for c in read_document("suite.yaml").data["cases"]}

    def follows_long_descriptions(request):
        call = expected[request.question]
        clear = [tool["name"] for tool in request.tools if len(tool["description"]) > 30]
        return calls((call["tool"], call["args"])) if call and call["tool"] in clear else prose("?")

    server.script = follows_long_descriptions
    model, done = ["-m", "direct/x", "--api-base", server.url], {}
    for program, *arguments in map(shlex.split, shell_lines(Path("README.md").read_text())):
        if program == "whichtool":
            done[arguments[0]] = cli(*arguments, *(() if arguments[0] == "init" else model))
        else:
            subprocess.run([program, *arguments], check=True, capture_output=True)
    assert {name: result.code for name, result in done.items()} == dict.fromkeys(done, 0)
    assert "better" in done["compare"].out.lower()
    assert {r.body["messages"][0]["content"] for r in server.requests} == {
        "You help the riders of a city's hire bikes."
    }

    subprocess.run(["git", "checkout", "-q", "agent.py"], check=True)
    assert cli(*arguments, *model).code == 1
