"""The pages of the manual, and the blocks of code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = {
    page: page.read_text("utf-8")
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(text):
    """Each as its language and its text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)


def shell_lines(text):
    scripts = (block.replace("\\\n", " ") for language, block in blocks(text) if language == "sh")
    return [line for script in scripts for line in script.splitlines()]


def example_files():
    """By path, the blocks whose first line is a comment that names a file."""
    every = (block for text in PAGES.values() for _, block in blocks(text))
    named = (re.match(r"# ([\w/]+\.(?:yaml|py))\n", block) for block in every)
    return {found[1]: found.string for found in named if found}
