"""The report in headless Chromium. Any console error or network request fails a test."""

import shutil

import pytest

from report_size import CHROMIUM_FLAGS
from whichtool.report.run.folder import report_page

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    page, path, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))

    def show(run, fragment=""):
        path.write_text(report_page(run), encoding="utf-8")
        page.goto(path.as_uri() + fragment)
        return page

    yield show
    page.close()
    assert trouble == []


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
        (".finding:has-text('confused most') a", "16 trials in 8 cases"),
        (".alert:has-text('forbidden') a", "1 trial in 1 case"),
        (".matrix a[href*='expected=find&called=book']", "16 trials in 8 cases"),
        ("#mistakes a:has(code:text-is('n'))", "1 trial in 1 case"),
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
    expect(page.locator(".trial[open]")).to_contain_text("Ninety, surely.")
    expect(page.locator(".case > summary")).to_be_in_viewport()


def test_a_case_opens_by_keyboard(show, desk_run):
    page = show(desk_run)
    page.keyboard.press("/")
    page.keyboard.type("book")
    listed(page, "16 trials in 8 cases")
    for _ in range(page.locator("#filters select").count() + 2):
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
        expect(trial.locator(".tools code")).to_have_text([t.name for t in experiment.shown(key)])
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


def test_a_phone_never_scrolls_sideways(show, desk_run):
    page = show(desk_run, "#cases?case=c9")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
