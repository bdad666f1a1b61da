"""Commands that give a verdict fit one screen, lead with the answer and say what to do next."""

from math import ceil

import pytest

from scripted import calls
from test_planted_damage import Project, garden_tools, model, the_suites_file, written_cases


def screen_lines(text):
    return sum(ceil(max(len(line), 1) / 100) for line in text.splitlines())


@pytest.mark.parametrize(
    ("damaged", "label", "advice", "gate_verdict"),
    [
        (True, "WORSE", "Next: Read the 8 broken cases", "Gate failed"),
        (False, "BETTER", "Next: If you keep the change", "Gate passed"),
    ],
)
def test_verdicts_fit_one_screen(damaged, label, advice, gate_verdict, cli, server, write):
    server.script = model
    project = Project(cli, server, write)
    written_cases(project)
    write("eval.yaml", {"suites": ["suite.yaml"]})
    the_suites_file(project, garden_tools(not damaged))
    project.commit()
    project.ask("run", "--out", "before")
    the_suites_file(project, garden_tools(damaged))
    project.ask("run", "--out", "after")

    for done in (project.ask("compare", "--before", "git:HEAD"), cli("diff", "before", "after")):
        assert done.out.startswith(label)
        assert "original is" not in done.out
        assert advice in done.out.split("\n\n")[0]
        assert screen_lines(done.out) <= 24

    gated = project.ask("gate", "--before", "git:HEAD").out
    assert gated.startswith(gate_verdict)
    assert gated.count(gate_verdict) == 1
    assert ("Next: Fix or undo" in gated) == damaged
    assert screen_lines(gated) <= 24


TOOLS = [f"{verb}_{noun}" for verb in ("find", "open", "close", "send") for noun in "abcdefgh"]


def crowded_suite(reworded):
    """A third of the tools work. A rewording picks another third, and edits the prompt."""
    tools = [
        {
            "name": name,
            "description": ("Works. " if n % 3 == reworded else "Broken. ") + f"{reworded} " * 80,
            "annotations": {"readOnlyHint": n > 0},
            "parameters": {
                "type": "object",
                "properties": {
                    p: {"type": "string", "description": f"{reworded}"} for p in "uvwxyz"
                },
            },
        }
        for n, name in enumerate(TOOLS)
    ]
    cases = [
        {"question": f"{'Please do it. ' * 20}{n} {name}", "expect": name, "group": f"{n} {name}"}
        for name in TOOLS
        for n in range(2)
    ]
    return {"system": f"Prompt {reworded}. " * 50, "tools": tools, "cases": cases}


def crowded_model(request):
    name = request.question.split()[-1]
    works = any(t["name"] == name and "Works" in t["description"] for t in request.tools)
    return calls((name if works else TOOLS[TOOLS.index(name) // 2], {}))


def test_many_edits_with_broken_fixed_and_risky_cases_fit_one_screen(cli, server, write):
    server.script = crowded_model
    project = Project(cli, server, write)
    write("eval.yaml", {"suites": ["suite.yaml"]})
    write("suite.yaml", crowded_suite(1))
    project.commit()
    project.ask("baseline", "--save", "b.json", "--repeats", 4)
    write("suite.yaml", crowded_suite(2))
    variants = ["-v", "original", "-v", "vague", "-v", "no-descriptions", "-v", "shuffle"]
    outputs = {
        "Broken (22)": project.ask("compare", "--before", "git:HEAD"),
        "Gate failed": project.ask("gate", "--before", "git:HEAD"),
        "Changed since the baseline": project.ask("gate", "--baseline", "b.json"),
        "verdict": project.ask("run", *variants),
        "passed (95% interval)": project.ask("run", *variants, "-m", "direct/y", "-m", "direct/z"),
    }
    for expected, done in outputs.items():
        assert expected in done.out
        assert screen_lines(done.out) <= 24, done.out
        assert "\nNext: " in "\n".join(done.out.splitlines()[:9])
