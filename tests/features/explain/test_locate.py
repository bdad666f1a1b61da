"""Where a description is written, in projects as people keep them."""

import json
import subprocess
from pathlib import Path

import pytest

from whichtool.features.explain.locate import Locator
from whichtool.features.explain.sources import project_files
from whichtool.types.tool import Tool

TEXT = 'Look up the customer\'s order, in the café. Not for refunds or for "returns".'
ORDER, REFUND = Tool(name="get_order"), Tool(name="refund")
SOURCES = {
    "tools.yaml": """tools:
  - name: get_order
    description: >-
      Look up the customer's order, in the café.
      Not for refunds or for "returns".
""",
    "tools.json": json.dumps([{"name": "get_order", "description": TEXT}], indent=1),
    "docstring.py": '''@mcp.tool()
def get_order(id: int):
    """Look up the customer's order,
    in the café. Not for refunds or for "returns".

    Args:
        id: Its number.
    """
''',
    "decorator.py": """@mcp.tool(
    description=(
        "Look up the customer's "
        f"order, in the café.\\n"
        'Not for refunds or for "returns".'
    )
)
def get_order(id: int): ...
""",
    "src/index.ts": """server.registerTool(
  "get_order",
  { description: 'Look up the customer\\'s order, in the ' +
      `caf\\u00e9. Not for refunds or for "returns".` },
""",
    ".claude/skills/get-order/SKILL.md": f"---\nname: get-order\ndescription: {TEXT}\n---\n",
}


def place(text, tool=ORDER, parameter=None, suites=()):
    found = Locator(project_files(None, suites), [ORDER, REFUND]).locate(tool, text, parameter)
    return found and (found.path.relative_to(Path.cwd()).as_posix(), found.line, found.found)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SOURCES)
def test_the_text_is_found_however_it_is_quoted_and_wrapped(write, name, newline):
    write(name, SOURCES[name].replace("\n", newline))
    line = next(n for n, text in enumerate(SOURCES[name].split("\n"), 1) if "Look up" in text)
    assert place(TEXT) == (name, line, "text")


def test_copies_are_never_named_even_when_the_source_is_gone(write):
    code, tools = SOURCES["src/index.ts"], SOURCES["tools.yaml"]
    subprocess.run(["git", "init", "-q"], check=True)
    write(".gitignore", "lib/\n")
    for name in ("dist/a.js", "lib/a.js", "node_modules/x/a.js", ".venv/a.py", "a.min.js"):
        write(name, code)
    write("night/run.json", SOURCES["tools.json"])
    write("tool_defs/shop.yaml", f"copy_of: mcp:node dist/a.js\n{tools}")
    write("suite.yaml", "tools: tool_defs/shop.yaml\ncases: []\n")
    write("held.yaml", f"held_out_id: x\n{tools}")
    write("baseline.json", {"format": "whichtool baseline", "description": TEXT})
    write("README.md", f"get_order: {TEXT}")
    assert place(TEXT, suites=["suite.yaml"]) is None
    write("a.test.ts", code)
    write("src/index.ts", code)
    assert place(TEXT, suites=["suite.yaml"]) == ("src/index.ts", 3, "text")


def test_a_text_that_tools_share_is_placed_at_its_own_tool(write):
    entry = "- name: {}\n  description: Gets data.\n  parameters:\n    properties:\n      id:\n"
    entry += "        description: The id.\n"
    write("tools.yaml", entry.format("get_order") + entry.format("refund"))
    write("other.py", 'get_order("Gets database rows.")')
    lines = [place("Gets data.", tool)[1] for tool in (ORDER, REFUND)]
    lines += (place("The id.", tool, "id")[1] for tool in (ORDER, REFUND))
    assert lines == [2, 8, 6, 12]


def test_an_openapi_description_is_found_without_its_summary(write):
    write(
        "api.yaml",
        "get:\n  summary: Get order\n  operationId: get_order\n  description: Shows one.",
    )
    assert place("Get order\n\nShows one. ") == ("api.yaml", 4, "text")


def test_the_skills_that_the_suite_names_win_over_an_installed_copy(write):
    for folder in (".claude/skills", "skills"):
        write(f"{folder}/get-order/SKILL.md", SOURCES[".claude/skills/get-order/SKILL.md"])
    write("suite.yaml", {"tools": "skills:skills", "cases": []})
    assert place(TEXT, suites=["suite.yaml"]) == ("skills/get-order/SKILL.md", 3, "text")


def test_a_missing_or_edited_text_gives_the_definition_and_not_an_old_copy(write):
    write("shop.py", 'import os\n\ndef get_order(\n    id: int,\n):\n    """New words."""\n')
    write("tests/test_shop.py", f"assert get_order.__doc__ == {TEXT!r}")
    assert place(TEXT) == ("shop.py", 3, "definition")
    assert place("", parameter="id") == ("shop.py", 4, "definition")
