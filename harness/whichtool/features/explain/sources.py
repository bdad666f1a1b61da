"""Which of a project's files may hold the wording of its tools.

Build output, dependencies, reports and whichtool's own copies repeat that wording, but an edit
there would change nothing, so they are left out.
"""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from whichtool.loading.copies import copied_source
from whichtool.store.runs import MANIFEST
from whichtool.util.document import read_document
from whichtool.util.errors import InputError
from whichtool.util.files import read_text, resolve_from
from whichtool.wire.untyped import as_dict

_CODE = [
    *(".py", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"),
    *(".go", ".rs", ".java", ".kt", ".cs", ".rb", ".php", ".swift"),
]
_DATA = [".yaml", ".yml", ".json", ".toml"]
_PROSE = [".md", ".txt"]
_GENERATED_FOLDERS = {
    *("node_modules", "site-packages", "vendor", "venv", "__pycache__"),
    *("dist", "build", "out", "target", "coverage", "reports"),
}
_GENERATED_MARKERS = (MANIFEST, "comparison.json", "pyvenv.cfg")
"""A folder with one of these files is a run, a diff or a virtual environment."""
_GENERATED_ENDINGS = (".min.js", ".d.ts", "-lock.json", "-lock.yaml")
_SECONDARY = re.compile(
    r"(^|/)(_*tests?_*|docs?|fixtures|__snapshots__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$"
)
_STORED = re.compile(r"""\b(copy_of|held_out_id)["']?\s*:|"format":\s*"whichtool""")
_CASES = re.compile(r"""^(cases|\s*"cases")\s*:""", re.MULTILINE)


@dataclass(frozen=True)
class SourceFile:
    path: Path
    text: str
    rank: int
    """Of files with the same wording, the one with the lowest rank is most likely its source."""
    is_prose: bool


def project_files(run_folder: Path | None, suite_files: Sequence[str]) -> list[SourceFile]:
    """`suite_files` are the run's suites, relative to the folder in which it was started."""
    start = _start_folder(run_folder, suite_files)
    root = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)
    suites = [(start / file).resolve() for file in suite_files]
    named = {path for suite in suites for path in (suite, *_tool_files(suite))}
    files = []
    for path in sorted({*_candidates(root), *named}):
        if path.is_file() and (text := _source_text(path, is_suite=path in suites)):
            is_prose = path.suffix in _PROSE and path.name != "SKILL.md"
            if path in named:
                rank = 0
            elif is_prose or _SECONDARY.search(path.relative_to(root).as_posix()):
                rank = 3
            else:
                rank = 2 if path.suffix in _DATA else 1
            files.append(SourceFile(path, text, rank, is_prose))
    return files


def _start_folder(run_folder: Path | None, suite_files: Sequence[str]) -> Path:
    folders = [Path.cwd().resolve(), *(run_folder.resolve().parents if run_folder else ())]
    having = (f for f in folders if suite_files and (f / suite_files[0]).is_file())
    return next(having, folders[0])


def _tool_files(suite: Path) -> list[Path]:
    """The files that a suite names under `tools`. Nothing else of it is loaded."""
    try:
        tools = as_dict(read_document(suite).data).get("tools")
    except InputError:
        return []
    names = tools if isinstance(tools, list) else [tools]
    paths = [
        resolve_from(suite.parent, name.removeprefix("skills:")).resolve()
        for name in names
        if isinstance(name, str)
    ]
    return [
        file for path in paths for file in (path.rglob("SKILL.md") if path.is_dir() else [path])
    ]


def _candidates(root: Path) -> Iterator[Path]:
    ignored = _ignored_by_git(root)
    for parent, folders, names in os.walk(root):
        here = Path(parent)
        if here != root and any(marker in names for marker in _GENERATED_MARKERS):
            folders.clear()
            continue
        folders[:] = [n for n in folders if _may_hold_source(here / n) and here / n not in ignored]
        for name in names:
            is_text = name.endswith((*_CODE, *_DATA, *_PROSE))
            if is_text and not name.endswith(_GENERATED_ENDINGS) and here / name not in ignored:
                yield here / name


def _may_hold_source(folder: Path) -> bool:
    """Hidden folders hold caches, except that agents keep their skills in some."""
    if folder.name.startswith("."):
        return os.path.isdir(folder / "skills")
    # `src/tools/build` and a Python package named `reports` are source, whatever their names.
    is_source = "src" in folder.parent.parts[-2:] or os.path.exists(folder / "__init__.py")
    return folder.name not in _GENERATED_FOLDERS or (is_source and folder.name != "node_modules")


def _ignored_by_git(root: Path) -> set[Path]:
    command = [
        "git",
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ]
    with suppress(OSError, subprocess.CalledProcessError):  # no git, or no repository
        listing = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
        return {root / os.fsdecode(name) for name in listing.split(b"\0") if name}
    return set()


def _source_text(path: Path, is_suite: bool) -> str:
    """Empty for a file that cannot be read, and for a copy, a baseline or someone else's cases."""
    try:
        text = read_text(path)
    except InputError:
        return ""
    if path.suffix not in _DATA:
        return text
    is_copy = _STORED.search(text) or copied_source([str(path)])
    return "" if is_copy or (_CASES.search(text) and not is_suite) else text
