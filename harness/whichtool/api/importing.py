"""Writing outside tools as a tool file, or a BFCL category as a suite."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from whichtool.errors import InputError, Problem
from whichtool.files.writing import check_writable, dump_yaml, write_file
from whichtool.importers import bfcl
from whichtool.importers.addresses import label_of
from whichtool.importers.live import is_live
from whichtool.loading.tools import load_tools
from whichtool.text import plural
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.tool import Toolset, tool_entries


@dataclass(frozen=True)
class Imported:
    path: Path
    kind: Literal["tools", "suite"]
    count: int
    """Of tools, or of cases."""
    skipped: tuple[Problem, ...] = ()
    """The cases that could not be taken, each with why."""
    warnings: tuple[Problem, ...] = ()


def import_source(
    source: str | Path | Sequence[str | Path],
    out: str | Path,
    options: Options | None = None,
    *,
    force: bool = False,
) -> Imported:
    """Write the tools of one or more sources, or the cases of a BFCL category, to `out`.

    An existing file is replaced only with `force`. Of `options`, `only`, `exclude`, `headers`
    and `timeout` apply.
    """
    sources = [str(each) for each in ([source] if isinstance(source, str | Path) else source)]
    out, options = Path(out), options or Options()
    files = [each for each in sources if not is_live(each)]
    if not sources:
        raise InputError("name a source: a file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.")
    if out.suffix.lower() in (".json", ".py"):
        raise InputError(Problem("would hold YAML. Name a .yaml file.", str(out)))
    if any(Path(each).resolve() == out.resolve() for each in files):
        raise InputError(Problem("is also the source. Name another file.", str(out)))
    if out.is_file() and not force:
        raise InputError(Problem("already exists. Name another file, or add --force.", str(out)))
    check_writable(out)

    if any(map(bfcl.is_bfcl, files)):
        data, imported = _suite(sources, out, options)
    else:
        data, imported = _tools(sources, out, options)
    header = f"Imported from {', '.join(map(origin_of, sources))}"
    write_file(out, dump_yaml(data, header), overwrite=force)
    return imported


def origin_of(source: str) -> str:
    """A file's name only, so that what is written is the same on every machine."""
    return label_of(source) if is_live(source) else Path(source).name


def tool_file(toolset: Toolset) -> Json:
    """Without the rewrites of tools that were left out, which the loader would refuse."""
    kept = {tool.name for tool in toolset.tools}
    rewrites = {
        name: own
        for name, patches in toolset.rewrites.items()
        if (own := {tool: patch for tool, patch in patches.items() if tool in kept})
    }
    return {"tools": tool_entries(toolset.tools)} | ({"rewrites": rewrites} if rewrites else {})


def _tools(sources: list[str], out: Path, options: Options) -> tuple[Json, Imported]:
    toolset = load_tools(sources, options)
    return tool_file(toolset), Imported(out, "tools", len(toolset.tools), warnings=toolset.warnings)


def _suite(sources: list[str], out: Path, options: Options) -> tuple[Json, Imported]:
    if len(sources) > 1 or options.only or options.exclude:
        raise InputError(
            "a BFCL category is imported whole and alone, without other sources, --only or "
            "--exclude. List several suites in an eval file, and pick cases with --case."
        )
    category = bfcl.read_category(Path(sources[0]))
    notes = []
    if widened := sum("widened" in case["tags"] for case in category.cases):
        notes.append(
            f"in {plural(widened, 'case')} the labelled answer contradicts the schema, so a type "
            "or an enum was widened. The tag `widened` marks them."
        )
    if any("expect_any" in case for case in category.cases):
        notes.append("BFCL passes any number of calls here; the suite expects exactly one.")
    warnings = tuple(Problem(note, sources[0]) for note in notes)
    data = bfcl.suite_of(f"bfcl_{category.name}", category.cases)
    return data, Imported(out, "suite", len(category.cases), tuple(category.skipped), warnings)
