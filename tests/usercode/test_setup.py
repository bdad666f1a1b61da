"""`setup`: each side is built by its own command, once, and a commit's build stays in its copy."""

import subprocess
import sys
from pathlib import Path

import pytest

from github_runner import commit, git
from whichtool.loading.experiments import load_experiment
from whichtool.types.settings import Options
from whichtool.util.errors import InputError, SetupError

BUILD = "cd .. && mkdir -p dist && cp source.txt dist/tools.py"
CODE = """
def dig(): '{}'
def sow(): ...
def model(messages, tools): return [{{"name": "{}", "arguments": {{}}}}]
"""


@pytest.fixture
def project(write, monkeypatch):
    """Commits an eval file with these keys. The tool is "Old." at HEAD and "New." today."""
    Path("repo").mkdir()
    monkeypatch.chdir("repo")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    git("init", "-q")
    write(".gitignore", "dist\nnode_modules\n.env\n.venv\nmade.py\nreports")
    write("evals/s.yaml", {"cases": [{"question": "Dig.", "expect": "dig"}]})

    def start(setup, **keys):
        keys = {"suites": "s.yaml", "tools": "python:../dist/tools.py:dig", "setup": setup} | keys
        write("source.txt", CODE.format("Old.", "dig"))
        path = write("evals/e.yaml", keys)
        commit()
        write("source.txt", CODE.format("New.", "sow"))
        return path

    return start


def sides(path):
    experiment = load_experiment(path, Options(variants=["git:HEAD", "original"]))
    return [view.tools[0].description for view in experiment.views]


def test_each_side_is_built_by_its_own_commits_command(project):
    path = project(BUILD)
    Path("source.txt").rename("moved.txt")
    path.write_text(path.read_text().replace("source.txt", "moved.txt"))
    assert sides(path) == ["Old.", "New."]
    Path("moved.txt").write_text(CODE.format("Newer.", "sow"))
    assert load_experiment(path).views[0].tools[0].description == "Newer."


def test_a_commit_without_setup_is_built_by_todays_command(project, write):
    path = project(None)
    write(path, {"suites": "s.yaml", "tools": "python:../dist/tools.py:dig", "setup": BUILD})
    assert sides(path) == ["Old.", "New."]


def test_a_commit_whose_tools_needed_no_build_is_not_built(project, write):
    write("plain.py", CODE.format("Plain.", "dig"))
    path = project(None, tools="python:../plain.py:dig")
    write("build.sh", BUILD)
    keys = {"tools": "python:../dist/tools.py:dig", "setup": "sh ../build.sh"}
    write(path, {"suites": "s.yaml"} | keys)
    assert sides(path) == ["Plain.", "New."]


def test_a_generated_tool_file_is_built_on_both_sides(project):
    text = "{name: dig, description: $(grep -o '[A-Z][a-z]*[.]' ../source.txt)}"
    path = project(f'mkdir -p ../dist && echo "{text}" > ../dist/t.yaml', tools="../dist/t.yaml")
    assert sides(path) == ["Old.", "New."]


def test_tools_and_a_model_share_one_build_of_each_side(project, cli, tmp_path):
    tools = ["python:../dist/tools.py:dig", "python:../dist/tools.py:sow"]
    setup = f"{BUILD} && pwd >> {tmp_path}/builds"
    path = project(setup, tools=tools, models="python:../dist/tools.py:model")
    done = cli("gate", path, "--before", "git:HEAD")
    assert done.code == 1, done.err
    today, copy = (tmp_path / "builds").read_text().splitlines()
    assert (Path(today), Path(copy).exists()) == (Path.cwd(), False)


def test_a_commits_build_never_writes_into_the_working_tree(project, write):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    [packages] = Path().glob(".venv/lib/*/site-packages")
    files = [".env", "node_modules/a/index.js", "made.py", f"{Path.cwd()}/dist/absolute"]
    find_packages = "python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))'"
    writes = (f"cp source.txt {file}" for file in [*files, f"$({find_packages})/installed.py"])
    path = project(" && ".join([BUILD, *writes]))
    write("node_modules/a/index.js", "")
    assert sides(path) == ["Old.", "New."]
    assert all("New." in Path(file).read_text() for file in [*files, packages / "installed.py"])


def test_a_commit_runs_with_the_packages_that_its_setup_installed(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    install = (
        "cd ../.venv/lib/*/site-packages && mkdir -p x.dist-info && cp ../../../../source.txt x.py"
    )
    assert sides(project(install, tools="python:x:dig")) == ["Old.", "New."]


def test_setup_gets_no_models_key_and_only_the_secrets_that_it_names(
    project, monkeypatch, tmp_path
):
    hidden = ["OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "GATEWAY", "OTHER_TOKEN"]
    for name in (*hidden, "NPM_TOKEN", "NODE_OPTIONS"):
        monkeypatch.setenv(name, "a-value")
    setup = f"{BUILD} && : $NPM_TOKEN $OPENAI_API_KEY && env >> {tmp_path}/env"
    sides(project(setup, models=[{"model": "direct/x", "api_key_env": "GATEWAY"}]))
    seen = [line for line in (tmp_path / "env").read_text().splitlines() if "a-value" in line]
    assert sorted(seen) == ["NODE_OPTIONS=a-value"] * 2 + ["NPM_TOKEN=a-value"] * 2


def test_a_failure_shows_its_side_and_both_ends_of_the_output(project):
    path = project(f"{BUILD} && grep -q New source.txt || {{ seq 100 >&2; exit 7; }}")
    with pytest.raises(SetupError, match=r"(?s)at git:HEAD with exit code 7.*  1\n.*  100$"):
        sides(path)


def test_an_eval_file_outside_the_repository_cannot_build_a_commit(project, write):
    project(BUILD)
    keys = {"suites": "repo/evals/s.yaml", "tools": "python:repo/dist/tools.py:dig"}
    path = write("../e.yaml", keys | {"setup": BUILD.replace("..", "repo")})
    with pytest.raises(InputError, match="eval file is outside that repository"):
        sides(path)
