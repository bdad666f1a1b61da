"""The flags that `generate`, `blame` and `improve` share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from whichtool.cli.flags import Many, ModelFlags, Switch

if TYPE_CHECKING:
    from whichtool.types.authoring import Workload


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class WriterFlags(ModelFlags):
    models: Annotated[Many, Parameter(parse=False)] = ()
    variants: Annotated[Many, Parameter(name=["--variant", "-v"])] = ()
    """The descriptions that the writer is shown, such as a rewrite; by default as written."""
    seed: int | None = None
    """Seeds the arguments and the order of no-call subjects."""
    dry_run: Switch = False
    """Show the requests and warnings to expect, and send nothing."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class WordingFlags(ModelFlags):
    models: Annotated[Many, Parameter(name=["--model", "-m"])] = ()
    """The model under test: a litellm model, direct/NAME, local/NAME, or an eval file's name."""
    variants: Annotated[Many, Parameter(name=["--variant", "-v"])] = ()
    """The wording to start from, such as vague; by default the tools as written."""
    repeats: int | None = None
    """Times to ask each case."""
    tags: Annotated[Many, Parameter(name="--tag")] = ()
    """Keep the cases with this tag. May be repeated."""
    cases: Annotated[Many, Parameter(name="--case")] = ()
    """Keep the case with this id. May be repeated."""
    tools: Many = ()
    """Tools to use in place of the suite's: a file, mcp:COMMAND, mcp:URL or python:MODULE:NAME."""
    distractors: Many = ()
    """The source of the tools that distractors:N adds."""
    seed: int | None = None
    """Seeds the choice of cases, shuffle and distractors:N."""
    dry_run: Switch = False
    """Show the requests and warnings to expect, and send nothing."""


def show_workload(workload: "Workload", as_json: bool) -> int:
    from whichtool.report.shared.console import print_json, say

    if as_json:
        print_json(workload.model_dump(mode="json"))
        return 0
    say(workload.summary)
    for notice in workload.notices:
        say(f"warning: {notice}", "yellow")
    say("Nothing was sent.")
    return 0
