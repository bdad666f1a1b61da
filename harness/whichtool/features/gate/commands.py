"""The commands `whichtool baseline` and `whichtool gate`."""

from pathlib import Path

from whichtool.command.flags import RunFlags, with_option_flags
from whichtool.util.errors import InputError


@with_option_flags(
    repeats="How many times to run each case. Default: 1, whatever the eval file says.",
    cache=None,
    max_age=None,
    shard=None,
)
class GateFlags(RunFlags):
    pass


@with_option_flags(
    repeats="How many times to run each case. Default: 5, whatever the eval file says.",
    min_pass=None,
)
class BaselineFlags(GateFlags):
    pass


def baseline_command(file: Path, /, *, save: Path, flags: BaselineFlags = BaselineFlags()) -> int:
    """Record today's results as the baseline that `gate` compares with.

    The cache is never used, and nothing is saved if a trial has no reply.

    Parameters
    ----------
    file
        A suite file or an eval file.
    save
        The JSON file to write, which you should commit. An existing baseline in that file is
        replaced.
    """
    from whichtool.command.plan import show_estimate
    from whichtool.features.gate.api import plan_baseline
    from whichtool.features.gate.summary import print_baseline
    from whichtool.output.console import print_json

    options = flags.options()
    if options.min_pass is not None:
        raise InputError(
            "`baseline` only records results and cannot fail. Give --min-pass to `gate`."
        )
    plan = plan_baseline(file, save, options)
    if flags.dry_run:
        return show_estimate(plan.estimate(), flags.json)
    recorded = plan.run()
    if flags.json:
        print_json(recorded.model_dump(mode="json"))
    else:
        print_baseline(recorded, save)
    return 0


def gate_command(
    file: Path,
    /,
    *,
    before: str | None = None,
    baseline: Path | None = None,
    junit: Path | None = None,
    markdown: Path | None = None,
    flags: GateFlags = GateFlags(),
) -> int:
    """Exit with 1 if results have regressed since a commit or a baseline.

    A case that newly fails is run again to rule out chance, and --dry-run does not count those
    requests. The cache is never used.

    Parameters
    ----------
    file
        A suite file or an eval file.
    before
        The commit to compare with, as git:REF. Only the cases that your changes can affect are
        run.
    baseline
        Compare with this file, saved by `whichtool baseline`, instead of a commit.
    junit
        Also write the results to this file as JUnit XML. An existing file is replaced as with
        --markdown.
    markdown
        Also write a Markdown summary for a pull request to this file. An existing file is
        replaced, unless it is an input or a YAML, JSON or Python file.
    """
    from whichtool.command.plan import show_estimate
    from whichtool.features.gate.api import Summaries, plan_gate
    from whichtool.features.gate.summary import print_gate
    from whichtool.features.gate.wording import advice
    from whichtool.output.console import note, print_json

    plan = plan_gate(file, baseline, before, flags.options(), Summaries(junit, markdown))
    if flags.dry_run:
        return show_estimate(plan.estimate(), flags.json)
    result = plan.run()
    if flags.json:
        print_json(result.model_dump(mode="json"))
        if result.verdict == "incomplete":
            note(advice(result))
    else:
        print_gate(result)
    return result.exit_code
