"""The manual covers every command and name, its examples load, and its links lead somewhere."""

import re

import pytest

import whichtool
from manual import PAGES, ROOT, example_files, shell_lines
from whichtool.cli import COMMANDS
from whichtool.variants.steps import STEPS


def test_every_command_is_shown():
    lines = (line.split() for text in PAGES.values() for line in shell_lines(text))
    shown = {words[1] for words in lines if words[:1] == ["whichtool"]}
    assert shown >= {name for group in COMMANDS.values() for name in group}


def test_every_step_is_documented():
    text = PAGES[ROOT / "docs/variants.md"]
    assert [name for name in STEPS if not re.search(f"`{name}[`:]", text)] == []


def test_the_example_files_load_without_warnings(write):
    paths = [write(*entry) for entry in example_files().items()]
    library = [path for path in paths if path.stem in ("library", "loans", "renewals")]
    assert len(library) == 5
    for path in library:
        assert whichtool.show(path)
        assert path.parent.name != "suites" or whichtool.load_suite(path).warnings == ()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_public_name_exists_and_is_documented():
    for name in whichtool.__all__:
        assert callable(getattr(whichtool, name))
        assert f"`{name}" in PAGES[ROOT / "docs/python.md"]
