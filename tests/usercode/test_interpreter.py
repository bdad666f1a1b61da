"""Users' code runs in the project's environment, which here has no package at all."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

from whichtool.loading.tools import load_tools
from whichtool.types.settings import Options
from whichtool.usercode.interpreter import find_interpreter
from whichtool.util.errors import InputError, SetupError

TOOLS = "from only_here import TEXT\ndef dig(depth: int = 1): ...\ndig.__doc__ = TEXT\n"


def environment(folder, text=None):
    """Make an environment with one module, which says where it is."""
    venv.create(folder, symlinks=True)
    packages = next(Path(folder).glob("lib/*/site-packages"))
    (packages / "only_here.py").write_text(f"TEXT = {text or folder!r}")
    return Path(folder).absolute()


@pytest.fixture(autouse=True)
def _nothing_active(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)


def description(source="python:t.py:dig", **options):
    return load_tools([source], Options(**options)).tools[0].description


def test_the_named_then_the_active_then_the_projects_then_our_own(write, monkeypatch):
    write("t.py", TOOLS)
    assert find_interpreter(None, []).executable == Path(sys.executable)
    environment(".venv")
    monkeypatch.setenv("CONDA_PREFIX", str(environment("conda")))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert description() == ".venv"
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "shop")
    assert description() == "conda"
    monkeypatch.setenv("VIRTUAL_ENV", str(environment("active")))
    assert description() == "active"
    environment("named")
    assert description(python="named/bin/python") == description(python="named") == "named"


def test_the_search_starts_at_the_code_and_ends_at_the_repository(write, monkeypatch):
    environment(".venv")
    write("repo/.git/HEAD", "")
    write("repo/api/src/t.py", TOOLS)
    monkeypatch.chdir("repo")
    assert find_interpreter(None, [Path("api/src")]).is_fallback
    environment("api/.venv")
    assert description("python:api/src/t.py:dig") == "api/.venv"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "no Python interpreter at ./py"),
        ("exit 1", "does not run as a Python interpreter"),
        ("echo '[[3, 9], []]'", "is Python 3.9, .* 3.10 or newer"),
    ],
)
def test_an_unusable_interpreter_is_named(write, script, cause):
    write("t.py", TOOLS)
    if script:
        write("py", f"#!/bin/sh\n{script}").chmod(0o755)
    with pytest.raises((SetupError, InputError), match=cause):
        description(python="./py")


def test_our_packages_do_not_leak_into_the_project(write):
    environment(".venv")
    write("t.py", "import yaml")
    with pytest.raises(InputError, match=r"No module named 'yaml'. It ran in .*\.venv.*--python"):
        description()


def test_code_may_import_whichtools_tool(write):
    environment(".venv")
    code = "from whichtool import Tool, run\ndig = Tool(name={!r}, description='Dig.')\n"
    write("t.py", code.format("dig"))
    assert description() == "Dig."
    write("t.py", code.format(""))
    with pytest.raises(InputError, match="a Tool's `name` is not valid"):
        description()
    write("t.py", code.format("dig") + "run('suite.yaml')")
    with pytest.raises(InputError, match=r"whichtool\.run needs whichtool in this environment"):
        description()


@pytest.mark.parametrize("command", ["python server.py", "python3 server.py", "shop-server"])
def test_a_servers_command_is_the_projects(write, command):
    folder = environment(".venv")
    server = Path(__file__).with_name("odd_server.py").read_text()
    write(
        "server.py", server.replace('"dig",', '"dig", "description": __import__("only_here").TEXT,')
    )
    write(folder / "bin/shop-server", '#!/bin/sh\nexec python server.py "$@"').chmod(0o755)
    assert description(f"mcp:{command} good") == ".venv"


def test_a_source_a_model_and_a_check_at_two_commits_leave_the_environment_alone(write, cli):
    folder = environment("env", "Dig.")
    write(".gitignore", "env")
    write("t.py", TOOLS)
    write(
        "code.py",
        "import datetime, only_here\n"
        "def model(messages, tools):\n"
        "    return [{'name': 'dig', 'arguments': {'depth': 2}, 'at': datetime.date.today()}]\n"
        "async def is_deep(value): return value > 1\n",
    )
    expect = {"tool": "dig", "args": {"depth": {"$check": "deep"}}}
    write("evals/s.yaml", {"cases": [{"question": "Dig.", "expect": expect}]})
    spec = {
        "suites": "s.yaml",
        "python": "../env/bin/python",
        "tools": "python:../t.py:dig",
        "models": ["python:../code.py:model"],
        "checks": {"deep": "python:../code.py:is_deep"},
        "variants": ["original", "git:HEAD"],
    }
    write("evals/e.yaml", spec)
    commit_all()
    before = sorted(folder.rglob("*"))
    outcome = cli("run", "evals/e.yaml", "--min-pass", "1", "--json")
    assert (outcome.code, outcome.json["trials"]) == (0, 2), outcome.err
    assert sorted(folder.rglob("*")) == before


def commit_all():
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "--no-gpg-sign", "-qm", "Save"]):
        subprocess.run([*git, *step], check=True)


SIGNATURES = '''
from __future__ import annotations
import dataclasses, datetime, enum, pathlib, uuid
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NewType, Optional

class Soil(str, enum.Enum):
    """A kind of soil."""
    CLAY = "clay"
    SAND = "sand"

@dataclasses.dataclass
class Bed:
    width: float
    soil: Soil = Soil.CLAY
    beds: list[Bed] = dataclasses.field(default_factory=list)

Id = NewType("Id", int)

def simple(a, b: Any, c: int, _d: Annotated[str, "Text."] = "x", e: bool = False, **rest):
    """Dig.

    Args:
        c: How deep.
    """
def choices(a: Literal["x", "y"], b: Literal[1], c: Soil,
    d: Optional[Id] = None, e: None | str = ""): ...
def containers(a: list, b: Sequence[int], c: set[str],
    d: tuple[int, str], e: tuple[int, ...] = (1,)): ...
def mappings(a: dict, b: Mapping[str, float], c: Bed, d: float = float("inf")): ...
def formats(a: datetime.datetime, b: uuid.UUID, c: pathlib.Path,
    d: datetime.date = datetime.date(2020, 1, 2)): ...
TOOLS = [simple, choices, containers, mappings, formats]
def connected(lock: enum.auto): ...
'''


def test_functions_read_the_same_with_and_without_pydantic(write):
    write("t.py", SIGNATURES)
    with_pydantic = load_tools(["python:t.py:TOOLS"]).tools
    environment(".venv")
    without = load_tools(["python:t.py:TOOLS"]).tools
    assert [tool.model_dump() for tool in without] == [tool.model_dump() for tool in with_pydantic]
    with pytest.raises(InputError, match="cannot be converted to JSON Schema"):
        load_tools(["python:t.py:connected"])
