"""Scripts written for the release keep their flags, exit codes, JSON keys and files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from released import usage
from released.contents import lost_names
from released.library import sample
from whichtool.cli import build_app

# `init` refers to a filtered tool file, since a copy would go stale. The changelog says so.
NO_LONGER_WRITTEN = {"new/tool_defs/mine.yaml"}
NEED_AN_UPGRADE = ("show", "lint", "run a selection", "gate regressed", "blame", "compare worse")


@pytest.mark.parametrize("name", sample("commands.json"))
def test_a_command_exits_prints_and_writes_what_it_did(name, project, cli, server, request):
    if name in NEED_AN_UPGRADE:
        request.getfixturevalue("upgraded_project")
    released = sample("commands.json")[name]
    done = cli(*usage.arguments(name, server.url))
    assert done.code == released["code"], done.err
    assert not lost_names(released["json"], [done.json])
    assert not set(released["files"]) - usage.files() - NO_LONGER_WRITTEN
    for file, shape in released["documents"].items():
        assert not lost_names(shape, [json.loads(Path(file).read_bytes())], file)


@pytest.mark.parametrize("command", sample("flags.json"))
def test_a_command_has_every_released_flag(command):
    """The help is no guide, as it omits the flags that a command ignores or refuses."""
    app = build_app(command)
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    accepted = {name for argument in arguments for name in argument.names}
    assert not set(sample("flags.json")[command]) - accepted


@pytest.mark.parametrize(
    "line",
    [
        "run absent.yaml -m direct/clerk",
        "run eval.yaml --no-such-flag",
        "run eval.yaml --repeats 0",
        "gate eval.yaml --baseline absent.json",
        "report baselines",
    ],
)
def test_bad_input_is_exit_2(line, project, cli, server):
    assert cli(*line.split()).code == 2
    assert not server.requests


def test_the_pytest_plugin_takes_every_released_flag_and_setting(project, server, write):
    priced = {"model": "direct/clerk", "input_price": 1, "output_price": 1}
    write("priced.yaml", {"suites": ["desk.yaml"], "models": [priced]})
    settings = {"whichtool_suites": "priced.yaml", "whichtool_models": "direct/other"}
    values = {
        "model": "direct/clerk",
        "variant": "original",
        "api-base": server.url,
        "api-key-env": "CLERK_KEY",
        "repeats": 2,
        "concurrency": 2,
        "retries": 0,
        "max-cost": 10,
        "max-requests": 100,
    }
    flags = ["--whichtool", "--whichtool-no-cache"]
    flags += [f"--whichtool-{name}={value}" for name, value in values.items()]
    released = sample("surface.json")
    assert {flag.partition("=")[0] for flag in flags} == set(released["pytest flags"])
    assert list(settings) == released["pytest settings"]
    write("pytest.ini", "[pytest]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
    command = [sys.executable, "-m", "pytest", "-p", "whichtool.pytest_plugin", "--strict-config"]
    done = subprocess.run(
        [*command, "-m", "whichtool", *flags],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        timeout=120,
    )
    assert "2 failed, 5 passed" in done.stdout, done.stdout + done.stderr
    assert "FAILED priced.yaml::forbidden" in done.stdout
    assert len(server.requests) == 16
