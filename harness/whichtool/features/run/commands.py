"""`whichtool run`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.command.flags import RunFlags, SourceFlags, Switch, offering
from whichtool.types.settings import Selection


def run_command(file: Path, /, *, flags: RunFlags = RunFlags()) -> int:
    """Run a suite or an eval file, score it and write a report.

    Parameters
    ----------
    file
        A suite or an eval file.
    """
    from whichtool.features.run.api import dry_run, run
    from whichtool.types.run import Run

    done = (dry_run if flags.dry_run else run)(file, flags.options())
    from whichtool.command.estimates import show_estimate
    from whichtool.features.run.summary import finish

    return finish(done, flags.json) if isinstance(done, Run) else show_estimate(done, flags.json)


def report_command(run: Path, /, *, json: Switch = False) -> int:
    """Score a stored run again and renew its report, with no request.

    Parameters
    ----------
    run
        A run's folder.
    json
        Print the results as JSON.
    """
    from whichtool.features.authoring.blame.report import print_blame
    from whichtool.features.authoring.blame.stored import read_blame
    from whichtool.features.run.api import open_run, write_report
    from whichtool.features.run.summary import finish
    from whichtool.report.terminal import print_notices

    stored = open_run(run)
    write_report(stored)
    if stored.path and not json and (blame := read_blame(stored.path)):
        print_blame(blame)
        return 3 if blame.errors else 0
    print_notices(stored.manifest.notices)
    return finish(stored, json)


def merge_command(*runs: Path, out: Path | None = None, json: Switch = False) -> int:
    """Join the shards of a run into one ordinary run.

    Parameters
    ----------
    runs
        The folder of every shard.
    out
        An empty folder for the joined run; by default a new one under reports/.
    json
        Print the results as JSON.
    """
    from whichtool.features.run.api import merge
    from whichtool.features.run.summary import finish
    from whichtool.report.terminal import print_notices

    merged = merge(runs, out)
    print_notices(merged.manifest.notices)
    return finish(merged, json)


@offering(Selection, "min_pass", "out")
class ScoreFlags(SourceFlags):
    model: Annotated[str, Parameter(name=["--model", "-m"])] = "recorded"
    """The model of the lines that name none."""


def score_command(suite: Path, /, *, replies: Path, flags: ScoreFlags = ScoreFlags()) -> int:
    """Score replies that were recorded elsewhere.

    Parameters
    ----------
    suite
        The suite whose cases the replies answer.
    replies
        JSON Lines, or a JSON array. Each has a case_id, and tool_calls, a provider's response or
        a whole conversation as messages.
    """
    from whichtool.features.run.recorded import score_replies
    from whichtool.features.run.summary import finish

    return finish(score_replies(suite, replies, flags.options(), model=flags.model), flags.json)
