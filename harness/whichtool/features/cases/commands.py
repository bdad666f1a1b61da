"""The commands `whichtool import` and `whichtool review`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import Repeatable, SourceFlags, Switch
from whichtool.util.errors import InputError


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
    from whichtool.features.cases.terminal import imported_json, print_imported, print_warnings
    from whichtool.loading.tool_export import how_to_run
    from whichtool.output.console import print_json
    from whichtool.sources.skills import is_skills

    options = flags.options(tools=tools, seed=seed)
    columns = dict(map(_parse_column, column))
    imported = import_source(source, out, options, force=force, columns=columns, sample=sample)
    if flags.json:
        print_warnings(imported)
        print_json(imported_json(imported))
    elif imported.kind == "tools":
        print_imported(imported, shlex.join(["whichtool", "lint", str(out)]))
    else:
        print_imported(imported, how_to_run(out, [*filter(is_skills, source), *tools], options))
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
        Print all the cases without prompting. Outside a terminal, the default is to print as many
        as fit on one screen.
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
        print_decisions,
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
    print_decisions(result.decided)
    if list_ or not has_decisions:
        print_items(result.cases, show_all=list_)
    return 0
