"""Histories for which the obvious sentence would be false, and the size of the summary."""

import html
import re
from pathlib import Path

import pytest

from test_one_screen import screen_lines
from whichtool.store.runs import write_run


@pytest.fixture
def history(make, cli):
    """Stores a run for each night, and returns the terminal's text and the page's.

    A night is a letter for each case: p passes, f fails and e is an error. A capital is a reply
    from the cache. After a space comes the description of the tools, if it was edited.
    """

    def history(*nights, name="desk", start=1, **design):
        for number, night in enumerate(nights, start):
            letters, _, description = night.partition(" ")
            cases = [make.case(f"c{n}", "find") for n in range(len(letters))]
            tools = make.tools("find", "book", description=description)
            experiment = make.experiment(cases, tools=tools, **design).replace(name=name)

            def answer(key, letters=letters):
                letter = letters[int(key.case_id[1:])]
                called = "find" if letter in "pP" else "book"
                cache = {"cached": True, "created": 1.0} if letter.isupper() else {}
                return "HTTP 500" if letter == "e" else make.reply(called, **cache)

            run = make.run(experiment, answer)
            dated = run.manifest.model_copy(update={"created": f"2027-03-{number:02}T03:00:00"})
            folder = Path("runs", f"{name}{number}".removeprefix("desk"))
            write_run(folder, dated, [result.trial for result in run.results])
        out = cli("history", "runs").out
        page = Path("runs/history.html").read_text(encoding="utf-8").split("</style>")[1]
        return out, " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())

    return history


@pytest.mark.parametrize(
    ("nights", "answer"),
    [
        (["p"], "There is no earlier run to compare with."),
        (["p", "p"], "No case has stopped passing."),
        (["e", "e"], "The latest run (2) has 1 unanswered trial."),
        (["p", "e"], "No case has stopped passing. The latest run (2) has 1 unanswered trial."),
        (
            ["p", "P"],
            "No case has stopped passing. The latest run (2) took all its replies from the cache.",
        ),
        (
            ["pp", "fp", "Fp"],
            "1 case passed before but failed when last asked, which may be chance.",
        ),
        (["P", "f", "f"], "1 case stopped passing."),
        (["pp", "fp edited", "fp edited", "Pp"], "No case has stopped passing."),
        (
            ["pp", "fp edited", "Fp edited again"],
            "1 case passed before but failed when last asked, which may be chance.",
        ),
    ],
)
def test_the_answer_is_true_of_errors_and_cached_replies(history, nights, answer):
    out, page = history(*nights)
    assert out.splitlines()[0].partition(": ")[2] == answer
    assert answer in page


@pytest.mark.parametrize(
    ("nights", "is_failing"),
    [
        (["p", "f edited", "f edited", "P"], False),
        (["p", "f", "f", "f edited", "P"], True),
    ],
)
def test_a_cached_pass_counts_unless_its_request_has_failed_since(history, nights, is_failing):
    assert ("1 case stopped passing" in history(*nights)[0]) == is_failing


def test_an_edit_of_another_suite_does_not_make_a_cached_pass_count(shop):
    def run(number, description, *flags):
        tools = [{"name": "get_order", "description": description}]
        shop.write(
            "other.yaml", {"tools": tools, "cases": [shop.case(99) | {"expect": "get_order"}]}
        )
        shop.command("run", "--out", f"runs/{number}", *flags, file="eval.yaml")

    shop.write("eval.yaml", {"suites": ["shop.yaml", "other.yaml"]})
    run(1, "Old.")
    shop.night({0: "f"})
    run(2, "Old.", "--no-cache")
    run(3, "Old.", "--no-cache")
    run(4, "New.")
    assert "1 case stopped passing" in shop.cli("history", "runs").out


def test_a_case_that_fails_under_two_variants_is_one_case(history):
    out, _ = history("p", "f", "f", variants=["original", "vague"])
    assert "3 runs: 1 case stopped passing." in out
    assert "The only case of find (vague on m) that used to pass has failed since run 2." in out


def test_failures_on_a_model_that_was_replaced_are_not_put_on_the_new_one(history):
    history("pp", "fp", "fp", models=["old"])
    out, page = history("pp", models=["new"], start=4)
    answer = "1 case stopped passing, but only with a model or variant that the latest run did not"
    assert answer in out.splitlines()[0]
    assert answer in page
    assert "find (original on old, last used in run 3)" in out
    assert "original on old, last used in run 3" in page


def test_failures_on_the_current_model_come_before_those_on_a_replaced_one(history):
    history("pppp", "ffpp", "ffpp", models=["old"])
    out, _ = history("pppp", "pppf", "pppf", models=["new"], start=4)
    assert "3 cases stopped passing, 2 of them only with a model or variant that" in out
    assert f"whichtool diff {Path('runs/4')} {Path('runs/5')}" in out.replace("'", "")
    assert "Failing now\n  desk/c3 (original on new) has failed since run 5." in out


def test_cases_that_began_to_fail_in_different_runs_are_not_all_dated_alike(history):
    _, page = history("pppf", "fppf", "ffff", "ffff")
    assert "Of the 3 cases of find that used to pass, 3 now fail, 2 of them since run 3." in page


def test_an_edit_in_a_run_that_did_not_answer_the_case_is_still_a_suspect(history):
    out, page = history("pp", "ep edited", "fp edited", "fp edited")
    assert re.search("Changed between run 1 and run 3: ?Tools", page)
    assert f"whichtool diff {Path('runs/1')} {Path('runs/3')}" in out.replace("'", "")


def test_an_edit_after_the_first_failure_is_no_suspect(history):
    _, page = history("p", "f", "f edited")
    assert "or model version was recorded between run 1 and run 2." in page


def test_the_last_rate_is_that_of_the_latest_run(history):
    out, page = history("p", "e")
    assert "original on m: 100% n/a\n" in out
    assert "no answers, 1 trial not answered" in page


def test_a_flip_that_came_with_an_edit_is_told_apart(history):
    _, page = history("p", "f", "p edited")
    assert "Changed 2 times, 1 of them with the same setup" in page


def test_a_large_history_fits_one_screen_and_leads_with_what_is_failing(history, write):
    for number in range(8):
        history("p", name=f"healthy-{number}-")
        write(f"runs/notes-{number}.txt", "")
    nights = [f"{'pf' * 6} {number}" for number in range(3)] + ["fp" * 6] * 2
    out, _ = history(*nights, variants=["original", "vague"], models=list("abc"), name="zoo")
    assert out.startswith("zoo, 5 runs: 6 cases stopped passing.")
    assert out.splitlines()[2].startswith("Next: Compare the last pass with the first failure")
    assert "Other experiments" in out
    assert screen_lines(out) <= 24


def test_a_run_of_fewer_cases_does_not_look_like_a_recovery(history):
    out, _ = history("pp", "pf", "p")
    assert "original on m: 100% 50% 100%* (* on other cases than the run before)" in out


def test_a_regression_that_the_gate_confirmed_does_not_look_like_chance(shop):
    shop.baseline()
    for name, plan in enumerate([{}, {1: "f"}], 1):
        shop.night(plan)
        shop.gate("--out", f"runs/{name}")
    out = shop.cli("history", "runs").out
    assert "shop/c1 passed 1 of 2 trials, but regressed in run 2." in out
    assert f"on the first failure in {Path('runs/2/report.html')}" in out


def test_a_known_failure_is_marked_as_one(shop):
    for name, plan in enumerate([{}, {1: "f"}, {1: "f"}], 1):
        shop.cases[1] |= {"xfail": "accepted"} if name == 3 else {}
        shop.night(plan)
        shop.command("run", "--no-cache", "--out", f"runs/{name}")
    out = shop.cli("history", "runs").out
    assert "1 case (1 marked xfail) stopped passing." in out
    assert "shop/c1 (xfail) has failed since run 2." in out
