"""The instructions for a coding agent, which are kept as an Agent Skill."""

from importlib.resources import files
from pathlib import Path

from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text, write_file

SKILL_NAME = "whichtool"


def _skill() -> str:
    return (files("whichtool.features.explain") / "guide.md").read_text("utf-8")


def guide() -> str:
    """The instructions for a coding agent, as Markdown."""
    return _skill().split("---\n", 2)[2].lstrip()


def install_guide(folder: Path | str) -> Path:
    """Write the guide as the skill `whichtool` in a folder of skills, and return its file.

    A skill's folder must have the skill's name. A file with other content is never replaced.
    """
    folder = Path(folder).expanduser()
    path = (folder if folder.resolve().name == SKILL_NAME else folder / SKILL_NAME) / "SKILL.md"
    if not path.is_file():
        write_file(path, _skill())
    elif read_text(path).splitlines() != _skill().splitlines():
        message = (
            "already exists with different content, so it was not replaced. Delete it, and run "
            "this command again."
        )
        raise InputError(Problem(message, str(path)))
    return path
