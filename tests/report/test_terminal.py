"""What a run prints."""

import re
import shlex
import shutil
from pathlib import Path

import whichtool
from scripted import calls, prose
from whichtool.comparison.arm import Grid
from whichtool.report.findings import findings_for
from whichtool.report.folder import comparisons_in
from whichtool.report.page_data import PageData
from whichtool.report.terminal import print_run


def test_a_step_that_degrades_the_tools_gets_a_verdict_and_no_advice_on_wording(shop):
    out = shop.command("run", "-v", "original", "-v", "no-descriptions").out
    assert out.count("no-descriptions is worse than original on direct/x") == 1
    assert "no-descriptions: no descriptions." in out
    assert out.startswith("shop: between 0% and 100% passed")
    assert "Say in the descriptions" not in out


def test_the_causes_name_a_case_and_its_line_and_point_to_explain(shop):
    shop.night({2: "f", 3: "f", 5: "f", 7: "t"})
    done = shop.command("run", "--out", "my run")
    lines = [line.strip() for line in Path("shop.yaml").read_text().splitlines()]
    places = [f'"c{n}" (shop.yaml:{lines.index(f"- id: c{n}") + 1})' for n in (2, 7)]
    for out in (done.out, shop.cli("report", "my run").out):
        assert re.findall(r'"c\d" \(shop.yaml:\d+\)', out) == places
        assert "whichtool explain 'my run'" in out


def test_a_clean_run_has_nothing_to_explain(shop):
    assert "explain" not in shop.command("run").out


def test_a_rewrite_with_a_built_in_name_is_described_as_the_users_own(shop):
    shop.night({1: "f"}, rewrites={"vague": {"get_order": {"description": ""}}})
    out = shop.command("run", "-v", "original", "-v", "vague", "-v", "no-enums").out
    assert "vague: a rewrite in your tool file. no-enums: no lists of allowed values.\n" in out
    (report,) = Path("reports").glob("*/report.html")
    assert re.search("alternative wording, such as .* for get_order", report.read_text())
    assert 'of the variant "original". refund was called in place of get_order 1 time.' in out


def test_the_headline_is_the_largest_cause_and_not_a_pair_from_one_case(make, capsys):
    mistakes = [(name, "") for name in "abcdabcd"] + [
        "ai",
        "bi",
        "ci",
        "di",
        "ef",
        "gh",
        "jk",
        "lm",
    ]
    cases = [make.case(str(n), expected) for n, (expected, _) in enumerate(mistakes)]
    experiment = make.experiment(cases, tools=make.tools(*"abcdefghijklm"))
    run = make.run(experiment, lambda key: make.reply(*mistakes[int(key.case_id)][1]))
    headline = findings_for(PageData(Grid.of(run))).main[0]
    assert (headline.claim, headline.figure) == ("No tool was called where one was needed", "8")
    print_run(run)
    lines = capsys.readouterr().out.splitlines()
    assert lines[2] == f"{headline.claim}."
    assert lines[3].startswith("  That is 8 of the 16 failed trials.")
    assert "i is called in place of other tools." in lines


def test_the_quickstart_fits_a_screen_and_leads_with_what_to_do(cli, root):
    shutil.copytree(root / "reports/example", "example")
    lines = cli("report", "example").out.splitlines()
    assert len(lines) <= 24
    assert lines[2] == "A tool was called where none was needed."
    assert lines[5].startswith("Next: Say in the descriptions or the system prompt when no tool")

    run = whichtool.open_run("example")
    found = findings_for(PageData(Grid.of(run), comparisons_in(run)))
    claims = [finding.claim for finding in found.main]
    assert "local/granite-350m passed 49% of the cases with the variant precise" in claims
    assert any("(enums) helped" in claim for claim in claims)
    assert not any("enum" in step for step in found.next_steps)  # these tools have them


def test_cases_that_fail_in_another_way_are_not_called_no_longer_confused(make):
    cases = [make.case(str(n), "find") for n in range(8)]
    experiment = make.experiment(cases, ["original", "plainer"])
    run = make.run(
        experiment, lambda k: make.reply("book" if k.variant == "original" else "cancel")
    )
    note = findings_for(PageData(Grid.of(run), comparisons_in(run))).notes[0]
    assert "no longer confused" not in note.claim
    assert "cancel" in note.claim + note.evidence


def test_a_harmed_tool_is_among_the_findings_also_when_effects_head_them(run, server, write):
    refunds = [{"question": f"refund {n}", "expect": "refund"} for n in range(60)]
    journeys = [{"question": f"journey {n}", "expect": "find_trains"} for n in range(12)]
    write("suite.yaml", {"tools": "tools.yaml", "cases": refunds + journeys})

    def model(request):
        shown = str(request.tools)
        if request.question.startswith("refund"):
            return calls(("refund", {"ticket": "1"})) if "'enum'" in shown else prose("No.")
        return prose("No.") if "one day" in shown else calls(("find_trains", {"origin": "Hull"}))

    server.script = model
    done = run("-v", "vague+no-enums", "-v", "vague", "-v", "no-enums", "-v", "original")
    assert "(enums) helped" in done.out
    assert "find_trains got worse with" in done.out


def test_a_verdict_in_the_table_does_not_hide_that_the_edit_quotes_the_cases(shop):
    quoting = " ".join(case["question"] + "." for case in shop.cases)
    shop.tools[0]["description"] = ""
    texts = {"cheat": quoting, "good": "Finds orders."}
    shop.night(
        rewrites={name: {"get_order": {"description": text}} for name, text in texts.items()}
    )
    out = shop.command("run", "-v", "original", "-v", "cheat", "-v", "good").out
    assert re.search(r"cheat +100% .* not tested .*\ngood +100% .* better", out)
    assert "Some questions are quoted in cheat, so" in out


def test_every_model_with_errors_is_named(make, capsys):
    cases = [make.case(str(n), "find") for n in range(3)]
    experiment = make.experiment(cases, models=list("vwxyz"))
    print_run(make.run(experiment, lambda k: make.reply("find") if k.case_id == "0" else "Down."))
    out = capsys.readouterr().out
    assert ("and 4 more on y, z" in out, out.count(", 2 errors)")) == (True, 5)


def test_a_run_says_how_many_independent_groups_it_rests_on(shop):
    assert "independent" not in shop.command("run").out
    for case in shop.cases[:4]:
        case["group"] = "same"
    shop.night()
    assert "which leaves 7 independent groups." in shop.command("run").out


def test_the_advice_to_review_is_a_command_that_runs(shop):
    shop.cases[2]["tags"] = ["unreviewed"]
    shop.night({2: "f"})
    out = shop.command("run", "--out", "my run").out
    [command] = re.findall("Next: .*: whichtool (.*)", out)
    assert shop.cli(*shlex.split(command)).out.startswith("1 case to review")
