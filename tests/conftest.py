"""Every test has its own folder and cache, and no keys."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from scripted import ScriptedServer
from whichtool.cli import main
from whichtool.util.yaml_writer import dump_yaml

pytest_plugins = ["asking", "made_runs", "nightly", "trains"]

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _isolated(request, tmp_path, tmp_path_factory, monkeypatch):
    before = dict(os.environ)
    monkeypatch.chdir(tmp_path)
    if not request.node.get_closest_marker("model"):  # a real model is converted only once
        os.environ["WHICHTOOL_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    for name in before:
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or name == "FORCE_COLOR":
            del os.environ[name]
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        outcome = Outcome(code, *capsys.readouterr())
        assert "Traceback (most recent call last)" not in outcome.err, outcome.err
        return outcome

    return call


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def write():
    def write_file(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content) if path.suffix == ".json" else dump_yaml(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def root():
    """The checkout."""
    return ROOT


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the outside data in ../shared/data")
    return folder
