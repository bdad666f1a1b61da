"""A copy of a commit's files in a temporary folder, in which a live source can be run."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from whichtool.usercode.addresses import Address
from whichtool.usercode.interpreter import Interpreter, layered_environment
from whichtool.usercode.worker import checkout_hook
from whichtool.usercode.worker.checkout_hook import is_project_path
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed

_CODE_SUFFIXES = (
    ".py",
    ".so",
    ".pyd",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".jar",
    ".sh",
    ".go",
    ".rb",
    ".php",
)


@dataclass
class Checkout:
    ref: str
    tree: Path
    """The top of the working tree."""
    copy: Path
    """The top of the commit's copy."""
    hook: Path
    """The folder for `checkout_hook`, its settings and its log."""
    ignored: Sequence[Path] = ()
    """What git ignores in the working tree, relative to its top."""
    environment: Interpreter | None = None
    """The Python environment in the copy, which `setup` may install into."""

    def prepare(self, ignored: Sequence[str]) -> None:
        """Install the import hook."""
        self.ignored = [*map(Path, ignored)]
        settings = {
            "tree": str(self.tree),
            "copy": str(self.copy),
            "packages": dict(self._packages()),
            "whichtool": str(Path(__file__).resolve().parent.parent),
        }
        self.hook.mkdir()
        shutil.copy(checkout_hook.__file__, self.hook / "sitecustomize.py")
        (self.hook / "settings.json").write_text(json.dumps(settings))
        (self.hook / "log").touch()

    def link_ignored(self) -> None:
        """Link to the ignored files that a program needs, unless `setup` has made them.

        Those are its dependencies, its `.env` files and its generated modules.
        """
        for name in self._missing():
            needed = name.name == "node_modules" or name.suffix in (".py", ".so", ".pyd")
            if needed or _is_dotenv(self.tree / name):
                with suppress(OSError):
                    (self.copy / name).symlink_to(self.tree / name)

    def copy_ignored(self, node_modules: bool) -> None:
        """Copy what a build needs. Through a link, it would write into the working tree."""
        for name in self._missing():
            if _is_dotenv(self.tree / name):
                shutil.copy(self.tree / name, self.copy / name)
            elif node_modules and name.name == "node_modules" and (self.tree / name).is_dir():
                caches = shutil.ignore_patterns(".cache", ".tmp")  # of today's build
                shutil.copytree(self.tree / name, self.copy / name, symlinks=True, ignore=caches)

    def _missing(self) -> Iterator[Path]:
        for name in self.ignored:
            if (self.copy / name).parent.is_dir() and not os.path.lexists(self.copy / name):
                yield name

    def add_environment(self, python: Interpreter) -> dict[str, str]:
        """Give the copy a Python environment, and return the variables that activate it."""
        if python.is_fallback:
            python = Interpreter(Path(shutil.which("python3") or python.executable))
        todays = python.executable.parent.parent.resolve()
        is_in_tree = self.tree in todays.parents
        folder = self.copy / (todays.relative_to(self.tree) if is_in_tree else ".venv")
        self.environment = layered_environment(python, folder)
        return self.environment.activated() | {"VIRTUAL_ENV": str(folder)}

    def interpreter(self, todays: Interpreter) -> Interpreter:
        """The one for the commit's code: the copy's own, if `setup` installed packages there."""
        if self.environment:
            folder = self.environment.executable.parent.parent
            patterns = ("lib/*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info")
            if any(any(folder.glob(pattern)) for pattern in patterns):
                return self.environment
        return todays

    def _packages(self) -> Iterator[tuple[str, str]]:
        """The name and file of each module that installing the commit's projects would provide."""
        for folder, _, names in os.walk(self.copy):
            if "pyproject.toml" in names or "setup.py" in names:
                for top in (Path(folder), Path(folder, "src")):
                    yield from ((file.stem, str(file)) for file in top.glob("*.py"))
                    yield from ((file.parent.name, str(file)) for file in top.glob("*/__init__.py"))

    def locate(self, path: Path) -> Path:
        """The commit's counterpart of a file or folder. A path outside the project is kept."""
        # A virtual environment's `python` is a link that must not be followed.
        real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not is_project_path(str(real), str(self.tree)):
            return real
        return self.copy / real.relative_to(self.tree)

    def folder(self, path: Path) -> Path:
        """Locate a folder, and create it if the commit lacks it, as when the eval file is new."""
        if (located := self.locate(path)).is_relative_to(self.copy):
            located.mkdir(parents=True, exist_ok=True)
        return located

    def file(self, path: Path) -> Path:
        """Locate a file that the commit must have."""
        if not (located := self.locate(path)).exists():
            raise InputError(
                f"{path.name} does not exist at {self.ref}. Name a commit that has it. If it is a "
                "build output, the eval file needs a `setup` command at that commit."
            )
        return located

    def python_path(self, rest: str) -> str:
        return os.pathsep.join(filter(None, [str(self.hook), rest]))

    def address(self, address: Address) -> Address:
        """The same server, started in the commit's files."""
        if address.url:
            return address
        cwd = self.folder(address.cwd)
        command = [self._move_argument(word, address.cwd, cwd) for word in address.command]
        env = {name: self.move_paths(value) for name, value in address.env.items()}
        env["PYTHONPATH"] = self.python_path(env.get("PYTHONPATH", ""))
        return replace(address, cwd=cwd, command=command, env=env)

    def _move_argument(self, word: str, old_cwd: Path, new_cwd: Path) -> str:
        """Point a word of a command at the commit's files, if it names any."""
        path = old_cwd / word
        if not os.path.lexists(path):
            return self.move_paths(word)
        located = self.locate(path)
        if _is_code(path):
            located = self.file(path)
        elif path.is_file() and not located.exists():  # settings or data that git does not hold
            located = path.resolve()
        # Keep the word if possible: it may match a file by chance, as in `python -m shop`.
        return word if (new_cwd / word).resolve() == located.resolve() else str(located)

    def move_paths(self, text: str) -> str:
        """Point the paths inside a text at the commit, as in `--directory=/home/me/shop`."""
        pattern = rf"{re.escape(str(self.tree))}(?![\w.-])[^\s:;'\"]*"
        return re.sub(pattern, lambda match: str(self.locate(Path(match[0]))), text)

    def take_warnings(self, label: str, address: Address | None = None) -> list[Problem]:
        """After a source has run, warn of anything that it may have taken from the working tree."""
        events = self.take_log()
        opened = [name for name in events["opened"] if not _is_dotenv(self.tree / name)]
        named = map(Path, filter(os.path.isfile, address.command if address else ()))
        opened += (
            str(path.relative_to(self.tree)) for path in named if self._is_in_working_tree(path)
        )
        messages = []
        if address and address.url:
            messages.append(
                "cannot get an earlier version of a server from its URL, so these are the current "
                "tools."
            )
        elif address and not events["ran"]:
            if not any(self._is_code_of_commit(address.cwd / word) for word in address.command):
                messages.append(
                    "may have run the current server, because there is no sign that it ran a file "
                    "from that commit. Use a command that includes the path of the server's file."
                )
            elif any(
                self._links_to_working_tree(self.copy / name)
                for name in self.ignored
                if name.name == "node_modules"
            ):
                opened.append("the packages that node_modules links to")
        if files := listed(dict.fromkeys(opened), 5):
            messages.append(f"used the working tree's {files}, not that commit's.")
        for installed in events["installed"]:
            self._require_current(Path(installed), label)
        return [Problem(f"git:{self.ref} {message}", label) for message in messages]

    def _require_current(self, installed: Path, label: str) -> None:
        """Refuse an installed copy of the project that lacks an edit, as today's side runs it."""
        is_package = installed.name == "__init__.py"
        name = installed.parent.name if is_package else installed.stem
        source = self.tree / Path(dict(self._packages())[name]).relative_to(self.copy)
        for copy in installed.parent.rglob("*.py") if is_package else [installed]:
            file = source.parent / copy.relative_to(installed.parent)
            if file.is_file() and file.read_bytes() != copy.read_bytes():
                message = (
                    f"your latest edits would not be tested, because the installed copy of {name} "
                    f"differs from {file.relative_to(self.tree)}. Install the project with `pip "
                    "install -e .`"
                )
                raise InputError(Problem(message, label))

    def take_log(self) -> dict[str, dict[str, None]]:
        """The distinct entries of the hook's log by kind, in order. The log is emptied."""
        log = self.hook / "log"
        events: dict[str, dict[str, None]] = {"ran": {}, "opened": {}, "installed": {}}
        for kind, text in map(json.loads, log.read_text().splitlines()):
            events[kind][text] = None
        log.write_text("")
        return events

    def _is_in_working_tree(self, path: Path) -> bool:
        return is_project_path(str(path), str(self.tree)) and not path.is_relative_to(self.copy)

    def _is_code_of_commit(self, path: Path) -> bool:
        return _is_code(path) and path.resolve().is_relative_to(self.copy)

    def _links_to_working_tree(self, modules: Path) -> bool:
        """Whether `node_modules` links to packages in the working tree, as workspaces do."""
        packages = [*modules.glob("*"), *modules.glob("@*/*")]
        return any(is_project_path(str(path.resolve()), str(self.tree)) for path in packages)


def _is_code(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in _CODE_SUFFIXES or os.access(path, os.X_OK))


def _is_dotenv(path: Path) -> bool:
    return path.name.startswith(".env") and path.is_file()
