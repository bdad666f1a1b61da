"""The GitHub Action, and the workflows that `init --ci` writes, from a new repository onwards."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from github_runner import Runner, commit, git
from scripted import calls, prose
from whichtool.features.tools import workflows
from whichtool.util.document import read_document
from whichtool.util.yaml_writer import dump_yaml

CHECK = Path(".github/workflows/whichtool-shop.yml")
NIGHTLY = Path(".github/workflows/whichtool-shop-nightly.yml")
SECRETS = {"SHOP_MODEL": "a-key"}
AGENT = '''
def get_order(id: int):
    """Say where an order is."""
def refund(id: int):
    """Give the money back."""
TOOLS = [get_order, refund]
'''
SERVER = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "shop", version: "1.0.0" });
const inputSchema = { id: z.number() };
const done = async () => ({ content: [] });
server.registerTool("get_order", { description: "Say where an order is.", inputSchema }, done);
server.registerTool("refund", { description: "Give the money back.", inputSchema }, done);
await server.connect(new StdioServerTransport());
"""
QUESTIONS = """question,tool
Where is order 1?,get_order
Tell me where my second order went.,get_order
I want my money for order 3.,refund
Return the money of the fourth.,refund
"""


def read_descriptions(request):
    """Call the tool whose description has the question's key word."""
    word = "money" if "money" in request.question else "where"
    names = [tool["name"] for tool in request.tools if word in tool["description"]]
    return calls((names[0], {"id": 1})) if names else prose("::error::<b>No</b> tool fits.")


@pytest.fixture
def repository(monkeypatch):
    Path("shop").mkdir()
    monkeypatch.chdir("shop")
    git("init", "-qb", "main")


@pytest.fixture
def adopt(repository, cli, write, server):
    """The steps of docs/pull-requests.md."""

    def steps(source):
        server.script = read_descriptions
        model = ["-m", "direct/x", "--api-base", server.url, "--api-key-env", "SHOP_MODEL"]
        done = cli("init", source, "--name", "shop", "--ci", *model)
        assert done.code == 0, done.err
        tools = ["--tools", "tool_defs/shop.yaml", "--out", "suites/shop.yaml", "--force"]
        assert cli("import", write("questions.csv", QUESTIONS), *tools).code == 0
        commit()

    return steps


@pytest.fixture
def agent(adopt, write):
    adopt(f"python:{write('agent.py', AGENT)}:TOOLS")
    return Path("agent.py")


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path / "runner")


def merge_edit(file, old, new):
    """Leave HEAD as GitHub does for a pull request: its commits merged into the base."""
    git("checkout", "-qB", "edit", "main")
    file.write_text(file.read_text().replace(old, new))
    commit()
    git("commit", "-qm", "A later commit", "--allow-empty")
    git("checkout", "-qB", "merge", "main")
    git("merge", "-q", "--no-ff", "-m", "Merge", "edit")


def assert_judges_edits(runner, file):
    merge_edit(file, "Give the money back.", "TODO")
    bad = runner.run(CHECK, SECRETS)
    assert (bad.code, "TODO" in bad.summary) == (1, True), bad.log
    # What the model wrote is printed only while workflow commands are off.
    assert re.fullmatch(r"::stop-commands::(\w{32})\n.*\n::\1::\n", bad.log, re.DOTALL)
    merge_edit(file, "Give the money back.", "Return the money for an order.")
    good = runner.run(CHECK, SECRETS)
    assert (good.code, "Return" in good.summary) == (0, True), good.log


def test_a_python_agents_check_fails_a_bad_edit_and_passes_a_good_one(agent, runner):
    assert_judges_edits(runner, agent)


@pytest.mark.npm
def test_a_typescript_servers_check_fails_a_bad_edit_and_passes_a_good_one(adopt, write, tmp_path):
    write("package.json", {"name": "shop", "type": "module", "scripts": {"build": "tsc"}})
    settings = {"module": "nodenext", "outDir": "dist", "rootDir": "src", "skipLibCheck": True}
    write("tsconfig.json", {"compilerOptions": settings})
    write(".gitignore", "node_modules\ndist\n")
    file = write("src/index.ts", SERVER)
    packages = ["@modelcontextprotocol/sdk@1", "zod@4", "typescript"]
    subprocess.run(["npm", "install", *packages], check=True)
    adopt("mcp:node dist/index.js")
    assert_judges_edits(Runner(tmp_path, install=True), file)


def test_a_fork_without_the_key_is_told_why_it_was_not_checked(agent, runner):
    merge_edit(agent, "Give the money back.", "TODO")
    fork = runner.run(CHECK, secret_source="None")
    assert (fork.code, "from a fork" in fork.summary) == (2, True)
    assert runner.run(CHECK, secret_source="None", pass_without_key="true").code == 0
    own = runner.run(CHECK, pass_without_key="true")
    assert (own.code, "Add the key" in own.summary) == (2, True)


def test_a_fork_that_changes_nothing_the_model_sees_passes_without_the_key(agent, runner):
    merge_edit(agent, "TOOLS =", "# A comment.\nTOOLS =")
    assert runner.run(CHECK, secret_source="None").code == 0


def test_the_base_is_never_guessed_and_inputs_are_not_shell_code(agent, runner, tmp_path):
    assert "not a pull request's merge" in runner.run(CHECK, event="push").summary
    assert "fetch-depth: 2" in runner.run(CHECK).summary
    code = f"$(touch {tmp_path}/ran)"
    assert runner.run(CHECK, eval=code, before=code, args=code).code == 2
    assert not (tmp_path / "ran").exists()


def test_the_nightly_gate_keeps_its_last_90_runs(agent, runner, cli, server, monkeypatch):
    monkeypatch.setenv("SHOP_MODEL", "a-key")
    assert cli("baseline", "evals/shop.yaml", "--save", "evals/shop.baseline.json").code == 0
    commit()
    runs, runner.jobs = runner.temp / "whichtool/id/runs", 100
    for number in range(9, 99):
        (runs / f"{number}-1").mkdir(parents=True)
    server.script = lambda request: prose("No.")
    night = runner.run(NIGHTLY, SECRETS, event="schedule")
    assert (night.code, "regressed" in night.summary) == (1, True), night.log
    kept = {f"{number}-1" for number in (*range(10, 99), 101)}
    assert {path.name for path in runs.iterdir()} == kept | {"history.html"}


@pytest.fixture
def longest(repository, cli, write):
    """The workflows of a project that needs both a package manager and a key."""
    keys = {"suites": "s.yaml", "setup": "pnpm build", "models": ["anthropic/x", "openai/y"]}
    done = cli("init", write("my evals/shop.yaml", keys), "--ci", "--action", "acme/whichtool@v1")
    assert done.code == 0, done.err
    return [CHECK, NIGHTLY]


def test_the_workflows_are_short_and_only_read(longest):
    for path in longest:
        workflow = read_document(path).data
        *_, manager, action = workflow["jobs"]["whichtool"]["steps"]
        assert len(path.read_text().splitlines()) < 15
        assert workflow["permissions"] == {"contents": "read"}
        assert manager == {"run": "npm install --global pnpm"}
        assert action["with"]["eval"] == "my evals/shop.yaml"
        assert list(action["env"]) == ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]


def test_an_install_from_github_names_its_own_commit(repository, cli, monkeypatch):
    sha = "9f3c1a7be2d04c58a6b1e0f47d92c3a85b6e7f01"
    url = "ssh://git@github.com/acme/whichtool.git"
    monkeypatch.setattr(workflows, "_installation", lambda: (url, sha))
    assert cli("init", "--name", "shop", "--ci").code == 0
    assert f"uses: acme/whichtool@{sha}\n" in CHECK.read_text()
    assert not Path(".github/whichtool").exists()


def test_a_clone_is_copied_into_the_project_once(repository, cli):
    assert cli("init", "--ci").code == cli("init", "--ci", "--name", "second").code == 0
    with tarfile.open(".github/whichtool/whichtool.tar.gz") as archive:
        names = archive.getnames()
    assert {"whichtool/pyproject.toml", "whichtool/harness/whichtool/cli.py"} <= set(names)
    assert not any("__pycache__" in name for name in names)


@pytest.mark.parametrize(
    "flags", [["--action", "a/b@c\nrun: x"], ["--dir", "${{ secrets.X }}"], ["-m", "gpt-4o"]]
)
def test_what_a_workflow_cannot_hold_is_refused_and_nothing_is_written(repository, cli, flags):
    assert cli("init", "--ci", *flags).code == 2
    assert [path.name for path in Path().iterdir()] == [".git"]


def test_values_reach_the_shell_only_through_the_environment(root):
    steps = read_document(root / "action.yml").data["runs"]["steps"]
    assert ["${{" in step["run"] for step in steps if "run" in step] == [False, False]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_finds_nothing(longest, root, write):
    # actionlint reads only workflows, so the Action's steps are put into one.
    action = read_document(root / "action.yml").data
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    files = [*longest, write("steps.yml", dump_yaml(steps)), *root.glob(".github/workflows/*")]
    done = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
