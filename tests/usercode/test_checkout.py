"""`git:REF` on code and servers: the commit's files are read, and never today's without a word."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from github_runner import commit, git
from whichtool.backends.python import PythonBackend
from whichtool.loading.commits import CommitSettings
from whichtool.loading.experiments import load_experiment
from whichtool.loading.git import checked_out
from whichtool.loading.versions import version_at_commit
from whichtool.types.experiment import ModelAtCommit
from whichtool.types.settings import Model, Options
from whichtool.types.suite import Suite
from whichtool.types.tool import Tool, ToolOrigin
from whichtool.usercode.code_digest import code_digest
from whichtool.util.errors import InputError

PYTHON = shlex.quote(sys.executable)
TOOLS = "from shop.words import TEXT\ndef dig(): ...\ndig.__doc__ = TEXT\n"
SERVER = Path(__file__).with_name("odd_server.py").read_text()
SERVER = SERVER.replace('"dig",', '"dig", "description": __import__("shop.words").words.TEXT,')
SERVER = SERVER.replace('Path("', 'Path(os.devnull or "')


@pytest.fixture
def project(write, monkeypatch):
    """The text is "Old." at HEAD and "New." today. `src` is on the path, as if installed."""
    Path("repo").mkdir()
    monkeypatch.chdir("repo")
    git("init", "-q")
    write(".gitignore", "__pycache__\n.venv\nbuilt.py\ndist\n.mcp.json")
    write("pyproject.toml", "")
    write("src/shop/__init__.py", "")
    write("src/shop/words.py", "TEXT = 'Old.'")
    write("src/shop/tools.py", TOOLS)
    write("src/shop/server.py", SERVER)
    write("tools.py", TOOLS)
    write("server.py", SERVER)
    commit()
    write("src/shop/words.py", "TEXT = 'New.'")
    monkeypatch.syspath_prepend(Path("src").resolve())
    return Path.cwd()


@pytest.fixture
def sides(write):
    def read(source):
        write("evals/s.yaml", {"cases": [{"question": "Dig.", "expect": "dig"}]})
        path = write("evals/e.yaml", {"suites": "s.yaml", "tools": source})
        experiment = load_experiment(path, Options(variants=["git:HEAD", "original"]))
        texts = [view.tools[0].description for view in experiment.views]
        return texts, " ".join(map(str, experiment.suites[0].warnings))

    return read


@pytest.mark.parametrize(
    "source",
    [
        "python:../tools.py:dig",
        "python:shop.tools:dig",
        "mcp:PYTHONPATH=../src {python} ../server.py good",
        "mcp:PYTHONPATH={top}/src {python} {top}/server.py good",
        "mcp:cd ../src && {python} -m shop.server good",
        "mcp-config:../.mcp.json",
    ],
)
def test_each_side_runs_its_own_code_and_the_repository_is_only_read(project, sides, write, source):
    server = {"command": sys.executable, "args": ["server.py", "good"]}
    write(".mcp.json", {"mcpServers": {"shop": server | {"env": {"PYTHONPATH": "src"}}}})
    git("add", "src")
    before = git("status", "--short"), git("worktree", "list"), git("stash", "list")
    assert sides(source.format(python=PYTHON, top=project)) == (["Old.", "New."], "")
    shutil.rmtree("evals")
    assert (git("status", "--short"), git("worktree", "list"), git("stash", "list")) == before


@pytest.fixture
def environment(project):
    """The site-packages of the project's own `.venv`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    return next(project.glob(".venv/lib/*/site-packages"))


def test_an_editable_install_leads_to_the_commit(project, environment, sides):
    finder = f"""
import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, "{project}/src/shop/__init__.py")
sys.meta_path.append(Finder)
"""
    (environment / "finder.py").write_text(finder)
    for line in (f"{project}/src", "import finder"):  # as hatchling and as setuptools do it
        (environment / "shop.pth").write_text(line)
        assert sides("mcp:cd .. && .venv/bin/python server.py good") == (["Old.", "New."], "")


def test_an_installed_copy_gives_way_to_the_commit_and_must_be_current(environment, sides, write):
    shutil.copytree("src/shop", environment / "shop")
    source = "mcp:cd .. && .venv/bin/python -m shop.server good"
    assert sides(source) == (["Old.", "New."], "")
    write("src/shop/words.py", "TEXT = 'Newer.'")
    with pytest.raises(InputError, match=r"copy of shop differs from src/shop/words\.py"):
        sides(source)


def test_what_is_still_read_from_the_working_tree_is_named(project, sides, write):
    write("built.py", "")
    write("text.txt", "Old.")
    write("src/shop/words.py", f"import built\nTEXT = open('{project}/text.txt').read()")
    commit()
    assert "working tree's built.py, text.txt, not" in sides("python:../tools.py:dig")[1]


def test_a_server_from_elsewhere_is_not_passed_off_as_the_commits(project, sides, write):
    shutil.copytree("src", "../elsewhere")
    source = f"mcp:PYTHONPATH={project.parent}/elsewhere {PYTHON} -m shop.server good"
    assert "may have run the current server" in sides(source)[1]


@pytest.mark.parametrize(
    ("file", "source", "cause"),
    [
        ("new.py", "python:../new.py:dig", "new.py does not exist at HEAD"),
        ("src/shop/new.py", "python:shop.new:dig", "at git:HEAD.*No module named 'shop.new'"),
        ("dist/s.py", f"mcp:PYTHONPATH=../src {PYTHON} ../dist/s.py good", "s.py does not exist"),
    ],
)
def test_code_that_the_commit_lacks_is_not_taken_from_today(
    project, sides, write, file, source, cause
):
    write(file, SERVER if source.startswith("mcp") else TOOLS)
    with pytest.raises(InputError, match=cause):
        sides(source)


def test_code_outside_a_repository(sides, write):
    write("tools.py", "def dig(): ...")
    with pytest.raises(InputError, match="the code is not in a git repository"):
        sides("python:../tools.py:dig")


def test_a_file_on_the_command_line_that_git_lacks_is_todays_and_named(project, sides, write):
    write("local.toml", "")
    texts, warnings = sides(f"mcp:cd .. && PYTHONPATH=src {PYTHON} server.py good local.toml")
    assert (texts, "working tree's local.toml" in warnings) == (["Old.", "New."], True)


def test_a_url_has_no_past(project):
    origin = ToolOrigin(("mcp:http://127.0.0.1:9/mcp",))
    suite = Suite(name="s", tools=(Tool(name="dig"),), cases=(), origin=origin)
    with pytest.raises(InputError, match="cannot get an earlier version of a server from its URL"):
        version_at_commit(suite, CommitSettings("HEAD", Options()))


@pytest.mark.parametrize("source", ["python:hang.py:dig", f"mcp:PYTHONPATH=src {PYTHON} hang.py"])
def test_sigterm_leaves_no_copy_and_no_process(project, write, source):
    started, temporary = project.parent / "started", project.parent / "tmp"
    temporary.mkdir()
    started.touch()
    report = f"pathlib.Path({str(started)!r}).write_text(str(os.getpid()))"
    write("hang.py", f"import os, pathlib, time\n{report}\ntime.sleep(99)")
    commit()
    write("hang.py", f"import sys\nsys.argv[1:] = ['good']\ndef dig(): ...\n{SERVER}")
    write("s.yaml", {"cases": [{"question": "Dig.", "expect": "dig"}]})
    command = [sys.executable, "-m", "whichtool", "show", "s.yaml", "--tools", source]
    env = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([*command, "-v", "git:HEAD"], env=env) as process:
        while process.poll() is None and not started.read_text():
            time.sleep(0.05)
        process.terminate()
    assert list(temporary.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)


def test_a_model_runs_from_its_commit(project, write):
    write("agent.py", "from shop.words import TEXT\ndef model(messages, tools): return TEXT")
    git("add", "agent.py")
    git("commit", "-qm", "Save")

    async def reply(model):
        backend = PythonBackend(model)
        backend.open(profile := backend.profile(), 20)
        try:
            return (await backend.send(SimpleNamespace(messages=[], tools=""), profile)).text
        finally:
            await backend.close()

    models = [ModelAtCommit(source := "python:agent.py:model", commit="HEAD"), Model(source)]
    assert [asyncio.run(reply(model)) for model in models] == ["Old.", "New."]
    with checked_out(project, "HEAD") as checkout:
        earlier = code_digest("python:agent.py:model", Path(), checkout=checkout)
    assert earlier != code_digest("python:agent.py:model", Path())
    git("checkout", "-q", "src")
    assert earlier == code_digest("python:agent.py:model", Path())
