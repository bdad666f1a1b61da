"""`whichtool history` over a folder of runs."""

import json
from pathlib import Path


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
    for text in ("description changed: refund", "&lt;i&gt;x-2", "shop/c3", 'href="5/report.html"'):
        assert text in page
    assert "<i>" not in page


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
    assert "notes.txt" in done.err
    assert "shop: 1 run" in done.out


def test_bad_input_is_refused(shop):
    record(shop, "good")
    Path("empty").mkdir()
    for args, message in (
        (["nowhere"], "no such folder"),
        (["empty"], "holds no run"),
        (["runs/good"], "is one run"),
        (["runs", "--out", "shop.yaml"], "left alone"),
        (["runs", "--out", "runs/good/report.html"], "left alone"),
    ):
        done = shop.cli("history", *args)
        assert done.code == 2
        assert message in done.err
