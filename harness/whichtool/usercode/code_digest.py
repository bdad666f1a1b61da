"""A hash of the code of a `python:` model or check, by which a later command notices an edit.

It covers the function's file and every project module that an `import` statement leads to, also
inside a function. Nothing is run. Line endings and paths do not count, as they differ between
checkouts.
"""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from whichtool.usercode.checkout import Checkout
from whichtool.usercode.client import interpreter_for, place_and_name
from whichtool.usercode.interpreter import project_folders
from whichtool.util.files import resolve_from
from whichtool.util.text import digest

_IMPORT = re.compile(rb"^[ \t]*((?:from +\S+ +)?import +(?:\([^)]*\)|.*))", re.MULTILINE)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def code_digest(
    source: str,
    base: Path,
    python: Path | str | None = None,
    checkout: Checkout | None = None,
    docstrings: bool = True,
) -> str:
    """`docstrings` says whether those of the imported modules count."""
    place, function = place_and_name(source)
    import_path = [*map(Path, interpreter_for(source, base, python).import_path())]
    locate = checkout.locate if checkout else Path.resolve
    folders = [locate(folder) for folder in (base, Path(), *import_path)]
    # An editable install may reach these through an import hook, and not through `sys.path`.
    folders += (locate(top / name) for top in project_folders(base) for name in ("", "src"))
    is_file = place.endswith(".py")
    file = locate(resolve_from(base, place)) if is_file else module_file(place, folders)
    if not file or not os.path.isfile(file):
        return digest([function, []])[:16]
    root = next((top for top in file.parents if not (top / "__init__.py").is_file()), file.parent)
    imported = _imported_files(file, [*filter(_holds_project_code, [root, *folders])])
    hashes = sorted(digest(_lines(module, docstrings)) for module in imported)
    return digest([function, _lines(file), *hashes])[:16]


def module_file(module: str, folders: Iterable[Path]) -> Path | None:
    """Find a module's file without importing anything."""
    stem = module.replace(".", "/")
    names = (f"{stem}/__init__.py", f"{stem}.py") if stem else ("__init__.py",)
    return next(filter(os.path.isfile, (top / name for top in folders for name in names)), None)


def _holds_project_code(folder: Path) -> bool:
    """Whether a folder of the import path is neither installed packages nor Python's own."""
    return not (folder.name.endswith("-packages") or os.path.isfile(folder / "os.py"))


def _imported_files(start: Path, folders: list[Path]) -> set[Path]:
    found, pending = {start}, [start]
    while pending:
        file = pending.pop()
        # Importing a module of a package runs the package's `__init__.py` first.
        package = file.parent.parent if file.name == "__init__.py" else file.parent
        new = {*_direct_imports(file, folders), module_file("", [package])}
        pending += (unseen := [module for module in new if module and module not in found])
        found.update(unseen)
    return found - {start}


def _direct_imports(file: Path, folders: list[Path]) -> Iterator[Path | None]:
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Import):
            modules, roots = [alias.name for alias in node.names], folders
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            modules = [module, *(f"{module}.{alias.name}".lstrip(".") for alias in node.names)]
            roots = [*file.parents[node.level - 1 : node.level]] if node.level else folders
        else:
            continue
        modules = [name for name in modules if name.partition(".")[0] != "whichtool"]
        yield from (module_file(name, roots) for name in modules)


def _parse(file: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # The worker reports this, or runs a newer Python than ours.
        return ast.Module(_import_lines(file), [])


def _import_lines(file: Path) -> list[ast.stmt]:
    """The import statements of a file that we cannot parse whole."""
    statements: list[ast.stmt] = []
    for text in _IMPORT.findall(file.read_bytes()):
        with suppress(SyntaxError, ValueError):
            statements += ast.parse(text).body
    return statements


def _lines(file: Path, docstrings: bool = True) -> list[str]:
    skipped: set[int] = set()
    for node in () if docstrings else ast.walk(_parse(file)):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            text = node.body[0]
            skipped.update(range(text.lineno, (text.end_lineno or 0) + 1))
    lines = enumerate(file.read_bytes().splitlines(), 1)
    return [line.hex() for number, line in lines if number not in skipped]
