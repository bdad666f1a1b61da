"""Ordinary use that breaks the test's assumptions: copies, drift, one-sided errors, a lost tool."""

import json
import subprocess
from pathlib import Path

import pytest

import whichtool
from aging import age_the_cache
from scripted import calls, http, prose
from whichtool.comparison.verdicts import comparisons_of


def test_a_pasted_question_counts_once(shop):
    shop.hard = 1
    cases = shop.cases(41)
    shop.suite([*cases, *(cases[0] | {"id": f"copy{n}"} for n in range(7))])
    outcome = shop.compare("--before", "terse")
    entry = shop.entry
    assert (entry["verdict"], entry["p_value"], entry["merged"]) == ("unclear", 1, 7)
    before, after = (side["scores"]["passed"]["value"] for side in entry["sides"])
    assert (entry["difference"], before, after) == pytest.approx((1 / 41, 40 / 48, 1))
    assert "+2.4 points on average over groups" in outcome.out
    assert "48 cases in 41 independent groups" in outcome.out
    assert (
        "Counting every compared case, the pass rate was 83% before and 100% after." in outcome.out
    )


def with_a_large_group(shop, distinct, fixed):
    """`original` fixes the first `fixed` distinct cases, and breaks 20 more that form a group."""
    cases = shop.cases(distinct + 20)
    shop.suite([*cases[:distinct], *(case | {"group": "large"} for case in cases[distinct:])])

    def answer(request):
        number, is_original = (
            int(request.question.split()[-1]),
            "Cancel" in str(request.tools),
        )
        fails = number >= distinct if is_original else number < fixed
        return calls(("refund" if fails else "cancel", {"id": number}))

    shop.server.script = answer


def test_an_edit_is_not_better_if_a_large_group_made_the_pass_rate_fall(shop):
    with_a_large_group(shop, distinct=32, fixed=10)
    outcome = shop.compare("--before", "terse", "--markdown", "c.md")
    assert (shop.entry["verdict"], shop.entry["withheld"]) == ("unclear", "groups")
    assert shop.entry["interval"][0] == pytest.approx(-10 / 52)
    for text in (outcome.out, Path("c.md").read_text("utf-8").replace("\\", "")):
        assert "the pass rate was 81% before and 62% after" in text
    page = Path("out/report.html").read_text("utf-8")
    assert "The pass rate went from 81% to 62%, on the same 52 cases. There is no verdict" in page


def test_a_margin_is_not_met_if_a_large_group_lost_more(shop):
    with_a_large_group(shop, distinct=130, fixed=0)
    outcome = shop.compare("--before", "terse", "--margin", 10)
    assert (outcome.code, shop.entry["no_worse"], shop.entry["margin_cases"]) == (1, False, None)
    assert "The observed loss is at least that large" in outcome.out


def with_losses_in_a_group(shop, fixed, lost, reply):
    """Of 100 distinct cases `original` fixes `fixed`. In a group of 100, `lost` get `reply`."""
    cases = shop.cases(200)
    shop.suite([*cases[:100], *(case | {"group": "large"} for case in cases[100:])])

    def answer(request):
        number = int(request.question.split()[-1])
        right = calls(("cancel", {"id": number}))
        if "Cancel" in str(request.tools):
            return reply if 100 <= number < 100 + lost else right
        return prose("No.") if number < fixed else right

    shop.server.script = answer


@pytest.mark.parametrize(
    ("fixed", "lost", "reply", "withheld"),
    [
        (0, 0, None, None),
        (10, 0, None, None),
        (0, 9, prose("No."), None),
        (0, 30, http(400), None),
        (10, 30, http(400), "errors"),
    ],
)
def test_a_margin_is_not_met_where_half_of_the_cases_are_one_group(
    shop, fixed, lost, reply, withheld
):
    with_losses_in_a_group(shop, fixed, lost, reply)
    shop.compare("--before", "terse", "--margin", 5)
    assert (shop.entry["no_worse"], shop.entry["withheld"]) == (False, withheld)
    assert (shop.entry["interval"][0] > -0.05) == (shop.entry["verdict"] == "better")
    assert lost or "as certain as if it came from 4 cases" in shop.warnings["unequal_groups"]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_margin_is_still_met_beside_a_small_group(shop, size):
    shop.hard = 0
    cases = shop.cases(100)
    shop.suite([*(case | {"group": "small"} for case in cases[:size]), *cases[size:]])
    assert shop.compare("--before", "terse", "--margin", 5).code == 0


def test_after_a_large_group_broke_the_advice_is_to_read_it_and_not_to_add_cases(shop):
    with_a_large_group(shop, distinct=24, fixed=0)
    out = shop.compare("--before", "terse", "--markdown", "c.md").out
    assert "Next: Read the 20 broken cases: the pass rate fell" in out
    assert "| -4.0 on average over groups |" in Path("c.md").read_text("utf-8")
    assert "<small>on average over groups</small>" in Path("out/report.html").read_text("utf-8")


def test_fixing_one_large_group_does_not_hide_that_many_other_cases_broke(shop):
    with_a_large_group(shop, distinct=32, fixed=10)
    outcome = shop.compare("--before", "original", "--after", "terse")
    assert (outcome.code, shop.entry["verdict"]) == (1, "worse")
    assert shop.entry["interval"][1] < 0
    assert "the pass rate was 62% before and 81% after" in outcome.out


def test_the_table_of_a_run_says_why_its_verdict_departs_from_its_rates(shop):
    with_a_large_group(shop, distinct=32, fixed=10)
    outcome = shop.ask("run", "-v", "original", "-v", "terse", "-v", "shuffle")
    assert "The verdict on terse counts related cases once, unlike the pass rates." in outcome.out


def test_suites_that_overlap_count_once(shop):
    shop.hard = 4
    shop.suite(shop.cases(4), "smoke.yaml")
    shop.write("eval.yaml", {"suites": ["shop.yaml", "smoke.yaml"]})
    shop.compare("--before", "terse", file="eval.yaml")
    assert (shop.entry["verdict"], shop.entry["p_value"]) == ("unclear", 2 / 2**4)
    assert (shop.entry["cases"], shop.entry["merged"]) == (24, 4)


def test_copies_count_once_though_their_hidden_tools_differ(shop):
    shop.suite(shop.cases(4))
    shop.write("more.yaml", {"tools": [{"name": "clock"}]})
    shop.write("wide.yaml", {"tools": ["tools.yaml", "more.yaml"], "cases": shop.cases(4)})
    shop.write("eval.yaml", {"suites": ["shop.yaml", "wide.yaml"]})
    shop.compare("--before", "terse+retrieve:1", "--after", "retrieve:1", file="eval.yaml")
    assert len(shop.server.requests) == 8
    assert (shop.entry["verdict"], shop.entry["merged"]) == ("unclear", 4)


@pytest.fixture
def drifted(shop):
    """Replies to `terse` were cached two hours ago. The model now needs no description."""
    shop.run("yesterday", "-v", "terse")
    age_the_cache(7200)
    shop.hard = 0
    shop.server.requests.clear()
    return shop


def test_a_stale_side_is_announced_and_asked_again(drifted):
    estimate = drifted.ask("compare", "--before", "terse", "--dry-run", "--json").json
    assert (estimate["requests"], estimate["cached"], drifted.server.requests) == (40, 0, [])
    assert "20 cached trials will be asked again" in estimate["notices"][-1]["message"]
    drifted.compare("--before", "terse")
    assert (drifted.entry["verdict"], drifted.entry["difference"]) == ("unclear", 0)
    assert drifted.ask("compare", "--before", "terse").code == 0
    assert len(drifted.server.requests) == 40


def test_sides_that_are_equally_old_are_not_asked_again(shop):
    shop.ask("compare", "--before", "terse")
    age_the_cache(7200)
    shop.suite(shop.cases(21))
    shop.compare("--before", "terse")
    assert (shop.entry["verdict"], len(shop.server.requests)) == ("better", 42)


def test_small_runs_through_the_day_do_not_keep_a_side_fresh(shop):
    for count in (20, 21, 22):
        shop.suite(shop.cases(count))
        shop.ask("run", "-v", "terse")
        age_the_cache(3000)
    shop.hard = 0
    shop.compare("--before", "terse")
    assert (shop.entry["verdict"], shop.entry["difference"]) == ("unclear", 0)


def test_a_third_variant_does_not_keep_a_side_fresh(shop):
    for variant in ("terse", "no-descriptions"):
        shop.ask("run", "-v", variant)
        age_the_cache(400)
    shop.compare("--before", "terse", "-v", "no-descriptions", "--max-gap", 500)
    assert (shop.entries[0]["verdict"], shop.entries[0]["withheld"]) == ("better", None)


def test_sides_that_share_their_first_step_can_be_stale_at_the_next(shop):
    def answer(request):
        hidden = [tool["name"] for tool in request.tools] == ["search_tools"]
        return calls(("search_tools", {"query": "order money"})) if hidden else shop.answer(request)

    shop.server.script = answer
    before, after = "terse+search:2", "search:2"
    shop.ask("run", "-v", before)
    age_the_cache(7200)
    shop.hard = 0
    [entry] = shop.ask("run", "-v", before, "-v", after, "--json").json["comparisons"]
    assert (entry["verdict"], entry["withheld"]) == ("unclear", "times")
    shop.compare("--before", before, "--after", after)
    assert (shop.entry["difference"], "far_apart" in shop.warnings) == (0, False)
    age_the_cache(7200)
    shop.server.requests.clear()
    shop.ask("compare", "--before", before, "--after", after)
    assert shop.server.requests == []


def test_a_stale_model_is_asked_again_before_another_is_set_against_it(drifted):
    sides = ("--before-model", "direct/x", "--after-model", "direct/y")
    drifted.compare(*sides, "-v", "terse", models=())
    assert (drifted.entry["difference"], len(drifted.server.requests)) == (0, 40)


def test_no_worse_never_rests_on_a_stale_side(shop):
    shop.hard = 0
    shop.compare("--before", "terse", "--max-requests", 20, "--concurrency", 1)
    trials = [json.loads(line) for line in Path("out/trials.jsonl").read_text().splitlines()]
    for reply in (reply for trial in trials for reply in trial.get("replies", ())):
        reply["created"] -= 7200
    shop.write("out/trials.jsonl", "".join(json.dumps(trial) + "\n" for trial in trials))
    outcome = shop.compare("--before", "terse", "--margin", 30, "--resume", "out")
    assert (outcome.code, shop.entry["no_worse"]) == (1, False)
    assert "far apart in time are no evidence" in outcome.out


def test_a_margin_says_how_many_cases_it_takes_also_after_an_error(shop):
    shop.hard = 0
    shop.server.script = lambda r: http(500) if r.question.endswith(" 3") else shop.answer(r)
    message = " ".join(shop.compare("--before", "terse", "--margin", 5).out.split())
    assert f"again. Even then you would need about {shop.entry['margin_cases']} cases" in message


def test_a_wider_gap_keeps_the_cache_and_survives_rescoring(drifted):
    drifted.compare("--before", "terse", "--max-gap", 100_000)
    entry = drifted.entry
    assert (entry["verdict"], len(drifted.server.requests)) == ("better", 20)
    assert (drifted.cli("report", "out").code, drifted.entry) == (0, entry)


def test_a_run_gives_no_verdict_on_a_stale_side(drifted):
    outcome = drifted.ask("run", "-v", "terse", "-v", "original", "--json")
    [entry] = outcome.json["comparisons"]
    assert (entry["verdict"], entry["withheld"], entry["difference"]) == ("unclear", "times", 0.4)
    assert entry["interval"][0] < 0 < entry["interval"][1]
    assert "far apart in time" in entry["warnings"][0]["message"]


@pytest.mark.parametrize(("temperature", "verdict"), [(0, "better"), (0.7, "unclear")])
def test_a_model_in_this_process_cannot_drift_unless_it_samples(drifted, temperature, verdict):
    drifted.run("out", "-v", "terse", "-v", "original")
    manifest = json.loads(Path("out/run.json").read_text())
    manifest["sent"]["direct/x"] |= {"in_process": True, "params": {"temperature": temperature}}
    drifted.write("out/run.json", manifest)
    assert comparisons_of(whichtool.open_run("out"))[0].verdict == verdict


def test_a_diff_compares_times_on_purpose_and_says_so(drifted):
    drifted.run("old", "-v", "terse")
    drifted.run("new", "-v", "terse", "--no-cache")
    assert "any change in the model between those times" in drifted.diff("old", "new").out
    assert (drifted.entry["verdict"], "other_times" in drifted.warnings) == ("better", True)


@pytest.mark.parametrize(("before", "after"), [("terse", "original"), ("original", "terse")])
@pytest.mark.parametrize(("errors", "withheld"), [(1, None), (30, "errors")])
def test_errors_on_one_side_make_no_verdict(shop, before, after, errors, withheld):
    def answer(request):
        lost = int(request.question.split()[-1]) >= 50 - errors
        good = "Cancel" in request.tools[0]["description"]
        return http(400) if lost and good else shop.answer(request)

    shop.suite(shop.cases(50))
    shop.server.script = answer
    outcome = shop.compare("--before", before, "--after", after)
    clear = "better" if after == "original" else "worse"
    entry = shop.entry
    assert (entry["verdict"], entry["withheld"]) == ("unclear" if withheld else clear, withheld)
    assert (entry["interval"][0] < 0 < entry["interval"][1]) == bool(withheld)
    assert ("would rest on errors" in outcome.out) == bool(withheld)


def refunds(count):
    return [
        {"id": f"r{n}", "question": f"Pay back {100 + n}", "expect": "refund"} for n in range(count)
    ]


def test_a_tool_that_a_gain_hides_is_in_the_headline(shop):
    def answer(request):
        is_described = "Cancel" in request.tools[0]["description"]
        return calls(
            ("cancel" if is_described else "refund", {"id": int(request.question.split()[-1])})
        )

    shop.suite([*shop.cases(40), *refunds(10)])
    shop.server.script = answer
    outcome = shop.compare("--before", "terse", "--markdown", "s.md")
    assert (outcome.code, shop.entry["verdict"], shop.entry["harmed"]) == (0, "better", ["refund"])
    assert "but it harms refund" in outcome.out.splitlines()[0]
    assert "from 100% (10/10) to 0% (0/10)" in outcome.out
    assert "**better**; harmed: `refund`" in Path("s.md").read_text()
    assert "but it harms refund" in Path("out/report.html").read_text()
    assert shop.ask("compare", "--before", "terse", "--fail-on-harm").code == 1
    assert shop.cli("diff", "out", "--fail-on-harm").code == 1


def test_a_tool_that_the_side_after_lacks_is_harmed_and_a_distractor_is_not(shop):
    shop.suite([*shop.cases(20), *refunds(10)])
    cancel = whichtool.load_suite("shop.yaml").tools[0].model_dump()
    shop.write("fewer.yaml", {"tools": [cancel]})
    outcome = shop.compare(
        "--before", "terse+distractors:2", "--after", "fewer.yaml", "--margin", 5
    )
    assert (shop.entry["verdict"], shop.entry["harmed"]) == ("better", ["refund"])
    assert "but it lacks refund" in outcome.out.splitlines()[0]
    assert (outcome.code, shop.entry["no_worse"]) == (1, False)


@pytest.mark.parametrize(
    ("cases", "hard", "margin", "shown", "message"),
    [
        (100, 0, 5, True, "A loss of 5 points is ruled out"),
        (20, 0, 5, False, "takes about 73 cases"),
        (100, 8, 20, True, "is worse than"),
        (100, 30, 5, False, "more cases are unlikely to help"),
    ],
)
def test_a_margin_decides_the_exit(shop, cases, hard, margin, shown, message):
    shop.hard = hard
    shop.suite(shop.cases(cases))
    outcome = shop.compare("--before", "original", "--after", "terse", "--margin", margin)
    assert (outcome.code, shop.entry["no_worse"]) == (0 if shown else 1, shown)
    assert (shop.entry["interval"][0] > -margin / 100) == shown
    assert message in outcome.out


def test_two_models_are_compared_with_cost_and_latency(shop):
    models = [
        {"model": f"direct/{name}", "name": name, "api_base": shop.server.url}
        | {"input_price": 0, "output_price": price * 1e3 / 12}
        for name, price in (("big", 10), ("small", 1), ("unused", 1))
    ]
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": models, "floors": {"passed": 0.9}})
    right = shop.answer
    shop.server.script = lambda r: right(r) if r.body["model"] == "small" else calls(("refund", {}))
    sides = ("--before-model", "big", "--after-model", "small")
    outcome = shop.cli("compare", "eval.yaml", *sides, "--margin", 5, "--out", "out")
    entry = shop.entry
    assert (outcome.code, entry["model"], entry["no_worse"]) == (0, "big -> small", True)
    assert "small is better than big" in outcome.out
    assert "Cost of 1,000 trials: $10.00 before, $1.00 after. Median latency:" in outcome.out
    assert len(shop.server.requests) == 40
    assert (shop.cli("report", "out").code, shop.entry) == (1, entry)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--before"),
        (["--before-model", "direct/y"], "go together"),
        (["--before-model", "direct/y", "--after-model", "direct/y"], "are the same"),
        (["--before", "terse", "--margin", "0"], "in points"),
        (["--before", "terse", "--margin", "nan"], "in points"),
        (["--before", "terse", "--max-gap", "-1"], "in seconds"),
    ],
)
def test_bad_options_are_refused_before_any_request(shop, arguments, message):
    outcome = shop.compare(*arguments)
    assert (outcome.code, shop.server.requests) == (2, [])
    assert message in outcome.err


def test_finding_a_tool_is_told_from_choosing_it(shop):
    shop.server.script = lambda request: calls((request.tools[0]["name"], {"id": 0}))
    found = {"id": "found", "question": "Return money 1", "expect": "refund"}
    lost = {"id": "lost", "question": "Return money 2", "expect": "cancel"}
    shop.suite([found, lost])
    outcome = shop.compare("--before", "original", "--after", "retrieve:1")
    stages = {case["id"]: case["stage"] for case in shop.entry["changed_cases"]}
    assert stages == {"found": "choosing", "lost": "finding"}
    assert "found explains 0 of the fixed cases and 1 of the broken" in outcome.out
    assert "retrieve (unset before, 1 after)" in shop.warnings["more_than_wording"]


def test_an_uncommitted_edit_of_the_prompt_is_worse_than_the_commit(shop):
    def prompted(system):
        shop.write("shop.yaml", {"tools": "tools.yaml", "system": system, "cases": shop.cases()})

    def answer(request):
        lazy = "Only talk" in str(request.body) and int(request.question.split()[-1]) % 2
        return prose("No.") if lazy else shop.answer(request)

    prompted("Use a tool.")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ("init -q", "add -A", "commit --no-gpg-sign -qm start"):
        subprocess.run(git + command.split(), check=True)
    prompted("Only talk.")
    shop.server.script = answer
    outcome = shop.compare("--before", "git:HEAD")
    assert (outcome.code, shop.entry["verdict"], shop.entry["difference"]) == (1, "worse", -0.5)
    assert "[-Use a tool-]{+Only talk+}." in outcome.out


def test_a_margin_with_nothing_answered_asks_for_no_more_cases(shop):
    shop.server.script = lambda request: http(500)
    outcome = shop.compare("--before", "terse", "--margin", 10)
    assert (outcome.code, shop.entry["no_worse"], shop.entry["margin_cases"]) == (1, False, None)
    assert "fix the errors" in outcome.out
