"""The report in headless Chromium. Any console error or network request fails a test."""

import re
from unicodedata import normalize

import pytest

from whichtool.report.folder import report_page
from whichtool.types.suite import Case, ExpectedCall, Step

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.browser


@pytest.fixture
def show(tab, tmp_path):
    def show(run, fragment=""):
        path = tmp_path / "report.html"
        path.write_text(report_page(run), encoding="utf-8")
        tab.goto(path.as_uri() + fragment)
        return tab

    return show


def listed(page, text):
    expect(page.locator("#count")).to_have_text(text)


def test_filters_and_search_narrow_the_cases(show, desk_run):
    page = show(desk_run)
    listed(page, "48 trials in 12 cases")
    page.select_option("[name=outcome]", "failed")
    listed(page, "18 trials in 10 cases")
    page.select_option("[name=tag]", "odd")
    listed(page, "9 trials in 5 cases")
    page.fill("#search", "NINETY surely")
    listed(page, "1 trial in 1 case")
    page.reload()
    listed(page, "1 trial in 1 case")
    page.fill("#search", "nowhere")
    listed(page, "No trial matches.")
    page.click("#clear")
    listed(page, "48 trials in 12 cases")


@pytest.mark.parametrize(
    ("figure", "count"),
    [
        ("#results tr:has-text('vague') .lead a", "16 trials in 8 cases"),
        ("#results a:text('not answered')", "1 trial in 1 case"),
        (".finding:has-text('argument n of find') a", "1 trial in 1 case"),
        (".alert:has-text('forbidden') a", "1 trial in 1 case"),
        (".matrix a[href*='expected=find&called=book']", "16 trials in 8 cases"),
        ("#mistakes tr:has(code:text-is('n')) a", "1 trial in 1 case"),
        ("#comparisons a:text('All 8 broken cases')", "32 trials in 8 cases"),
        ("#flips a:text('in all')", "4 trials in 2 cases"),
        ("#comparisons .changes a:text('Question c0?')", "4 trials in 1 case"),
    ],
)
def test_a_figure_leads_to_its_trials(show, desk_run, figure, count):
    page = show(desk_run)
    page.locator(figure).first.click()
    listed(page, count)
    expect(page.locator("#search")).to_be_in_viewport()


def test_mistakes_can_be_shown_for_one_variant(show, desk_run):
    page = show(desk_run)
    page.select_option("#scope", "original")
    expect(page.locator("#panel")).not_to_contain_text("wrong_tool")
    page.click("#panel .matrix a.right")
    listed(page, "24 trials in 12 cases")
    page.select_option("#scope", index=0)
    expect(page.locator("#panel")).to_contain_text("wrong_tool")


def test_a_link_opens_a_case_with_expected_before_actual(show, desk_run):
    page = show(desk_run, "#cases?suite=desk&case=c9")
    expect(page.locator(".trial[open] .wrong > *")).to_have_text(["✗ n", "9", "90"])
    expect(page.locator(".trial[open]").first).to_contain_text("Ninety, surely.")
    expect(page.locator(".case > summary")).to_be_in_viewport()


def test_a_case_opens_by_keyboard(show, desk_run):
    page = show(desk_run)
    page.keyboard.press("/")
    page.keyboard.type("book")
    listed(page, "16 trials in 8 cases")
    for _ in range(page.locator("#filters select, #counts a").count() + 2):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".case[open] .tool").first).to_have_text("✗ toolfindbook")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    listed(page, "4 trials in 1 case")


def test_a_trial_shows_its_steps_and_its_own_order_of_tools(show, make):
    case = make.case("x", ("a", {"n": 2**63 + 1}), allow={"b": "[]"})
    experiment = make.experiment([case], ["shuffle"], make.tools(*"abcdefg"), repeats=2, repair=1)
    replies = [make.reply("b"), make.reply(("a", {"n": "x"})), make.reply(("a", {"n": 2**63 + 1}))]
    page = show(make.run(experiment, lambda key: replies), "#cases?case=x")

    for key in experiment.trial_keys():
        trial = page.locator(".trial").nth(key.repeat)
        trial.locator(".shown > summary").click()
        expect(trial.locator(".tools code")).to_have_text(
            [t.name for t in experiment.shown_tools(key)]
        )
    steps = [
        "b({})",
        "result 1",
        'a({"n": "x"})',
        "result 2",
        "Repair 1",
        f'a({{"n": {2**63 + 1}}})',
    ]
    expect(trial.locator("h4, .turn pre")).to_have_text(["Transcript", *steps])
    expect(trial.locator(".wrong td").first).to_have_text(str(2**63 + 1))


@pytest.mark.parametrize(
    ("cases", "repeats", "item", "first", "then"),
    [(60, 1, ".case", 25, 50), (1, 90, ".trial", 40, 80)],
)
def test_show_more_is_in_the_address(cases, repeats, item, first, then, show, make):
    experiment = make.experiment(
        [make.case(f"c{n}", "find") for n in range(cases)], repeats=repeats
    )
    page = show(make.run(experiment, lambda key: make.reply("find")), "#cases")
    page.get_by_role("button", name="Show more").click()
    page.reload()
    expect(page.locator(item)).to_have_count(then)
    page.select_option("[name=outcome]", "passed")
    expect(page.locator(item)).to_have_count(first)
    page.go_back()
    expect(page.locator(item)).to_have_count(then)


def test_markup_stays_text(show, markup_run, markup):
    page = show(markup_run)
    page.locator("#results th a").last.click()
    listed(page, "2 trials in 1 case")
    page.select_option("#scope", index=2)
    expect(page.locator("#panel")).not_to_contain_text("not answered")
    page.locator("#panel .matrix a").first.click()
    listed(page, "1 trial in 1 case")
    page.click("#clear")
    while closed := page.locator("#list details:not([open]) > summary").all():
        closed[0].click()
        page.evaluate("new Promise(requestAnimationFrame)")
    for source in ("question", "history", "description", "reply"):
        expect(page.locator("#list")).to_contain_text(f"{source} {markup}")
    expect(page.locator("#list")).to_contain_text("\\u202e")
    expect(page.locator("img, #leak")).to_have_count(0)


def test_the_filter_of_a_failure_finds_it_behind_another(show, make):
    experiment = make.experiment([make.case(name, ("find", {"n": 1})) for name in "ab"])
    arguments = {"a": {"n": "one"}, "b": {"note": 5}}
    page = show(make.run(experiment, lambda key: make.reply(("find", arguments[key.case_id]))))
    page.select_option("[name=failure]", "wrong_type")
    listed(page, "2 trials in 2 cases")
    expect(page.locator("#counts")).to_contain_text("is the main reason in 1 of them.")


def test_back_undoes_each_filter_and_a_whole_search(show, desk_run):
    page = show(desk_run)
    page.select_option("[name=outcome]", "failed")
    page.locator("#search").press_sequentially("ninety")
    listed(page, "1 trial in 1 case")
    page.click("#clear")
    for count, search in (("48 trials", ""), ("1 trial", "ninety"), ("18 trials", "")):
        expect(page.locator("#count")).to_contain_text(count)
        expect(page.locator("#search")).to_have_value(search)
        page.go_back()
    listed(page, "48 trials in 12 cases")
    assert page.url.endswith("report.html")


def test_the_address_holds_what_is_unfolded_and_whose_mistakes_are_shown(show, desk_run):
    page = show(desk_run)
    page.select_option("#scope", "original")
    page.click("#comparison-1 > summary")
    page.click(".case:has-text('Question c11?') > summary")
    expect(page).to_have_url(re.compile("open="))
    page.reload()
    expect(page.locator("#panel")).not_to_contain_text("wrong_tool")
    expect(page.locator(".case[open]")).to_contain_text("Question c11?")
    expect(page.locator("#comparison-1")).not_to_have_attribute("open", "")


def test_focus_never_hides_under_the_bar(show, desk_run):
    page = show(desk_run, "#cases")
    hidden = """() => document.activeElement.closest("section") !== null
        && document.activeElement.getBoundingClientRect().top
           < document.querySelector("nav").getBoundingClientRect().bottom - 1"""
    for _ in range(20):
        page.keyboard.press("Shift+Tab")
        assert not page.evaluate(hidden)


def test_a_comparison_lists_harm_first_with_both_sides_together(tab, gallery):
    tab.goto(gallery["compare"].as_uri() + "#cases")
    marks = tab.locator(".case .marks .badge").all_inner_texts()
    assert marks[0] == "broken"
    assert marks.index("fixed") == marks.count("broken")
    first = tab.locator(".case").first
    expect(first.locator(".versus")).to_have_text(re.compile("before ./2 → after ./2"))
    first.click()
    sides = ["before: original", "after: plainer+system:prompt.txt"]
    expect(first.locator(".trial[open] > summary > b")).to_have_text(sides)


def test_an_unanswered_repeat_is_not_shown_as_a_failure_of_its_side(show, desk_run):
    page = show(desk_run, "#cases?case=c11")
    expect(page.locator(".versus")).to_have_text("before 2/2 → after 1/1")


@pytest.mark.parametrize("kind", ["skills", "risky", "blame", "history"])
def test_the_keyboard_reaches_every_link_in_order_on_a_phone(tab, gallery, kind):
    tab.set_viewport_size({"width": 375, "height": 740})
    tab.goto(gallery[kind].as_uri())
    stops = tab.evaluate(
        """() => (window.stops = [...document.querySelectorAll("a[href], summary, select, input")]
            .filter((element) => element.tabIndex >= 0 && element.checkVisibility())).length"""
    )
    tab.evaluate(
        """() => { window.seen = []; addEventListener("keyup", () => {
            const element = document.activeElement, box = element.getBoundingClientRect();
            const isShown = box.bottom > 0 && box.top < innerHeight && box.right <= innerWidth;
            const isMarked = getComputedStyle(element).outlineStyle !== "none";
            seen.push(isShown && isMarked ? stops.indexOf(element) : element.outerHTML);
        }) }"""
    )
    for _ in range(stops):
        tab.keyboard.press("Tab")
    assert tab.evaluate("seen") == list(range(stops))


def test_a_transcript_shows_each_steps_expectation_and_the_one_that_failed(tab, make, tmp_path):
    find, book = (
        ((ExpectedCall(tool=n, args={"n": {"$one_of": [1, 2]}}),),) for n in ("find", "book")
    )
    steps = (
        Step(expect=find, results=("A17",)),
        Step(expect=((),), user="Go on."),
        Step(expect=book),
        Step(expect=book),
    )
    case = Case(id="x", question="Q?", expect=(find[0] + book[0] + book[0],), steps=steps)
    replies = [make.reply(("find", {"n": 1})), make.reply(), make.reply("cancel")]
    path = tmp_path / "report.html"
    path.write_text(report_page(make.run(make.experiment([case]), lambda key: replies)), "utf-8")
    tab.goto(path.as_uri())
    expect(tab.locator(".step > p")).to_have_text(
        [
            "Step 1 ✓ passed expects find(n: 1 or 2)",
            "Step 2 ✓ passed expects no call",
            "Step 3 ✗ failed expects book(n: 1 or 2)",
            "Step 4 not reached expects book(n: 1 or 2)",
        ]
    )
    expect(tab.locator(".step .turn > small")).to_have_text(
        ["model", "result", "model", "user", "✗ model"]
    )
    expect(tab.locator(".step.is-bad")).to_contain_text("cancel({})")


def test_a_call_at_the_wrong_step_is_marked_as_the_failure(show, make):
    find, book = (((ExpectedCall(tool=name),),) for name in ("find", "book"))
    steps = (Step(expect=find, results=("A17",)), Step(expect=book))
    case = Case(id="x", question="Q?", expect=(find[0] + book[0],), steps=steps)
    page = show(make.run(make.experiment([case]), lambda key: make.reply("book")))
    page.click(".shown > summary")
    expect(page.locator(".tools .badge")).to_have_text(["expected at step 1", "called by mistake"])
    expect(page.locator(".turn.failed")).to_contain_text("book({})")
    expect(page.locator(".trial .good")).to_have_count(0)


def test_the_view_survives_the_section_bar_a_reload_and_back(show, desk_run):
    page = show(desk_run)
    page.select_option("[name=variant]", "vague")
    page.fill("#search", "c3")
    page.locator(".trial > summary").last.press("Enter")
    page.locator(".trial > summary").first.press("Enter")
    expect(page).to_have_url(re.compile("shut="))

    def expect_the_same_view():
        listed(page, "2 trials in 1 case")
        expect(page.locator(".trial[open] > summary")).to_contain_text(["repeat 2"])
        expect(page.locator(".trial[open]")).to_have_count(1)

    page.reload()
    expect_the_same_view()
    expect(page.locator(".trial > summary").first).to_be_focused()
    page.locator("nav a:text('Results')").press("Enter")
    expect(page.locator("#results h2")).to_be_focused()
    expect(page.locator("#results h2")).to_be_in_viewport()
    expect_the_same_view()
    page.go_back()
    expect_the_same_view()
    expect(page.locator("nav a:text('Results')")).to_be_focused()


def test_an_unanswered_trial_is_found_by_its_expected_tool(show, desk_run):
    listed(show(desk_run, "#cases?outcome=error&expected=find"), "1 trial in 1 case")


@pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_search_ignores_how_korean_is_encoded(show, make, stored, typed):
    cases = [make.case("a", question=normalize(stored, "서울 날씨")), make.case("b")]
    page = show(make.run(make.experiment(cases), lambda key: make.reply()))
    page.fill("#search", normalize(typed, "날씨"))
    listed(page, "1 trial in 1 case")


def test_repaired_risky_and_known_failures_are_marked_in_the_list(show, make):
    find, cancel = make.tools("find", "cancel")
    tools = find, cancel.model_copy(update={"metadata": {"annotations": {"destructiveHint": True}}})
    cases = [make.case("a", ("find", {"n": 1})), make.case("b", "find", xfail="Too vague.")]
    repaired = [make.reply(("find", {"n": n})) for n in ("one", 1)]
    script = {"a": repaired, "b": make.reply("cancel")}
    experiment = make.experiment(cases, tools=tools, repair=1)
    page = show(make.run(experiment, lambda key: script[key.case_id]))
    marks = ["1 repaired", "✗ 1 failed", "1 risky", "known failure", "✗ 1 failed"]
    expect(page.locator(".marks .badge")).to_have_text(marks)
    page.click("#results a:text('1 trial with a risky call')")
    listed(page, "1 trial in 1 case")
    expect(page.locator(".trial > summary")).to_contain_text("risky call")


def test_another_part_shows_its_own_sentence_and_all_its_cases(tab, gallery):
    tab.goto(gallery["blame"].as_uri())
    tab.locator(".part:has-text('Handles the ticket.') a:has-text('worse without it')").click()
    expect(tab.locator("#within")).to_have_text("Cases of open_ticket: Handles the ticket.")
    tab.select_option("[name=within]", "open_ticket: Is quick.")
    expect(tab.locator("#within")).to_have_text("Cases of open_ticket: Is quick.")
    expect(tab.locator("#chips button")).to_have_count(0)
    expect(tab.locator(".case").first).to_be_visible()


def test_a_trial_lists_only_the_tools_that_were_found(tab, gallery):
    filters = "variant=host:claude-code&outcome=passed&expected=open_ticket"
    tab.goto(f"{gallery['hidden'].as_uri()}#cases?{filters}")
    tab.locator(".case").first.click()
    tab.click(".shown > summary")
    found = tab.locator(".searches code").inner_text().split(", ")
    expect(tab.locator(".searches q")).to_have_text("ticket")
    expect(tab.locator(".tools code b")).to_have_text(["search_tools", *found])


def test_a_part_opens_its_cases_with_the_call_with_and_without_it(tab, gallery):
    tab.goto(gallery["blame"].as_uri())
    tab.locator(".part:has-text('Handles the ticket.') a:has-text('worse without it')").click()
    case = tab.locator(".case:has-text('About the ticket of')").first
    case.click()
    expect(case.locator(".trial[open]")).to_have_count(2)
    kept, removed = case.locator(".trial[open]").all()
    expect(kept).to_contain_text(re.compile(r"passed.*with it.*open_ticket\(", re.DOTALL))
    expect(removed).to_contain_text(re.compile("failed.*without it.*expected open_ticket, got"))


def test_a_regressed_case_opens_with_its_confirmations(tab, gallery):
    tab.goto(gallery["failed"].as_uri())
    tab.locator(".story a").first.click()
    expect(tab.locator("#counts")).to_contain_text(
        re.compile(r"1 regressed.*includes \d+ confirmation runs")
    )
    expect(tab.locator(".case[open]")).to_contain_text("The case passed 5 of 5 before")
    with_confirmations = tab.locator("#count").inner_text()
    tab.click("a:text('Link to this case')")
    expect(tab).not_to_have_url(re.compile("within"))
    listed(tab, with_confirmations)
    tab.click("#clear")
    listed(tab, "39 trials in 39 cases")
