"""Wreck one tool's description, and check that every way of judging it notices.

Most wrong results came from two features that met. So each row of `SOURCES` (where the tools come
from) is tried with each row of `CASES` (where the cases come from) and each row of `JUDGES`. A new
source, importer or command adds a row. Every judge must also pass before the damage.
"""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from scripted import calls, prose

TOPICS = {"water": "thirsty", "prune": "overgrown", "harvest": "ripe"}
"""Each tool, with the word by which the model finds it in a question and in a description."""
OPENINGS = ("I think", "Sadly", "Look,", "It seems", "My aunt says", "No doubt", "Today", "Well,")
QUESTIONS = {
    f"{opening} the north bed is {word}": tool
    for tool, word in TOPICS.items()
    for opening in OPENINGS
}
BED = {"type": "object", "properties": {"bed": {"type": "string"}}, "required": ["bed"]}
ARGS = {"bed": "north"}

MCP_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    results = {{
        "initialize": {{
            "protocolVersion": "2025-06-18",
            "capabilities": {{"tools": {{}}}},
            "serverInfo": {{"name": "garden", "version": "1"}},
        }},
        "tools/list": {{"tools": {tools}}},
    }}
    if "id" in request:
        unknown = {{"error": {{"code": -32601, "message": "unknown method"}}}}
        method = request["method"]
        answer = {{"result": results[method]}} if method in results else unknown
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **answer}}), flush=True)
"""


def garden_tools(damaged=False):
    descriptions = {tool: f"Use it when a bed is {word}." for tool, word in TOPICS.items()}
    descriptions |= {"prune": "TODO"} if damaged else {}
    return [
        {"name": name, "description": text, "parameters": BED}
        for name, text in (descriptions | {"weed": "Pull weeds.", "sow": "Sow seeds."}).items()
    ]


def model(request):
    """It calls the tool whose description has the question's last word."""
    word = request.question.split()[-1]
    fitting = [tool["name"] for tool in request.tools if word in tool["description"]]
    return calls((fitting[0], ARGS)) if fitting else prose("I cannot help with that.")


class Project:
    def __init__(self, cli, server, write):
        self.cli, self.server, self.write = cli, server, write
        self.eval_keys, self.flags = {}, []

    def ask(self, command, *arguments):
        reach = ("-m", "direct/x", "--api-base", self.server.url)
        return self.cli(command, "eval.yaml", *reach, *self.flags, *arguments)

    def import_cases(self, *arguments):
        done = self.cli("import", *arguments, "--out", "suite.yaml")
        assert done.code == 0, done.err

    def commit(self):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for command in ("init -q", "add -A", "commit -qm healthy"):
            subprocess.run(["git", *identity, *command.split()], check=True)


# Where the tools come from. Each writes the tools, and makes the project name them. `copy.yaml`
# is a healthy copy that the suite names, which nothing may test in place of the named source.


def the_suites_file(project, tools):
    project.write("copy.yaml", {"tools": tools})


def a_file_given_by_flag(project, tools):
    project.write("tools.json", [{"type": "function", "function": tool} for tool in tools])
    project.flags = ["--tools", "tools.json"]


def a_file_in_the_eval(project, tools):
    project.write("tools.yaml", {"tools": tools})
    project.eval_keys = {"tools": "tools.yaml"}


def python_code(project, tools):
    project.write("garden.py", f"TOOLS = {tools}\n")
    project.eval_keys = {"tools": "python:garden.py:TOOLS"}


def an_mcp_server(project, tools):
    listed = [
        {"name": tool["name"], "description": tool["description"], "inputSchema": BED}
        for tool in tools
    ]
    project.write("server.py", MCP_SERVER.format(tools=listed))
    project.eval_keys = {"tools": f"mcp:{sys.executable} server.py"}


SOURCES = (the_suites_file, a_file_given_by_flag, a_file_in_the_eval, python_code, an_mcp_server)


# Where the cases come from. Each writes `suite.yaml`.


def case_entries():
    return [
        {"question": question, "expect": {"tool": tool, "args": ARGS}}
        for question, tool in QUESTIONS.items()
    ]


def tools_offered(number):
    """Requests differ in one extra tool, as they do in real logs."""
    tools = garden_tools()
    return tools[:3] + tools[3:][number % 3 :][:1]


def written_cases(project):
    project.write("suite.yaml", {"tools": "copy.yaml", "cases": case_entries()})


def cases_with_their_own_prompts(project):
    cases = [case | {"system": f"You help user {n}."} for n, case in enumerate(case_entries())]
    project.write("suite.yaml", {"tools": "copy.yaml", "cases": cases})


def cases_with_their_own_tools(project):
    """As an earlier release imported them."""
    cases = [case | {"tools": tools_offered(n)} for n, case in enumerate(case_entries())]
    project.write("suite.yaml", {"tools": "copy.yaml", "cases": cases})


def a_table(project):
    with Path("cases.csv").open("w", newline="") as file:
        rows = [(question, tool, "bed=north") for question, tool in QUESTIONS.items()]
        csv.writer(file).writerows([("question", "tool", "args"), *rows])
    project.import_cases("cases.csv", "--tools", "copy.yaml")


def a_log(project):
    records = []
    for number, (question, tool) in enumerate(QUESTIONS.items()):
        function = {"name": tool, "arguments": json.dumps(ARGS)}
        call = {"id": "call_1", "type": "function", "function": function}
        request = {
            "messages": [{"role": "user", "content": question}],
            "tools": [{"type": "function", "function": tool} for tool in tools_offered(number)],
        }
        choice = {"message": {"role": "assistant", "tool_calls": [call]}}
        records.append({"request": request, "response": {"choices": [choice]}})
    project.write("log.jsonl", "\n".join(map(json.dumps, records)))
    project.import_cases("log.jsonl")


CASES = (written_cases, cases_with_their_own_prompts, cases_with_their_own_tools, a_table, a_log)
NOT_FROM_THE_SUITES_FILE = (cases_with_their_own_tools, a_log)
"""These suites hold their tools, so only a source that is named elsewhere can be damaged."""


# Which command judges. Each returns its exit code. All but the gates share one reply cache.


def a_floor(project):
    return project.ask("run", "--min-pass", "0.9").code


def compare_with_the_commit(project):
    return project.ask("compare", "--before", "git:HEAD").code


def the_nightly_gate(project):
    if not Path("baseline.json").exists():
        project.ask("baseline", "--save", "baseline.json", "--repeats", "4")
    return project.ask("gate", "--baseline", "baseline.json").code


def the_pull_request_gate(project):
    return project.ask("gate", "--before", "git:HEAD").code


def a_diff_of_two_runs(project):
    folder = "after" if Path("before").exists() else "before"
    project.ask("run", "--out", folder)
    return project.cli("diff", "before", folder).code if folder == "after" else 0


def the_pytest_plugin(project):
    project.write("pytest.ini", "[pytest]\nwhichtool_suites = eval.yaml\n")
    command = [sys.executable, "-m", "pytest", "-p", "whichtool.pytest_plugin", "--whichtool"]
    command += ["--whichtool-model=direct/x", f"--whichtool-api-base={project.server.url}"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, capture_output=True, env=environment, check=False).returncode


JUDGES = (
    a_floor,
    compare_with_the_commit,
    the_nightly_gate,
    the_pull_request_gate,
    a_diff_of_two_runs,
)


def combinations():
    for source in SOURCES:
        for cases in CASES:
            if source is the_suites_file and cases in NOT_FROM_THE_SUITES_FILE:
                continue
            # pytest has no --tools, and needs a slow process, so it gets one row of each source.
            with_pytest = source is not a_file_given_by_flag and cases is a_table
            judges = (*JUDGES, the_pytest_plugin) if with_pytest else JUDGES
            yield pytest.param(source, cases, judges, id=f"{source.__name__}-{cases.__name__}")


@pytest.mark.parametrize(("source", "cases", "judges"), list(combinations()))
def test_a_wrecked_description_is_caught(source, cases, judges, cli, server, write):
    server.script = model
    project = Project(cli, server, write)
    the_suites_file(project, garden_tools())
    source(project, garden_tools())
    cases(project)
    write("eval.yaml", {"suites": ["suite.yaml"], **project.eval_keys})
    project.commit()

    def exit_codes():
        return {judge.__name__: judge(project) for judge in judges}

    assert exit_codes() == {judge.__name__: 0 for judge in judges}
    source(project, garden_tools(damaged=True))
    assert exit_codes() == {judge.__name__: 1 for judge in judges}


def test_a_wrecked_skill_is_caught(cli, server, write):
    """Skills take no arguments and bring their own cases, so they are no row of the tables."""

    def skills_model(request):
        word, catalogue = request.question.split()[-1], request.tools[0]["description"]
        fitting = re.findall(rf"<name>(\w+)</name>.*{word}", catalogue)
        return calls(("activate_skill", {"name": fitting[0]})) if fitting else prose("I cannot.")

    def write_skills(damaged):
        for tool in garden_tools(damaged):
            text = f"---\ndescription: {tool['description']}\n---\n"
            write(f"skills/{tool['name']}/SKILL.md", text)

    server.script = skills_model
    project = Project(cli, server, write)
    write_skills(damaged=False)
    for name in TOPICS:
        triggers = [{"query": q, "should_trigger": tool == name} for q, tool in QUESTIONS.items()]
        write(f"skills/{name}/evals/trigger-evals.json", triggers)
    project.import_cases("skills:skills")
    write("eval.yaml", {"suites": ["suite.yaml"]})
    project.commit()
    assert [judge(project) for judge in JUDGES] == [0] * len(JUDGES)
    write_skills(damaged=True)
    assert [judge(project) for judge in JUDGES] == [1] * len(JUDGES)


def test_a_wrecked_python_model_is_caught(cli, server, write):
    """Both sides get the same requests, and only a module that the function imports differs."""
    project = Project(cli, server, write)
    the_suites_file(project, garden_tools())
    written_cases(project)
    write("routes.py", f"TOOLS = { {word: tool for tool, word in TOPICS.items()} }\n")
    write(
        "agent.py",
        "from routes import TOOLS\n"
        "def answer(messages, tools):\n"
        "    name = TOOLS.get(messages[-1]['content'].split()[-1], 'weed')\n"
        f"    function = {{'name': name, 'arguments': {json.dumps(ARGS)!r}}}\n"
        "    return {'role': 'assistant', 'tool_calls': [{'function': function}]}\n",
    )
    project.commit()
    sides = ("suite.yaml", "-m", "python:agent.py:answer", "--before", "git:HEAD")
    assert [cli(command, *sides).code for command in ("compare", "gate")] == [0, 0]
    cli("run", *sides[:3], "--out", "healthy")
    write("routes.py", "TOOLS = {}\n")
    cli("run", *sides[:3], "--out", "wrecked")
    diffed = cli("diff", "healthy", "wrecked")
    assert (diffed.code, "identical" in diffed.out) == (1, False)
    compared = cli("compare", *sides)
    assert (compared.code, cli("gate", *sides).code) == (1, 1)
    assert "identical" not in compared.out + compared.err


def test_a_tool_added_to_a_logged_suite_is_shown_to_its_cases(cli, server, write):
    """Every case has an `offer`, which was written before the new tool existed."""
    server.script = lambda request: (
        model(request) if request.tools[-1]["name"] != "do_it" else calls(("do_it", ARGS))
    )
    project = Project(cli, server, write)
    a_log(project)
    write("eval.yaml", {"suites": ["suite.yaml"]})
    project.commit()
    assert [judge(project) for judge in JUDGES] == [0] * len(JUDGES)
    suite = yaml.safe_load(Path("suite.yaml").read_text("utf-8"))
    suite["tools"].append({"name": "do_it", "description": "Does anything.", "parameters": BED})
    write("suite.yaml", suite)
    assert [judge(project) for judge in JUDGES] == [1] * len(JUDGES)
    project.commit()
    unchanged = project.ask("compare", "--before", "git:HEAD", "--json")
    assert unchanged.json["comparisons"][0]["identical"]
