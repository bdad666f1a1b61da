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
    """Convert tools into a tool file, or logs, tables and benchmarks into a suite.

    Parameters
    ----------
    source
        One or more sources, which are combined into one file. For tools: a JSON, YAML or OpenAPI
        file, or an mcp:, mcp-config: or python: source. For cases: a CSV, Excel, JSON or YAML
        file, a log, a trace, an ADK eval set, a promptfoo config, a BFCL_v4_CATEGORY.json file,
        or skills:DIR for the trigger files of Agent Skills.
    out
        The YAML file to write.
    tools
        The tools for the imported cases. They are required if SOURCE has no tools, and otherwise
        replace its tools. May be repeated.
    column
        Which column of a table holds a field, as FIELD=HEADER. FIELD is question, tool, args,
        forbid, offer, history, id, group, tags or system. With an empty HEADER, the field is not
        read. May be repeated.
    sample
        Keep only this many cases, sampled evenly across the expected tools.
    seed
        The random seed for --sample. Default: 0.
    force
        Replace the --out file if it exists. A source file is never replaced.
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
        warn(
            f"and {imported.left_out - _MAX_PRINTED:,} more were left out. Use --json to list them."
        )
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
    """Go through a run's failed and unreviewed cases, and correct what they expect.

    In a terminal, you decide each case with one key, and the suite file is updated at once.

    Parameters
    ----------
    run
        The folder of a stored run.
    list_
        Print the cases without prompting. This is the default outside a terminal.
    json
        Print the results as JSON.
    accept
        Replace the expectation of the case with this id by the model's most common wrong answer.
        ID#2 selects its second answer. May be repeated.
    also_accept
        Let the case with this id pass with either the model's answer or the expected one. May be
        repeated.
    keep
        Keep the expectation of the case with this id, and mark the case as reviewed. May be
        repeated.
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
