"""What `dev.py` would run. Nothing is installed."""

import runpy
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def dev(root, tmp_path, monkeypatch):
    """Runs a copy in an empty folder, and gives its commands. Those of `failing` exit with 1."""
    script = tmp_path / "dev.py"
    script.write_bytes((root / "dev.py").read_bytes())

    def run(*arguments, failing=None):
        commands = []

        def call(command, cwd):
            commands.append(command)
            return int(Path(command[0]).stem == failing)

        monkeypatch.setattr(subprocess, "call", call)
        runpy.run_path(str(script))["main"](*arguments)
        return commands

    return run


@pytest.mark.parametrize(
    ("options", "target"),
    [
        ("", ".[local]"),
        ("--max-cost 1 --repeats 2", ".[local]"),
        ("-m anthropic/claude-haiku-4-5", "."),
        ("--dry-run --model=openai/gpt-5.4-mini", "."),
        ("-m direct/qwen --model local/smollm3-3b", ".[local]"),
    ],
)
def test_the_quickstart_installs_the_local_extra_only_for_a_local_model(dev, options, target):
    *_, install, run = dev("quickstart", *options.split())
    assert (Path(install[0]).stem, install[-1]) == ("uv", target)
    assert run[1:5] == ["-m", "whichtool", "run", "evals/quickstart.yaml"]
    assert run[5:] == ["-v", "precise", *options.split()]


def test_the_quickstart_runs_only_the_variants_that_are_named(dev):
    assert dev("quickstart", "-v", "vague")[-1][5:] == ["-v", "vague"]


def test_pip_takes_over_where_uv_fails_and_every_install_is_pinned(dev):
    _, *installs = dev("install", failing="uv")
    assert [command[-1] for command in installs] == ["uv", ".[dev]", ".[dev]"]
    assert installs[-1][1:3] == ["-m", "pip"]
    assert all("constraints.txt" in command for command in installs)
