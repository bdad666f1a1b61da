"""Writing outside tools as a tool file, or outside cases as a suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from whichtool.features.cases.building import suite_of_cases
from whichtool.features.cases.readers import bfcl
from whichtool.features.cases.readers.found import ImportLog
from whichtool.features.cases.readers.sources import kind_of, refuse_unknown_json
from whichtool.features.cases.readers.tables import named_columns
from whichtool.loading.tool_format import origin_of, tool_file
from whichtool.loading.tools import load_tools
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.usercode.live import is_live
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import resolve_from
from whichtool.util.text import plural
from whichtool.util.writing import check_writable, dump_comment, dump_yaml, write_file


@dataclass(frozen=True)
class Imported:
    path: Path
    kind: Literal["tools", "suite"]
    count: int
    """Of tools, or of cases."""
    skipped: tuple[Problem, ...] = ()
    """The cases that could not be taken, each with why."""
    warnings: tuple[Problem, ...] = ()
    left_out: int = 0
    """How many cases could not be taken. `skipped` names the first 5,000."""


def import_source(
    source: str | Path | Sequence[str | Path],
    out: str | Path,
    options: Options | None = None,
    *,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    sample: int | None = None,
) -> Imported:
    """Write the tools, or the cases, of one or more sources to `out`.

    An existing file is replaced only with `force`. `columns` gives a table's header for a case's
    field, and `sample` draws that many cases evenly over the tools. Of `options`, `tools`, `only`,
    `exclude`, `headers`, `timeout` and `seed` apply.
    """
    given = [source] if isinstance(source, str | Path) else source
    sources = [
        each if is_live(each) else str(resolve_from(Path(), each)) for each in map(str, given)
    ]
    out, options = Path(out), options or Options()
    files = [each for each in sources if not is_live(each)]
    if not sources:
        raise InputError("name a source: a file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.")
    if out.suffix.lower() in (".json", ".py"):
        raise InputError(Problem("would hold YAML. Name a .yaml file.", str(out)))
    if any(Path(each).resolve() == out.resolve() for each in (*files, *options.tools)):
        raise InputError(Problem("is also the source. Name another file.", str(out)))
    if out.is_file() and not force:
        raise InputError(Problem("already exists. Name another file, or add --force.", str(out)))
    check_writable(out)

    if sample is not None and sample < 1:
        raise InputError(f"--sample takes a number of cases from 1, not {sample}.")
    named = named_columns(columns or {})
    header = dump_comment(f"Imported from {', '.join(map(origin_of, sources))}")
    kinds = {
        file: kind for file in files if not bfcl.is_bfcl(file) and (kind := kind_of(file, named))
    }
    if kinds:
        if others := [each for each in sources if each not in kinds]:
            message = f"{next(iter(kinds))} holds cases, and {origin_of(others[0])} does not."
            raise InputError(f"{message} Name the cases' tools with --tools.")
        account = ImportLog()
        text, count = suite_of_cases(kinds, out, options, named, sample, account)
        skipped = sorted(account.skipped, key=lambda each: (each.file, each.line or 0))
        notes = tuple(skipped), tuple(account.warnings), account.left_out
        imported = Imported(out, "suite", count, *notes)
    else:
        data, imported = (_bfcl if any(map(bfcl.is_bfcl, files)) else _tools)(sources, out, options)
        if named or sample or options.tools:
            raise InputError(
                "--tools, --column and --sample are for a table, a log or a promptfoo config, "
                f"and {origin_of(sources[0])} is none."
            )
        text = dump_yaml(data)
    write_file(out, header + text, overwrite=force)
    return imported


def _tools(sources: list[str], out: Path, options: Options) -> tuple[Json, Imported]:
    try:
        toolset = load_tools(sources, options)
    except InputError:
        for source in sources:
            if not is_live(source):
                refuse_unknown_json(source)
        raise
    return tool_file(toolset), Imported(out, "tools", len(toolset.tools), warnings=toolset.warnings)


def _bfcl(sources: list[str], out: Path, options: Options) -> tuple[Json, Imported]:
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
    skipped = tuple(category.skipped)
    return data, Imported(out, "suite", len(category.cases), skipped, warnings, len(skipped))
