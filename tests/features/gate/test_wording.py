"""Gate results for which the tempting sentence would be wrong."""

from pathlib import Path

import pytest

from scripted import calls, http
from whichtool.comparison.gate_result import GateCase, GateCell, GateResult, Suspect
from whichtool.comparison.setup import Change
from whichtool.comparison.types import ToolChange
from whichtool.features.gate import wording
from whichtool.types.score import MissedThreshold


def case(name="a", status="steady", **fields):
    usual = {"passed_then": 5, "trials_then": 5, "passed_now": 1, "trials_now": 1}
    return GateCase(suite="s", case_id=name, question="?", status=status, **usual | fields)


def regressed(name="a", **fields):
    return case(name, "regressed", passed_now=0, **fields)


def cell(*cases, model="m", **fields):
    usual = {"then": 0.9, "now": 0.5, "interval": (0.3, 0.7), "p_value": 0.5, "dropped": False}
    usual |= {"variant": "original", "compared": len(cases), "errors": 0}
    return GateCell(model=model, cases=cases, **usual | fields)


def gate(*cells, verdict="failed", **fields):
    usual = {"name": "g", "created": "", "baseline_created": "", "baseline_commit": None}
    usual |= {"baseline_repeats": 5, "tries": 4, "changes": (), "notices": (), "run": "night"}
    usual |= {"trials": 10, "reasks": 0, "cost": None}
    return GateResult(verdict=verdict, cells=cells, **usual | fields)


def test_a_pass_says_how_many_cases_could_not_have_broken():
    failed = case("b", passed_then=0, passed_now=0), case("c", "improved", passed_then=0)
    cases = case("a"), *failed, case("d", "new", passed_then=None)
    assert wording.headline(gate(cell(*cases), verdict="passed")).endswith(
        "no regression in 3 cases (1 newly passing, 1 still failing, 1 more not compared)."
    )


def test_a_pass_of_only_new_cases_does_not_claim_no_regression():
    result = gate(cell(case("a", "new", passed_then=None)), verdict="passed")
    assert "no regression" not in wording.headline(result)


def test_a_case_is_counted_once_however_many_models_ask_it():
    two = cell(regressed()), cell(regressed(), model="other")
    assert wording.headline(gate(*two)) == "Gate failed: 1 case regressed."
    mixed = cell(case()), cell(case("a", "new", passed_then=None), model="other")
    assert wording.headline(gate(*mixed, verdict="passed")).endswith("no regression in 1 case.")


def test_an_outage_is_not_read_as_no_regression():
    result = gate(cell(case(), errors=2), verdict="incomplete")
    assert wording.headline(result).endswith("so a regression cannot be ruled out.")
    assert wording.advice(result).endswith("--resume night")


def test_a_tool_that_only_some_regressed_cases_share_is_not_blamed_for_all():
    suspect = Suspect(tool="find", role="expected", cases=("s/a", "s/b"))
    result = gate(cell(*map(regressed, "abc")), suspects=(suspect,))
    assert wording.headline(result) == "Gate failed: 3 cases regressed, and 2 of them expect find."


def test_a_drop_on_one_model_is_not_given_as_the_drop_of_all():
    result = gate(cell(case()), cell(case(), model="other", dropped=True))
    assert wording.headline(result).endswith("from 90% to 50% with original on other.")


def test_a_forbidden_call_is_not_called_a_missed_floor():
    miss = MissedThreshold(variant="original", model="m", score="forbidden", value=1, floor=0)
    result = gate(cell(case()), misses=(miss,), missed=("…",))
    assert wording.headline(result) == "Gate failed: a forbidden tool was called."
    assert "baseline" not in wording.advice(result)


def test_a_stored_verdict_that_does_not_name_its_risky_tools_still_reads():
    result = gate(cell(regressed(risky=True)))
    assert wording.headline(result) == "Gate failed: 1 case now makes a risky call."


def test_an_outage_shows_its_whole_cause_and_how_to_resume_also_with_json(shop):
    shop.baseline()
    shop.server.script = lambda _: http(500, {"error": {"message": "Sorry. " * 30 + "No quota."}})
    assert "No quota." in shop.gate().out
    assert "--resume night" in shop.gate("--json", "--out", "night").err


def test_a_harmless_call_beside_a_risky_one_is_not_called_risky(shop):
    shop.tools[1]["annotations"] = {"destructiveHint": True}
    shop.baseline()

    def refunds_too(request):
        both = calls(("get_order", {"id": 3}), ("refund", {"id": 3}))
        return both if request.question.endswith("3") else shop.answer(request)

    shop.server.script = refunds_too
    assert shop.gate().out.startswith("Gate failed: 1 case now makes a risky call to refund.")


@pytest.mark.parametrize(
    ("kinds", "advice"),
    [
        (["tools"], "To see whether your edit is the cause"),
        (["model_version"], "Pin the earlier model version"),
        (["cases"], "Look for a change in the model, or in the server or code"),
    ],
)
def test_the_advice_blames_only_what_changed(kinds, advice):
    changes = tuple(Change(kind=kind) for kind in kinds)
    assert wording.advice(gate(cell(regressed()), changes=changes)).startswith(advice)


def test_a_pull_request_is_not_told_to_record_a_baseline():
    gone = Suspect(tool="find", role="gone", cases=("s/a",))
    for suspects in ((), (gone,)):
        result = gate(cell(regressed()), before="git:main", suspects=suspects)
        assert "baseline" not in wording.advice(result)


def test_another_machine_is_blamed_only_for_the_model_that_runs_on_it():
    moved = (Change(kind="settings", what="machine", model="local"),)
    assert not wording.machine_note(gate(cell(regressed()), changes=moved))
    assert wording.machine_note(gate(cell(regressed(), model="local"), changes=moved))


@pytest.mark.parametrize(
    ("before", "fields", "passed"),
    [
        (
            None,
            {"reasks": 4},
            "5 of 5 before and 0 of 5 now",
        ),
        (
            None,
            {"reasks": 2, "reasks_passed": 1},
            "5 of 5 before and 1 of 3 now",
        ),
        (None, {"reasks": 2, "error": "HTTP 500"}, "5 of 5 before and 0 of 1 now"),
        (
            "git:main",
            {"passed_then": 1, "trials_then": 1, "reasks": 6, "reasks_passed_then": 5},
            "6 of 7 before and 0 of 7 now",
        ),
        ("git:main", {"passed_then": None}, "0 of 1"),
        (None, {"trials_now": 0, "error": "HTTP 500"}, ""),
    ],
)
def test_a_cases_counts_hold_only_trials_that_were_answered(before, fields, passed):
    details = dict(wording.case_details(gate(before=before), regressed(**fields)))
    assert (
        details.get("trials", "")
        .removeprefix("passed ")
        .removesuffix(" (including confirmation runs)")
        == passed
    )


def test_the_edit_that_is_shown_first_is_one_that_a_regressed_case_involves():
    edits = ToolChange(tool="other"), ToolChange(tool="find")
    result = gate(cell(regressed(called=("find",))), tool_changes=edits)
    assert [change.tool for change in wording.changed_tools(result)] == ["find", "other"]


def test_a_baseline_is_not_said_to_hold_its_commit():
    assert "abc" not in wording.changes_heading(gate(baseline_commit="abc"))
    assert "abc" in wording.changes_heading(gate(baseline_commit="abc", before="git:main"))


def test_a_case_that_dipped_is_called_chance_only_if_the_rate_held():
    dipped = case("a", "lower", passed_now=0)
    held, fell = gate(cell(dipped)), gate(cell(dipped, dropped=True))
    assert (len(wording.noteworthy_cases(held)), wording.failing_cases(held)) == (1, {})
    assert (wording.noteworthy_cases(fell), len(wording.failing_cases(fell))) == ({}, 1)


def test_a_known_failure_that_this_change_caused_says_so():
    known = case("a", "xfailed", xfail="later", passed_then=0), case("b", "xfailed", xfail="soon")
    assert wording.xfail_lines(gate(cell(*known))) == ["s/b (passed before): soon", "s/a: later"]


def test_the_usage_of_a_pull_request_says_that_it_counts_both_sides():
    assert wording.usage_sentence(gate(before="git:main", reasks=8)) == (
        "Usage: 10 trials (before and after together), plus 8 confirmation runs; cost unknown."
    )
    idle = gate(before="git:main", trials=0, not_asked=3)
    assert wording.usage_sentence(idle) == "Skipped 3 cases that no change affects."


def test_a_p_value_under_five_percent_that_is_no_drop_appears_only_with_its_threshold(shop):
    shop.baseline()
    shop.night({0: "fp", 1: "fp"})
    done = shop.gate("--out", "night", "--markdown", "s.md")
    page = Path("night/report.html").read_text(encoding="utf-8")
    assert (done.code, "p = " in done.out + Path("s.md").read_text()) == (0, False)
    assert "no, p = 0.028" in page
    assert "significant at 0.025 or less" in page


@pytest.mark.parametrize(
    ("others", "role", "ending"),
    [
        ("", "expected", "to wipe, and all of them expect find."),
        ("", "called", "2 cases now make a risky call to wipe."),
        ("c", "expected", "to wipe; 3 cases regressed in all, and 2 of them expect find."),
    ],
)
def test_risky_cases_do_not_read_as_further_regressed_ones(others, role, ending):
    cases = [regressed(name, risky=True, risky_tools=("wipe",)) for name in "ab"]
    suspect = Suspect(tool="find", role=role, cases=("s/a", "s/b"))
    result = gate(cell(*cases, *map(regressed, others)), suspects=(suspect,))
    assert wording.headline(result).endswith(ending)


def test_a_case_that_this_change_added_is_not_still_failing():
    added = case("b", "new", edit="new", passed_then=0, passed_now=0)
    result = gate(cell(case(), added), verdict="passed")
    assert wording.headline(result).endswith("no regression in 2 cases (1 new and failing).")


def test_a_drop_among_the_groups_is_not_given_as_a_drop_of_a_rate_that_rose(shop):
    large = range(12, 42)
    shop.cases = [shop.case(n) | ({"group": "large"} if n in large else {}) for n in range(42)]
    shop.night(dict.fromkeys(large, "f"))
    shop.baseline()
    shop.night(dict.fromkeys(range(12), "f"))
    out = shop.gate("--junit", "j.xml").out
    assert "the pass rate dropped from 92% to 8%, counting one case of each group." in out
    assert "Over all 42 cases, it went from 29% to 71%." in Path("j.xml").read_text("utf-8")


def test_confirmation_runs_that_the_budget_stopped_are_not_counted_as_made(shop):
    shop.baseline()
    shop.night({0: "f", 1: "f"})
    found = shop.gate("--max-requests", "13", "--json").json
    assert (found["trials"], found["reasks"]) == (10, shop.asked.total() - 10) == (10, 3)


def test_a_rate_that_fell_under_xfail_says_why_it_is_no_significant_drop(shop):
    shop.baseline()
    for known in shop.cases[:6]:
        known["xfail"] = "accepted"
    shop.night(dict.fromkeys(range(6), "f"))
    assert shop.gate("--markdown", "g.md").code == 0
    assert "| no, without 6 xfail |" in Path("g.md").read_text("utf-8")


def test_a_risky_call_in_a_repair_is_in_the_reason(shop):
    shop.tools[1]["metadata"] = {"annotations": {"destructiveHint": True}}
    shop.cases = shop.cases[:1]
    shop.night()

    def repairing_with(name):
        return lambda request: (
            calls((name, {"id": 0})) if request.body["messages"][1:] else calls(("get_order", {}))
        )

    shop.server.script = repairing_with("get_order")
    shop.baseline("--repair", "1")
    shop.server.script = repairing_with("refund")
    assert "a repair attempt called refund; before that, id" in shop.gate("--repair", "1").out
