"""`whichtool score`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.cli.flags import Many, SourceFlags, Switch


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ScoreFlags(SourceFlags):
    model: Annotated[str, Parameter(name=["--model", "-m"])] = "recorded"
    """The model of the lines that name none."""
    tags: Annotated[Many, Parameter(name="--tag")] = ()
    """Score only the cases with this tag. May be repeated."""
    cases: Annotated[Many, Parameter(name="--case")] = ()
    """Score only the case with this id. May be repeated."""
    tools: Many = ()
    """Tools to use in place of the suite's: a file, mcp:COMMAND, mcp:URL or python:MODULE:NAME."""
    min_pass: float | None = None
    """Exit 1 if a pass rate is below this share, from 0 to 1."""
    out: Path | None = None
    """An empty folder for the run; by default a new one under reports/."""
    json: Switch = False
    """Print the results as JSON."""


def command(suite: Path, /, *, replies: Path, flags: ScoreFlags = ScoreFlags()) -> int:
    """Score replies that were recorded elsewhere.

    Parameters
    ----------
    suite
        The suite whose cases the replies answer.
    replies
        A JSON Lines file. Each line has a case_id, and tool_calls or a provider's response.
    """
    from whichtool.api.recorded import score_replies
    from whichtool.cli.outcome import finish

    return finish(score_replies(suite, replies, flags.options(), model=flags.model), flags.json)
