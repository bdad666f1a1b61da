"""The commands `whichtool init` and `whichtool show`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import SourceFlags, Switch, with_option_flags
from whichtool.features.tools.init import LOCAL_MODEL, Starter, init
from whichtool.features.tools.show import show
from whichtool.features.tools.terminal import print_shown, shown_json
from whichtool.features.tools.workflows import COPIED_ACTION
from whichtool.output.console import note, print_json, print_line, warn
from whichtool.types.settings import ModelOptions, Options
from whichtool.util.screen_size import fitting_with_rest, lines_left
from whichtool.util.text import listed, plural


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
    """Create a small suite and an eval file, and a tool file if needed. No file is overwritten.

    Parameters
    ----------
    source
        Your tools: a tool file, skills:DIR, mcp:COMMAND, mcp:URL, mcp-config:FILE,
        python:FILE.py:NAME or python:MODULE:NAME. With --ci, it may also be an existing eval
        file. Default: example tools.
    name
        The name of the new files, without .yaml.
    folder
        The project folder, in which tool_defs/, suites/ and evals/ are created.
    setup
        The shell command that builds your project, or '' for none. Default: detected from the
        project's files.
    ci
        Also write GitHub workflows that check pull requests and run the gate every night.
    action
        Where the workflows get whichtool's GitHub Action, as OWNER/REPOSITORY@REF. Default: the
        GitHub commit that you installed whichtool from, or else a copy in .github/whichtool.
    """
    starter = init(
        source, flags.options(), folder=folder, name=name, setup=setup, ci=ci, action=action
    )
    paths = {"tools": str(starter.tools), "suite": str(starter.suite), "eval": str(starter.eval)}
    next_command = shlex.join(["whichtool", "run", paths["eval"]])
    if flags.json:
        for problem in starter.warnings:
            warn(str(problem))
        written = [*map(str, starter.written)]
        more = {"written": written, "setup": starter.setup, "secrets": starter.secrets}
        print_json({"version": 1, **paths, "model": starter.model, "next": next_command, **more})
        return 0
    lines = [f"Wrote {listed(map(str, starter.written), 8)}."]
    if source is not None and starter.suite in starter.written:
        lines += [
            f"Next: replace the cases in {starter.suite} with real questions. They are "
            "placeholders that do not test your descriptions.",
            f"Then run: {next_command}",
        ]
    elif starter.eval in starter.written:
        lines.append(f"Next: {next_command}")
    if starter.eval in starter.written:
        needs = _model_needs(starter, flags.options())
        lines.append(
            f"\nThe eval file uses the model {starter.model}{needs}. To use another model, change "
            "`models` in that file."
        )
    lines += _ci_steps(starter)
    for number, line in enumerate(lines):
        print_line(line, None if number else "bold")
    _print_warnings(starter, lines_left(lines))
    return 0


def _print_warnings(starter: Starter, room: int) -> None:
    warnings = [f"warning: {problem}" for problem in starter.warnings]
    for line in fitting_with_rest(warnings, room, _more_warnings):
        note(line, "yellow")


def _more_warnings(count: int) -> str:
    return f"And {plural(count, 'more warning')}, which `whichtool lint` lists."


def _model_needs(starter: Starter, options: Options) -> str:
    if starter.model == LOCAL_MODEL:
        return ", which needs the `local` extra and a 0.7 GB download, but no API key"
    if options.models:
        return ""
    return ", which needs ANTHROPIC_API_KEY (these tools do not fit the local model's context)"


def _ci_steps(starter: Starter) -> Iterator[str]:
    if not starter.action:
        return
    yield "\nBefore you push:"
    if starter.secrets:
        yield f"  Add {listed(starter.secrets)} to the repository's Actions secrets."
    if starter.baseline and starter.baseline.exists():
        yield f"  Check that the nightly gate's baseline, {starter.baseline}, is committed."
    else:
        record = ["whichtool", "baseline", str(starter.eval), "--save", str(starter.baseline)]
        yield f"  Record and commit the nightly gate's baseline: {shlex.join(record)}"
    if starter.action == COPIED_ACTION:
        yield "  Commit .github/whichtool too. The workflows install whichtool from it."


@with_option_flags("variants", "models", "api_base", "cases", "tools", "distractors", "seed")
class ShowFlags(SourceFlags):
    pass


def show_command(source: str, /, *, flags: ShowFlags = ShowFlags()) -> int:
    """Print tools as a model will see them, with token counts, without calling a model.

    With --model, the tools are printed in the form that is sent to that model's provider.

    Parameters
    ----------
    source
        A suite, an eval file, a tool file, skills:DIR, mcp:COMMAND, mcp:URL, mcp-config:FILE,
        python:FILE.py:NAME or python:MODULE:NAME.
    """
    shown = show(source, flags.options())
    if flags.json:
        print_json(shown_json(shown))
    else:
        print_shown(shown)
    return 0
