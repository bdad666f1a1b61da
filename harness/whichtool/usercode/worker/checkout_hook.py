"""Keeps the working tree out of a Python process that runs an older commit.

`Checkout` copies this file to `sitecustomize.py` on that process's path, so it must stand alone and
import only the standard library. An import that would come from the working tree, or from an
installed copy of the project, comes from the commit instead. Any file that is still opened in the
working tree is logged, so that the user can be warned.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

_NOT_PROJECT_FOLDERS = ("site-packages", "dist-packages", "node_modules", ".git")


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def is_project_path(path: str, tree: str) -> bool:
    """Whether a real path is in the working tree, and not in an environment that is kept there."""
    while _is_inside(path, tree) and path != tree:
        markers = (os.path.join(path, marker) for marker in ("pyvenv.cfg", "conda-meta"))
        if os.path.basename(path) in _NOT_PROJECT_FOLDERS or any(map(os.path.exists, markers)):
            return False
        path = os.path.dirname(path)
    return path == tree


class _ImportHook:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "settings.json"), encoding="utf-8") as file:
            settings = json.load(file)
        self.folder, self.tree, self.copy = folder, settings["tree"], settings["copy"]
        self.packages, self.whichtool = settings["packages"], settings["whichtool"]
        self.log_file = os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_APPEND)

    def _log(self, kind: str, text: str) -> None:
        os.write(self.log_file, json.dumps([kind, text]).encode() + b"\n")

    def _path_in_commit(self, path: str) -> str | None:
        """The commit's counterpart of a path in the working tree, or None for any other path."""
        real = os.path.realpath(path)
        if (
            _is_inside(real, self.copy)
            or _is_inside(real, self.whichtool)
            or not is_project_path(real, self.tree)
        ):
            return None
        return os.path.normpath(os.path.join(self.copy, os.path.relpath(real, self.tree)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._usual_spec(name, path, target)
        if (
            not spec
            or not spec.has_location
            or not spec.origin
            or _is_inside(spec.origin, self.copy)
        ):
            return spec
        origin = self._path_in_commit(spec.origin)
        if origin is None and name in self.packages and "-packages" in spec.origin:
            origin = self.packages[name]
            self._log("installed", spec.origin)
        if origin is None:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r} at that commit", name=name)
        return spec_from_file_location(name, origin)

    def _usual_spec(self, name: str, path: Any, target: Any) -> Any:
        """What Python would import without this hook."""
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            if spec := finder.find_spec(name, path, target):
                return spec
        return None

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if not os.path.isfile(path):
                return
            if _is_inside(path, self.copy) and path.endswith(".py"):
                self._log("ran", "")
            if not _is_inside(path, self.folder) and self._path_in_commit(path):
                self._log("opened", os.path.relpath(os.path.realpath(path), self.tree))
        elif event == "subprocess.Popen" and isinstance(env := arguments[3], dict):
            # An agent starts its MCP servers with few variables, and they need this hook too.
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [self.folder, env.get("PYTHONPATH")]))

    def install(self) -> None:
        sys.dont_write_bytecode = True
        rest = [entry for entry in sys.path if entry != self.folder]
        sys.path[:] = [self._path_in_commit(entry) or entry for entry in rest]
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        # Run the environment's own `sitecustomize`, which this file hides.
        hidden = PathFinder.find_spec("sitecustomize")
        if hidden and hidden.loader:
            hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _ImportHook(os.path.dirname(__file__)).install()
