"""The text of a suite, from tables, logs, traces and promptfoo configs."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from whichtool.features.cases.gathering import gather
from whichtool.features.cases.pool import Pool
from whichtool.features.cases.readers.found import ImportLog
from whichtool.features.cases.readers.sources import Kind, read_cases
from whichtool.features.cases.readers.tables import Columns
from whichtool.features.cases.suite import Header, case_texts
from whichtool.loading.kinds import file_kind
from whichtool.loading.tool_references import tools_keys
from whichtool.loading.tools import load_tools
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.suite import UNREVIEWED
from whichtool.types.tool import Tool, Toolset, tool_file_body
from whichtool.usercode.live import is_live
from whichtool.util.document import read_document
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.reading import resolve_from
from whichtool.util.text import plural
from whichtool.util.writing import dump_yaml

_FROM_LOGS = (
    "a logged call is what a model did, and may be wrong, so these cases are tagged "
    f"`{UNREVIEWED}`. Run the suite, then `whichtool review` the run.",
    "logs may hold personal data and secrets. Read the suite before you commit or share it.",
)


def suite_of_cases(
    files: Mapping[str, Kind],
    out: Path,
    options: Options,
    columns: Columns,
    sample: int | None,
    account: ImportLog,
) -> tuple[str, int]:
    """The text, and how many cases it has."""
    given = load_tools(options.tools, options) if options.tools else None
    tools = given.tools if given else ()
    candidates = (
        found
        for file, kind in files.items()
        for found in read_cases(file, kind, columns, tools, account)
    )
    try:
        with closing(Pool(options.seed or 0)) as pool:
            gather(candidates, pool, given, options, account)
            pool.settle()
            distinct, repeats = pool.counts()
            if repeats:
                account.warn(f"{plural(repeats, 'repeat')} of a request made no new case.")
            header = _header(pool, given, next(iter(files))) if distinct else None
            cases = case_texts(pool, header, sample, account) if header else []
    except sqlite3.OperationalError as error:
        raise IncompleteError(
            f"the temporary file failed: {error}. Set TMPDIR to a folder with room."
        ) from None
    if not header or not cases:
        ending = Problem("no case could be taken.", ", ".join(files))
        raise InputError(*account.skipped[:10], *account.warnings[:10], ending)

    top: Json = {}
    if "log" in files.values():
        top["labelled_by"] = "model-labelled: calls taken from a log"
        for sentence in _FROM_LOGS:
            account.warn(sentence)
    top |= {"system": header.system} if header.system else {}
    top |= _tools(given, options, out) if given else {"tools": header.entries}
    return f"{dump_yaml(top)}\ncases:\n" + "\n".join(cases), len(cases)


def _tools(given: Toolset, options: Options, out: Path) -> Json:
    """A suite cannot take its tools from another suite, so those are copied."""
    files = (source for source in options.tools if not is_live(source))
    if any(file_kind(read_document(resolve_from(Path(), file))) == "suite" for file in files):
        return {"tools": tool_file_body(given.tools, given.instructions)}
    return tools_keys(options.tools, given, options, out)


def _header(pool: Pool, given: Toolset | None, file: str) -> Header:
    entries = pool.commonest("tools") or []
    if not given and not entries:
        raise InputError(Problem("has cases, but not their tools. Add --tools SOURCE.", file))
    tools = given or Toolset(tuple(map(Tool.model_validate, entries)), {}, {})
    return Header(pool.commonest("system"), entries, tools)
