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
    """Create a small working tool file, suite and eval file. No file is overwritten.

    Parameters
    ----------
    source
        Your tools: a tool file, skills:DIR, mcp:COMMAND, mcp:URL, mcp-config:FILE,
        python:FILE.py:NAME or python:MODULE:NAME. With --ci, it may also be an existing eval
        file. Default: example tools.
    name
        The name of the three files, without .yaml.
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
            f"\nThe cases in {starter.suite} are placeholders that do not test your descriptions. "
            "Replace them with real questions."
        )
    _print_ci_steps(starter)
    if starter.action and starter.eval not in starter.written:
        return 0
    needs = _model_needs(starter, flags.options())
    print_line(f"\nThe eval file uses the model {starter.model}{needs}.")
    print_line("To use another model, change `models` in the eval file. Next, run:\n")
    print_line(f"  {next_command}", "bold")
    return 0


def _model_needs(starter: Starter, options: Options) -> str:
    if starter.model == LOCAL_MODEL:
        return ", which needs the `local` extra and a 0.7 GB download, but no API key"
    if options.models or starter.eval not in starter.written:
        return ""
    return ", which needs ANTHROPIC_API_KEY (these tools do not fit the local model's context)"


def _print_ci_steps(starter: Starter) -> None:
    if not starter.action:
        return
    print_line("\nBefore you push:")
    if starter.secrets:
        print_line(f"  Add {listed(starter.secrets)} to the repository's Actions secrets.")
    if starter.baseline and starter.baseline.exists():
        print_line(f"  Check that the nightly gate's baseline, {starter.baseline}, is committed.")
    else:
        record = ["whichtool", "baseline", str(starter.eval), "--save", str(starter.baseline)]
        print_line(f"  Record and commit the nightly gate's baseline: {shlex.join(record)}")
    if starter.action == COPIED_ACTION:
        print_line("  Commit .github/whichtool too. The workflows install whichtool from it.")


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
