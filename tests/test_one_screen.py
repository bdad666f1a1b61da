"""Commands that give a verdict fit one screen, lead with the answer and say what to do next."""

from math import ceil

import pytest

from test_planted_damage import Project, garden_tools, model, the_suites_file, written_cases


def screen_lines(text):
    return sum(ceil(max(len(line), 1) / 100) for line in text.splitlines())


@pytest.mark.parametrize(
    ("damaged", "label", "advice", "gate_verdict"),
    [
        (True, "WORSE", "Next: Read the 8 broken cases", "Gate failed"),
        (False, "BETTER", "Next: Keep the change", "Gate passed"),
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
        assert done.out.splitlines()[-2].startswith(advice)
        assert screen_lines(done.out) <= 24

    gated = project.ask("gate", "--before", "git:HEAD").out
    assert gated.startswith(gate_verdict)
    assert gated.count(gate_verdict) == 1
    assert ("Next: Fix the tools" in gated) == damaged
    assert screen_lines(gated) <= 24
