"""What a run prints."""

from pathlib import Path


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
