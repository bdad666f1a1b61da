"""Reading a folder of Agent Skills as tools without parameters.

Only the front matter of each `SKILL.md` is used. Nothing is run, and no link is followed out of
the folder.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from whichtool.types.base import Json
from whichtool.types.tool import (
    SKILL_KEY,
    SKILLS_PREFIX,
    WHEN_TO_USE_KEY,
    Tool,
    ToolDraft,
    ToolListing,
)
from whichtool.util.document import Document, parse_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text, resolve_from
from whichtool.util.text import literal

SKILL_FILE = "SKILL.md"

_SKIPPED_FOLDERS = {".git", "node_modules", ".venv"}
_TEXT_KEYS = ("name", "description", WHEN_TO_USE_KEY)
_FRONT_MATTER = re.compile(r"\s*^---[ \t]*\n.*?(?=^---[ \t]*$)", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+):(\s.*(?:\n+[ \t].*)*)", re.MULTILINE)
"""A top-level key, and its value with any indented lines that continue it."""


def is_skills(source: str) -> bool:
    return source.startswith(SKILLS_PREFIX)


def source_path(base: Path, source: str) -> Path:
    """The folder of a `skills:DIR` source, or the file of any other source that is a path."""
    return resolve_from(base, source.removeprefix(SKILLS_PREFIX).strip())


def resolve_source(base: Path, source: str) -> str:
    """Rewrite a source that a file in `base` names to start from the working directory."""
    return SKILLS_PREFIX * is_skills(source) + str(source_path(base, source))


def read_skills(folder: Path, label: Callable[[Path], str] = str) -> ToolListing:
    """The skills that a model may load, in the order of their paths. `label` names a file."""
    if not folder.is_dir():
        raise InputError(
            Problem("is not a folder. Pass the folder that contains the skills.", label(folder))
        )
    listing = ToolListing()
    files = list(_skill_files(folder, label, listing.warnings))
    if not files:
        message = f"has no {SKILL_FILE} at any depth. Pass the folder that contains the skills."
        raise InputError(*listing.warnings, Problem(message, label(folder)))
    for file in files:
        folder_name = Path(os.path.abspath(file)).parent.name
        try:
            listing.add(_read_skill(file, folder_name, label(file)))
        except InputError as error:
            problem = error.problems[0]
            fault = f"cannot be read: {problem.message}"
            placeholder = Tool(name=folder_name, metadata={SKILL_KEY: True})
            listing.drafts.append(ToolDraft(placeholder, label(file), problem.line, fault))
    return listing


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` is still in `folder` once links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _skill_files(
    root: Path, label: Callable[[Path], str], warnings: list[Problem]
) -> Iterator[Path]:
    """The walk follows no link to a folder. One that stays in `root` leads to nothing new."""

    def skip(path: Path, reason: str) -> None:
        warnings.append(Problem(f"is left out, as it {reason}", label(path)))

    def unreadable(error: OSError) -> None:
        skip(Path(error.filename), f"cannot be read: {error.strerror}.")

    outside = (
        "is a link that points outside the skills folder. Pass its target as another `skills:` "
        "source."
    )
    for parent, folders, files in os.walk(root, onerror=unreadable):
        if SKILL_FILE in files:
            folders.clear()  # They hold the skill's own resources, which may be examples of skills.
            file = Path(parent, SKILL_FILE)
            if file.is_symlink() and not is_inside(file, root):
                skip(file, outside)
            elif os.path.isfile(file):
                yield file
            else:
                skip(file, "is a broken link, or not a regular file.")
            continue
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        for path in (Path(parent, name) for name in folders):
            if path.is_symlink() and not is_inside(path, root):
                skip(path, outside)
        for name in files:
            if name.lower() == SKILL_FILE.lower():
                skip(Path(parent, name), f"is not named exactly {SKILL_FILE}. Rename it.")


def _read_skill(file: Path, folder_name: str, label: str) -> ToolListing:
    doc = _front_matter(read_text(file), label)
    if str(doc.data.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1"):
        return ToolListing()
    name, description, when_to_use = (_text(doc, key) for key in _TEXT_KEYS)
    name = name or folder_name
    line = doc.line(["description"])
    if not description:
        message = f"the skill {literal(name)} has no description, so it is left out. Add one."
        return ToolListing(warnings=[Problem(message, label, line, "no-description")])
    metadata: Json = {SKILL_KEY: True} | ({WHEN_TO_USE_KEY: when_to_use} if when_to_use else {})
    tool = Tool(name=name, description=description, metadata=metadata)
    return ToolListing([ToolDraft(tool, label, line)], warnings=doc.warnings)


def _front_matter(text: str, label: str) -> Document:
    """The match includes the opening `---`, so that line numbers are those of the file."""
    if not (found := _FRONT_MATTER.match(re.sub(r"\r\n?", "\n", text))):
        message = "it must start with its name and description between two lines of `---`."
        raise InputError(Problem(message, label, 1))
    doc = _as_written(found[0], label) or parse_document(_ENTRY.sub(_quoted, found[0]), label)
    if doc.problems:
        raise InputError(*doc.problems)
    if not isinstance(doc.data, dict):
        raise InputError(doc.problem([], "its front matter needs `name:` and `description:`."))
    return doc


def _as_written(text: str, label: str) -> Document | None:
    """The text as YAML, or None if it is invalid or a colon turns a description into a mapping."""
    with suppress(InputError):
        doc = parse_document(text, label)
        if isinstance(doc.data, dict) and dict not in (type(doc.data.get(k)) for k in _TEXT_KEYS):
            return doc
    return None


def _quoted(entry: re.Match[str]) -> str:
    """Clients accept unquoted text that YAML does not, as in `description: Use when: asked`."""
    key, value = entry[1], " ".join(entry[2].split())
    is_unclosed = value.startswith(("'", '"')) and value.count(value[0]) == 1
    if is_unclosed or value.startswith(("|", ">")) or _as_written(entry[0], ""):
        return entry[0]
    if value.startswith(("'", '"')) and value.endswith(value[0]):  # It has unescaped quotes inside.
        value = value[1:-1]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}" + "\n" * entry[0].count("\n")


def _text(doc: Document, key: str) -> str:
    value = doc.data.get(key)
    if key == WHEN_TO_USE_KEY and isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, list | dict):
        raise InputError(doc.problem([key], f"`{key}` must be text. Put quotes around it."))
    return "" if value is None else (doc.typed([key]) or str(value)).strip()
