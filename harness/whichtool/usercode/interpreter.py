"""Finding the Python interpreter that runs a user's code, which is usually not whichtool's own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from whichtool.util.errors import SetupError

MIN_VERSION = (3, 10)
_PROBE = """
import sys
sys.path[:] = filter(None, sys.path)  # The working directory may hold a json.py.
import json
print("\\n" + json.dumps([sys.version_info[:2], sys.path]))
"""
_PROBE_SECONDS = 60


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    """An absolute path. It is never resolved, because a virtual environment's is a link."""
    is_fallback: bool = False
    """Whether it is whichtool's own, taken because the project has none."""
    base: "Interpreter | None" = None
    """The interpreter whose packages and commands this one's environment adds to."""

    @property
    def is_ours(self) -> bool:
        ours = Path(sys.executable)
        return self.executable == ours or (
            self.executable.parent.resolve() == ours.parent.resolve()
            and self.executable.samefile(ours)
        )

    def import_path(self) -> list[str]:
        """Its `sys.path`. Raises `SetupError` if it cannot run the worker."""
        if self.is_ours:
            return [os.path.abspath(folder) for folder in sys.path]
        return _probe(self.executable, os.environ.get("PYTHONPATH", ""), Path.cwd())

    def python_path(self) -> str:
        """The worker's `PYTHONPATH`. Our own packages must not reach another environment."""
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        folders = self.import_path() if self.is_ours else map(os.path.abspath, filter(None, given))
        return os.pathsep.join(folders)

    def activated(self) -> dict[str, str]:
        """The `PATH` with which a child process finds the commands of this environment."""
        scripts = self.executable.parent
        is_environment = any(
            (scripts.parent / marker).exists() for marker in ("pyvenv.cfg", "conda-meta")
        )
        if self.is_fallback or not is_environment:
            return {}
        inherited = {**os.environ, **(self.base.activated() if self.base else {})}
        return {"PATH": os.pathsep.join([str(scripts), inherited.get("PATH", os.defpath)])}

    def command(self, name: str) -> str:
        """What a server's command means in this environment, as with `python` or `fastmcp`."""
        if name in ("python", "python3") and not (self.is_fallback and shutil.which(name)):
            return str(self.executable)
        path = None if os.path.dirname(name) else self.activated().get("PATH")
        return (path and shutil.which(name, path=path)) or name


def find_interpreter(named: Path | str | None, folders: Iterable[Path]) -> Interpreter:
    """The one that is named, else the active environment's, else the project's, else our own.

    `folders` hold the user's code, and lead to the project's `.venv`.
    """
    if named:
        path = Path(named).expanduser()
        found = _python_in(path) if path.is_dir() else shutil.which(os.path.expanduser(named))
        if not found:
            raise SetupError(
                f"there is no Python interpreter at {named}. Set --python, or `python:` in the "
                "eval file, to a path such as .venv/bin/python."
            )
        return Interpreter(Path(os.path.abspath(found)))
    # conda activates `base` in every shell, so that says nothing about the project.
    conda = os.environ.get("CONDA_DEFAULT_ENV") != "base" and os.environ.get("CONDA_PREFIX")
    active = [Path(prefix) for prefix in (os.environ.get("VIRTUAL_ENV"), conda) if prefix]
    local = (top / ".venv" for folder in (*folders, Path()) for top in project_folders(folder))
    for environment in (*active, *local):
        if python := _python_in(environment):
            return Interpreter(python.absolute())
    return Interpreter(Path(sys.executable), is_fallback=True)


def layered_environment(base: Interpreter, folder: Path) -> Interpreter:
    """Create an environment that can import the packages of `base`, but installs only its own."""
    inherited = [path for path in base.import_path() if os.path.isdir(path)]
    command = [str(base.executable), "-I", "-B", "-m", "venv", "--without-pip", str(folder)]
    subprocess.run(command, capture_output=True, check=False)
    if not (python := _python_in(folder)):
        raise SetupError(f"{base.executable} could not create a virtual environment.")
    for packages in folder.glob("**/site-packages"):
        lines = (f"import site; site.addsitedir({path!a})\n" for path in inherited)
        # Python reads these files in the order of their names, and this one should come last.
        (packages / "zz-inherited.pth").write_text("".join(lines))
    for name in ("pip", "pip3"):  # Those of `base` would install there.
        script = python.with_name(name)
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} -m pip "$@"\n')
        script.chmod(0o755)
    return Interpreter(python, base=base)


def project_folders(folder: Path) -> list[Path]:
    """A folder and its parents, up to the top of its repository or else of its Python project."""
    chain = [folder.resolve(), *folder.resolve().parents]
    for marker in (".git", "pyproject.toml"):
        for index, parent in enumerate(chain):
            if os.path.exists(parent / marker):
                return chain[: index + 1]
    return chain[:1]


def _python_in(environment: Path) -> Path | None:
    files = (environment / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    # A broken link counts, so that a broken environment is reported and not passed over.
    return next(filter(os.path.lexists, files), None)


@cache
def _probe(executable: Path, python_path: str, cwd: Path) -> list[str]:
    """`python_path` and `cwd` are part of the cache key, since the result depends on them."""
    advice = "Choose another interpreter with --python."
    try:
        output = subprocess.check_output(
            [executable, "-B", "-c", _PROBE], stdin=subprocess.DEVNULL, timeout=_PROBE_SECONDS
        )
        version, folders = json.loads(output.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise SetupError(f"{executable} does not run as a Python interpreter. {advice}") from None
    if tuple(version) < MIN_VERSION:
        raise SetupError(
            f"{executable} is Python {version[0]}.{version[1]}, and whichtool runs your code only "
            f"in {MIN_VERSION[0]}.{MIN_VERSION[1]} or newer. {advice}"
        )
    return list(folders)
