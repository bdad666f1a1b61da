"""Keeps the working tree out of a Python process that runs an older commit.

`Checkout` copies this file to `sitecustomize.py` on that process's path. An import that would come
from the working tree, or from an installed copy of the project, comes from the commit instead.
Whatever is still opened there is logged. It may run in any environment, so it imports nothing of
ours.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

_INSTALLED = ("site-packages", "dist-packages", "node_modules", ".git")


def inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def is_project(path: str, tree: str) -> bool:
    """Whether a real path is in the working tree, and not in an environment that is kept there."""
    while inside(path, tree) and path != tree:
        marks = (os.path.join(path, mark) for mark in ("pyvenv.cfg", "conda-meta"))
        if os.path.basename(path) in _INSTALLED or any(map(os.path.exists, marks)):
            return False
        path = os.path.dirname(path)
    return path == tree


class _Hook:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "settings.json"), encoding="utf-8") as file:
            settings = json.load(file)
        self.folder, self.tree, self.copy = folder, settings["tree"], settings["copy"]
        self.packages, self.ours = settings["packages"], settings["whichtool"]
        self.log = os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_APPEND)

    def note(self, kind: str, text: str) -> None:
        os.write(self.log, json.dumps([kind, text]).encode() + b"\n")

    def moved(self, path: str) -> str | None:
        """Where the commit has what `path` is in the working tree."""
        real = os.path.realpath(path)
        if inside(real, self.copy) or inside(real, self.ours) or not is_project(real, self.tree):
            return None
        return os.path.normpath(os.path.join(self.copy, os.path.relpath(real, self.tree)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == "whichtool":
            return PathFinder.find_spec(name, [os.path.dirname(self.ours)])
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if not spec or not spec.has_location or not spec.origin or inside(spec.origin, self.copy):
            return spec
        there = self.moved(spec.origin)
        if there is None and name in self.packages and "-packages" in spec.origin:
            there = self.packages[name]
            self.note("installed", name)
        if there is None:
            return spec
        if not os.path.exists(there):
            raise ModuleNotFoundError(f"No module named {name!r} at that commit", name=name)
        return spec_from_file_location(name, there)

    def watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if not os.path.isfile(path):
                return
            if inside(path, self.copy) and path.endswith(".py"):
                self.note("ran", "")
            if not inside(path, self.folder) and self.moved(path):
                self.note("opened", os.path.relpath(os.path.realpath(path), self.tree))
        elif event == "subprocess.Popen" and isinstance(env := arguments[3], dict):
            # An agent starts its MCP servers with few variables, and they need this hook too.
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [self.folder, env.get("PYTHONPATH")]))

    def install(self) -> None:
        sys.dont_write_bytecode = True
        rest = [each for each in sys.path if each != self.folder]
        sys.path[:] = [self.moved(each) or each for each in rest]
        sys.meta_path.insert(0, self)
        sys.addaudithook(self.watch)
        hidden = PathFinder.find_spec("sitecustomize")
        if hidden and hidden.loader:
            hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _Hook(os.path.dirname(__file__)).install()
