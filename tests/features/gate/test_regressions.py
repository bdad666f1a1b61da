"""What the gate names, and what it refuses to pass."""

import os
import signal
import time
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

from whichtool.features.gate.detectors import tries_needed


def test_cases_that_nearly_always_passed_are_named_with_their_tool(shop):
    shop.night(dict.fromkeys(range(5), "fp"))
    shop.baseline("--repeats", "20")
    shop.night(dict.fromkeys(range(5), "f"))
    done = shop.gate("--markdown", "s.md")
    assert done.code == 1
    assert done.out.startswith("Gate failed: 5 cases regressed, and all of them expect get_order")
    assert "refund is wrongly called in 5 regressed cases" in Path("s.md").read_text()


def test_a_tool_that_is_gone_is_a_regression_and_costs_no_confirmation(shop):
    shop.baseline()
    shop.tools[0]["name"] = "find_order"
    shop.night()
    done = shop.gate("--junit", "j.xml")
    assert (done.code, shop.asked.total()) == (1, 10)
    assert done.out.startswith("Gate failed: get_order is gone; 10 cases regressed")
    assert next(ET.parse("j.xml").iter("failure")).get("type") == "gone"


@pytest.mark.parametrize("change", ["edited", "removed"])
@pytest.mark.parametrize(("count", "code"), [(5, 0), (6, 2)])
def test_under_half_of_the_baseline_is_refused_before_any_request(shop, change, count, code):
    shop.baseline()
    for case in shop.cases[:count]:
        case["question" if change == "edited" else "id"] = f"Find order {case['id'][1:]}"
    shop.night()
    done = shop.gate()
    assert (done.code, bool(shop.asked)) == (code, code == 0)
    assert code == 0 or f"4 of the baseline's 10 cases can be compared (6 {change})" in done.err


@pytest.mark.parametrize(
    ("recorded", "change", "code"),
    [
        (["--tag", "odd"], "renamed", 2),
        (["--tag", "odd"], "removed", 2),
        ([], "renamed", 2),
        ([], "others removed", 0),
        ([], "added", 0),
    ],
)
def test_a_tag_does_not_excuse_losing_its_own_cases(shop, recorded, change, code):
    shop.baseline(*recorded)
    odd, even = shop.cases[1::2], shop.cases[::2]
    renamed = [case | {"id": f"new-{case['id']}"} for case in odd[1:]]
    shop.cases = {
        "renamed": [*even, odd[0], *renamed],
        "removed": [*even, odd[0]],
        "others removed": [even[0], *odd[:3]],
        "added": [*even, *odd, *map(shop.case, range(11, 31, 2))],
    }[change]
    shop.night()
    assert (shop.gate("--tag", "odd").code, bool(shop.asked)) == (code, code == 0)


@pytest.mark.parametrize(("kept", "code"), [(2, 2), (3, 0)])
def test_a_pattern_does_not_excuse_losing_the_cases_that_it_matches(shop, kept, code):
    shop.baseline()
    shop.cases = shop.cases[:kept]
    shop.night()
    assert shop.gate("--case", "c[0-4]").code == code


@pytest.mark.parametrize(("now", "code"), [("axy", 2), ("abx", 0), ("a", 0), ("abcwxyz", 0)])
def test_models_that_were_replaced_count_as_not_compared(shop, now, code):
    def name(models):
        entries = [{"model": f"direct/{m}", "api_base": shop.server.url} for m in models]
        shop.write("eval.yaml", {"suites": "shop.yaml", "models": entries})

    name("abc")
    shop.baseline(file="eval.yaml", model=None)
    name(now)
    assert shop.gate(file="eval.yaml", model=None).code == code


def test_a_case_without_an_id_is_the_same_case_after_an_edit_of_its_own_prompt(shop):
    for case in shop.cases[:7]:
        del case["id"]
        case["system"] = "Serve admins."
    shop.night()
    shop.baseline()
    shop.command("run", "--out", "before")
    for case in shop.cases[:7]:
        case["system"] = "Serve guests."
    shop.night(dict.fromkeys(range(7), "f"))
    for done in (shop.gate("--out", "after"), shop.cli("diff", "before", "after", "--out", "diff")):
        assert (done.code, "[-admins-]{+guests+}" in done.out) == (1, True)
    assert "7 broken of 10 cases" in " ".join(done.out.split())


def test_a_tool_that_a_variants_file_has_lost_is_gone(shop):
    shop.cases += [shop.case(10) | {"expect": "refund"}, shop.case(11) | {"expect": "track"}]
    shop.write("v2.yaml", {"tools": shop.tools})
    shop.tools = [*shop.tools, {"name": "track"}]
    shop.night()
    shop.baseline("-v", "v2.yaml")
    assert shop.gate("-v", "v2.yaml").code == 0
    shop.write("v2.yaml", {"tools": shop.tools[:1]})
    done = shop.gate("-v", "v2.yaml")
    assert (done.code, done.out.splitlines()[0]) == (1, "Gate failed: refund is gone.")


def test_choosing_a_few_cases_or_one_suite_is_not_losing_the_rest(shop):
    shop.write("few.yaml", {"tools": shop.tools, "cases": [shop.case(20)]})
    shop.write("eval.yaml", {"suites": ["shop.yaml", "few.yaml"]})
    shop.baseline(file="eval.yaml")
    assert shop.gate("--case", "c1", file="eval.yaml").code == 0
    assert shop.gate(file="few.yaml").code == 0
    shop.write("eval.yaml", {"suites": ["few.yaml"]})
    assert shop.gate(file="eval.yaml").code == 2


def test_one_suites_edited_prompt_fails_the_gate_though_another_passes(shop):
    shop.write("few.yaml", {"tools": shop.tools, "cases": [shop.case(20)]})
    shop.write("eval.yaml", {"suites": ["shop.yaml", "few.yaml"]})
    shop.night(system="Use a tool.")
    shop.baseline(file="eval.yaml")
    shop.night(dict.fromkeys(range(10), "t"), system="Only talk.")
    assert shop.gate(file="eval.yaml").code == 1


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_ctrl_c_in_a_round_of_confirmations_loses_no_answer(shop, capsys, request):
    # A process that a script started in the background ignores the signal.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    shop.baseline()
    shop.night(dict.fromkeys(range(4), "f"))

    def interrupted(asked):
        if shop.asked.total() == 13:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(1)
        return shop.answer(asked)

    shop.server.script = interrupted
    with pytest.raises(SystemExit, match="130"):
        shop.gate("--out", "night", "--concurrency", "1")
    assert "--resume night" in capsys.readouterr().err
    assert len(Path("night/reasks/trials.jsonl").read_text().splitlines()) == 3
    time.sleep(1)  # the request that was in flight
    shop.server.script = shop.answer
    shop.night(dict.fromkeys(range(4), "f"))
    assert shop.gate("--resume", "night").code == 1
    assert shop.asked.total() == 4 * tries_needed(10, 5) - 3


def test_a_budget_that_ends_in_the_confirmations_says_how_to_finish(shop):
    shop.baseline()
    shop.night({0: "f"})
    done = shop.gate("--max-requests", 11, "--out", "night")
    assert (done.code, "--resume night" in done.out) == (3, True)
    assert shop.gate("--resume", "night").code == 1
