"""The commands `explain` and `guide`."""

import json as json_module
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import Switch


def explain_command(
    run: Path,
    /,
    *,
    tool: str | None = None,
    variant: Annotated[str | None, Parameter(name=["--variant", "-v"])] = None,
    json: Switch = False,
) -> int:
    """Group a run's failures by cause, and show which wording to edit and where it is.

    A terminal gets one screen. A pipe, --json and --tool get up to about 2,000 tokens.

    Parameters
    ----------
    run
        The folder of a stored run.
    tool
        Show only the failures that involve this tool, with more of its wording and more
        examples.
    variant
        The variant to explain. Default: of two, the second; of more, your own
        wording with the highest pass rate.
    json
        Print the results as JSON.
    """
    from whichtool.features.explain.api import as_json, explain_within, fits_tokens
    from whichtool.features.explain.text import explanation_lines, fits_screen
    from whichtool.output.console import print_line

    for_screen = sys.stdout.isatty() and not (json or tool)
    found = explain_within(run, tool, variant, fits_screen if for_screen else fits_tokens)
    if json:
        # Indentation and escapes would cost the model that reads this many tokens.
        escape = sys.stdout.encoding.lower() != "utf-8"
        print(json_module.dumps(as_json(found), ensure_ascii=escape, separators=(",", ":")))
    else:
        for line in explanation_lines(found, for_screen):
            print_line(line)
    return 0


def guide_command(*, install: Path | None = None, json: Switch = False) -> int:
    """Print instructions that tell a coding agent how to improve your tools with whichtool.

    Parameters
    ----------
    install
        Install the instructions as whichtool/SKILL.md in this folder of Agent Skills, such as
        .claude/skills.
    json
        Print the results as JSON.
    """
    from whichtool.features.explain.guide import guide, install_guide
    from whichtool.output.console import print_json, print_line

    path = None if install is None else str(install_guide(install))
    if json:
        print_json({"installed": path} if path else {"guide": guide()})
    else:
        print_line(f"The guide is installed as {path}" if path else guide().rstrip())
    return 0
