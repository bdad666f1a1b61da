"""Python objects as tools. Their modules are imported; the tools are never called."""

import asyncio
import contextlib
import functools
import importlib
import importlib.util
import inspect
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel

from whichtool.sources.entries import read_entries
from whichtool.types.tool import Draft, Listing, Tool
from whichtool.usercode.frameworks import ask, run_of
from whichtool.usercode.signatures import from_function, from_model
from whichtool.usercode.tracebacks import raised
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.text import digest, shorten


def split_source(source: str) -> tuple[str, str]:
    """The file or module of `python:FILE.py:NAME` or `python:MODULE:NAME`, and the name."""
    place, _, name = source.removeprefix("python:").rpartition(":")
    if not place or not name:
        message = "name the object too: python:FILE.py:NAME or python:MODULE:NAME."
        raise InputError(Problem(message, source))
    return place, name


def load_object(source: str, base: Path, label: str = "") -> Any:
    """What a source names. With `NAME()`, what that function returns."""
    (place, name), source = split_source(source), label or source
    is_file, shown = place.endswith(".py"), split_source(source)[0]
    file = (base / Path(place).expanduser()).resolve()
    if is_file and not file.is_file():
        near = did_you_mean(file.name, sorted(each.name for each in file.parent.glob("*.py")))
        raise InputError(Problem(f"there is no file {base / place}. {near}", source))
    folders = [base.resolve(), Path.cwd()]
    # What the module prints must not end up in `--json` output.
    with searching(folders), contextlib.redirect_stdout(sys.stderr):
        try:
            found: Any = _load_file(file) if is_file else importlib.import_module(place)
        except (Exception, SystemExit) as error:
            raise InputError(Problem(_import_failure(shown, error), source)) from None
        for part in name.removesuffix("()").split("."):
            if not hasattr(found, part):
                near = did_you_mean(part, (each for each in dir(found) if each[0] != "_"))
                raise InputError(Problem(f'{shown} has no "{part}". {near}', source))
            found = getattr(found, part)
        try:
            found = found() if name.endswith("()") else found
            return asyncio.run(found) if inspect.iscoroutine(found) else found
        except (Exception, SystemExit) as error:
            raise InputError(Problem(f"{name} {raised(error)}.", source)) from None


def listing_of(objects: Iterable[Any], source: str = "python") -> Listing:
    """Agents, servers, functions, pydantic models, tools, tool definitions, and lists of them."""
    listing = Listing()
    for each in objects:
        if run := run_of(each, source):
            listing.add(ask(run))
        elif isinstance(each, list | tuple | Set | ValuesView | Iterator):
            listing.add(listing_of(each, source))
        elif isinstance(each, Mapping) and each and all(map(_is_code, each.values())):
            for name, value in each.items():
                part = listing_of([value], source)
                if len(part.drafts) == 1 and not part.passages:
                    part.drafts = [part.drafts[0].named(str(name))]
                listing.add(part)
        elif isinstance(each, Mapping):
            at = [len(listing.drafts)]
            listing.drafts += read_entries(Document(source, None), at, _plain(each, source))
        else:
            listing.drafts.append(_draft(each, source))
    return listing


def _plain(definition: Mapping[str, Any], source: str) -> Any:
    try:
        return json.loads(json.dumps(dict(definition), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(Problem(f"a tool definition is not JSON data: {error}.", source)) from None


def _is_code(value: Any) -> bool:
    return callable(value) or _is_langchain(value) or run_of(value, "") is not None


def _is_langchain(value: Any) -> bool:
    # Whoever holds a LangChain tool has imported this, and nobody else should have to.
    tools = sys.modules.get("langchain_core.tools")
    return tools is not None and isinstance(value, tools.BaseTool)


def _draft(value: Any, source: str) -> Draft:
    if isinstance(value, Tool):
        return Draft(value, source)
    inner = value.func if isinstance(value, functools.partial) else value
    name = value.name if _is_langchain(value) else getattr(inner, "__name__", type(value).__name__)
    try:
        if _is_langchain(value):
            from langchain_core.utils.function_calling import convert_to_openai_function

            tool = Tool(**convert_to_openai_function(value))
        elif isinstance(value, type) and issubclass(value, BaseModel):
            tool = from_model(value)
        elif inspect.isroutine(inner) and name != "<lambda>":
            tool = from_function(value, name)
        else:
            fault = (
                "is not a named function, a pydantic model, a tool, agent or MCP server of a "
                "framework that whichtool knows, or a list of those."
            )
            return Draft(Tool(name=name), source, fault=fault)
        return Draft(Tool(**json.loads(json.dumps(tool.model_dump(), allow_nan=False))), source)
    except Exception as error:  # Annotations and schema hooks are the user's code.
        cause = shorten(str(error).partition("\n")[0].partition(". Set `arbitrary")[0], 300)
        fault = f"has parameters that cannot be put as JSON Schema: {cause.rstrip('.')}."
        return Draft(Tool(name=name or "unnamed"), source, fault=fault)


@contextlib.contextmanager
def searching(folders: list[Path]) -> Iterator[None]:
    added = [str(folder) for folder in folders]
    sys.path[:0] = added
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in added:
            with contextlib.suppress(ValueError):
                sys.path.remove(folder)


def _load_file(file: Path) -> ModuleType:
    top = file.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    package = ".".join(file.parent.relative_to(top).parts)
    usual = ".".join(filter(None, [package, file.stem])).removesuffix(".__init__")
    with searching([top]):
        # Modules that import it back, to add their tools, must find this very module.
        known = "." not in file.stem and getattr(sys.modules.get(usual), "__spec__", True)
        spec = importlib.util.find_spec(usual) if known else None
        if spec and spec.origin == str(file):
            return importlib.import_module(usual)
    # A name of its own, so that two files called tools.py, or one called json.py, do not clash.
    name = ".".join(
        filter(None, [package, f"{file.stem.replace('.', '_')}_{digest(str(file))[:8]}"])
    )
    module = ModuleType(name)
    module.__file__, module.__package__ = str(file), package
    sys.modules[name] = module
    with searching([top]):
        exec(compile(file.read_bytes(), str(file), "exec"), module.__dict__)
    return module


def _import_failure(place: str, error: BaseException) -> str:
    advice = "It must import without error."
    if isinstance(error, ImportError):
        advice = "Run whichtool in the environment that your code runs in."
        if error.name and f"{place}.".startswith(f"{error.name}.") and not place.endswith(".py"):
            advice = (
                "Run whichtool in the folder or the environment that holds this module, or name "
                "its file: python:FILE.py:NAME."
            )
    elif isinstance(error, SystemExit | EOFError):
        advice = 'Start the program only under `if __name__ == "__main__":`.'
    return f"importing {place} {raised(error)}. {advice}"
