"""`whichtool import`."""

from pathlib import Path

from whichtool.cli.flags import Many, SourceFlags, Switch
from whichtool.errors import InputError

_MOST_PRINTED = 50


def command(
    *source: str,
    out: Path,
    tools: Many = (),
    column: Many = (),
    sample: int | None = None,
    seed: int | None = None,
    force: Switch = False,
    flags: SourceFlags = SourceFlags(),
) -> int:
    """Turn tools into a tool file, or logs, tables and benchmarks into a suite.

    Parameters
    ----------
    source
        For tools, a JSON, YAML or OpenAPI file, mcp:COMMAND, mcp:URL, python:FILE.py:NAME or
        python:MODULE:NAME. For cases, a CSV, TSV or JSON Lines table, a log, a trace, a promptfoo
        config or a BFCL_v4_CATEGORY.json. Several sources make one file.
    out
        The YAML file to write.
    tools
        The tools for the cases, in place of any that their source has. May be repeated.
    column
        FIELD=HEADER: the table's column for question, tool, args, id, tags or system. May be
        repeated.
    sample
        Keep this many cases, drawn evenly over the tools.
    seed
        Seeds that draw.
    force
        Replace that file if it exists.
    """
    from whichtool.api.importing import import_source
    from whichtool.report.shared.console import print_json, say, warn
    from whichtool.text import plural

    options = flags.options(tools=tools, seed=seed)
    columns = dict(map(_column, column))
    done = import_source(source, out, options, force=force, columns=columns, sample=sample)
    skipped, warnings = list(map(str, done.skipped)), list(map(str, done.warnings))
    for line in skipped[:_MOST_PRINTED]:
        warn(line)
    if len(skipped) > _MOST_PRINTED:
        warn(f"and {done.left_out - _MOST_PRINTED:,} more left out. --json lists them.")
    for line in warnings:
        warn(line)
    if flags.json:
        written = {"version": 1, "path": str(done.path), "kind": done.kind, "count": done.count}
        print_json(written | {"left_out": done.left_out, "skipped": skipped, "warnings": warnings})
    else:
        count = plural(done.count, "tool" if done.kind == "tools" else "case")
        left_out = f", and left out {done.left_out:,}" if done.left_out else ""
        say(f"Wrote {count} to {done.path}{left_out}.")
    return 0


def _column(text: str) -> tuple[str, str]:
    field, _, header = text.partition("=")
    if not header.strip():
        raise InputError(f'--column takes FIELD=HEADER, such as question=Prompt, not "{text}".')
    return field.strip(), header.strip()
