"""`whichtool score`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.cli.flags import SourceFlags, offering
from whichtool.types.settings import Selection


@offering(Selection, "min_pass", "out")
class ScoreFlags(SourceFlags):
    model: Annotated[str, Parameter(name=["--model", "-m"])] = "recorded"
    """The model of the lines that name none."""


def command(suite: Path, /, *, replies: Path, flags: ScoreFlags = ScoreFlags()) -> int:
    """Score replies that were recorded elsewhere.

    Parameters
    ----------
    suite
        The suite whose cases the replies answer.
    replies
        JSON Lines, or a JSON array. Each has a case_id, and tool_calls, a provider's response or
        a whole conversation as messages.
    """
    from whichtool.api.recorded import score_replies
    from whichtool.cli.outcome import finish

    return finish(score_replies(suite, replies, flags.options(), model=flags.model), flags.json)
