"""The three rules of every page, checked in Chromium over all its links, at a phone's width.

1. A number that is clicked is listed, or the list says how the two differ.
2. The address is the view, so Back, a reload and a copied link agree.
3. Nothing scrolls sideways.
"""

import re
from html import escape
from pathlib import Path
from urllib.parse import parse_qs, urldefrag, urljoin

import pytest

pytestmark = pytest.mark.browser

REPORTS = ["plain", "everything", "hidden", "compare", "models", "diff", "blame"]
REPORTS += ["crowded", "skills", "risky", "passed", "incomplete", "failed"]
PHONE = 360


@pytest.fixture
def load(tab, tmp_path):
    """Opens an address afresh, in a frame: there a change of address costs the browser less."""
    tab.add_init_script(path=Path(__file__).with_name("walk.js"))

    def load(address):
        holder = tmp_path / "holder.html"
        holder.write_text(f'<iframe width={PHONE} height=740 src="{escape(address)}"></iframe>')
        tab.goto(holder.as_uri())
        return tab.frames[-1]

    return load


def scoped_links(page):
    """The links in the mistakes panel of each variant."""
    found = []
    for scope in range(1, page.locator("#scope option").count()):
        page.evaluate("visit", f"#mistakes?scope={scope}")
        found += page.evaluate("links('#panel')")
    return found


def walk(page, links, back):
    hashes = list(dict.fromkeys(href for href, _ in links))
    seen = page.evaluate("([hashes, back]) => walk(hashes, back)", [hashes, back])
    return dict(zip(hashes, seen, strict=True))


def unlisted(text, status):
    """The counts in a link's text that the list does not give. Shares and points are no counts."""
    text = re.sub(r"[<>]?\d+–[<>]?\d+%|[<>]?\d+%|[-+]?\d+\.\d+", "", text.replace(",", ""))
    text, status = (
        re.sub(r"(\d+)/(\d+)", r"\1 of \2", " ".join(text.split())),
        status.replace(",", ""),
    )
    nouns = "cases?|trials?|broken|fixed|flips?|forbidden|regressed|steady|worse|better"
    counts = re.findall(rf"\d+(?: of \d+| (?:{nouns})\b)?", text)
    return [
        c for c in counts if not re.search(rf"\b{c}\b", status) and not re.fullmatch(r"0 \D+", c)
    ]


def test_the_check_of_numbers_can_fail():
    assert unlisted("13", "11 trials in 5 cases") == ["13"]
    assert unlisted("See the 11 cases", "11 trials in 5 cases") == ["11 cases"]
    assert unlisted("14% 7–26% 7/50", "55 trials. Passed: 7 of 62 trials") == ["7 of 50"]
    assert unlisted("14% 7–26% 7/50", "43 trials. Passed: 7 of 50 trials") == []


@pytest.mark.parametrize("kind", REPORTS)
def test_every_link_keeps_the_rules(load, gallery, kind):
    page = load(address := gallery[kind].as_uri())
    links, scoped = page.evaluate("links('main')"), scoped_links(page)
    seen = walk(page, links, back=True)
    assert len(seen) > 10
    assert [href for href, visit in seen.items() if visit["back"] != visit["there"]] == []

    seen |= walk(page, scoped, back=False)
    assert [href for href, visit in seen.items() if visit["width"] > PHONE] == []
    ids, wrong = page.evaluate("[...document.querySelectorAll('[id]')].map((e) => '#' + e.id)"), []
    for href, text in (*links, *scoped):
        there = seen[href]["there"]
        status = there["status"] if href.startswith("#cases?") else ""
        arrives = f" in {there['cases']:,} case" in status if status else href in ids
        if not arrives or unlisted(text, status):
            wrong.append((href, text, status))
    assert wrong == []
    page.evaluate("visit", "#findings")
    assert page.evaluate("sideways()") == []

    # A fresh load is slow, so it is tried on the address with the most filters.
    href = max(seen, key=lambda href: len(parse_qs(href)))
    assert load(address + href).evaluate("view()") == seen[href]["there"]


def test_every_link_of_the_history_leads_to_trials_of_its_run(load, gallery):
    page = load(address := gallery["history"].as_uri())
    assert page.evaluate("sideways()") == []
    targets = {}
    for href, text in page.evaluate("links('main')"):
        report, fragment = urldefrag(urljoin(address, href))
        targets.setdefault(report, []).extend([("#" + fragment, text)] if fragment else [])
    assert len(targets) == 8
    for report, links in targets.items():
        assert all(visit["there"]["cases"] for visit in walk(load(report), links, False).values())
