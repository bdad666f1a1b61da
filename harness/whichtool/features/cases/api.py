"""`import_source`: writes tools from other formats as a tool file, or cases as a suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from whichtool.features.cases.readers import bfcl
from whichtool.features.cases.readers.base import CaseReader, Columns, ImportLog
from whichtool.features.cases.readers.registry import (
    find_reader,
    no_cases_error,
    refuse_unknown_json,
)
from whichtool.features.cases.readers.tables import canonical_columns
from whichtool.features.cases.readers.triggers import trigger_reader
from whichtool.features.cases.suite import build_suite
from whichtool.loading.tool_export import source_name, tool_file
from whichtool.loading.tools import load_tools
from whichtool.sources.skills import is_skills, resolve_source
from whichtool.types.settings import Options
from whichtool.usercode.live import is_live
from whichtool.util.document import redact_yaml
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import check_writable, write_file
from whichtool.util.redaction import count_placeholders
from whichtool.util.text import plural
from whichtool.util.yaml_writer import dump_comment, dump_yaml


@dataclass(frozen=True)
class Imported:
    """What `import_source` wrote."""

    path: Path
    kind: Literal["tools", "suite"]
    count: int
    """The number of tools or cases that were written."""
    skipped: tuple[Problem, ...] = ()
    """The cases that could not be imported, each with the reason."""
    warnings: tuple[Problem, ...] = ()
    left_out: int = 0
    """The number of cases that could not be imported. `skipped` lists only the first 5,000."""
    examples: tuple[Problem, ...] = ()
    """A few of the cases that were written, each with its place in the source."""
    secrets: int = 0
    """The number of distinct keys, tokens and passwords that were replaced by placeholders."""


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

    An existing file is replaced only with `force`. `columns` maps a case's field to the header of
    a table's column, and `sample` draws that many cases, evenly over the tools. The `options` that
    apply are `tools`, `only`, `exclude`, `headers`, `timeout` and `seed`.
    """
    names = map(str, [source] if isinstance(source, str | Path) else source)
    sources = [name if is_live(name) else resolve_source(Path(), name) for name in names]
    files = [name for name in sources if not is_live(name) and not is_skills(name)]
    out, options = Path(out), options or Options()
    if not sources:
        raise InputError(
            "import needs a source: a file, skills:DIR, mcp:COMMAND, mcp:URL or "
            "python:FILE.py:NAME."
        )
    _check_output(out, [*files, *options.tools], force)
    if sample is not None and sample < 1:
        raise InputError(f"--sample must be at least 1, not {sample}.")
    columns = canonical_columns(columns or {})

    readers = {
        file: reader
        for file in files
        if not bfcl.is_bfcl(file) and (reader := find_reader(file, columns))
    }
    if skills := list(filter(is_skills, sources)):
        readers[skills[0]] = trigger_reader(skills)
        sources = [name for name in sources if name not in skills[1:]]
        given = (name if is_live(name) else resolve_source(Path(), name) for name in options.tools)
        options = options.model_copy(update={"tools": list(dict.fromkeys([*skills, *given]))})
    if readers:
        text, imported = _import_cases(sources, readers, out, options, columns, sample)
    else:
        if options.tools and files and Path(files[0]).is_file() and not bfcl.is_bfcl(files[0]):
            raise no_cases_error(files[0])
        convert = _import_bfcl if any(map(bfcl.is_bfcl, files)) else _import_tools
        text, imported = convert(sources, out, options)
        if columns or sample or options.tools:
            raise InputError(
                "--tools, --column and --sample apply to a table of cases or a log, and "
                f"{source_name(sources[0])} is neither. Remove these flags."
            )
    header = dump_comment(f"Imported from {', '.join(map(source_name, sources))}")
    text = redact_yaml(text)
    write_file(out, header + text, overwrite=force)
    return replace(imported, secrets=count_placeholders(text))


def _check_output(out: Path, inputs: Sequence[str], force: bool) -> None:
    if out.suffix.lower() in (".json", ".py"):
        raise InputError(
            Problem("is not a YAML file name. Give --out a name that ends in .yaml.", str(out))
        )
    if any(Path(file).resolve() == out.resolve() for file in inputs):
        raise InputError(
            Problem("is one of the files being read. Give --out another name.", str(out))
        )
    if out.is_file() and not force:
        raise InputError(
            Problem(
                "already exists. Give --out another name, or add --force to replace it.", str(out)
            )
        )
    check_writable(out)


def _import_cases(
    sources: list[str],
    readers: Mapping[str, CaseReader],
    out: Path,
    options: Options,
    columns: Columns,
    sample: int | None,
) -> tuple[str, Imported]:
    if others := [source for source in sources if source not in readers]:
        message = f"{next(iter(readers))} holds cases, and {source_name(others[0])} does not."
        raise InputError(f"{message} If it holds their tools, pass it with --tools.")
    log = ImportLog()
    text, count = build_suite(readers, out, options, columns, sample, log)
    skipped = sorted(log.skipped, key=_place)
    examples = sorted(log.examples, key=_place)
    return text, Imported(
        out, "suite", count, tuple(skipped), tuple(log.warnings), log.left_out, tuple(examples)
    )


def _place(problem: Problem) -> tuple[str | None, int]:
    return problem.file, problem.line or 0


def _import_tools(sources: list[str], out: Path, options: Options) -> tuple[str, Imported]:
    try:
        toolset = load_tools(sources, options)
    except InputError:
        for source in sources:
            if not is_live(source):
                refuse_unknown_json(source)
        raise
    return dump_yaml(tool_file(toolset)), Imported(
        out, "tools", len(toolset.tools), warnings=toolset.warnings
    )


def _import_bfcl(sources: list[str], out: Path, options: Options) -> tuple[str, Imported]:
    if len(sources) > 1 or options.only or options.exclude:
        raise InputError(
            "a BFCL category must be imported on its own, without other sources, --only or "
            "--exclude. To run several categories together, list their suites in an eval file."
        )
    category = bfcl.read_category(Path(sources[0]))
    notes = []
    if widened := sum("widened" in case["tags"] for case in category.cases):
        notes.append(
            f"in {plural(widened, 'case')} the labelled answer contradicts the schema, so the "
            "schema was changed to allow the answer. These cases are tagged `widened`."
        )
    if any("expect_any" in case for case in category.cases):
        notes.append("BFCL accepts any number of calls here; the suite expects exactly one.")
    warnings = tuple(Problem(note, sources[0]) for note in notes)
    text = dump_yaml(bfcl.suite_of(f"bfcl_{category.name}", category.cases))
    skipped = tuple(category.skipped)
    return text, Imported(out, "suite", len(category.cases), skipped, warnings, len(skipped))
