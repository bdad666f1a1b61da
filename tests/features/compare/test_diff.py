"""`whichtool diff` on stored runs."""

import json
from pathlib import Path

import pytest

from scripted import http, prose


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in Path(folder).iterdir()}


def sides(shop):
    return [[(side["variant"], side["model"]) for side in e["sides"]] for e in shop.entries]


def test_an_edit_between_two_runs_is_judged_without_touching_them(shop):
    shop.run("a")
    shop.tools("Handle an order.")
    shop.run("b")
    stored, asked = contents("a", "b"), len(shop.server.requests)
    outcome = shop.cli("diff", "a", "b", "--json")
    [entry] = outcome.json["comparisons"]
    assert (outcome.code, entry["before"], entry["after"]) == (1, "a", "b")
    assert (entry["verdict"], entry["difference"]) == ("worse", -0.4)
    [folder] = Path("reports").iterdir()
    assert json.loads((folder / "comparison.json").read_text()) == [entry]
    assert "has not shipped" in (folder / "report.html").read_text()
    assert shop.cli("diff", "a", "b", "--markdown", "a/run.json").code == 2
    assert shop.cli("diff", "a", "b", "--out", "b").code == 2
    assert (contents("a", "b"), len(shop.server.requests)) == (stored, asked)


def test_two_models(shop):
    shop.run("a", "-v", "terse")
    shop.hard = 0
    shop.run("b", "-v", "terse", models="y")
    assert "direct/y is better than direct/x" in shop.diff("a", "b").out
    assert (shop.entry["model"], shop.warnings) == ("direct/x -> direct/y", {})


def test_another_model_with_other_tools_is_confounded(shop):
    shop.run("a", "-v", "terse")
    shop.run("b", models="y")
    assert "original on direct/y is better than terse on direct/x" in shop.diff("a", "b").out
    assert list(shop.warnings) == ["confounded"]


def test_as_many_repeats_are_used_from_each_side(shop):
    shop.run("a", "-v", "terse")
    shop.run("b", "--repeats", 3)
    shop.diff("a", "b")
    assert [side["scores"]["passed"]["trials"] for side in shop.entry["sides"]] == [20, 20]
    assert "40 trials unused" in shop.warnings["unequal_repeats"]


def test_cases_that_changed_errored_or_are_on_one_side_are_named(shop):
    shop.run("a", "-v", "terse")
    cases = shop.cases(21)[1:]
    cases[0]["question"] = "Please stop order 1"
    cases[1]["tags"] = ["tags-do-not-count"]
    shop.suite(cases, "renamed.yaml")
    shop.server.script = lambda r: http(500) if r.question.endswith(" 9") else shop.answer(r)
    shop.run("b", file="renamed.yaml")
    assert shop.diff("a", "b").code == 3
    assert shop.unpaired == {
        "c0": "only_before",
        "c1": "changed",
        "c9": "errored",
        "c20": "only_after",
    }
    assert (shop.entry["cases"], shop.entry["fixed"]) == (17, [f"c{n}" for n in range(2, 8)])


def test_runs_with_no_case_in_common_are_refused(shop):
    shop.run("a", "--case", "c1")
    shop.run("b", "--case", "c2")
    outcome = shop.diff("a", "b")
    assert (outcome.code, Path("out").exists()) == (2, False)
    assert "no case in common" in outcome.err


def test_a_run_that_only_replayed_the_cache_is_pointed_out(shop):
    shop.run("a")
    shop.run("b")
    shop.diff("a", "b")
    assert list(shop.warnings) == ["identical", "shared_replies"]


def test_another_model_version_or_setting_is_pointed_out(shop):
    shop.run("a")
    model = {"model": "direct/x", "api_base": shop.server.url, "params": {"temperature": 0.7}}
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": [model]})
    shop.cli("run", "eval.yaml", "--out", "b")
    trials = Path("b/trials.jsonl")
    lines = [json.loads(line) for line in trials.read_text().splitlines()]
    for line in lines:
        line["replies"][0]["model_version"] = "x-2"
    trials.write_text("".join(json.dumps(line) + "\n" for line in lines))
    shop.diff("a", "b")
    assert "x-2 after" in shop.warnings["model_version"]
    assert "temperature" in shop.warnings["more_than_wording"]


def test_equal_names_are_matched_and_the_rest_named(shop):
    shop.suite(shop.cases(2))
    shop.run("a", "-v", "terse", "-v", "original", models="xy")
    shop.run("b", "-v", "original", "-v", "terse", models="yz")
    shop.diff("a", "b")
    assert sides(shop) == [[("original", "direct/y")] * 2, [("terse", "direct/y")] * 2]
    assert [entry["before"] for entry in shop.entries] == ["a (original)", "a (terse)"]
    assert "direct/z" in shop.warnings["unmatched"]


def test_an_ambiguous_match_asks_for_a_choice(shop):
    shop.suite(shop.cases(2))
    shop.run("a", models="xy")
    shop.run("b", models="z")
    outcome = shop.diff("a", "b")
    assert outcome.code == 2
    assert "--before-model" in outcome.err
    assert 'Did you mean "direct/y"?' in shop.diff("a", "b", "--before-model", "direct/yy").err
    assert shop.diff("a", "b", "--before-model", "direct/y").code == 0
    assert shop.entry["model"] == "direct/y -> direct/z"
    assert shop.diff("b").code == 2


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-m", "direct/y"], [("terse", "direct/y"), ("original", "direct/y")]),
        (["-m", "direct/x", "--after", "terse"], [("original", "direct/x"), ("terse", "direct/x")]),
        (["-v", "terse"], [("terse", "direct/x"), ("terse", "direct/y")]),
        (
            ["a", "-v", "terse", "--before-model", "direct/y"],
            [("terse", "direct/y"), ("terse", "direct/x")],
        ),
    ],
)
def test_within_one_run(shop, arguments, expected):
    shop.suite(shop.cases(2))
    shop.run("a", "-v", "terse", "-v", "original", models="xy")
    assert shop.diff("a", *arguments).code == 0
    assert sides(shop) == [expected]


def test_recorded_runs_may_have_other_repeats_for_each_case(shop):
    def score(out, repeats, passes):
        lines = [
            {
                "case_id": f"c{n}",
                "repeat": repeat,
                "tool_calls": [
                    {"name": "cancel", "arguments": {"id": n if repeat < passes else -1}}
                ],
            }
            for n, count in enumerate(repeats)
            for repeat in range(count)
        ]
        shop.write("replies.jsonl", "\n".join(map(json.dumps, lines)))
        assert shop.cli("score", "shop.yaml", "--replies", "replies.jsonl", "--out", out).code == 0

    shop.suite(shop.cases(3))
    score("a", (1, 4, 3), passes=0)
    score("b", (5, 2, 3), passes=1)
    shop.diff("a", "b")
    assert shop.entry["difference"] == pytest.approx((1 + 1 / 2 + 1 / 3) / 3)
    assert (shop.entry["trials"], shop.entry["p_value"]) == (6, 0.25)


def test_a_run_that_wholly_failed_is_incomplete_and_gives_no_number(shop):
    shop.suite(shop.cases(2))
    shop.run("a")
    shop.server.script = lambda request: http(500)
    shop.run("b", "--no-cache")
    assert shop.diff("a", "b").code == 3
    assert shop.entry["difference"] is None
    assert "no case could be paired" in Path("out/report.html").read_text()


def test_three_models_and_cases_with_tools_of_their_own(shop):
    own = {"id": "own", "question": "Ping 9", "tools": [{"name": "ping"}], "expect": "ping"}
    shop.suite([*shop.cases(1), own])
    shop.run("a", models="xyz")
    assert shop.diff("a").code == 0
    assert [(entry["after"], entry["cases"]) for entry in shop.entries] == [
        ("direct/y", 2),
        ("direct/z", 2),
    ]


def test_the_summary_replaces_no_suite_and_no_part_of_a_run(shop):
    shop.run("a", "-v", "original", "-v", "terse")
    for path in ("shop.yaml", "a/report.html", "out/report.html"):
        assert shop.diff("a", "--markdown", path).code == 2
    assert not Path("out").exists()


def test_a_notice_of_one_side_names_that_side(shop):
    shop.run("a", models=("x", "y"))
    manifest = json.loads(Path("a/run.json").read_text())
    manifest["notices"] = [{"code": "lost", "message": "enums are dropped.", "model": "direct/y"}]
    shop.write("a/run.json", manifest)
    assert "Warning: direct/y: enums are dropped." in shop.diff("a", "--markdown", "s.md").out
    assert "direct/y: enums are dropped." in Path("s.md").read_text()


def test_an_edited_prompt_is_compared_as_usual_and_shown_everywhere(shop):
    def run(out, system):
        shop.write("shop.yaml", {"tools": "tools.yaml", "system": system, "cases": shop.cases()})
        shop.run(out)

    run("a", "Always use a tool.")
    shop.server.script = lambda request: prose("No.")
    run("b", "Never use a tool.")
    outcome = shop.diff("a", "b", "--markdown", "s.md")
    assert (outcome.code, shop.entry["verdict"], shop.entry["cases"]) == (1, "worse", 20)
    [edit] = shop.entry["changed_prompts"]
    assert (edit["part"], len(edit["cases"]), shop.entry["identical"]) == ("system", 20, False)
    assert "[-Always-]{+Never+} use a tool." in outcome.out
    page = Path("out/report.html").read_text()
    for text in (Path("s.md").read_text(), page):
        assert "<del>Always</del><ins>Never</ins> use a tool." in text
    data = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    sent = {(data["variants"][row[1]], data["pool"][row[7]]) for row in data["trials"]}
    assert sent == {("a", "Always use a tool."), ("b", "Never use a tool.")}


def test_an_edited_check_is_an_edit_of_its_cases_and_no_gain(shop):
    def limit(most, end="\n"):
        Path("c.py").write_bytes(f"def small(value):{end}    return value < {most}{end}".encode())

    cases = shop.cases(12)
    for case in cases[4:10]:
        case["expect"]["args"] = {"id": {"$check": "small"}}
    shop.suite(cases)
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "checks": {"small": "python:c.py:small"}})
    limit(0)
    shop.ask("baseline", "--save", "b.json", "--repeats", 1, "--out", "a", file="eval.yaml")
    limit(0, "\r\n")
    assert "edited" not in shop.ask("gate", "--baseline", "b.json", file="eval.yaml").out
    limit(1000)
    gated = shop.ask("gate", "--baseline", "b.json", "--out", "b", file="eval.yaml")
    assert "6 cases edited" in gated.out
    shop.diff("a", "b")
    assert (shop.entry["fixed"], set(shop.unpaired.values())) == ([], {"changed"})
