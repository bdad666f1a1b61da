"""The three rules of every page, checked in Chromium over all its links, at a phone's width.

1. A number that is clicked is listed, or the list says how the two differ.
2. The address is the view, so Back, a reload and a copied link agree.
3. Nothing scrolls sideways.
"""

import re
from pathlib import Path
from urllib.parse import parse_qs, urldefrag, urljoin

import pytest

pytestmark = pytest.mark.browser

REPORTS = ["plain", "everything", "hidden", "compare", "models", "diff", "blame"]
REPORTS += ["passed", "incomplete", "failed"]
PHONE = 360


@pytest.fixture
def phone(tab):
    tab.set_viewport_size({"width": PHONE, "height": 740})
    tab.add_init_script(path=Path(__file__).with_name("walk.js"))
    return tab


def every_link(page):
    """Those of the mistakes of each variant too."""
    found = page.evaluate("links()")
    for scope in range(1, page.locator("#scope option").count()):
        page.evaluate("visit", f"#mistakes?scope={scope}")
        found += page.evaluate("links()")
    return list(dict.fromkeys(map(tuple, found)))


def unlisted(text, said):
    """The counts in a link's text that the list does not give. Shares and points are no counts."""
    text = re.sub(r"[<>]?\d+–[<>]?\d+%|[<>]?\d+%|[-+]?\d+\.\d+", "", text.replace(",", ""))
    text, said = re.sub(r"(\d+)/(\d+)", r"\1 of \2", " ".join(text.split())), said.replace(",", "")
    nouns = "cases?|trials?|broken|fixed|flips?|forbidden|regressed|steady|worse|better|stolen"
    counts = re.findall(rf"\d+(?: of \d+| (?:{nouns})\b)?", text)
    return [c for c in counts if not re.search(rf"\b{c}\b", said) and not re.fullmatch(r"0 \D+", c)]


def test_the_check_of_numbers_can_fail():
    assert unlisted("13", "11 trials in 5 cases") == ["13"]
    assert unlisted("See the 11 cases", "11 trials in 5 cases") == ["11 cases"]
    assert unlisted("14% 7–26% 7/50", "55 trials. Passed: 7 of 62 trials") == ["7 of 50"]
    assert unlisted("14% 7–26% 7/50", "43 trials. Passed: 7 of 50 trials") == []


@pytest.mark.parametrize("kind", REPORTS)
def test_every_link_keeps_the_rules(phone, gallery, kind):
    address = gallery[kind].as_uri()
    phone.goto(address)
    links = every_link(phone)
    hashes = list(dict.fromkeys(href for href, _ in links))
    seen = dict(zip(hashes, phone.evaluate("walk", hashes), strict=True))
    assert len(hashes) > 10

    for href, text in links:
        there = seen[href]["there"]
        assert seen[href]["back"] == there, href
        assert seen[href]["width"] <= PHONE, href
        if href.startswith("#cases?"):
            assert f" in {there['cases']:,} case" in there["said"], href
            assert unlisted(text, there["said"]) == [], (href, text, there["said"])
        else:
            assert phone.locator(href).count() == 1
            assert unlisted(text, "") == [], (href, text)

    assert phone.evaluate("visit('#findings').then(sideways)") == []

    # A fresh load is slow, so it is tried on one address for each filter.
    by_filter = {name: href for href in hashes for name in parse_qs(href.partition("?")[2])}
    for href in {*by_filter.values()}:
        phone.goto("about:blank")
        phone.goto(address + href)
        assert phone.evaluate("view()") == seen[href]["there"], href


def test_every_link_of_the_history_leads_to_trials_of_its_run(phone, gallery):
    phone.goto(address := gallery["history"].as_uri())
    assert phone.evaluate("sideways()") == []
    targets = {}
    for href, _ in phone.evaluate("links()"):
        report, fragment = urldefrag(urljoin(address, href))
        targets.setdefault(report, set()).update(["#" + fragment] if fragment else [])
    assert len(targets) == 8
    for report, hashes in targets.items():
        phone.goto(report)
        assert all(each["there"]["cases"] for each in phone.evaluate("walk", list(hashes)))
