"""`whichtool baseline`, and the file that it saves."""

import json
from pathlib import Path

import pytest

from whichtool.features.gate.baseline_file import read_baseline
from whichtool.features.run.api import load_suite

SAMPLE = Path(__file__).parents[2] / "samples" / "baseline-v1.json"


def test_five_fresh_repeats_become_a_line_for_each_case(shop):
    assert shop.command("run", "--repeats", "5").code == 0
    shop.night({3: "pfp", 4: "t"})
    assert shop.command("baseline", "--save", "b.json").code == 0
    assert shop.asked == dict.fromkeys(range(10), 5)
    lines = [line.strip() for line in Path("b.json").read_text().splitlines()]
    assert '"c3": {"passed": 4, "did": "get_order(id=3)"},' in lines
    assert '"c4": {"passed": 0, "did": "no call"},' in lines


def test_recording_again_with_the_cases_moved_changes_only_the_date(shop):
    shop.baseline()
    first = set(Path("b.json").read_text().splitlines())
    shop.cases.reverse()
    shop.night()
    assert shop.baseline().code == 0
    assert all('"created"' in line for line in first ^ set(Path("b.json").read_text().splitlines()))


def test_an_incomplete_run_leaves_the_old_baseline_and_can_be_resumed(shop):
    shop.baseline()
    old = Path("b.json").read_bytes()
    shop.night({2: "ep", 5: "f"})
    done = shop.baseline("--out", "part")
    assert (done.code, Path("b.json").read_bytes()) == (3, old)
    assert "--resume part" in done.err
    assert shop.command("baseline", "--save", "b.json", "--resume", "part").code == 0
    assert shop.asked == {2: 1}
    assert read_baseline(Path("b.json")).outcome("shop", "c5", "original", "direct/x").passed == 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--save", "shop.yaml"], "is not a baseline"),
        (["--save", "."], "is a folder"),
        (["--save", "shop.yaml/b.json"], "cannot be written"),
        (["--save", "b.json", "--shard", "1/2"], "whichtool merge"),
    ],
)
def test_bad_input_is_refused_before_any_request(shop, args, message):
    suite = Path("shop.yaml").read_text()
    done = shop.command("baseline", *args)
    assert (done.code, shop.asked, Path("shop.yaml").read_text()) == (2, {}, suite)
    assert message in done.err


def test_a_filter_cannot_shrink_a_baseline_but_can_renew_its_own(shop):
    for _ in range(2):
        assert shop.baseline("--tag", "odd").code == 0
    done = shop.command("baseline", "--save", "b.json", "--case", "c1")
    assert (done.code, shop.asked) == (2, {})
    assert "holds 4 cases" in done.err


def test_a_dry_run_sends_and_saves_nothing(shop):
    done = shop.command("baseline", "--save", "b.json", "--dry-run", "--json")
    assert (done.code, shop.asked, json.loads(done.out)["requests"]) == (0, {}, 50)
    assert not Path("b.json").exists()


def test_too_few_repeats_are_warned_of(shop):
    assert "confirmation runs" in shop.baseline("--repeats", "1").err


def test_no_secret_reaches_the_file(shop, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "secret-key-1")
    model = {
        "model": "direct/x",
        "api_base": shop.server.url,
        "api_key_env": "SHOP_KEY",
        "params": {"temperature": 0.5},
    }
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": [model]})
    assert shop.baseline(file="eval.yaml", model=None).code == 0
    assert '"temperature": 0.5' in Path("b.json").read_text()
    assert "secret-key" not in Path("b.json").read_text()


def test_a_version_1_file_still_gates(shop):
    Path("b.json").write_bytes(SAMPLE.read_bytes())
    shop.night({1: "f"})
    cell = json.loads(shop.gate("--json").out)["cells"][0]
    assert (cell["compared"], cell["cases"][1]["status"]) == (10, "regressed")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 4', "Upgrade"),
        ('"passed": 5', '"passed": 6', "passed 6 of 5"),
        ('"passed": 5', '"passed": "all"', "damaged at"),
        ('"c0": {"passed"', '"zz": {"passed"', "not among the cases"),
        ('  "repeats"', '<<<<<<< HEAD\n  "repeats"', "merge conflicts"),
        ("whichtool baseline", "other", "not a whichtool baseline"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(shop, old, new, message):
    Path("b.json").write_text(SAMPLE.read_text().replace(old, new, 1))
    done = shop.gate()
    assert (done.code, shop.asked) == (2, {})
    assert message in done.err


def test_choosing_a_model_or_a_variant_cannot_shrink_a_baseline(shop):
    models = [{"model": f"direct/{name}", "api_base": shop.server.url} for name in "xy"]
    shop.cases = shop.cases[:1]
    shop.night()
    shop.write(
        "eval.yaml", {"suites": ["shop.yaml"], "models": models, "variants": ["original", "vague"]}
    )
    assert shop.baseline(file="eval.yaml", model=None).code == 0
    whole = Path("b.json").read_text()
    done = shop.baseline("-v", "vague", file="eval.yaml")
    assert (done.code, Path("b.json").read_text()) == (2, whole)
    assert "holds 1 variant and 1 model" in done.err
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": models[:1]})
    assert shop.baseline(file="eval.yaml").code == 0


def test_a_version_2_file_still_gates(shop):
    Path("b.json").write_bytes(SAMPLE.with_name("baseline-v2.json").read_bytes())
    shop.night({1: "f"}, system="Be kind.")
    gate = shop.gate("--json").json
    assert (gate["cells"][0]["compared"], gate["verdict"]) == (10, "failed")
    assert gate["changes"][0]["message"].endswith(
        "9 cases in the suite shop: Be [-brief-]{+kind+}."
    )


@pytest.mark.parametrize(
    ("then", "now", "edit", "code", "message"),
    [
        ("Be brief.", "Be brief.", False, 0, "no regression in 10 cases"),
        ("Be brief.", "Be brief.", True, 0, "Edited 1 case in the suite shop: c0"),
        ("", "Be brief.", False, 0, "{+Be brief.+}"),
        ("Be brief.", "Be kind.", False, 2, "Record a new one"),
        ("Be brief.", "", False, 2, "Record a new one"),
    ],
)
def test_a_version_1_file_never_passes_over_an_edited_prompt(shop, then, now, edit, code, message):
    shop.cases[9]["system"] = "Its own, which stays."
    shop.night(system=then)
    old = json.loads(SAMPLE.read_text())
    cases = load_suite("shop.yaml").cases
    old["setup"]["suites"]["shop"]["cases"] = {c.id: c.fingerprint_with_prompt() for c in cases}
    shop.write("b.json", old)
    if edit:
        shop.cases[0]["question"] = "Find order 0"
    shop.night(system=now)
    done = shop.gate()
    assert (done.code, bool(shop.asked)) == (code, code == 0)
    assert message in done.out + done.err
