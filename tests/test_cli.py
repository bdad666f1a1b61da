"""The help, the command reference made from it, and a command whose output nobody reads."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from whichtool.cli import main

ROOT = Path(__file__).parents[1]


def test_the_command_reference_is_up_to_date():
    expected = runpy.run_path(ROOT / "tools/generate.py")["command_reference"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8") == expected, "run tools/generate.py"


def test_a_commands_help_has_its_whole_description(capsys):
    assert main(["baseline", "--help"]) == 0
    assert "Each case runs 5 times" in " ".join(capsys.readouterr().out.split())


@pytest.mark.skipif(os.name == "nt", reason="closes a descriptor in the child")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_stdout_is_a_quiet_end(server, write, flags):
    write("s.yaml", {"tools": [{"name": "clock"}], "cases": [{"question": "Hi", "expect": []}]})
    model = ["-m", "direct/x", "--api-base", server.url]
    command = [sys.executable, "-m", "whichtool", "run", "s.yaml", *model, *flags]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")
