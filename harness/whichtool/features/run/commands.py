"""The commands `run`, `report`, `merge` and `score`.

Each imports what it needs when it is called, so that asking for help stays quick.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from whichtool.command.flags import RunFlags, SourceFlags, Switch, validate_flags, with_option_flags
from whichtool.types.settings import LimitOptions, SelectionOptions

if TYPE_CHECKING:
    from whichtool.types.run import Run


def run_command(file: Path, /, *, flags: RunFlags = RunFlags()) -> int:
    """Run the cases against a model, score the replies and write a report.

    With several variants, each is compared with the first. Flags override the eval file.

    Parameters
    ----------
    file
        A suite file or an eval file.
    """
    from whichtool.command.plan import plan_run, show_estimate
    from whichtool.features.run.api import run

    if flags.dry_run:
        return show_estimate(plan_run(file, flags.options()).estimate(), flags.json)
    return _show_run(run(file, flags.options()), flags.json)


def report_command(run: Path, /, *, json: Switch = False) -> int:
    """Score a stored run again and rewrite its report, without calling a model.

    Parameters
    ----------
    run
        The folder of a stored run.
    json
        Print the results as JSON.
    """
    from whichtool.features.run.api import open_run, write_report
    from whichtool.report.extensions import custom_report_for
    from whichtool.report.terminal import print_notices

    stored = open_run(run)
    write_report(stored)
    if not json and (custom := custom_report_for(stored.path)):
        return custom.print_result(stored)
    print_notices(stored.manifest.notices)
    return _show_run(stored, json)


def merge_command(
    *runs: Path, out: Path | None = None, max_age: float | None = None, json: Switch = False
) -> int:
    """Join the parts of a run that was split with --shard into one run.

    Parameters
    ----------
    runs
        The folders of all the parts.
    out
        An empty folder for the results. Default: a new folder under reports/.
    max_age
        Refuse a part that started more than this many seconds before the last one. Default: 12
        hours if the run has a minimum rate to reach, otherwise 7 days.
    json
        Print the results as JSON.
    """
    from whichtool.features.run.api import merge
    from whichtool.report.terminal import print_notices

    merged = merge(runs, out, max_age=validate_flags(LimitOptions, max_age=max_age).max_age)
    print_notices(merged.manifest.notices)
    return _show_run(merged, json)


@with_option_flags(SelectionOptions, "min_pass", "out")
class ScoreFlags(SourceFlags):
    model: Annotated[str, Parameter(name=["--model", "-m"])] = "recorded"
    """The model name to show for replies that do not include one."""


def score_command(suite: Path, /, *, replies: Path, flags: ScoreFlags = ScoreFlags()) -> int:
    """Score model replies that were recorded outside whichtool.

    Parameters
    ----------
    suite
        The suite whose cases the replies answer.
    replies
        A JSON Lines file or a JSON array. Each entry has a case_id and one of these: tool_calls,
        a provider's response, or a whole conversation as messages.
    """
    from whichtool.features.run.recorded import score_replies

    return _show_run(score_replies(suite, replies, flags.options(), model=flags.model), flags.json)


def _show_run(run: "Run", as_json: bool) -> int:
    """Print the run's results and return the command's exit code."""
    from whichtool.output.console import print_json
    from whichtool.report.folder import REPORT, comparisons_in
    from whichtool.report.summary import run_summary
    from whichtool.report.terminal import print_run
    from whichtool.scoring.floors import exit_code

    comparisons = comparisons_in(run)
    report = str(run.path / REPORT) if run.path else None
    if as_json:
        dumped = [comparison.model_dump(mode="json") for comparison in comparisons]
        print_json(
            run_summary(run) | {"comparisons": dumped, "run": str(run.path), "report": report}
        )
    else:
        print_run(run, comparisons, [f"Report: {report}"])
    return exit_code(run)
