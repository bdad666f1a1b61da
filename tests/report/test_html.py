"""The report as a file, read without a browser."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from typing import get_args

import pytest

import whichtool.report
from report_size import shipped_run
from whichtool.features.compare.api import diff
from whichtool.output.figures import rate_text
from whichtool.report.explorer import MAX_TEXT_LENGTH
from whichtool.report.folder import report_page
from whichtool.report.html import SECTIONS
from whichtool.report.sections.mistakes import FAILURE_MEANINGS
from whichtool.scoring.rates import rate
from whichtool.types.run import Notice, SentParams
from whichtool.types.score import Failure


class Page(HTMLParser):
    """The elements of a report, and its text by section."""

    def __init__(self, run):
        super().__init__()
        self.html = report_page(run)
        self.elements, self.parts, self.section = [], defaultdict(list), None
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag in ("section", "script"):
            self.section = dict(attrs).get("id")

    def handle_endtag(self, tag):
        if tag in ("section", "script"):
            self.section = None

    def handle_data(self, data):
        self.parts[self.section].append(data)

    def text(self, section):
        return " ".join(" ".join(self.parts[section]).split())

    @property
    def sections(self):
        return [attrs["id"] for tag, attrs in self.elements if tag == "section"]


@pytest.fixture(scope="module")
def desk(desk_run):
    return Page(desk_run)


@pytest.mark.parametrize(
    "sentence",
    [
        "This run is incomplete. 1 of 48 trials",
        "A forbidden tool was called. 1 call in 1 trial",
        "vague is worse than original on m",
        "The argument n of find is wrong",
        "That is 1 of the 2 failed trials of the variant",
    ],
)
def test_the_findings_say_what_happened(desk, sentence):
    assert sentence in desk.text("findings")


def test_a_rate_is_of_cases_and_has_its_interval_count_and_errors(desk):
    # Four of twelve cases pass. By trials it would be 7/23, which is 30%.
    row = desk.text("results").split("vague")[1]
    assert "1 not answered 33% 14–61%" in row
    assert "7/23, averaged over 12 cases" in row


def test_the_wording_is_diffed_beside_the_broken_cases(desk):
    assert "<del>it" in desk.html
    assert "<ins>stuff" in desk.html
    assert "broken Question c0?" in desk.text("comparisons")


def test_sections_with_nothing_to_say_are_left_out(make):
    page = Page(make.run(make.experiment([make.case("a")]), lambda key: make.reply()))
    assert page.sections == ["findings", "results", "usage", "cases", "about"]


def test_a_run_of_errors_alone_claims_no_rate(make):
    experiment = make.experiment([make.case("a", "find")], ["original", "vague"])
    page = Page(make.run(experiment, lambda key: "HTTP 500"))
    assert "2 of 2 trials" in page.text("findings")
    assert "%" not in page.text("findings")
    assert "No case could be compared" in page.text("comparisons")


def test_an_unknown_cost_is_not_zero(desk):
    assert "unknown" in desk.text("usage")
    assert "$" not in desk.text("usage")


def test_a_notice_stands_at_the_figures_that_it_concerns(make):
    notices = (
        Notice(code="x", message="At the row.", model="beta", variant="vague"),
        Notice(code="x", message="At the model.", model="beta"),
        Notice(code="x", message="At the head.", model="gone"),
    )
    experiment = make.experiment([make.case("a")], ["vague", "original"], models=["alpha", "beta"])
    text = Page(make.run(experiment, lambda key: make.reply(), notices=notices)).text("results")
    order = ["At the head.", "alpha", "beta", "At the model.", "At the row."]
    assert sorted(order, key=text.index) == order
    assert text.rindex("vague") < text.index("At the row.") < text.rindex("original")
    assert text.count("At the") == 3


def test_each_suite_has_its_own_figures_and_its_labeller(make):
    experiment = make.experiment({"easy": [make.case("a")], "hard": [make.case("a", "find")]})
    easy, hard = experiment.suites
    experiment = experiment.replace(
        suites=(easy.model_copy(update={"labelled_by": "a model"}), hard)
    )
    sent = {"m": SentParams(params={"temperature": 0})}
    page = Page(
        make.run(experiment, lambda k: make.reply(), sent=sent, libraries={"litellm": "1.2"})
    )

    whole, easy, hard = page.text("results").split("this suite only")
    assert ("1/2" in whole, "1/1" in easy, "0/1" in hard) == (True, True, True)
    for fact in ("Labelled by: a model", "not stated", '{"temperature": 0}', "litellm 1.2"):
        assert fact in page.text("about")


def test_every_optional_section_renders_and_noise_is_no_finding(make):
    tools = make.tools(*"abcd")
    variants = ["original", "vague", "no-enums", "vague+no-enums", "distractors:2", "shuffle"]
    cases = [make.case(str(n), ("a", {"n": 1})) for n in range(3)]
    experiment = make.experiment(cases, variants, tools[:2], {"distractors:2": tools}, repair=1)
    wrong, right = (make.reply(("a", {"n": n}), prompt_tokens=9) for n in ("one", 1))
    page = Page(make.run(experiment, lambda k: [wrong, right] if "no-enums" in k[2] else right))

    assert {"effects", "catalogue", "position", "repair"} <= set(page.sections)
    assert "+100.0" in page.text("effects")
    assert "helped" not in page.text("findings")
    assert "favours" not in page.text("findings")
    assert "recovered 3 of 3 retried trials with no-enums" in page.text("findings")


def test_markup_stays_text(markup_run, markup):
    page = Page(markup_run)
    tags = [tag for tag, _ in page.elements]
    assert ("img" not in tags, tags.count("script")) == (True, 2)
    assert not [name for _, attrs in page.elements for name in attrs if name.startswith("on")]
    assert markup in page.text("results")
    assert json.loads("".join(page.parts["data"]))["cases"][0]["question"] == f"question {markup}"
    assert page.html.encode().count(b"<!--") == 0


def test_nothing_is_loaded_from_elsewhere_and_no_link_is_dead(desk):
    ids = {attrs.get("id") for _, attrs in desk.elements}
    assert not [attrs for _, attrs in desk.elements if "src" in attrs]
    targets = {attrs["href"].split("?")[0] for _, attrs in desk.elements if "href" in attrs}
    assert targets - {f"#{id}" for id in ids} == {"data:,"}


def test_a_huge_reply_is_cut_and_says_so(make):
    experiment = make.experiment([make.case("a")])
    page = Page(make.run(experiment, lambda key: make.reply(text="x" * 1_000_000)))
    assert f"{1_000_000 - MAX_TEXT_LENGTH:,} more characters" in page.html
    assert len(page.html) < 100_000


def test_a_shard_says_that_it_is_one(desk_run):
    run = replace(desk_run, manifest=desk_run.manifest.model_copy(update={"shard": (1, 4)}))
    assert "shard 1 of 4" in Page(run).text("findings")


def test_a_shard_counts_only_its_own_cases(make):
    cases = [make.case(str(n), forbid=("cancel",)) for n in range(8)]
    variants = ["original", "vague", "no-enums", "vague+no-enums"]
    experiment = make.experiment({"a": cases, "b": cases}, variants)
    whole = make.run(experiment, lambda key: make.reply(), shard=(1, 4))
    page = Page(replace(whole, results=[r for r in whole.results if r.trial.case_id in "04"]))
    assert "which leaves 2 independent groups" in page.text(None)
    assert "4 cases forbid a tool." in page.text("findings")
    assert page.text("results").count("this suite only, 2 cases") == 2
    assert "left out" not in page.text("effects")


def test_a_gap_between_models_is_called_untested(make, desk):
    experiment = make.experiment([make.case("a")], models=["old", "new"])
    run = make.run(experiment, lambda key: make.reply(*["find"] * (key.model == "old")))
    assert "between models is not tested" in Page(run).text("findings")
    assert "between models" not in desk.text("findings")


def test_a_flip_under_shuffle_is_not_put_down_to_chance_alone(make, desk):
    experiment = make.experiment([make.case("a")], ["shuffle"], repeats=2)
    run = make.run(experiment, lambda key: make.reply(*["find"] * key.repeat))
    assert "in a different order" in Page(run).text("flips")
    assert "in a different order" not in desk.text("flips")


def test_the_matrix_rounds_large_counts_and_has_room_for_wide_letters(make):
    name = "查询天气" * 3
    tools = make.tools(name, "b")
    experiment = make.experiment([make.case("a", name)], tools=tools)
    run = make.run(experiment, lambda key: make.reply("b"))
    page = Page(replace(run, results=run.results * 1999))
    assert "called b: 1,999 trials 2k" in page.text("mistakes")
    left = re.search(r'<g transform="translate\((\d+)', page.html)[1]
    assert int(left) > 14 * len(name)


def test_the_table_of_sections_and_their_templates_agree():
    templates = Path(whichtool.report.__file__).parent / "templates" / "sections"
    assert {path.name for path in templates.iterdir()} == {
        f"{section.id}.html.j2" for section in SECTIONS
    }


def test_every_failure_code_is_explained():
    assert set(FAILURE_MEANINGS) == set(get_args(Failure))


def test_the_shipped_suites_take_under_a_megabyte_per_thousand_trials():
    run = shipped_run(600)
    assert len(report_page(run).encode()) < 1000 * len(run.results)


def test_cases_that_do_not_fit_a_version_are_noted_at_its_rate(make):
    experiment = make.experiment([make.case("a", "find"), make.case("b")], ["git:main"])
    view = experiment.views[0].model_copy(update={"unfit": {"a": "no tool find"}})
    page = Page(make.run(experiment.replace(views=(view,)), lambda key: make.reply()))
    assert "includes 1 case whose expected calls cannot be made" in page.text("results")


def test_a_diff_of_two_models_opens_with_the_verdict_and_names_each_once(make, tmp_path):
    experiment = make.experiment([make.case(str(n)) for n in range(8)], models=["old", "new"])
    run = make.run(experiment, lambda key: make.reply(*["find"] * (key.model == "old")))
    diff(run, before_model="old", after_model="new", out=tmp_path / "diff")
    html = (tmp_path / "diff" / "report.html").read_text(encoding="utf-8")
    assert re.findall("<strong>(.*?)</strong>", html) == ["new is better than old"]


def test_mix_ups_are_those_of_the_side_after(make):
    cases = [make.case(str(n), "find") for n in range(8)]
    experiment = make.experiment(cases, ["original", "plainer"])
    run = make.run(experiment, lambda k: make.reply("book" if k.variant == "original" else "find"))
    opening = Page(run).text("findings")
    assert "The model confused" not in opening
    assert "find and book are no longer confused. They were confused in 8 trials before" in opening


def test_a_mean_over_cases_never_stands_as_a_share_of_trials(make):
    """One case is repaired in its only try, and another in none of four."""
    cases = [make.case(name, ("find", {"n": 1})) for name in "ab"]
    wrong, right = (make.reply(("find", {"n": n})) for n in ("one", 1))
    script = {"a": [[wrong, right], right, right, right], "b": [[wrong, wrong]] * 4}
    experiment = make.experiment(cases, repeats=4, repair=1)
    run = make.run(experiment, lambda key: script[key.case_id][key.repeat])
    page = Page(run)
    assert "Repair recovered 1 of 5 retried trials." in page.text("findings")
    assert "1 of 5 trials 50% 9–91% 1/5, averaged over 2 cases" in page.text("repair")
    assert "50% (1/5, averaged over 2 cases;" in rate_text(rate(run.results, "repaired"))
