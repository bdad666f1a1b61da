"""`whichtool compare`, from the command line to its files."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from scripted import http, prose
from whichtool.comparison.types import Comparison
from whichtool.comparison.wording import verdict_sentence

HARD = [f"c{n}" for n in range(8)]


def test_a_real_improvement_is_better_and_says_why(shop):
    outcome = shop.compare("--before", "terse")
    entry = shop.entry
    assert outcome.code == 0
    assert {key: entry[key] for key in ("version", "model", "before", "after", "verdict")} == {
        "version": 1,
        "model": "direct/x",
        "before": "terse",
        "after": "original",
        "verdict": "better",
    }
    assert (entry["difference"], entry["p_value"]) == (0.4, 2 / 2**8)
    assert 0 < entry["interval"][0] < 0.4 < entry["interval"][1]
    assert (entry["fixed"], entry["broken"], entry["warnings"]) == (HARD, [], [])
    assert [side["scores"]["name_ok"]["hits"] for side in entry["sides"]] == [12, 20]
    for shown in (
        "original is better than terse on direct/x: +40.0 points",
        "[-Handle-]{+Cancel+} an order{+ that has not shipped+}.",
        "from refund to cancel (8 times)",
        "c0: Ticket t0: stop order 0",
        "Pass rate of the compared cases: 60% before, 100% after.",
    ):
        assert shown in outcome.out
    assert {"run.json", "trials.jsonl", "results.parquet", "report.html"} < {
        path.name for path in Path("out").iterdir()
    }
    assert "original is better than terse" in shop.cli("report", "out").out


def test_worse_exits_1(shop):
    outcome = shop.compare("--before", "original", "--after", "terse", "--json")
    assert outcome.code == 1
    assert outcome.json["comparisons"] == shop.entries
    assert (shop.entry["verdict"], shop.entry["broken"]) == ("worse", HARD)
    assert shop.entry["interval"][1] < 0


def test_repeats_of_two_cases_are_not_evidence(shop):
    shop.hard = 2
    outcome = shop.compare("--before", "terse", "--repeats", 5)
    entry = shop.entry
    assert (outcome.code, entry["verdict"], entry["p_value"]) == (0, "unclear", 0.5)
    assert entry["interval"][0] < 0 < entry["interval"][1]
    assert entry["power"]["detectable"] > entry["power"]["target"] == 0.1
    assert f"you need about {entry['power']['cases_needed']} cases" in outcome.out


def test_a_second_model_raises_the_bar(shop):
    shop.hard = 6
    shop.compare("--before", "terse", models="xy")
    assert [entry["model"] for entry in shop.entries] == ["direct/x", "direct/y"]
    for entry in shop.entries:
        assert (entry["p_unadjusted"], entry["p_value"]) == (1 / 32, 1 / 16)
        assert entry["verdict"] == "unclear"
        assert entry["interval"][0] < 0


def failing(shop, question):
    shop.server.script = lambda r: http(500) if r.question == question else shop.answer(r)


@pytest.mark.parametrize(
    ("sides", "code"), [(("terse", "original"), 3), (("original", "terse"), 1)]
)
def test_an_errored_case_is_named_and_never_counted_as_wrong(shop, sides, code):
    failing(shop, "Ticket t19: stop order 19")
    outcome = shop.compare("--before", sides[0], "--after", sides[1])
    assert outcome.code == code
    assert shop.unpaired == {"c19": "errored"}
    assert abs(shop.entry["difference"]) == 8 / 19
    assert "Left out 1 case with no answer on one side: c19" in outcome.out


def test_resume_asks_only_for_what_is_missing(shop):
    failing(shop, "Ticket t19: stop order 19")
    shop.compare("--before", "terse", "--no-cache")
    shop.server.script, asked = shop.answer, len(shop.server.requests)
    assert shop.ask("compare", "--before", "terse", "--no-cache", "--resume", "out").code == 0
    assert (len(shop.server.requests) - asked, shop.entry["cases"]) == (2, 20)


def test_nothing_to_pair_gives_no_number(shop):
    shop.server.script = lambda request: http(500)
    outcome = shop.compare("--before", "terse", "--markdown", "pr.md")
    assert outcome.code == 3
    assert [shop.entry[key] for key in ("difference", "interval", "p_value")] == [None] * 3
    assert "no case could be paired" in outcome.out
    assert "no case could be paired" in Path("pr.md").read_text()


@pytest.mark.parametrize("before", ["copy.yaml", "original"])
def test_identical_tools_are_pointed_out(shop, before):
    shop.tools(path="copy.yaml")
    outcome = shop.compare("--before", before)
    assert (outcome.code, shop.entry["identical"], shop.entry["difference"]) == (0, True, None)
    assert "identical tools" in outcome.out
    assert "both sides send every case the same requests" in outcome.out


@pytest.mark.parametrize("before", ["untyped", "shuffle", "opaque-names"])
def test_more_than_wording_is_pointed_out(shop, before):
    shop.compare("--before", before)
    assert list(shop.warnings) == ["more_than_wording"]


def test_git_judges_the_edit_in_the_working_tree(shop):
    shop.tools("Handle an order.")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "."]):
        subprocess.run(git + command, check=True, capture_output=True)
    shop.tools()
    assert shop.compare("--before", "git:main").code == 0
    assert (shop.entry["before"], shop.entry["verdict"]) == ("git:main", "better")


def test_a_case_that_the_old_tools_cannot_answer_is_not_a_gain(shop):
    shop.write(
        "old.yaml",
        {
            "tools": [
                {"name": "stop"},
                {
                    "name": "refund",
                    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
                },
            ]
        },
    )
    shop.suite([*shop.cases(), {"id": "r", "question": "Pay back 0", "expect": "refund"}])
    assert shop.compare("--before", "old.yaml").code == 0
    assert shop.unpaired == {f"c{n}": "unfit" for n in range(20)}
    assert (shop.entry["cases"], shop.entry["fixed"]) == (1, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--before", "ters"], 'Did you mean "terse"?'),
        (["--before", "terse", "--markdown", "."], "is a folder"),
        (["--before", "old.yaml"], "nothing to compare"),
    ],
)
def test_bad_input_is_found_before_any_request(shop, arguments, message):
    shop.write(
        "old.yaml",
        {
            "tools": [
                {"name": "stop"},
                {
                    "name": "refund",
                    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
                },
            ]
        },
    )
    outcome = shop.compare(*arguments)
    assert (outcome.code, shop.server.requests) == (2, [])
    assert message in outcome.err


def test_a_dry_run_counts_both_sides_and_writes_nothing(shop):
    assert shop.compare("--before", "terse", "--dry-run", "--json").json["requests"] == 40
    assert not shop.server.requests
    assert not Path("out").exists()


def test_an_eval_files_names_work_and_only_clashing_ids_are_qualified(shop):
    shop.suite(shop.cases(1), "other.yaml")
    variants = {"new": "original", "unused": "vague", "old": "terse"}
    shop.write("eval.yaml", {"suites": ["shop.yaml", "other.yaml"], "variants": variants})
    shop.compare("--before", "old", "--after", "new", file="eval.yaml")
    assert (shop.entry["before"], shop.entry["after"]) == ("old", "new")
    assert shop.entry["fixed"] == ["shop/c0", *HARD[1:], "other/c0"]


def test_a_floor_applies_to_the_side_after(shop):
    assert shop.ask("compare", "--before", "terse", "--min-pass", 0.9).code == 0
    shop.hard = 3
    sides = "--before", "original", "--after", "terse"
    assert shop.compare(*sides, "--min-pass", 0.9, "--no-cache").code == 1
    assert shop.entry["verdict"] == "unclear"


def test_cached_replies_show_their_age(shop):
    shop.run("earlier", "-v", "terse")
    outcome = shop.compare("--before", "terse")
    assert [side["cached"] for side in shop.entry["sides"]] == [20, 0]
    assert "reused 20 of the old side's 20 replies (up to" in outcome.out


def test_calls_lost_to_silence_are_counted(shop):
    def answer(request):
        return prose("Hm.") if "Handle" in request.tools[0]["description"] else shop.answer(request)

    shop.server.script = answer
    outcome = shop.compare("--before", "original", "--after", "terse", "--repeats", 2)
    assert [(s["source"], s["target"], s["calls"]) for s in shop.entry["shifts"]] == [
        ("cancel", None, 40)
    ]
    assert "from cancel to no call (40 times)" in outcome.out


def test_markup_stays_text(shop):
    shop.tools("Cancel [bold]it[/bold] <img src=x> @team \x1b[2J")
    shop.suite([case | {"question": f"a|b <i> t{n} {n}"} for n, case in enumerate(shop.cases())])
    outcome = shop.compare("--before", "terse", "--markdown", "pr.md")
    summary = Path("pr.md").read_text()
    assert "[bold]it[/bold]" in outcome.out
    assert "\x1b" not in outcome.out + summary
    assert "| `direct/x` | `terse` | `original` | **better** | +40.0 |" in summary
    assert r"a\|b &lt;i&gt; t0" in summary
    assert "<img" not in summary
    assert "@team" not in summary


def test_the_stored_sample_still_opens(root):
    [entry] = json.loads((root / "tests/samples/comparison-v1.json").read_text())
    assert verdict_sentence(Comparison.model_validate(entry)).startswith(
        "original is better than terse"
    )


@pytest.mark.parametrize("path", ["shop.yaml", "tools.yaml", "old.yaml", "out", "out/trials.jsonl"])
def test_the_summary_replaces_no_input_and_no_part_of_the_run(shop, path):
    shop.tools(path="old.yaml")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert shop.compare("--before", "old.yaml", "--markdown", path).code == 2
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
    assert not shop.server.requests


@pytest.mark.parametrize(
    ("variant", "named"),
    [("param:temperature=0.7", "0.7 after)"), ("strict", "strict (false before, true after)")],
)
def test_other_parameters_are_named_and_never_identical(shop, variant, named):
    shop.suite(shop.cases(2))
    outcome = shop.compare("--before", "original", "--after", variant)
    assert "identical" not in outcome.out + outcome.err
    assert named in shop.warnings["more_than_wording"]


def test_a_test_condition_is_nothing_to_switch_to(shop):
    out = shop.compare("--before", "original", "--after", "distractors:3", "--margin", 30).out
    assert (out.startswith("NO WORSE"), "Next:" in out) == (True, False)


def test_beside_a_commit_the_report_never_calls_the_edit_the_original(shop):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    assert "has no commits yet" in shop.compare("--before", "git:HEAD").err
    for command in ("add -A", "commit -qm healthy"):
        subprocess.run([*git, *command.split()], check=True)
    shop.tools("Handle an order.")
    shop.compare("--before", "git:HEAD")
    page = Path("out/report.html").read_text(encoding="utf-8").split('<section id="about"')[0]
    text = re.sub(r"<[^>]*>", " ", page.split("</style>")[1])
    assert ("git:HEAD → working tree" in text, "original" in text) == (True, False)
