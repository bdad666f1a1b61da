"""`whichtool show`."""

from typing import Annotated

from cyclopts import Parameter

from whichtool.api.showing import show
from whichtool.cli.flags import Many, SourceFlags, Switch
from whichtool.report.shared.console import print_json
from whichtool.report.tools import print_shown, shown_json


def command(
    source: str,
    /,
    *,
    variant: Annotated[Many, Parameter(alias="-v")] = (),
    model: Annotated[Many, Parameter(alias="-m")] = (),
    api_base: str | None = None,
    case: Many = (),
    tools: Many = (),
    distractors: Many = (),
    seed: int | None = None,
    json: Switch = False,
    flags: SourceFlags = SourceFlags(),
) -> int:
    """Print tools as a model will read them, with token counts. Nothing is sent.

    Parameters
    ----------
    source
        A file of tools, a suite, an eval file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.
    variant
        Show this variant: steps joined by +, or a name from the eval file.
    model
        Print the tools as this model's provider is sent them.
    api_base
        The model's custom endpoint.
    case
        Show the tools of the case with this id.
    tools
        Use the tools of this source in place of the suite's.
    distractors
        A source of the tools that distractors:N adds.
    seed
        Seeds distractors:N.
    json
        Print the tools as JSON.
    """
    options = flags.options(
        variants=variant,
        models=model,
        api_base=api_base,
        cases=case,
        tools=tools,
        distractors=distractors,
        seed=seed,
    )
    shown = show(source, options)
    if json:
        print_json(shown_json(shown))
    else:
        print_shown(shown)
    return 0
