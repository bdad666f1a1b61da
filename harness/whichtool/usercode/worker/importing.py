"""Importing the object that a `python:` source names."""

import asyncio
import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import UserCodeError, describe_exception


@dataclass(frozen=True)
class ImportTarget:
    """The parts of `python:PLACE:NAME`."""

    place: str
    """A module, or a file that ends in `.py`."""
    name: str
    """A dotted name in it. `NAME()` stands for what that function returns."""
    base: str
    """The folder that a relative file starts from."""
    label: str
    """The place as the user wrote it. It differs from `place` when an older commit is read."""

    def search_folders(self) -> list[Path]:
        return [Path(self.base).resolve(), Path.cwd()]


def load_object(target: ImportTarget) -> Any:
    file = _existing_file(target) if target.place.endswith(".py") else None
    # What the module prints must not end up in `--json` output.
    with on_import_path(target.search_folders()), contextlib.redirect_stdout(sys.stderr):
        try:
            module = _import_file(file) if file else importlib.import_module(target.place)
        except (Exception, SystemExit) as error:
            raise UserCodeError(_import_failure(target.label, error)) from None
        value = _attribute(module, target)
        try:
            value = value() if target.name.endswith("()") else value
            return asyncio.run(value) if inspect.iscoroutine(value) else value
        except (Exception, SystemExit) as error:
            raise UserCodeError(f"{target.name} {describe_exception(error)}.") from None


@contextlib.contextmanager
def on_import_path(folders: list[Path]) -> Iterator[None]:
    added = [str(folder) for folder in folders]
    sys.path[:0] = added
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in added:
            with contextlib.suppress(ValueError):
                sys.path.remove(folder)


def _existing_file(target: ImportTarget) -> Path:
    base = Path(target.base)
    file = (base / Path(target.place).expanduser()).resolve()
    if not file.is_file():
        siblings = sorted(sibling.name for sibling in file.parent.glob("*.py"))
        raise UserCodeError(f"there is no file {base / target.place}.", file.name, siblings)
    return file


def _attribute(module: ModuleType, target: ImportTarget) -> Any:
    value: Any = module
    for part in target.name.removesuffix("()").split("."):
        if not hasattr(value, part):
            public_names = [name for name in dir(value) if not name.startswith("_")]
            raise UserCodeError(f'{target.label} has no "{part}".', part, public_names)
        value = getattr(value, part)
    return value


def _import_file(file: Path) -> ModuleType:
    """Import a file as part of the package that it is in, if any."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    package = ".".join(file.parent.relative_to(root).parts)
    prefix = f"{package}." if package else ""
    usual_name = f"{prefix}{file.stem}".removesuffix(".__init__")
    with on_import_path([root]):
        # Prefer the usual name: modules that import this one to add their tools must get the
        # same module. `find_spec` raises for a loaded module without a spec, such as `__main__`.
        can_find = "." not in file.stem and getattr(sys.modules.get(usual_name), "__spec__", True)
        spec = importlib.util.find_spec(usual_name) if can_find else None
        if spec and spec.origin == str(file):
            return importlib.import_module(usual_name)
        # Use a unique name, so that two files called tools.py, or one called json.py, do not clash.
        suffix = hashlib.sha256(json.dumps(str(file)).encode()).hexdigest()[:8]
        module = ModuleType(f"{prefix}{file.stem.replace('.', '_')}_{suffix}")
        module.__file__, module.__package__ = str(file), package
        sys.modules[module.__name__] = module
        exec(compile(file.read_bytes(), str(file), "exec"), module.__dict__)
        return module


def _import_failure(place: str, error: BaseException) -> str:
    advice = "Fix this error, so that the module can be imported."
    if isinstance(error, ImportError):
        advice = (
            f"It ran in {sys.executable}. If that is not your project's interpreter, choose it "
            "with --python."
        )
        if error.name and f"{place}.".startswith(f"{error.name}.") and not place.endswith(".py"):
            advice = (
                "Run whichtool in the folder or the environment that holds this module, name that "
                "environment with --python, or name the module's file: python:FILE.py:NAME."
            )
    elif isinstance(error, SystemExit | EOFError):
        advice = 'Start the program only under `if __name__ == "__main__":`.'
    return f"importing {place} {describe_exception(error)}. {advice}"
