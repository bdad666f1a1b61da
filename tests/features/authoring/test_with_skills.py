"""`generate`, `blame` and `improve` on Agent Skills, which a model loads through one tool."""

import json

import pytest

from scripted import calls, prose
from whichtool.loading.suites import load_suite
from whichtool.loading.tools import load_tools

FIX = "Fills PDF forms."


@pytest.fixture
def skills(write, server):
    def make(description, answer=None):
        def script(request):
            if not request.tools:
                return prose(json.dumps(answer))
            knows = FIX in json.dumps(request.body)
            return calls(("activate_skill", {"name": "pdf-forms"})) if knows else prose("No.")

        server.script = script
        write(
            "skills/pdf-forms/SKILL.md", f"---\nname: pdf-forms\ndescription: {description}\n---\n"
        )
        cases = [
            {"question": f"Complete application {n}", "expect": "pdf-forms"} for n in range(16)
        ]
        write("s.yaml", {"tools": "skills:skills", "cases": cases})
        return "--api-base", server.url, "--json"

    return make


def test_generate_drafts_and_checks_cases_for_skills(cli, skills):
    answer = {"kind": "direct", "question": "Do my tax form.", "call": {"tool": "pdf-forms"}}
    flags = ("--writer", "direct/w", "--per-tool", 1, "--no-call", 0, *skills(FIX, answer))
    done = cli("generate", "skills:skills", "--out", "new.yaml", *flags)
    assert (done.code, done.json["unreviewed"]) == (0, {})
    suite = load_suite("new.yaml")
    assert (suite.cases[0].expected_tools(), suite.tools[0].is_skill) == ({"pdf-forms"}, True)


def test_blame_finds_the_sentence_that_triggers_a_skill(cli, skills):
    done = cli("blame", "s.yaml", "-m", "direct/m", *skills(f"{FIX} Is fast."))
    assert [part["verdict"] for part in done.json["parts"]] == ["helps", "no_effect"]


def test_improve_rewrites_a_skills_description(cli, skills):
    flags = ("-m", "direct/m", "--writer", "direct/w", *skills("Helps.", {"description": FIX}))
    assert cli("improve", "s.yaml", "--out", "out", *flags).json["recommended"]
    [skill] = load_tools(["out/tools.yaml"]).tools
    assert (skill.description, skill.is_skill) == (FIX, True)
