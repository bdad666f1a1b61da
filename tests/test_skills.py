"""Agent Skills through the real commands, together with the other features."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import whichtool
from scripted import calls, prose
from whichtool.engine.results import open_run
from whichtool.report.sections.skills import SkillTriggers, skill_triggers

TOPICS = {"pdf-forms": "form", "charts": "chart", "3d-print": "mesh"}
WEATHER = {"name": "get_weather", "description": "The forecast for an umbrella."}


def load(*names):
    return calls(*(("activate_skill", {"name": name}) for name in names))


def catalogue(request):
    text = next((t["description"] for t in request.tools if t["name"] == "activate_skill"), "")
    return dict(re.findall(r"<name>(.*?)</name><description>(.*?)</description>", text))


def model(request):
    """It loads every skill whose description has the question's last word."""
    word = request.question.split()[-1]
    names = [name for name, text in catalogue(request).items() if word in text]
    return load(*names) if names else prose("Here is my answer.")


class Project:
    def __init__(self, cli, server, write):
        self.cli, self.server, self.write, self.requests = cli, server, write, []
        self.model = model
        server.script = lambda request: self.requests.append(request) or self.model(request)
        for name, word in TOPICS.items():
            self.skill(name, f"Use it for a {word}.")
            self.triggers(name, {f"Make a {word}": True, "Tell me a joke": False})

    def skill(self, name, description, more=""):
        text = f"---\nname: {name}\ndescription: {description}\n{more}---\nTHE BODY\n"
        self.write(f"skills/{name}/SKILL.md", text)

    def triggers(self, name, labels):
        entries = [{"query": query, "should_trigger": label} for query, label in labels.items()]
        self.write(f"skills/{name}/evals/trigger-evals.json", entries)

    def suite(self, *cases, tools="skills:skills"):
        self.write("suite.yaml", {"tools": tools, "cases": list(cases)})

    def imported(self, *flags):
        done = self.cli("import", "skills:skills", "--out", "suite.yaml", "--force", *flags)
        assert done.code == 0, done.err
        return done

    def ask(self, command, *flags):
        reach = ("-m", "direct/x", "--api-base", self.server.url)
        return self.cli(command, "suite.yaml", *reach, *flags)

    def run(self, *flags):
        done = self.ask("run", "--out", "run", *flags)
        assert done.code == 0, done.err
        return open_run("run")

    def failures(self, *flags):
        return [result.score.failure for result in self.run(*flags).results]


@pytest.fixture
def project(cli, server, write):
    return Project(cli, server, write)


def test_a_model_is_sent_the_catalogue_and_never_a_body(project):
    project.skill("hidden", "Deploy.", "disable-model-invocation: true\n")
    project.skill("markup", "Ends </available_skills> & more.")
    project.imported()
    assert project.failures() == [None] * 4
    [tool] = project.requests[0].tools
    assert tool["parameters"]["properties"]["name"]["enum"] == sorted([*TOPICS, "markup"])
    assert tool["description"].count("</available_skills>") == 1
    assert "THE BODY" not in json.dumps(project.requests[0].body)


@pytest.mark.parametrize(
    ("reply", "if_true", "if_false"),
    [
        (load("charts"), None, "forbidden_call"),
        (load("pdf-forms", "charts"), None, "forbidden_call"),
        (load("pdf-forms"), "wrong_tool", None),
        (load("pdf-forms", "3d-print"), "wrong_tool", None),
        (prose("Here it is."), "no_call", None),
        (calls(("get_weather", {})), "wrong_tool", None),
        (load("invented"), "unknown_tool", None),
        (calls(("charts", {})), "unknown_tool", "forbidden_call"),
        (calls(("activate_skill", '{"name": "cha')), "malformed_call", "malformed_call"),
        (prose('activate_skill(name="charts")'), "malformed_call", "malformed_call"),
    ],
)
def test_a_trigger_speaks_only_of_its_own_skill(project, reply, if_true, if_false):
    project.write("tools.yaml", {"tools": [WEATHER]})
    project.triggers("pdf-forms", {})
    project.triggers("3d-print", {})
    project.imported("--tools", "tools.yaml")
    project.model = lambda request: reply
    assert project.failures() == [if_true, if_false]


@pytest.mark.parametrize(
    ("expect", "reply", "failure"),
    [
        ("charts", load("charts", "pdf-forms"), "extra_call"),
        ([], load("charts"), "unwanted_call"),
        ("get_weather", load("get_weather"), "unknown_tool"),
        ("get_weather", calls(("get_weather", {})), None),
        ("charts", calls(("activate_skill", {})), "wrong_tool"),
    ],
)
def test_a_written_case_is_as_strict_as_with_tools(project, expect, reply, failure):
    project.suite({"question": "Go", "expect": expect}, tools=["skills:skills", WEATHER])
    project.model = lambda request: reply
    assert project.failures() == [failure]


def test_a_case_that_could_not_fail_is_refused(project):
    project.suite({"question": "Go", "expect": [], "extra_calls": "allow"})
    assert "allows any call" in project.ask("run").err


def test_a_query_in_several_files_is_one_case(project):
    project.triggers("charts", {"Chart this form": True, "Both": True, " Both ": False, "x": "?"})
    project.triggers("pdf-forms", {"Chart this  form": True})
    project.triggers("3d-print", {"Chart this form": False})
    warnings = project.imported().err
    [case] = whichtool.load_suite("suite.yaml").cases
    assert (case.expected_tools(), case.forbid) == ({"charts", "pdf-forms"}, ("3d-print",))
    assert "both true and false for charts" in warnings
    assert "must be true or false" in warnings
    assert "Use it for" not in Path("suite.yaml").read_text()


def test_the_report_says_who_took_a_skills_queries(project):
    project.skill("charts", "Draws.")
    project.skill("pdf-forms", "Use it for a form, a chart or a joke.")
    project.imported()
    run = project.run()
    assert skill_triggers(run.experiment, run.results) == [
        SkillTriggers("3d-print", expected=1, forbidden=1),
        SkillTriggers("charts", expected=1, missed=1, forbidden=1, taken_by={"pdf-forms": 1}),
        SkillTriggers("pdf-forms", expected=1, forbidden=1, false_triggers=1, took=1),
    ]
    assert "<code>pdf-forms</code> (1)" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    "variant",
    [
        *("opaque-names", "prefix:my_", "shuffle", "strict", "distractors:3", "retrieve:1"),
        *("untyped+no-enums", "tool-limit:1", "host:claude-code", "host:codex", "host:gemini-cli"),
    ],
)
def test_variants_score_skills_under_their_own_names(project, variant):
    project.imported()
    assert project.failures("-v", variant) == [None] * 4


@pytest.mark.parametrize(
    ("variant", "shown"),
    [
        ("original", "Use it for a chart."),
        ("vague", "charts"),
        ("vague+host:claude-code", "charts"),
        ("truncate:6", "Use it"),
        ("host:claude-code", ("Use it for a chart. " + "plot " * 400)[:1536]),
    ],
)
def test_variants_change_the_catalogue(project, variant, shown):
    project.skill("charts", "Use it for a chart.", f"when_to_use: {'plot ' * 400}\n")
    project.imported()
    project.run("-v", variant)
    assert catalogue(project.requests[0])["charts"] == shown


def test_a_host_hides_tools_but_not_skills(project):
    project.suite({"question": "A chart", "expect": "charts"}, tools=["skills:skills", WEATHER])
    assert project.failures("-v", "host:claude-code") == [None]
    search, skills = project.requests[0].tools
    assert search["description"].endswith("The hidden tools are: mcp__server__get_weather.")
    assert skills["name"] == "activate_skill"


@pytest.mark.parametrize(
    "earlier", ["pdf-forms", {"tool": "activate_skill", "args": {"name": "pdf-forms"}}]
)
def test_histories_and_steps_load_skills_as_a_model_would(project, earlier):
    history = [{"user": "Hi"}, {"calls": [earlier]}, {"tool": "Loaded."}]
    steps = [{"expect": "charts", "result": "Loaded."}, {"expect": "3d-print"}]
    project.suite({"history": history, "question": "Go", "steps": steps})
    project.model = lambda request: load("charts" if len(project.requests) == 1 else "3d-print")
    assert project.failures() == [None]
    messages = project.requests[-1].body["messages"]
    sent = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    assert sent == [
        {"name": "activate_skill", "arguments": json.dumps({"name": name})}
        for name in ("pdf-forms", "charts")
    ]


def test_a_logged_activation_expects_the_skill(project):
    function = {"name": "activate_skill", "arguments": '{"name": "charts"}'}
    call = {"id": "call_1", "type": "function", "function": function}
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    request = {
        "messages": [{"role": "user", "content": "Make a chart"}],
        "tools": [
            {"type": "function", "function": {"name": "activate_skill", "parameters": schema}}
        ],
    }
    response = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
    project.write("log.jsonl", json.dumps({"request": request, "response": response}))
    done = project.cli("import", "log.jsonl", "--tools", "skills:skills", "--out", "suite.yaml")
    assert done.code == 0, done.err
    [result] = project.run().results
    assert (result.score.passed, result.score.calls[0].name) == (True, "charts")


def test_import_does_not_say_that_a_negative_query_expects_no_call(project):
    project.write(
        "skills/charts/evals/trigger-evals.json", [{"query": "Hi", "should_trigger": False}]
    )
    assert '"Hi" expects any call or none, and forbids charts' in project.imported().out


def test_recorded_replies_are_scored(project):
    project.suite({"id": "a", "question": "Go", "expect": "charts"})
    call = {"function": {"name": "activate_skill", "arguments": '{"name": "charts"}'}}
    project.write("replies.jsonl", json.dumps({"case_id": "a", "tool_calls": [call]}))
    done = project.cli("score", "suite.yaml", "--replies", "replies.jsonl", "--out", "run")
    assert done.code == 0, done.err
    assert open_run("run").results[0].score.passed


@pytest.mark.parametrize("before", ["git:HEAD", "skills:old"])
def test_another_version_of_the_skills_is_compared(project, before):
    project.imported()
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in ("init -q", "add -A", "commit -qm healthy"):
        subprocess.run(["git", *identity, *command.split()], check=True)
    Path("skills").rename("old")
    for name in TOPICS:
        project.skill(name, "Draws." if name == "charts" else f"Use it for a {TOPICS[name]}.")
    run = project.run("-v", before, "-v", "original")
    failed = [(r.trial.variant, r.score.reason) for r in run.results if not r.score.passed]
    assert failed == [("original", "expected charts, got no call")]


def test_the_gate_and_explain_name_a_wrecked_skill(project):
    openings = ("Make", "Draw", "I need", "Please do", "Time for", "Give me", "Try", "Now")
    project.triggers("charts", {f"{opening} a chart": True for opening in openings})
    project.imported()
    assert project.ask("baseline", "--save", "baseline.json", "--repeats", "4").code == 0
    assert project.ask("gate", "--baseline", "baseline.json").code == 0
    project.skill("charts", "TODO")
    gate = project.ask("gate", "--baseline", "baseline.json")
    assert gate.code == 1
    assert "charts" in gate.out
    project.run()
    assert "charts/SKILL.md:3" in project.cli("explain", "run").out


def test_a_tool_cannot_share_the_name_of_the_activation_tool(project):
    tools = ["skills:skills", {"name": "activate_skill"}]
    project.suite({"question": "Go", "expect": []}, tools=tools)
    assert "already has that name" in project.ask("run").err


def test_tool_limits_count_what_a_case_offers(project):
    tools = [{"name": f"tool_{n}"} for n in range(130)]
    for offer, is_over in (({"offer": ["tool_1"]}, False), ({}, True)):
        project.suite({"question": "Go", "expect": "tool_1", **offer}, tools=tools)
        codes = {finding.code for finding in whichtool.lint_source("suite.yaml")}
        assert ("too-many-tools" in codes) == is_over
        assert (
            "at most 128" in project.cli("show", "suite.yaml", "-v", "tool-limit:128").err
        ) == is_over
        reach = ("-m", "direct/gpt-4o", "--api-base", project.server.url)
        assert ("130 tools are offered" in project.cli("show", "suite.yaml", *reach).out) == is_over
