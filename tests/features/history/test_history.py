"""`whichtool history` over a folder of runs."""

import json
import random
import re
from pathlib import Path

from whichtool.store.runs import write_run


def record(shop, name, plan=None, *args):
    shop.night(plan)
    shop.command("run", "--out", f"runs/{name}", *(args or ["--no-cache"]))


def trend(shop):
    done = shop.cli("history", "runs", "--json")
    assert done.code == 0
    return json.loads(done.out)["trends"][0]


def test_changes_are_marked_and_flaky_cases_rank_above_explained_flips(shop):
    record(shop, "1", {3: "f"})
    record(shop, "2")
    shop.tools[1]["description"] = "<script>Money back.</script>"
    record(shop, "3", {3: "f", 5: "f"})
    record(shop, "4", dict.fromkeys(range(10), "e"))
    shop.version = "<i>x-2"
    shop.cases[7]["question"] = "Find order 7"
    record(shop, "5", {7: "f"})
    found = trend(shop)
    points = found["lines"][0]["points"]
    rates = [point["rates"]["passed"] for point in points]
    assert [rate and rate["value"] for rate in rates] == [0.9, 1, 0.8, None, 0.9]
    kinds = [[change["kind"] for change in point["changes"]] for point in points]
    assert kinds == [[], [], ["tools"], [], ["model_version", "cases"]]
    flaky = [(case["case_id"], case["flips"], case["unexplained"]) for case in found["flakiest"]]
    assert flaky == [("c3", 3, 1), ("c5", 2, 0)]
    page = Path("runs/history.html").read_text()
    for text in ("changed for refund", "&lt;i&gt;x-2", "shop/c3", 'href="5/report.html"'):
        assert text in page
    assert "<i>" not in page
    assert re.search("Run 5: .*changed from x-1 to <i>x-2", shop.cli("history", "runs").out)


def test_replies_from_the_cache_are_no_evidence_of_flakiness(shop):
    record(shop, "1", {3: "f"}, "--repeats", "1")
    record(shop, "2")
    record(shop, "3", {}, "--repeats", "1")
    found = trend(shop)
    assert [point["replayed"] for point in found["lines"][0]["points"]] == [False, False, True]
    assert [(case["flips"], case["trials"]) for case in found["flakiest"]] == [(1, 2)]


def test_what_is_not_a_whole_run_is_skipped_and_named(shop):
    record(shop, "good")
    record(shop, "shard", {}, "--shard", "1/2")
    shop.write("runs/notes.txt", "Notes.")
    shop.write("runs/broken/run.json", "{")
    Path("runs/empty").mkdir()
    for _ in range(2):
        done = shop.cli("history", "runs", "--json")
        assert list(json.loads(done.out)["skipped"]) == ["broken", "empty", "notes.txt", "shard"]
    done = shop.cli("history", "runs")
    assert "Skipped broken, empty, notes.txt and 1 more." in done.out
    assert "shop, 1 run: There is no earlier run to compare with." in done.out


def test_a_gate_that_asked_only_some_cases_is_no_point_in_the_trend(shop):
    shop.baseline()
    for name in "12":
        shop.gate("--out", f"runs/{name}")
    verdict = Path("runs/2/gate.json")
    verdict.write_text(
        json.dumps(json.loads(verdict.read_text()) | {"before": "git:main", "not_asked": 4})
    )
    assert trend(shop)["runs"] == ["1"]


def test_bad_input_is_refused(shop):
    record(shop, "good")
    Path("empty").mkdir()
    for args, message in (
        (["nowhere"], "no such folder"),
        (["empty"], "contains no run"),
        (["runs/good"], "is one run"),
        (["runs", "--out", "shop.yaml"], "left alone"),
        (["runs", "--out", "runs/good/report.html"], "left alone"),
    ):
        done = shop.cli("history", *args)
        assert done.code == 2
        assert message in done.err


def thirty_nights(make, answer):
    """Sixty cases, of which the first three expect book."""
    cases = [make.case(f"c{n}", "book" if n < 3 else "find") for n in range(60)]
    experiment = make.experiment(cases)
    for night in range(1, 31):
        run = make.run(experiment, lambda key, night=night: answer(night, int(key.case_id[1:])))
        dated = run.manifest.model_copy(update={"created": f"2027-03-{night:02}T03:00:00+00:00"})
        write_run(Path(f"runs/{night:02}"), dated, [result.trial for result in run.results])
        Path(f"runs/{night:02}/report.html").touch()


def test_a_tool_that_breaks_among_noise_is_failing_since_that_night(make, cli):
    rng = random.Random(0)

    def answer(night, case):
        if night == 28 and case == 1:
            return "HTTP 500"
        slips = rng.random() < 0.02 and case >= 3
        wrong = slips or (case < 3 and night >= 27) or case == 59
        return make.reply("cancel" if wrong else "book" if case < 3 else "find")

    thirty_nights(make, answer)
    [found] = cli("history", "runs", "--json").json["trends"]
    failing = [(c["case_id"], c["since"], c["runs"]) for c in found["failing"] if c["confirmed"]]
    assert sorted(failing) == [("c0", "27", 4), ("c1", "27", 3), ("c2", "27", 4)]
    assert [(t["tool"], t["since"], t["cases"]) for t in found["failing_tools"]] == [
        ("book", "27", 3)
    ]
    assert found["never_passed"] == 1
    [gap] = [case for case in found["failing"] if case["case_id"] == "c1"]
    assert gap["per_run"] == [1] * 26 + [0, None, 0, 0]

    page = Path("runs/history.html").read_text(encoding="utf-8")
    assert 'Failing since run <a href="27/report.html#cases?suite=desk&amp;case=c1&amp;' in page
    assert found["flaky"] > len(found["flakiest"])
    assert f"(20 of {found['flaky']})" in page
    strips = re.findall('<div class="strip">(.*?)</div>', page, re.DOTALL)
    assert {strip.count("<a ") for strip in strips} == {30}
    out = cli("history", "runs").out
    assert "All 3 cases of book that used to pass have failed since run 27." in out
    assert "whichtool diff runs/26 runs/27" in out.replace("\\", "/")


def test_the_gate_marks_its_nights_and_its_confirmations_settle_what_is_failing(shop):
    shop.baseline()
    for name, plan in (("1", {}), ("2", {4: "e"}), ("3", {2: "f", 5: "fp"})):
        shop.night(plan)
        shop.gate("--out", f"runs/{name}")
    found = trend(shop)
    assert found["verdicts"] == {"1": "passed", "2": "incomplete", "3": "failed"}
    assert [(case["case_id"], case["confirmed"]) for case in found["failing"]] == [("c2", True)]
    out = shop.cli("history", "runs").out
    assert "The gate failed in the latest run (3). It has failed 1 of 3 times." in out
    assert "shop/c5 passed 2 of 3 trials and 1 confirmation run" in out

    assert [point["recovered"] for point in found["lines"][0]["points"]] == [[], [], ["shop/c5"]]
    page = Path("runs/history.html").read_text(encoding="utf-8")
    assert ">1 case</a> failed, then passed a confirmation run" in page
    assert re.findall('<a class="(\\w+)"[^>]*case=c5', page) == ["all", "all", "some"]


def test_the_headline_keeps_passing_and_failing_cases_apart(shop):
    flags = "--no-cache", "-v", "original", "-v", "vague"
    for name in "01":
        record(shop, name, {1: "f"}, *flags)
    out = shop.cli("history", "runs").out
    assert "No case has stopped passing. 1 case never passed with at least one variant" in out
    record(shop, "2", {1: "f", 2: "f"}, *flags)
    out = shop.cli("history", "runs").out
    assert "1 case passed before but failed when last asked, which may be chance." in out
    assert "No case has stopped" not in out


def test_no_change_is_not_claimed_for_the_first_run(shop):
    shop.baseline()
    shop.night(dict.fromkeys(range(10), "f"))
    shop.gate("--out", "runs/1")
    shop.cli("history", "runs")
    page = Path("runs/history.html").read_text(encoding="utf-8")
    assert "The last pass was in the gate&#39;s baseline" in page
    assert "It failed the confirmation runs too." in page


def test_a_case_that_is_mended_or_removed_is_not_failing(shop):
    record(shop, "1")
    for name in "23":
        record(shop, name, {1: "f", 9: "f"})
    del shop.cases[9]
    record(shop, "4")
    found = trend(shop)
    assert (found["failing"], found["no_longer_asked"]) == ([], 1)


def test_a_case_that_was_not_selected_keeps_its_status(shop):
    record(shop, "1")
    for name in "23":
        record(shop, name, {1: "f", 9: "f"})
    record(shop, "4", {}, "--no-cache", "--case", "c1")
    found = trend(shop)
    assert [(c["case_id"], c["since"], c["runs"]) for c in found["failing"]] == [("c9", "2", 2)]
    assert ": 1 case stopped passing.\n" in shop.cli("history", "runs").out
    Path("shop.yaml").unlink()
    assert "1 failing case is no longer being run" in shop.cli("history", "runs").out


def test_unreviewed_cases_are_counted_as_their_latest_run_had_them(shop):
    for case in shop.cases[:3]:
        case["tags"] = ["unreviewed"]
    record(shop, "1")
    shop.cases[0]["tags"] = []
    record(shop, "2", {}, "--case", "c0")
    assert "2 of 10 cases are unreviewed" in shop.cli("history", "runs").out
    assert "2 of 10 cases are unreviewed" in Path("runs/history.html").read_text("utf-8")
