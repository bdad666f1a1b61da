"""The commands `whichtool init` and `whichtool show`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import SourceFlags, with_option_flags
from whichtool.features.tools.init import LOCAL_MODEL, init
from whichtool.features.tools.show import show
from whichtool.features.tools.terminal import print_shown, shown_json
from whichtool.output.console import print_json, print_line, warn


def init_command(
    source: str | None = None,
    /,
    *,
    name: str = "starter",
    folder: Annotated[Path, Parameter(name="--dir")] = Path(),
    flags: SourceFlags = SourceFlags(),
) -> int:
    """Write a small working tool file, suite and eval. Nothing is overwritten.

    Parameters
    ----------
    source
        Your tools: a file, python:FILE.py:NAME, mcp:COMMAND, mcp:URL or mcp-config:FILE. Without
        it, an example.
    name
        What to call the three files.
    folder
        The project's folder, which gets tool_defs/, suites/ and evals/.
    """
    starter = init(source, flags.options(), folder=folder, name=name)
    paths = {"tools": str(starter.tools), "suite": str(starter.suite), "eval": str(starter.eval)}
    next_command = shlex.join(["whichtool", "run", paths["eval"]])
    for problem in starter.warnings:
        warn(str(problem))
    if flags.json:
        print_json({"version": 1, **paths, "model": starter.model, "next": next_command})
        return 0
    for path in starter.written:
        print_line(f"Wrote {path}")
    if source is not None:
        print_line(
            "\nIts cases only show that each call can be made. Replace them with real questions."
        )
    needs = "the extra `local` and a download of 0.7 GB, but no key"
    if starter.model != LOCAL_MODEL:
        needs = "ANTHROPIC_API_KEY (these tools do not fit the local model's context)"
    print_line(
        f"\nThe eval asks {starter.model}, which needs {needs}.\n-m MODEL asks another. Next:\n"
    )
    print_line(f"  {next_command}", "bold")
    return 0


@with_option_flags("variants", "models", "api_base", "cases", "tools", "distractors", "seed")
class ShowFlags(SourceFlags):
    pass


def show_command(source: str, /, *, flags: ShowFlags = ShowFlags()) -> int:
    """Print tools as a model will read them, with token counts. Nothing is sent.

    With --model, they are printed as that model's provider is sent them.

    Parameters
    ----------
    source
        A file of tools, a suite, an eval file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.
    """
    shown = show(source, flags.options())
    if flags.json:
        print_json(shown_json(shown))
    else:
        print_shown(shown)
    return 0
