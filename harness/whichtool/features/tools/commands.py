"""The commands `whichtool init` and `whichtool show`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import SourceFlags, Switch, with_option_flags
from whichtool.features.tools.init import LOCAL_MODEL, Starter, init
from whichtool.features.tools.show import show
from whichtool.features.tools.terminal import print_shown, shown_json
from whichtool.features.tools.workflows import COPIED_ACTION
from whichtool.output.console import print_json, print_line, warn
from whichtool.types.settings import ModelOptions, Options
from whichtool.util.text import listed


@with_option_flags(ModelOptions)
class InitFlags(SourceFlags):
    pass


def init_command(
    source: str | None = None,
    /,
    *,
    name: str = "starter",
    folder: Annotated[Path, Parameter(name="--dir")] = Path(),
    setup: str | None = None,
    ci: Switch = False,
    action: str | None = None,
    flags: InitFlags = InitFlags(),
) -> int:
    """Write a small working tool file, suite and eval. Nothing is overwritten.

    Parameters
    ----------
    source
        Your tools: a file, python:FILE.py:NAME, mcp:COMMAND, mcp:URL or mcp-config:FILE. Without
        it, an example. With --ci, it may be an eval file that you already have.
    name
        What to call the three files.
    folder
        The project's folder, which gets tool_defs/, suites/ and evals/.
    setup
        The command that builds the project, or '' for none. By default its files tell.
    ci
        Also write GitHub workflows for the pull-request check and the nightly gate.
    action
        Where the workflows find whichtool's Action, as OWNER/REPOSITORY@REF. By default the
        GitHub commit that you installed, or else a copy in .github/whichtool.
    """
    starter = init(
        source, flags.options(), folder=folder, name=name, setup=setup, ci=ci, action=action
    )
    paths = {"tools": str(starter.tools), "suite": str(starter.suite), "eval": str(starter.eval)}
    next_command = shlex.join(["whichtool", "run", paths["eval"]])
    for problem in starter.warnings:
        warn(str(problem))
    if flags.json:
        written = [*map(str, starter.written)]
        more = {"written": written, "setup": starter.setup, "secrets": starter.secrets}
        print_json({"version": 1, **paths, "model": starter.model, "next": next_command, **more})
        return 0
    for path in starter.written:
        print_line(f"Wrote {path}")
    if source is not None and starter.suite in starter.written:
        print_line(
            f"\nThe cases in {starter.suite} only show that each call can be made. "
            "Replace them with real questions."
        )
    _print_ci_steps(starter)
    print_line(f"\nThe eval asks {starter.model}{_model_needs(starter, flags.options())}.")
    print_line("-m MODEL asks another. Next:\n")
    print_line(f"  {next_command}", "bold")
    return 0


def _model_needs(starter: Starter, options: Options) -> str:
    if starter.model == LOCAL_MODEL:
        return ", which needs the extra `local` and a download of 0.7 GB, but no key"
    if options.models or starter.eval not in starter.written:
        return ""
    return ", which needs ANTHROPIC_API_KEY (these tools do not fit the local model's context)"


def _print_ci_steps(starter: Starter) -> None:
    if not starter.action:
        return
    print_line("\nBefore you push:")
    if starter.secrets:
        print_line(f"  Add {listed(starter.secrets)} to the repository's Actions secrets.")
    record = ["whichtool", "baseline", str(starter.eval), "--save", str(starter.baseline)]
    print_line(f"  Record and commit the nightly gate's baseline: {shlex.join(record)}")
    if starter.action == COPIED_ACTION:
        print_line("  Commit .github/whichtool too. It is the Action, with a copy of whichtool.")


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
