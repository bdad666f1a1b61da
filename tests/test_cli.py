"""The help, the command reference made from it, and a command whose output nobody reads."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from scripted import prose
from whichtool.cli import main

ROOT = Path(__file__).parents[1]


def test_the_command_reference_is_up_to_date():
    expected = runpy.run_path(ROOT / "tools/generate.py")["command_reference"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8") == expected, "run tools/generate.py"


def test_a_commands_help_has_its_whole_description(capsys):
    assert main(["baseline", "--help"]) == 0
    assert "nothing is saved if a trial has no reply" in " ".join(capsys.readouterr().out.split())


def help_rows(command):
    rows = runpy.run_path(ROOT / "tools/generate.py")["_command_help"](command)[1]
    return {re.split("[ ,]", label.strip("`"))[0]: text for label, text in rows}


@pytest.mark.parametrize(("command", "default"), [("gate", 1), ("baseline", 5)])
def test_help_gives_the_repeats_that_the_command_uses(cli, server, write, command, default):
    write("s.yaml", {"tools": [{"name": "clock"}], "cases": [{"question": "Hi", "expect": []}]})
    write("e.yaml", {"suites": ["s.yaml"], "repeats": 3})
    server.script = lambda request: prose("Hello.")
    model = "-m", "direct/x", "--api-base", server.url
    assert cli("baseline", "e.yaml", "--save", "b.json", *model).code == 0
    if command == "gate":
        server.requests.clear()
        assert cli("gate", "e.yaml", "--baseline", "b.json", "--no-cache", *model).code == 0
    assert len(server.requests) == default
    assert f"Default: {default}, whatever the eval file says." in help_rows(command)["--repeats"]


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("gate", {"--shard", "--cache", "--max-age"}),
        ("baseline", {"--shard", "--cache", "--max-age", "--min-pass"}),
    ],
)
def test_help_omits_the_flags_that_a_command_refuses_or_ignores(command, flags):
    assert help_rows("run").keys() - help_rows(command).keys() == flags


@pytest.mark.parametrize("command", ["generate", "blame", "improve"])
def test_help_does_not_offer_a_second_variant_where_it_is_refused(command):
    assert "May be repeated" not in help_rows(command)["--variant"]


@pytest.mark.skipif(os.name == "nt", reason="closes a descriptor in the child")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_stdout_is_a_quiet_end(server, write, flags):
    write("s.yaml", {"tools": [{"name": "clock"}], "cases": [{"question": "Hi", "expect": []}]})
    model = ["-m", "direct/x", "--api-base", server.url]
    command = [sys.executable, "-m", "whichtool", "run", "s.yaml", *model, *flags]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")
