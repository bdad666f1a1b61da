"""The commands `whichtool compare` and `whichtool diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from whichtool.command.flags import RunFlags, Switch, with_option_flags

if TYPE_CHECKING:
    from whichtool.features.compare.api import Compared


@with_option_flags(
    variants="A further variant to compare with --before. Without --before, a variant on which to "
    "compare the two models. The eval file's other variants are not run. May be repeated.",
    min_pass="Exit with 1 if the after side's pass rate is below this fraction, from 0 to 1.",
)
class CompareFlags(RunFlags):
    pass


def compare_command(
    file: Path,
    /,
    *,
    before: str | None = None,
    after: str = "original",
    before_model: str | None = None,
    after_model: str | None = None,
    margin: float | None = None,
    fail_on_harm: Switch = False,
    held_out: Switch = False,
    max_gap: float = 3600,
    markdown: Path | None = None,
    flags: CompareFlags = CompareFlags(),
) -> int:
    """Test whether a change of tools, prompt or model makes the results better or worse.

    Both sides run on the same cases, and the verdict is better, worse or unclear.

    Parameters
    ----------
    file
        A suite file or an eval file.
    before
        The variant to compare against, such as git:main, a rewrite or another tool file.
    after
        The variant to test.
    before_model
        The model to compare against. Use it with --after-model, with or without --before.
    after_model
        The model to test.
    margin
        Exit with 1 unless a drop in the pass rate of this many percentage points is ruled out.
    fail_on_harm
        Exit with 1 if any single tool clearly got worse or was removed, whatever the overall
        verdict.
    held_out
        Compare on the held-out cases only, without showing them. Each new result uses up one of
        a limited number of tries.
    max_gap
        The longest time allowed between the replies of the two sides, in seconds. Cached replies
        that are too old are requested again.
    markdown
        Also write a Markdown summary for a pull request to this file. An existing file is
        replaced, unless it is an input or a YAML, JSON or Python file.
    """
    from whichtool.command.plan import show_estimate
    from whichtool.features.compare.api import Sides, checked_criteria, plan_comparison

    options, criteria = flags.options(), checked_criteria(margin, max_gap)
    sides = Sides(before, after, before_model, after_model)
    plan = plan_comparison(file, sides, options, criteria, markdown, fail_on_harm, held_out)
    if flags.dry_run:
        return show_estimate(plan.estimate(), flags.json)
    compared = plan.run()
    _print_result(compared, flags.json)
    return compared.exit_code


def diff_command(
    run_a: Path,
    run_b: Path | None = None,
    /,
    *,
    variant: Annotated[str | None, Parameter(name=["--variant", "-v"])] = None,
    before: str | None = None,
    after: str | None = None,
    model: Annotated[str | None, Parameter(name=["--model", "-m"])] = None,
    before_model: str | None = None,
    after_model: str | None = None,
    margin: float | None = None,
    fail_on_harm: Switch = False,
    max_age: float | None = None,
    out: Path | None = None,
    markdown: Path | None = None,
    json: Switch = False,
) -> int:
    """Compare two stored runs, without calling a model.

    Parameters
    ----------
    run_a
        The folder of the run before the change.
    run_b
        The folder of the run after the change. Omit it to compare two variants or models within
        RUN_A.
    variant
        The variant to take from both runs.
    before
        The variant to take from RUN_A.
    after
        The variant to take from RUN_B.
    model
        The model to take from both runs.
    before_model
        The model to take from RUN_A.
    after_model
        The model to take from RUN_B.
    margin
        Exit with 1 unless a drop in the pass rate of this many percentage points is ruled out.
    fail_on_harm
        Exit with 1 if any single tool clearly got worse or was removed, whatever the overall
        verdict.
    max_age
        Refuse the run after the change if it used cached replies that were more than this many
        seconds old at the time. Default: 12 hours.
    out
        An empty folder for the results. Default: a new folder under reports/.
    markdown
        Also write a Markdown summary for a pull request to this file. An existing file is
        replaced, unless it is an input or a YAML, JSON or Python file.
    json
        Print the results as JSON.
    """
    from whichtool.features.compare.api import diff

    compared = diff(
        run_a,
        run_b,
        before=before or variant,
        after=after or variant,
        before_model=before_model or model,
        after_model=after_model or model,
        out=out,
        markdown=markdown,
        margin=margin,
        fail_on_harm=fail_on_harm,
        max_age=max_age,
    )
    _print_result(compared, json)
    return compared.exit_code


def _print_result(compared: "Compared", as_json: bool) -> None:
    from whichtool.comparison.stored import comparisons_as_json
    from whichtool.features.compare.terminal import print_compared
    from whichtool.output.console import print_json
    from whichtool.report.folder import REPORT

    report = str(compared.path / REPORT)
    if not as_json:
        print_compared(compared, report)
        return
    print_json(
        {
            "version": 1,
            "comparisons": comparisons_as_json(compared.comparisons),
            "missed": compared.missed,
            "held_out": compared.held_out and compared.held_out.as_json(),
            "run": str(compared.path) if compared.run else None,
            "report": report,
        }
    )
