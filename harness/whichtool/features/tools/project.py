"""Working out from a project's files how it is installed and built."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from whichtool.types.settings import Options
from whichtool.usercode.addresses import parse_address, split_folder
from whichtool.usercode.interpreter import project_folders
from whichtool.usercode.live import code_folders, is_live
from whichtool.util.document import read_document
from whichtool.util.files import read_text
from whichtool.wire.untyped import as_dict


@dataclass(frozen=True)
class Build:
    folder: Path
    command: str


# By lock file: the package manager, and how it installs.
_NODE_MANAGERS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
}
_WITHOUT_LOCK_FILE = ("npm", "npm install --no-package-lock")
# The command also runs on the user's machine, where `venv` would point an existing environment at
# another Python. An environment that uv made has no pip.
_VENV = "(test -d .venv || python3 -m venv .venv)"
_PIP = f"{_VENV} && .venv/bin/python -m ensurepip && .venv/bin/python -m pip install"
_PYTHON_MANAGERS = {
    "uv.lock": "uv sync --frozen --inexact",
    "poetry.lock": f"{_VENV} && poetry install",
    "requirements.txt": f"{_PIP} -r requirements.txt",
    "pyproject.toml": f"{_PIP} -e .",
    "setup.py": f"{_PIP} -e .",
}
_NODE_COMMAND = re.compile(
    r"(?<![\w.-])(node|tsx|ts-node|npm|pnpm|yarn|bun)(\s|$)|\.[cm]?[jt]s['\"]?(\s|$)"
)


def find_build(source: str, base: Path, options: Options, install: bool) -> Build | None:
    """How to prepare the code of a live source.

    Dependencies alone need a command only if they must be `install`ed, as on a CI runner.
    """
    start = _code_folder(source, base, options)
    # A server outside the project is not ours to build.
    top = project_folders(Path())[-1]
    if start is None or not start.is_relative_to(top):
        return None
    folders = [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]
    is_config = source.startswith("mcp-config:")
    if source.startswith("mcp:") and _NODE_COMMAND.search(split_folder(source)[1]):
        return _node_build(folders, install)
    if is_config and (build := _node_build(folders, install)):
        return build
    return _python_build(folders) if install else None


def _code_folder(source: str, base: Path, options: Options) -> Path | None:
    if source.startswith("mcp:"):
        address = parse_address(source, options.headers, base)
        for word in address.command:
            if word.endswith((".js", ".mjs", ".cjs")):  # It may not have been built yet.
                return (address.cwd / word).resolve().parent
    folders = code_folders(source, base, options) if is_live(source) else ()
    return next((folder.resolve() for folder in folders), None)


def _node_build(folders: list[Path], install: bool) -> Build | None:
    folders = [folder for folder in folders if "node_modules" not in folder.parts]
    packages = [folder for folder in folders if (folder / "package.json").is_file()]
    if not packages:
        return None
    # In a monorepo the lock file is above the package, and the top builds its dependencies too.
    root, (manager, command) = next(
        (
            (folder, entry)
            for folder in packages
            for name, entry in _NODE_MANAGERS.items()
            if (folder / name).is_file()
        ),
        (packages[-1], _WITHOUT_LOCK_FILE),
    )
    if built := next(filter(_has_build_script, [root, *packages]), None):
        if built != root and built.is_relative_to(root):
            command += f" && cd {shlex.quote(built.relative_to(root).as_posix())}"
        return Build(root, f"{command} && {manager} run build")
    return Build(root, command) if install else None


def _has_build_script(folder: Path) -> bool:
    return "build" in as_dict(as_dict(read_document(folder / "package.json").data).get("scripts"))


def _python_build(folders: list[Path]) -> Build | None:
    for name, command in _PYTHON_MANAGERS.items():
        for folder in (folder for folder in folders if (folder / name).is_file()):
            # A pyproject.toml may hold nothing but the settings of tools.
            if name != "pyproject.toml" or "[project]" in read_text(folder / name):
                return Build(folder, command)
    return None
