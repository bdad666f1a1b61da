"""Reading folders of Agent Skills."""

import os
from pathlib import Path

import pytest

from whichtool.loading.tools import load_tools
from whichtool.types.settings import SourceOptions
from whichtool.util.errors import InputError

GOOD = "---\ndescription: Fills forms.\n---\n"


@pytest.mark.parametrize(
    ("front_matter", "description"),
    [
        ("description: Use when: asked", "Use when: asked"),
        (
            "description: Fills forms.\n  Use when: asked\n\n  twice",
            "Fills forms. Use when: asked twice",
        ),
        ("description:\n  Use when: asked", "Use when: asked"),
        ("description: >-\n  Use when:\n  asked\nargument-hint: [a] [b]", "Use when: asked"),
        ("description: |\n  One\n  ---\n  two", "One\n---\ntwo"),
        ("description: [Beta] Fills forms", "[Beta] Fills forms"),
        ("description: `pdf` forms", "`pdf` forms"),
        ('description: "Fill" or "sign" a form', '"Fill" or "sign" a form'),
        ("description: 'The user's forms'", "The user's forms"),
        ("description: 1.10\nmetadata:\n\tauthor: me", "1.10"),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n")])
def test_front_matter_loads_as_authors_write_it(write, front_matter, description, saved):
    write("skills/a/SKILL.md", saved(f"---\nname: pdf\n{front_matter}\n--- \nBody\n---\nx: y\n"))
    [skill] = load_tools(["skills:skills"]).tools
    assert (skill.name, skill.description, skill.is_skill) == ("pdf", description, True)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# Forms\n", 1, "between two lines of `---`"),
        ("---\ndescription: Never closed\n", 1, "between two lines of `---`"),
        ("---\nhint: a: b\n  c\ndescription: [a, b]\n---\n", 4, "must be text"),
        ("---\ndescription: A\ndescription: B\n---\n", 3, "already set on line 2"),
        ('---\ndescription: "Open\n---\n', 3, "not valid YAML"),
        (b"---\ndescription: Caf\xe9\n---\n", 2, "not UTF-8"),
    ],
)
def test_an_unreadable_skill_is_named_and_can_be_left_out(write, text, line, cause):
    write("skills/good/SKILL.md", GOOD)
    file = write("skills/bad/SKILL.md", text)
    with pytest.raises(InputError) as caught:
        load_tools(["skills:skills"])
    [problem] = caught.value.problems
    assert (problem.file, problem.line) == (str(file), line)
    assert cause in problem.message
    [skill] = load_tools(["skills:skills"], SourceOptions(exclude=["bad"])).tools
    assert skill.name == "good"


def test_only_the_folders_own_skills_are_read(write):
    for folder in ("skills/.claude/a", "skills/.claude/a/example", "skills/node_modules/b", "out"):
        write(f"{folder}/SKILL.md", GOOD)
    write("skills/blank/SKILL.md", "---\nname: blank\n---\n")
    write("skills/lower/skill.md", GOOD)
    links = {
        "loop": ".",
        "itself": "itself",
        "again": ".claude/a",
        "outside": "../out",
        "file/SKILL.md": "../../out/SKILL.md",
        "knot/SKILL.md": "SKILL.md",
    }
    for name, target in links.items():
        Path("skills", name).parent.mkdir(exist_ok=True)
        Path("skills", name).symlink_to(target)
    Path("skills/pipe").mkdir()
    os.mkfifo("skills/pipe/SKILL.md")
    toolset = load_tools(["skills:skills"])
    assert [skill.name for skill in toolset.tools] == ["a"]
    named = {Path(warning.file).parts[1] for warning in toolset.warnings}
    assert named == {"blank", "lower", "outside", "file", "knot", "pipe"}
