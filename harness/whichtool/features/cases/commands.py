"""The commands `whichtool import` and `whichtool review`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import Repeatable, SourceFlags, Switch
from whichtool.util.errors import InputError

_MAX_PRINTED = 50


def import_command(
    *source: str,
    out: Path,
    tools: Repeatable = (),
    column: Repeatable = (),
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
        python:MODULE:NAME. For cases, a CSV, Excel, JSON or YAML file of cases, a log, a trace, an
        ADK eval set, a promptfoo config or a BFCL_v4_CATEGORY.json, or skills:DIR for the
        trigger files of Agent Skills. Several sources make one file.
    out
        The YAML file to write.
    tools
        The tools for the cases, in place of any that their source has. May be repeated.
    column
        FIELD=HEADER: the table's column for question, tool, args, forbid, offer, history, id,
        group, tags or system. An empty HEADER reads none. May be repeated.
    sample
        Keep this many cases, drawn evenly over the tools.
    seed
        Seeds that draw.
    force
        Replace that file if it exists.
    """
    from whichtool.features.cases.api import import_source
    from whichtool.output.console import print_json, print_line, warn
    from whichtool.util.text import plural

    options = flags.options(tools=tools, seed=seed)
    columns = dict(map(_parse_column, column))
    imported = import_source(source, out, options, force=force, columns=columns, sample=sample)
    skipped, warnings = list(map(str, imported.skipped)), list(map(str, imported.warnings))
    examples = list(map(str, imported.examples))
    for line in skipped[:_MAX_PRINTED]:
        warn(line)
    if len(skipped) > _MAX_PRINTED:
        warn(f"and {imported.left_out - _MAX_PRINTED:,} more left out. --json lists them.")
    for line in warnings:
        warn(line)
    if flags.json:
        written = {
            "version": 1,
            "path": str(imported.path),
            "kind": imported.kind,
            "count": imported.count,
            "secrets": imported.secrets,
        }
        notes = {"skipped": skipped, "warnings": warnings, "examples": examples}
        print_json(written | {"left_out": imported.left_out} | notes)
    else:
        count = plural(imported.count, "tool" if imported.kind == "tools" else "case")
        left_out = f", and left out {imported.left_out:,}" if imported.left_out else ""
        print_line(f"Wrote {count} to {imported.path}{left_out}.")
        if imported.secrets:
            print_line(f"Replaced {plural(imported.secrets, 'secret')} with placeholders.")
        if examples:
            print_line("Check that these were read as you meant them:")
        for line in examples:
            print_line(f"  {line}")
    return 0


def _parse_column(text: str) -> tuple[str, str]:
    field, equals, header = text.partition("=")
    if not equals:
        raise InputError(f'--column takes FIELD=HEADER, such as question=Prompt, not "{text}".')
    return field.strip(), header.strip()


def review_command(
    run: Path,
    /,
    *,
    list_: Annotated[Switch, Parameter(name="--list")] = False,
    json: Switch = False,
    accept: Repeatable = (),
    also_accept: Repeatable = (),
    keep: Repeatable = (),
) -> int:
    """Go through a run's failed and unreviewed cases, and mend the suite with one key each.

    Parameters
    ----------
    run
        A run's folder.
    list_
        Print the cases, and ask nothing.
    json
        Print them as JSON.
    accept
        Expect the model's answer to this case in place of yours. ID#2 takes its second answer.
        May be repeated.
    also_accept
        Expect either the model's answer to this case or yours. May be repeated.
    keep
        Keep this case's expectation, and mark it as reviewed. May be repeated.
    """
    from whichtool.features.cases.review.api import review
    from whichtool.features.cases.review.terminal import (
        print_decision,
        print_items,
        review_interactively,
        review_json,
    )
    from whichtool.output.console import print_json

    has_decisions = bool(accept or also_accept or keep)
    in_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    if in_terminal and not (list_ or json or has_decisions):
        review_interactively(run)
        return 0
    result = review(run, accept=accept, also_accept=also_accept, keep=keep)
    if json:
        print_json(review_json(result))
        return 0
    for decision in result.decided:
        print_decision(decision)
    if list_ or not has_decisions:
        print_items(result.cases)
    return 0
