"""`whichtool init`."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from github_runner import git
from scripted import calls, prose
from whichtool.features.lint.api import lint_source
from whichtool.features.tools.init import init
from whichtool.features.tools.project import find_build
from whichtool.loading.experiments import load_experiment
from whichtool.types.settings import Options
from whichtool.usercode.addresses import replace_secrets_with_variables

SCHEMA = {
    "type": "object",
    "properties": {
        "$filter": {"type": "string", "enum": ["NO", "on"]},
        "day": {"type": "string", "format": "date"},
        "lines": {"type": "array", "items": {"type": "integer", "minimum": 50}},
    },
    "required": ["$filter", "day", "lines"],
}
VALID = {"$filter": "on", "day": "2027-03-05", "lines": [50]}


def obey(request):
    if not request.question.startswith("Call the tool "):
        return prose("You are welcome.")
    name = request.question.split()[3]
    return calls((name, VALID if name == "plan_trip" else {}))


def test_the_example_lints_clean_and_the_printed_command_runs(cli, server):
    result = cli("init", "--dir", "my project")
    command = shlex.split(result.out.splitlines()[1].removeprefix("Next: "))
    assert (result.code, command[:2]) == (0, ["whichtool", "run"])
    assert lint_source(command[2]) == []
    assert Path(command[2]).read_text().endswith("models:\n  - local/granite-350m\n")
    server.script = obey
    assert cli(*command[1:], "-m", "direct/x", "--api-base", server.url).code == 0
    assert len(server.requests) == 12


def test_cases_made_from_a_source_can_all_be_passed(cli, write, server):
    tools = [{"name": "plan_trip", "input_schema": SCHEMA}, {"name": "ping", "input_schema": {}}]
    write("mine.json", json.dumps(tools))
    path = json.loads(cli("init", "mine.json", "--json").out)["eval"]
    assert load_experiment(path).suites[0].warnings == ()
    server.script = obey
    result = cli("run", path, "-m", "direct/x", "--api-base", server.url, "--min-pass", "1")
    assert (result.code, len(server.requests)) == (0, 3)
    server.script = lambda r: calls(("plan_trip", {})) if "plan_trip" in r.question else obey(r)
    result = cli("run", path, "-m", "direct/y", "--api-base", server.url, "--min-pass", "1")
    assert result.code == 1


def test_a_tool_file_is_named_and_never_copied(write):
    source = write("defs/mine.yaml", {"tools": [{"name": "ping"}, {"name": "pong"}]})
    filtered = init(source, Options(exclude=["pong"]), name="filtered")
    starters = [init(source), init(source, folder="project"), filtered]
    write(source, {"tools": [{"name": "ping", "description": "New."}, {"name": "pong"}]})
    tools = [load_experiment(starter.eval).suites[0].tools for starter in starters]
    assert [(own[0].description, len(own)) for own in tools] == [("New.", 2)] * 2 + [("New.", 1)]
    assert ({starter.tools for starter in starters}, [*Path().rglob("tool_defs")]) == ({source}, [])


def test_the_tools_of_another_suite_are_read_afresh(write):
    cases = [{"question": "Ping.", "expect": "ping"}]
    starter = init(write("old.yaml", {"tools": [{"name": "ping"}], "cases": cases}))
    write("old.yaml", {"tools": [{"name": "ping", "description": "New."}], "cases": cases})
    assert load_experiment(starter.eval).suites[0].tools[0].description == "New."


@pytest.mark.parametrize("own_reports", [False, True])
def test_git_ignores_the_runs_and_nothing_else(cli, write, server, own_reports):
    git("init", "-q")
    write(".gitignore", "dist")
    if own_reports:
        git("add", str(write("reports/sales.md", "")))
    assert cli("init").code == cli("init", "--name", "second").code == 0
    cli("run", "evals/starter.yaml", "-m", "direct/x", "--api-base", server.url)
    assert list(Path().glob("reports/*/run.json"))
    write("src/reports/code.py", "")
    write("reports/new.md", "")
    added = [
        name for name in git("ls-files", "-o", "--exclude-standard").split() if "reports" in name
    ]
    assert added == ["reports/new.md"] * own_reports + ["src/reports/code.py"]
    assert len(Path(".gitignore").read_text().splitlines()) == 2


BUILT = '{"scripts": {"build": "tsc"}}'


@pytest.mark.parametrize(
    ("source", "files", "install", "command"),
    [
        (
            "node dist/a.js",
            {"package.json": BUILT, "package-lock.json": ""},
            False,
            "npm ci && npm run build",
        ),
        ("node a.js", {"package.json": "{}", "package-lock.json": ""}, False, None),
        ("node a.js", {"package.json": "{}", "yarn.lock": ""}, True, "yarn install"),
        ("npx -y other-server", {"package.json": BUILT}, True, None),
        (
            "node app/dist/a.js",
            {"package.json": "{}", "pnpm-lock.yaml": "", "app/package.json": BUILT},
            False,
            "pnpm install --frozen-lockfile && cd app && pnpm run build",
        ),
        ("python s.py", {"package.json": BUILT, "uv.lock": ""}, True, "uv sync --frozen --inexact"),
        ("python s.py", {"uv.lock": ""}, False, None),
        ("python s.py", {"pyproject.toml": "[tool.ruff]"}, True, None),
    ],
)
def test_the_build_is_worked_out_from_the_projects_files(write, source, files, install, command):
    for name, text in files.items():
        write(name, text)
    build = find_build(f"mcp:{source}", Path(), Options(), install)
    assert (build and build.command) == command


def test_setup_runs_before_the_tools_are_read_and_a_failure_leaves_nothing(cli):
    failed = cli("init", "python:t.py:dig", "--setup", "echo No compiler.; false")
    assert (failed.code, "  No compiler." in failed.err, [*Path().iterdir()]) == (2, True, [])
    assert cli("init", "python:t.py:dig", "--setup", "echo 'def dig(): ...' > t.py").code == 0
    Path("t.py").unlink()
    assert load_experiment("evals/starter.yaml").suites[0].tools[0].name == "dig"


def test_tools_beyond_the_local_context_get_a_hosted_model(write):
    tools = [{"name": f"t{n}", "description": "Long. " * 700} for n in range(20)]
    experiment = load_experiment(init(write("mine.yaml", {"tools": tools})).eval)
    assert not experiment.models[0].model.startswith("local/")
    assert (len(experiment.suites[0].tools), len(experiment.cases)) == (20, 11)


def test_nothing_is_written_when_one_file_exists(cli):
    Path("evals").mkdir()
    Path("evals/starter.yaml").write_text("mine")
    result = cli("init")
    assert result.code == 2
    assert "already exists" in result.err
    assert [path.read_text() for path in Path().rglob("*.yaml")] == ["mine"]
    assert cli("init", "--name", "second").code == 0


@pytest.mark.parametrize("arguments", [["nowhere.json"], ["--name", "../up"], ["--only", "x"]])
def test_bad_input_leaves_nothing_behind(cli, arguments):
    assert cli("init", *arguments).code == 2
    assert not Path("tool_defs").exists()


def test_the_eval_reads_todays_code_with_the_same_filters(cli, write):
    code = "def {}():\n    'Dig.'\ndef sow(): ...\nALL = [{}, sow]"
    write("app/tools.py", code.format("dig", "dig"))
    path = cli("init", "python:app/tools.py:ALL", "--exclude", "sow", "--dir", "q/a", "--json")
    write("app/tools.py", code.format("dig", "dig").replace("Dig.", "New."))
    experiment = load_experiment(path.json["eval"])
    assert [(t.name, t.description) for t in experiment.suites[0].tools] == [("dig", "New.")]
    assert experiment.models[0].model == "local/granite-350m"


def test_the_eval_starts_the_server_where_init_did_and_holds_no_secret(cli, root, monkeypatch):
    script = Path(shutil.copy(root / "tests/usercode/odd_server.py", "server.py"))
    done = cli("init", f"mcp:TOKEN=hunter-2 {shlex.quote(sys.executable)} server.py good")
    assert "reads TOKEN from the environment" in done.err
    assert "hunter-2" not in "".join(path.read_text() for path in Path().glob("*/*.yaml"))
    assert "Dig before you sow." in Path("tool_defs/starter.yaml").read_text()
    script.write_text(script.read_text().replace("Dig before", "Rest before"))
    monkeypatch.setenv("TOKEN", "hunter-2")
    monkeypatch.chdir("suites")
    assert load_experiment("../evals/starter.yaml").views[0].instructions == "Rest before you sow."


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("A=$B DEBUG=1 SRC=. s --port=8000", "A=$B DEBUG=1 SRC=. s --port=8000"),
        ("KEY='a b c' s --api-key abcd", "KEY=${KEY} s --api-key ${MCP_API_KEY}"),
        ("s postgres://me:abcd@db/x", "s postgres://${MCP_LOGIN}@db/x"),
        ("http://localhost/mcp?key=abcd&v=$V", "http://localhost/mcp?key=${MCP_KEY}&v=$V"),
    ],
)
def test_what_may_be_a_secret_becomes_a_variable(typed, kept):
    source, headers, _ = replace_secrets_with_variables(
        f"mcp:{typed}", ["X-Key: abcd", "A: Bearer $T"]
    )
    assert (source, headers) == (f"mcp:{kept}", ["X-Key: ${MCP_X_KEY}", "A: Bearer $T"])


def test_an_eval_for_a_module_of_the_project_runs_from_any_folder(cli, write, monkeypatch):
    write("shop_app/__init__.py", "")
    write("shop_app/parts.py", "def look(q: str): 'Look it up.'")
    write("shop_app/agent.py", "from .parts import look")
    assert cli("init", "python:shop_app.agent:look").code == 0
    monkeypatch.chdir("evals")
    assert "Look it up." in cli("show", "starter.yaml").out
    refused = cli("show", "python:shop_app.agent:look")
    assert "in the folder or the environment that holds" in " ".join(refused.err.split())


def test_the_interpreter_that_init_was_given_is_written_into_the_eval(cli, write):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    write(next(Path().glob("env/lib/*/site-packages")) / "only_here.py", "def dig(): ...")
    assert cli("init", "python:only_here:dig", "--python", "env/bin/python").code == 0
    assert "python: ../env/bin/python" in Path("evals/starter.yaml").read_text()
    assert load_experiment("evals/starter.yaml").suites[0].tools[0].name == "dig"


@pytest.mark.parametrize("has_baseline", [False, True])
def test_adding_ci_to_an_eval_file_lists_only_the_steps_that_remain(cli, write, has_baseline):
    subprocess.run(["git", "init", "-qb", "main"], check=True)
    assert cli("init").code == 0
    if has_baseline:
        write("evals/starter.baseline.json", "{}")
    done = cli("init", "evals/starter.yaml", "--ci", "--action", "acme/whichtool@v1")
    assert done.code == 0, done.err
    assert ("whichtool baseline" in done.out) is not has_baseline
    assert ("is committed" in done.out) is has_baseline
    assert "whichtool run" not in done.out


def test_the_setup_that_init_writes_keeps_an_existing_environment(write):
    write("requirements.txt", "")
    write("t.py", "def ring_bell(): ...")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    config = Path(".venv/pyvenv.cfg")
    config.write_text(made_by_the_user := config.read_text() + "prompt = mine\n")
    build = find_build("python:t.py:ring_bell", Path(), Options(), install=True)
    subprocess.run(f"{build.command} --no-index", shell=True, check=True)
    assert config.read_text() == made_by_the_user
