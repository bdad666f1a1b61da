"""The manual's examples load, its commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

import whichtool
from whichtool.cli import COMMANDS, build_app

ROOT = Path(__file__).resolve().parent.parent
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PAGES = dict(sorted(PAGES.items()))


def blocks(language):
    pattern = rf"^```{language}\n(.*?)^```"
    return [block for text in PAGES.values() for block in re.findall(pattern, text, re.S | re.M)]


def commands():
    lines = (line for block in blocks("sh") for line in block.replace("\\\n", " ").splitlines())
    found = (re.search(r"^(?:\w+=\S+ )*(?:\.venv/bin/)?whichtool ([^|>]*)", line) for line in lines)
    return [shlex.split(each[1], comments=True) for each in found if each]


def test_every_command_is_shown_and_every_shown_command_parses():
    app = build_app()
    for command in commands():
        app.parse_args(command, exit_on_error=False)
    assert {command[0] for command in commands()} >= {
        n for group in COMMANDS.values() for n in group
    }


def test_the_example_files_load_without_warnings(write):
    named = (re.match(r"# (\w+/\w+\.yaml)\n", block) for block in blocks("yaml"))
    paths = [write(found[1], found.string) for found in named if found]
    library = [path for path in paths if path.stem in ("library", "loans")]
    assert len(library) == 4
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
