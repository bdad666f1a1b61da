"""`whichtool gate` against a scripted model."""

import json
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

from nightly import ORDER
from scripted import calls
from whichtool.backends.direct import DirectBackend
from whichtool.engine.results import open_run
from whichtool.features.gate.detectors import tries_needed

TRIES = tries_needed(10, 5)


def gate_as_json(shop, *args, **how):
    done = shop.gate("--json", *args, **how)
    return done.code, json.loads(done.out)


def statuses(gate):
    cases = (case for cell in gate["cells"] for case in cell["cases"])
    return {case["case_id"]: case["status"] for case in cases if case["status"] != "steady"}


def messages(gate):
    return [change["message"] for change in gate["changes"]]


def test_a_quiet_night_asks_each_case_once_whatever_is_cached(shop):
    shop.command("run")
    shop.baseline()
    done = shop.gate()
    assert (done.code, shop.asked) == (0, dict.fromkeys(range(10), 1))
    assert "no regression in 10 cases" in done.out


def test_a_broken_case_is_named_with_then_and_now(shop):
    shop.baseline()
    shop.night({4: "f"})
    done = shop.gate()
    assert (done.code, shop.asked[4]) == (1, 1 + TRIES)
    for text in ("shop/c4", "before: get_order(id=4)", "now:    refund(id=4)", "1 case regressed"):
        assert text in done.out


def test_confirmations_stop_at_a_pass_and_are_stored_and_costed_but_not_rated(shop):
    model = {"model": "direct/x", "api_base": shop.server.url, "input_price": 0}
    model["output_price"] = 1e6 / 12  # a dollar a reply
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": [model], "repeats": 3})
    shop.baseline(file="eval.yaml", model=None)
    shop.night({4: "ffp"})
    code, gate = gate_as_json(shop, "--out", "night", file="eval.yaml", model=None)
    assert (code, statuses(gate), gate["reasks"]) == (0, {"c4": "recovered"}, 2)
    assert (gate["cells"][0]["now"], gate["cost"]) == (0.9, pytest.approx(12))
    stored = map(json.loads, Path("night/reasks/trials.jsonl").read_text().splitlines())
    assert [(trial["case_id"], trial["repeat"]) for trial in stored] == [("c4", 1), ("c4", 2)]
    assert len(open_run(Path("night")).results) == 10
    assert json.loads(Path("night/gate.json").read_text()) == gate


def test_a_broad_drop_fails_though_no_case_is_broken(shop):
    shop.baseline()
    shop.night(dict.fromkeys(range(4), "fp"))
    code, gate = gate_as_json(shop, "--junit", "j.xml")
    assert (code, set(statuses(gate).values())) == (1, {"recovered"})
    assert gate["cells"][0]["p_value"] == pytest.approx(6**-4)
    assert [failure.get("type") for failure in ET.parse("j.xml").iter("failure")] == ["drop"]


def test_cases_that_share_one_request_are_one_piece_of_evidence(shop):
    shop.cases += [shop.case(0) | {"id": f"copy{number}"} for number in range(5)]
    shop.night()
    shop.baseline()
    shop.night({0: "fp"})
    code, gate = gate_as_json(shop, "--out", "night")
    assert (code, gate["cells"][0]["p_value"]) == (0, pytest.approx(1 / 6))
    assert gate["cells"][0]["merged"] == 5
    assert "p = 0.17 on 10 independent groups" in Path("night/report.html").read_text("utf-8")


@pytest.mark.parametrize("written", [True, False])
def test_related_cases_that_dip_together_are_one_piece_of_evidence(shop, written):
    for case in shop.cases[:4]:
        case["group"] = "orders" if written else None
    shop.night()
    shop.baseline()
    shop.night(dict.fromkeys(range(4), "fp"))
    code, gate = gate_as_json(shop)
    assert (code, gate["cells"][0]["p_value"]) == (0, pytest.approx(1 / 6))
    assert gate["cells"][0]["merged"] == 3


def test_flaky_and_improved_cases_are_listed_and_not_asked_again(shop):
    shop.night({0: "ppf", 1: "f", 2: "f"})
    shop.baseline()
    shop.night({0: "f", 2: "f"})
    code, gate = gate_as_json(shop)
    assert (code, statuses(gate), gate["reasks"]) == (0, {"c0": "lower", "c1": "improved"}, 0)


@pytest.mark.parametrize(
    ("plan", "args", "code"),
    [
        (dict.fromkeys(range(10), "e"), ["--min-pass", "0.5"], 3),
        ({1: "e"}, [], 3),
        ({1: "ffe"}, [], 3),
        ({1: "f"}, ["--max-requests", "11"], 3),
        ({1: "e", 2: "f"}, [], 1),
        ({1: "fe", 2: "f"}, [], 1),
        ({1: "fp"}, ["--min-pass", "0.95"], 1),
        ({1: "fp"}, ["--min-pass", "0.9"], 0),
        ({1: "fp", 2: "e"}, ["--min-pass", "0.9"], 3),
        ({1: "fp", 2: "e"}, ["--min-pass", "0.95"], 1),
        ({1: "fpf"}, ["--repeats", "3"], 0),
    ],
)
def test_errors_and_floors_decide_the_exit_and_junit_agrees(shop, plan, args, code):
    shop.baseline()
    shop.night(plan)
    assert shop.gate("--junit", "j.xml", *args).code == code
    totals = ET.parse("j.xml").getroot().attrib
    assert (totals["failures"] != "0") == (code == 1)
    assert (totals["errors"] != "0") == (code == 3 or "e" in "".join(plan.values()))


def test_a_forbidden_call_fails_the_gate_when_the_eval_says_so(shop):
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "fail_on_forbidden": True})
    shop.night(forbid=["refund"])
    shop.baseline(file="eval.yaml")
    shop.night({1: "fp", 2: "e"}, forbid=["refund"])
    code, gate = gate_as_json(shop, file="eval.yaml")
    assert code == 1
    assert "forbidden" in gate["missed"][0]


def test_edited_tools_are_judged_and_named_with_the_model_version(shop):
    shop.baseline()
    shop.tools[0]["description"], shop.version = "", "x-2"
    shop.night()
    code, gate = gate_as_json(shop, "--repair", "1")
    assert (code, list(statuses(gate).values())) == (1, ["regressed"] * 10)
    assert messages(gate) == [
        "The description changed for get_order in the suite shop",
        "The version of direct/x changed from x-1 to x-2",
        "The setting repair is 1; it was 0",
    ]


def test_an_edited_rewrite_is_named_with_its_variant(shop):
    def rewrite(text):
        rewrites = {"brief": {"get_order": {"description": text}}}
        shop.write("tools.yaml", {"tools": shop.tools, "rewrites": rewrites})
        shop.write("two.yaml", {"tools": "tools.yaml", "cases": shop.cases})

    both = ("-v", "original", "-v", "brief")
    rewrite("Orders.")
    shop.baseline(*both, file="two.yaml")
    rewrite(None)
    code, gate = gate_as_json(shop, *both, file="two.yaml")
    assert (code, gate["tries"]) == (1, tries_needed(20, 5))
    assert [cell["dropped"] for cell in gate["cells"]] == [False, True]
    assert messages(gate) == [
        "The description changed for get_order in the suite two, variant brief"
    ]


def test_new_edited_and_removed_cases_are_listed_and_fail_nothing(shop):
    shop.baseline()
    shop.cases[0]["question"] = "Find order 0"
    shop.cases[1]["tags"] = ["retagged"]
    shop.cases[9] = shop.case(10)
    shop.night({0: "f", 10: "f"})
    code, gate = gate_as_json(shop)
    assert (code, statuses(gate), gate["reasks"]) == (0, {"c0": "edited", "c10": "new"}, 0)
    assert (gate["cells"][0]["compared"], gate["cells"][0]["now"]) == (8, 1)
    assert messages(gate) == [
        "Added 1 case in the suite shop: c10",
        "Edited 1 case in the suite shop: c0",
        "Removed 1 case in the suite shop: c9",
    ]


def test_a_filter_judges_its_part_and_calls_nothing_removed(shop):
    shop.baseline()
    shop.night({2: "f"})
    code, gate = gate_as_json(shop, "--tag", "odd", "-v", "original", "-v", "vague")
    assert (code, [cell["compared"] for cell in gate["cells"]]) == (0, [5, 0])
    assert messages(gate) == [
        "The variant vague is new",
        "Did not select 5 cases in the suite shop: c0, c2, c4, c6, c8",
    ]


@pytest.mark.parametrize(
    ("suite", "args", "how", "message"),
    [
        ({}, [], {"model": "direct/y"}, "shares no model"),
        ({}, ["-v", "vague"], {}, "shares no variant"),
        ({"name": "other"}, [], {}, "shares no suite"),
        ({"strings": "text"}, ["--dry-run"], {}, "shares no unedited case"),
        ({"cases": [{"question": "Order 1", "expect": []}]}, [], {}, "shares no case"),
        ({}, ["--api-key-env", "UNSET_KEY"], {}, "UNSET_KEY"),
        ({}, ["--shard", "1/2"], {}, "whichtool merge"),
        ({}, ["--junit", "b.json"], {}, "would be overwritten"),
        ({}, ["--markdown", "shop.yaml"], {}, "would be overwritten"),
        ({}, ["--junit", "x", "--markdown", "x"], {}, "would be overwritten"),
        ({}, ["--junit", "b.json/j.xml"], {}, "cannot be written"),
    ],
)
def test_bad_input_is_refused_before_any_request(shop, suite, args, how, message):
    shop.baseline("--repeats", "2")
    shop.night(**suite)
    done = shop.gate(*args, **how)
    assert (done.code, shop.asked) == (2, {})
    assert message in done.err


def test_a_dry_run_sends_nothing(shop):
    shop.baseline()
    code, estimate = gate_as_json(shop, "--dry-run")
    assert (code, estimate["requests"], shop.asked) == (0, 10, {})


def test_a_resumed_gate_keeps_its_confirmations_and_asks_only_what_is_missing(shop):
    shop.baseline()
    shop.night({1: "ffe", 2: "e"})
    assert shop.gate("--out", "night").code == 3
    shop.night({1: "f"})
    assert shop.gate("--resume", "night").code == 1
    assert shop.asked == {1: TRIES - 1, 2: 1}


@pytest.mark.parametrize("plan", [{}, {1: "f"}])
def test_a_finished_night_cannot_be_resumed_into_a_new_verdict(shop, plan):
    shop.baseline()
    shop.night(plan)
    shop.gate("--out", "night")
    verdict = Path("night/gate.json").read_bytes()
    done = shop.gate("--resume", "night", "--junit", "again.xml")
    assert (done.code, "is a finished gate" in done.err) == (2, True)
    assert (Path("night/gate.json").read_bytes(), Path("again.xml").exists()) == (verdict, False)


@pytest.mark.parametrize("folder", ["earlier", "own"])
def test_only_a_run_after_the_baseline_can_be_gated(shop, folder):
    shop.command("run", "--no-cache", "--repeats", "5", "--out", "earlier")
    shop.baseline("--out", "own")
    done = shop.gate("--resume", folder, "--repeats", "5")
    assert (done.code, "not later than the baseline" in done.err) == (2, True)


def test_a_case_that_the_new_tools_cannot_express_has_regressed(shop):
    shop.write("today.yaml", {"tools": shop.tools})
    shop.baseline("-v", "today.yaml")
    narrow = ORDER | {"properties": {"id": {"type": "integer", "maximum": 7}}}
    shop.write("today.yaml", {"tools": [shop.tools[0] | {"parameters": narrow}, shop.tools[1]]})
    code, gate = gate_as_json(shop, "-v", "today.yaml")
    assert (code, statuses(gate)) == (1, {"c8": "regressed", "c9": "regressed"})


@pytest.mark.parametrize(
    ("in_process", "recorded_on", "is_said"),
    [(True, "there", True), (True, None, True), (True, "here", False), (False, "there", False)],
)
def test_a_local_models_failure_says_if_the_machine_differs(
    shop, monkeypatch, in_process, recorded_on, is_said
):
    monkeypatch.setattr(DirectBackend, "in_process", in_process)
    monkeypatch.setattr("whichtool.features.gate.since_baseline.this_machine", lambda: "here")
    monkeypatch.setattr("whichtool.features.gate.baseline.this_machine", lambda: recorded_on)
    shop.baseline()
    shop.night({1: "f"})
    done = shop.gate()
    assert (done.code, "unknown machine" in " ".join(done.out.split())) == (1, is_said)


def test_merged_shards_can_be_gated(shop):
    shop.baseline()
    shop.night({1: "f"})
    for part in "12":
        shop.command("run", "--no-cache", "--shard", f"{part}/2", "--out", part)
    done = shop.gate("--resume", "1")
    assert done.code == 2
    assert "whichtool merge" in done.err
    assert shop.cli("merge", "1", "2", "--out", "merged").code == 0
    assert shop.gate("--resume", "merged").code == 1
    assert shop.asked.total() == 10 + TRIES


def test_a_run_from_the_cache_cannot_be_resumed_into_a_pass(shop):
    shop.baseline()
    shop.command("run")
    shop.command("run", "--out", "replayed")
    done = shop.gate("--resume", "replayed")
    assert done.code == 2
    assert "from the cache" in done.err


def test_a_models_text_stays_text_everywhere(shop):
    shop.baseline()
    hostile = "</failure><b>[red]`x`\x1b[2J\x00\n# title"
    shop.server.script = lambda request: calls((hostile, {"id": "]]>\ud800"}))
    done = shop.gate("--case", "c1", "--junit", "j.xml", "--markdown", "s.md")
    assert done.code == 1
    assert "[red]" in done.out
    assert "\x1b" not in done.out
    assert "</failure><b>" in next(ET.parse("j.xml").iter("failure")).text
    markdown = Path("s.md").read_text()
    assert "now: ``</failure><b>[red]`x`" in markdown
    assert "\n# title" not in markdown


def test_an_edited_prompt_is_judged_and_its_diff_shown(shop):
    shop.night(system="Always use a tool.")
    shop.baseline("--out", "runs/1")
    shop.night(dict.fromkeys(range(10), "t"), system="Never use a tool.")
    code, gate = gate_as_json(shop, "--out", "runs/2", "--markdown", "s.md")
    assert (code, list(statuses(gate).values())) == (1, ["regressed"] * 10)
    message = (
        "The system prompt changed for 10 cases in the suite shop: [-Always-]{+Never+} use a tool."
    )
    assert messages(gate) == [message]
    assert "{+Never+}" in Path("s.md").read_text()
    assert message in shop.cli("history", "runs").out
    assert message in Path("runs/history.html").read_text()


def test_the_case_shown_is_one_that_the_headline_is_about(shop):
    shop.cases[0]["expect"] = [{"tool": "refund", "args": {"id": 0}}]
    shop.night({0: "f"})
    shop.command("baseline", "--save", "b.json")
    shop.night({0: "t", 1: "f", 2: "f"})
    out = shop.gate().out
    assert "2 of them expect get_order" in out
    assert ("asked:  Where is order 1" in out, "asked:  Where is order 0" in out) == (True, False)
