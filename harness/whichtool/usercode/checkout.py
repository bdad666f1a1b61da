"""A commit's files in a temporary folder, and running a source there instead of today's."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from whichtool.usercode import checkout_hook
from whichtool.usercode.addresses import Address
from whichtool.usercode.checkout_hook import is_project
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed

_CODE = (".py", ".so", ".pyd", ".js", ".mjs", ".cjs", ".ts", ".jar", ".sh", ".go", ".rb", ".php")


@dataclass
class Checkout:
    ref: str
    tree: Path
    """The top of the working tree."""
    copy: Path
    """The same at the commit."""
    hook: Path
    linked: Sequence[Path] = ()
    """The `node_modules` folders that both share."""

    def prepare(self, ignored: Sequence[str]) -> None:
        """Share what git ignores and a program needs: dependencies, settings, generated modules."""
        for name in map(Path, ignored):
            needed = name.name == "node_modules" or name.suffix in (".py", ".so", ".pyd")
            if (needed or _is_dotenv(self.tree / name)) and (self.copy / name).parent.is_dir():
                with suppress(OSError):
                    (self.copy / name).symlink_to(self.tree / name)
        self.linked = [self.tree / each for each in ignored if Path(each).name == "node_modules"]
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

    def _packages(self) -> Iterator[tuple[str, str]]:
        """What installing the commit's projects would make importable."""
        for folder, _, names in os.walk(self.copy):
            if "pyproject.toml" in names or "setup.py" in names:
                for top in (Path(folder), Path(folder, "src")):
                    yield from ((file.stem, str(file)) for file in top.glob("*.py"))
                    yield from ((file.parent.name, str(file)) for file in top.glob("*/__init__.py"))

    def place(self, path: Path) -> Path:
        """Where the commit has this file or folder. One that is not the project's stays."""
        # A virtual environment's `python` is a link that must not be followed.
        real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not is_project(str(real), str(self.tree)):
            return real
        return self.copy / real.relative_to(self.tree)

    def folder(self, path: Path) -> Path:
        """The commit may lack it, as when the eval file is new."""
        if (there := self.place(path)).is_relative_to(self.copy):
            there.mkdir(parents=True, exist_ok=True)
        return there

    def file(self, path: Path) -> Path:
        if not (there := self.place(path)).exists():
            raise InputError(
                f"{path.name} does not exist at {self.ref}. Name a commit that has it. "
                "If it is built, use a command that builds it first."
            )
        return there

    def python_path(self, rest: str) -> str:
        return os.pathsep.join(filter(None, [str(self.hook), rest]))

    def address(self, address: Address) -> Address:
        """The same server, started in the commit's files."""
        if address.url:
            return address
        cwd = self.folder(address.cwd)
        command = [self._word(word, address.cwd, cwd) for word in address.command]
        env = {name: self._text(value) for name, value in address.env.items()}
        env["PYTHONPATH"] = self.python_path(env.get("PYTHONPATH", ""))
        return replace(address, cwd=cwd, command=command, env=env)

    def _word(self, word: str, old: Path, new: Path) -> str:
        path = old / word
        if not os.path.lexists(path):
            return self._text(word)
        there = self.place(path)
        if _is_code(path):
            there = self.file(path)
        elif path.is_file() and not there.exists():  # settings or data that git does not hold
            there = path.resolve()
        # A word may only happen to be a file's name, as in `python -m shop`.
        return word if (new / word).resolve() == there.resolve() else str(there)

    def _text(self, text: str) -> str:
        """With the paths inside it moved, as in `--directory=/home/me/shop`."""
        pattern = rf"{re.escape(str(self.tree))}(?![\w.-])[^\s:;'\"]*"
        return re.sub(pattern, lambda found: str(self.place(Path(found[0]))), text)

    def doubts(self, label: str, address: Address | None = None) -> list[Problem]:
        """After a source has run: whatever of today's it may have used."""
        log = self.hook / "log"
        noted: dict[str, dict[str, None]] = {"ran": {}, "opened": {}, "installed": {}}
        for kind, text in map(json.loads, log.read_text().splitlines()):
            noted[kind][text] = None
        log.write_text("")
        opened = [name for name in noted["opened"] if not _is_dotenv(self.tree / name)]
        named = map(Path, filter(os.path.isfile, address.command if address else ()))
        opened += (str(path.relative_to(self.tree)) for path in named if self._is_todays(path))
        said = []
        if address and address.url:
            said.append("cannot go back in time at a URL, so these are today's tools.")
        elif address and not noted["ran"]:
            if not any(self._is_committed(address.cwd / word) for word in address.command):
                said.append(
                    "may be today's server: nothing shows that it ran a file of that commit. "
                    "Use a command that names the server's file."
                )
            elif any(self._has_links(folder) for folder in self.linked):
                opened.append("the packages that node_modules links to")
        if files := listed(dict.fromkeys(opened), 5):
            said.append(f"used the working tree's {files}, not that commit's.")
        if noted["installed"]:
            said.append(
                f"took {listed(noted['installed'])} from that commit, but today's side runs an "
                "installed copy, which lacks any later edit. Install it with `pip install -e`."
            )
        return [Problem(f"git:{self.ref} {each}", label) for each in said]

    def _is_todays(self, path: Path) -> bool:
        return is_project(str(path), str(self.tree)) and not path.is_relative_to(self.copy)

    def _is_committed(self, path: Path) -> bool:
        return _is_code(path) and path.resolve().is_relative_to(self.copy)

    def _has_links(self, modules: Path) -> bool:
        packages = [*modules.glob("*"), *modules.glob("@*/*")]
        return any(is_project(str(each.resolve()), str(self.tree)) for each in packages)


def _is_code(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in _CODE or os.access(path, os.X_OK))


def _is_dotenv(path: Path) -> bool:
    return path.name.startswith(".env") and path.is_file()
