"""What a run prints."""

from pathlib import Path

from scripted import calls, prose


def test_the_findings_come_before_the_table_and_explain_the_variants(shop):
    out = shop.command("run", "-v", "original", "-v", "no-descriptions").out
    opening = out.split("\ndirect/x\n")[0]
    assert "no-descriptions is worse than original on direct/x" in opening
    assert "The pass rate is 0% against 100%, on the same 10 cases." in opening
    assert "Next: Read the 10 broken cases, for what " in opening
    assert "no-descriptions: no descriptions." in out


def test_a_few_failures_name_their_line_and_model_and_point_to_review(shop):
    shop.night({2: "f", 3: "f", 5: "f", 7: "t"})
    done = shop.command("run", "--out", "my run")
    lines = [line.strip() for line in Path("shop.yaml").read_text().splitlines()]
    places = [f"shop.yaml:{lines.index(f'- id: c{n}') + 1}: c{n}" for n in (2, 7, 3)]
    for out in (done.out, shop.cli("report", "my run").out):
        named = [line.strip() for line in out.splitlines() if "shop.yaml:" in line]
        assert named == [f"{place} (original on direct/x)" for place in places]
        assert "the 4 failed cases: whichtool review 'my run'" in out


def test_a_clean_run_has_nothing_to_review(shop):
    assert "review" not in shop.command("run").out


def test_a_rewrite_with_a_built_in_name_is_described_as_the_users_own(shop):
    shop.night({1: "f"}, rewrites={"vague": {"get_order": {"description": ""}}})
    out = shop.command("run", "-v", "original", "-v", "vague", "-v", "no-enums").out
    assert """vague: the tool file's rewrite named vague (get_order reads "").""" in out
    assert "in place of get_order 1 time, in 1 case with original" in out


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
    opening = " ".join(done.out.split("Next:")[0].split())
    assert "(enums) helped" in opening
    assert "harms find_trains" in opening
