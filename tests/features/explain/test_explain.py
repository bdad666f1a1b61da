"""`explain`, through the command where the run's folder matters."""

import json
import random
import re
import sys
from pathlib import Path

import pytest

import whichtool
from scripted import calls, prose
from test_one_screen import screen_lines
from whichtool.features.explain.api import as_json
from whichtool.features.explain.text import explanation_lines
from whichtool.types.tool import Tool
from whichtool.util.tokens import count_tokens


def test_the_example_run_gives_the_headlines_cause_and_the_real_line(cli, root):
    found = cli("explain", root / "reports/example", "--json").json
    first = found["causes"][0]
    assert (found["variant"], first["kind"], first["trials"]) == ("precise", "unwanted_call", 8)
    assert sum(c["trials"] for c in found["causes"]) + found["left_out"]["trials"] == 26
    wording = first["wording"][0]
    line = Path(wording["file"]).read_text("utf-8").splitlines()[wording["line"] - 1]
    assert wording["file"].endswith("tool_defs/support.yaml")
    assert wording["text"][:20] in line


def test_one_tool_goes_deeper_and_a_mistyped_one_is_refused(shop):
    shop.night(dict.fromkeys(range(6), "f") | {7: "t"})
    shop.command("run", "--out", "night")
    found = shop.cli("explain", "night", "--tool", "refund", "--json").json
    [cause] = found["causes"]
    assert (found["failed"], len(cause["examples"])) == (6, 5)
    refused = shop.cli("explain", "night", "--tool", "refnd")
    assert refused.code == 2
    assert "refund" in refused.err


def test_a_skill_called_as_a_tool_is_not_put_down_to_a_description(cli, server, write):
    write("skills/pdf/SKILL.md", "---\nname: pdf\ndescription: Fill in PDF forms.\n---\nSteps.\n")
    case = {"question": "Fill in this form", "expect": "pdf"}
    write("s.yaml", {"tools": "skills:skills", "cases": [case]})
    server.script = lambda request: calls(("pdf", {}))
    cli("run", "s.yaml", "-m", "direct/x", "--api-base", server.url, "--out", "r")
    out = cli("explain", "r").out
    assert "Try: The model called a skill as a tool." in out
    assert "whichtool lint" not in out


def test_one_risky_call_comes_before_a_larger_cause(shop):
    shop.tools[1]["metadata"] = {"annotations": {"destructiveHint": True}}
    shop.night(dict.fromkeys(range(5), "t") | {7: "f"})
    out = shop.command("run", "--out", "night").out
    assert out.index("writes or destroys") < out.index("No tool was called")
    causes = shop.cli("explain", "night", "--json").json["causes"]
    assert [(cause["trials"], cause["risky"]) for cause in causes] == [(1, 1), (5, 0)]


def test_a_wrong_label_is_apart_from_the_causes_and_an_error_is_no_failure(shop):
    shop.cases[2]["tags"] = ["unreviewed"]
    shop.night({2: "f", 3: "t", 4: "e"})
    shop.command("run", "--out", "night")
    found = shop.cli("explain", "night", "--json").json
    assert [label["case"] for label in found["doubtful_labels"]] == ["c2"]
    assert [cause["kind"] for cause in found["causes"]] == ["no_call"]
    assert (found["failed"], found["trials"]) == (2, 9)
    assert "provider error" in found["notes"][0]


def test_a_gates_run_shows_no_held_out_case(shop):
    shop.cli("split", "shop.yaml", "--held-out", "held.yaml")
    working = {case.question for case in whichtool.load_suite("shop.yaml").cases}
    held = [case["question"] for case in shop.cases if case["question"] not in working]
    assert len(held) == 5
    shop.command("baseline", "--save", "b.json")
    shop.plan = dict.fromkeys(range(10), "f")
    assert shop.gate("--out", "night").code == 1
    for flags in ([], ["--json"], ["--tool", "refund"]):
        out = shop.cli("explain", "night", *flags).out
        assert any(question in out for question in working)
        assert not any(text in out for text in [*held, "held-out-"])
    assert shop.cli("explain", "night", "--json").json["failed"] == 5


@pytest.mark.parametrize("letters", ["abcdefghij   ", "查询天气订单退款鬱龘🙂"])
def test_a_huge_run_with_huge_texts_fits_the_budget(make, letters):
    rng = random.Random(0)

    def text(length):
        return "".join(rng.choices(letters, k=length))

    schema = {"properties": {f"p{n}": {"description": text(900)} for n in range(9)}}
    tools = tuple(Tool(name=f"t{n}", description=text(3000), parameters=schema) for n in range(300))
    cases = [make.case(text(40) + str(n), f"t{n % 300}", question=text(400)) for n in range(3000)]
    run = make.run(
        make.experiment(cases, tools=tools), lambda key: make.reply(f"t{rng.randrange(300)}")
    )
    for tool in (None, "t7"):
        found = whichtool.explain(run, tool)
        assert 1000 < count_tokens(json.loads(json.dumps(as_json(found)))) <= 2100
        assert count_tokens("\n".join(explanation_lines(found))) <= 2200
        assert sum(cause.trials for cause in found.causes) + found.left_out.trials == found.failed
        assert tool or found.left_out.causes


@pytest.mark.parametrize(
    ("schema", "sent", "wrong", "right"),
    [
        ({"$ref": "#/$defs/size"}, "s", "list its values", "each allowed value"),
        ({"type": "string"}, "s", "each allowed value", "list its values"),
        ({"type": "string", "pattern": "^.$"}, "s", "format", "how to work out"),
        ({"type": "string"}, 1, "a type", "format or unit"),
        ({"type": "string"}, None, "make it required", "how to work out"),
    ],
)
def test_advice_never_asks_for_what_the_tool_has(make, schema, sent, wrong, right):
    parameters = {"properties": {"size": schema}, "required": ["size"]}
    tools = (Tool(name="a", parameters=parameters | {"$defs": {"size": {"enum": ["s", "l"]}}}),)
    experiment = make.experiment([make.case("c", ("a", {"size": "l"}))], tools=tools)
    run = make.run(experiment, lambda key: make.reply(("a", {"size": sent} if sent else {})))
    [cause] = whichtool.explain(run).causes
    assert right in cause.edit
    assert wrong not in cause.edit


def test_a_skill_that_does_not_trigger_is_placed_in_its_own_file(cli, server, write):
    write("skills/pdf-forms/SKILL.md", "---\nname: pdf-forms\ndescription: Forms.\n---\nFill it.\n")
    cases = [{"question": "Fill in this tax form", "expect": "pdf-forms"}]
    write("suite.yaml", {"tools": "skills:skills", "cases": cases})
    server.script = lambda request: prose("I cannot.")
    cli("run", "suite.yaml", "-m", "direct/x", "--api-base", server.url, "--out", "night")
    out = cli("explain", "night").out
    assert 'Wording of pdf-forms (skills/pdf-forms/SKILL.md:3): "Forms."' in out


def test_a_case_that_the_gate_saw_pass_is_no_wrong_label(shop):
    models = "-m", "direct/y"
    shop.baseline(*models)
    shop.night({2: "f"})
    assert shop.gate(*models, "--out", "night").code == 1
    found = shop.cli("explain", "night", "--json").json
    assert (found["doubtful_labels"], len(found["causes"])) == ([], 1)
    shop.command("run", *models, "--out", "plain")
    assert len(shop.cli("explain", "plain", "--json").json["doubtful_labels"]) == 1


def test_no_failed_trial_does_not_hide_that_held_out_cases_regressed(shop):
    shop.cli("split", "shop.yaml", "--held-out", "held.yaml")
    working = {case.id for case in whichtool.load_suite("shop.yaml").cases}
    shop.command("baseline", "--save", "b.json")
    assert shop.gate("--out", "runs/1").code == 0
    shop.plan = {number: "f" for number in range(10) if f"c{number}" not in working}
    assert shop.gate("--out", "runs/2").code == 1
    sentence = "The gate also ran 5 held-out cases, and 5 regressed."
    assert shop.cli("explain", "runs/2").out.splitlines()[1].startswith(sentence)
    assert sentence in Path("runs/2/report.html").read_text("utf-8")
    report = shop.cli("report", "runs/2").out
    assert (sentence in report, "Every case passes" in report) == (True, False)
    history = shop.cli("history", "runs").out
    assert "2 runs: 5 held-out cases regressed in the latest run." in history
    assert "No case has stopped" not in history


@pytest.mark.parametrize(
    ("expected", "called", "detail"),
    [
        ((), ("find", "cancel"), "Called by mistake: cancel (1), find (1)."),
        (("find",), ("find", "book", "cancel"), "Called by mistake: cancel (1), book (1)."),
        (("find",), ("book", "book", "cancel"), "cancel"),
    ],
)
def test_a_risky_call_is_named_when_a_harmless_one_came_first(make, expected, called, detail):
    *harmless, cancel = make.tools("find", "book", "cancel")
    writes = {"metadata": {"annotations": {"readOnlyHint": False}}}
    tools = (*harmless, cancel.model_copy(update=writes))
    experiment = make.experiment([make.case("a", *expected)], tools=tools)
    [cause] = whichtool.explain(make.run(experiment, lambda key: make.reply(*called))).causes
    assert detail in cause.detail


def test_a_case_with_several_answers_is_not_said_to_expect_only_one(make):
    case = make.case("a")
    case = case.model_copy(update={"expect": (*case.expect, *make.case("b", "find").expect)})
    run = make.run(make.experiment([case]), lambda key: make.reply("book"))
    [example] = whichtool.explain(run).causes[0].examples
    assert example.problem == "expected no call, got book (also accepted: find)"


def test_a_terminal_gets_one_screen_and_every_failure_is_still_counted(cli, root, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = re.sub(r"\x1b\[[\d;]*m", "", cli("explain", root / "reports/example").out)
    assert screen_lines(out) <= 24
    assert "1. A tool was called where none was needed (8 trials)" in out
    assert "Not shown: 11 causes with 18 failed trials." in out


def test_a_missing_recorded_reply_is_no_provider_error_to_resume(make):
    experiment = make.experiment([make.case(name, "find") for name in "ab"])
    run = make.run(
        experiment, lambda key: make.reply() if key.case_id == "a" else "no reply", recorded=True
    )
    assert whichtool.explain(run).notes == ("1 trial had no recorded reply, and got no score.",)
