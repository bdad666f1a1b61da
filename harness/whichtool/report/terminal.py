"""A run, or the estimate for one, in the terminal."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.table import Table

from whichtool.comparison import wording
from whichtool.comparison.arm import Grid
from whichtool.comparison.outline import (
    OutlineLimits,
    comparison_outline,
    holm_outline,
    print_comparisons,
)
from whichtool.comparison.types import Comparison
from whichtool.engine.engine import Estimate
from whichtool.output.console import print_line, print_outline, safe_text, stdout_console, warn
from whichtool.output.figures import (
    MAIN_SCORES,
    cases_text,
    interval_text,
    miss_text,
    money,
    percent,
    rate_text,
)
from whichtool.output.outline import Alert, Block, Indented, Paragraph, Phrase
from whichtool.report.alerts import PROMINENT, prominent_notices
from whichtool.report.extensions import top_section_for
from whichtool.report.findings import (
    cause_finding,
    doubted_labels,
    effect_findings,
    findings_for,
    least_found,
    risky_finding,
)
from whichtool.report.focus import focus_of
from whichtool.report.page_data import PageData
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import CellSummary, replies_in, usage
from whichtool.types.run import Notice, Run
from whichtool.types.score import SCORES, Rate
from whichtool.types.trial import CaseKey
from whichtool.util.text import listed, literal, plural, shorten

_MAX_CAUSES = 3
_TONE_STYLES = {"good": "bold green", "bad": "bold red", "warn": "bold yellow", "plain": "bold"}


def print_notices(notices: Iterable[Notice]) -> None:
    """When stdout and stderr share a terminal, skip the notices that the result also prints."""
    one_screen = sys.stdout.isatty() and sys.stderr.isatty()
    kept = (notice for notice in notices if not (one_screen and notice.code in PROMINENT))
    for text in dict.fromkeys(map(str, kept)):
        warn(text)


def print_run(run: Run, comparisons: Sequence[Comparison] = ()) -> None:
    """One screen: what fails most and what to do about it, then the rates and the verdicts."""
    page = PageData(Grid.of(run), comparisons)
    shard = " (shard {}/{})".format(*run.manifest.shard) if run.manifest.shard else ""
    size = f"{cases_text(len(page.cases), page.group_count)}, {plural(len(run.results), 'trial')}"
    print_line(f"{run.experiment.name}{shard}: {size}", "bold")
    if line := top_section_for(run).terminal_line:
        print_line(line, "bold")
    for notice in prominent_notices(page):
        print_line(str(notice), "yellow")
    _print_headline(run, page)
    _print_rates(run, page)
    _print_differences(page)
    _print_repairs_and_forbidden_calls(page.rows)
    _print_unfit(run)
    _print_usage(run)
    _print_errors(run)
    for miss in missed_floors(run):
        print_line(f"Missed: {miss_text(miss)}", "bold red")


def _print_headline(run: Run, page: PageData) -> None:
    focus = focus_of(page)
    causes = focus.causes[: _MAX_CAUSES if len(page.rows) == 1 else 1]
    steps = findings_for(page).next_steps[:1]
    if focus.failures or steps:
        print_line()
    for finding in risky_finding(focus):
        print_line(f"{finding.claim.removesuffix('.')}: {finding.evidence}", "bold red")
    for cause in causes:
        finding = cause_finding(focus, cause)
        print_line(f"{finding.claim}.", "bold")
        print_line(f"  {finding.evidence}")
        if example := next((f for f in cause.failures if not f.case.held_out), None):
            reason = shorten(" ".join(cause.fault_in(example).reason.split()), 120)
            print_line(f"  {_case_place(run, example.trial.case)}: {reason}", "dim")
    for finding in (*doubted_labels(focus), *least_found(page)):
        print_line(f"{finding.claim.removesuffix('.')}. {finding.evidence}")
    if focus.failures and run.path:
        folder = shlex.quote(str(run.path))
        steps.append(f"See the causes, and what to edit: whichtool explain {folder}")
    for number, step in enumerate(steps):
        print_line(f"{'     ' if number else 'Next:'} {step}")


def _case_place(run: Run, key: CaseKey) -> str:
    """`FILE:LINE: ID` for a case, or as much of it as is known."""
    path = next(suite.path for suite in run.experiment.suites if suite.name == key.suite)
    line = run.experiment.cases[key].line
    if not path:
        return key.case_id
    return f"{path}:{line}: {key.case_id}" if line else f"{path}: {key.case_id}"


def _print_rates(run: Run, page: PageData) -> None:
    for model in run.experiment.models:
        print_line()
        rows = [row for row in page.rows if row.model == model.label]
        stdout_console().print(_rates_table(model.label, rows))
    if legend := _variant_legend(run, page):
        print_line(legend, "dim")
    print_line()


def _variant_legend(run: Run, page: PageData) -> str:
    """Explain each step once, however many variants use it. The report has more detail."""
    meanings = {
        step.text: "a rewrite in your tool file"
        if step.text in run.experiment.rewrites
        else step.meaning
        for variant in page.variants
        for step in page.variant_steps(variant)
    }
    return " ".join(f"{name}: {meaning}." for name, meaning in meanings.items())


def _rates_table(model: str, rows: list[CellSummary]) -> Table:
    """Only the pass rate has its interval here. The report and `--json` have the others'."""
    table = Table(box=None, pad_edge=False)
    parts = [score for score in MAIN_SCORES if score != "passed"]
    errors = ["errors"] if any(row.errors for row in rows) else []
    for heading in (model, "passed", "95% interval", *(SCORES[s].heading for s in parts), *errors):
        table.add_column(safe_text(heading), overflow="fold")
    for row in rows:
        passed = row.rates["passed"]
        cells = [row.variant, _rate_cell(passed), interval_text(passed) if passed else "n/a"]
        cells += (_rate_cell(row.rates[score]) for score in parts)
        table.add_row(*map(safe_text, cells + [f"{row.errors:,}"] * len(errors)))
    return table


def _rate_cell(rate: Rate | None) -> str:
    return f"{percent(rate.value)} {rate.hits}/{rate.trials}" if rate else "n/a"


def _print_differences(page: PageData) -> None:
    """Several comparisons get their verdicts and warnings only. The report has the notes."""
    for finding in effect_findings(page):
        print_line(f"{finding.claim}. {finding.evidence}", _TONE_STYLES[finding.tone])
    if len(page.comparisons) < 2:
        print_comparisons(page.comparisons, detail=False)
        return
    for comparison in page.comparisons:
        print_outline([_verdict_line(comparison, len(page.models) > 1), *_alerts(comparison)])
    print_outline(holm_outline(page.comparisons))


def _verdict_line(comparison: Comparison, name_model: bool) -> Paragraph:
    text = f"  {comparison.after} against {comparison.before}"
    text += f" on {comparison.model}: " if name_model else ": "
    if comparison.withheld or comparison.difference is None or comparison.p_value is None:
        text += wording.evidence(comparison)
    else:
        points, p_value = wording.points(comparison.difference), wording.p_text(comparison.p_value)
        text += f"{points} points, {p_value}."
    if comparison.risky:
        text += f" {plural(len(comparison.risky), 'case')} became risky."
    if comparison.harmed:
        text += f" It harms {listed(comparison.harmed, 3)}."
    return Paragraph([Phrase(f"{wording.label(comparison).upper():7}", "strong"), Phrase(text)])


def _alerts(comparison: Comparison) -> list[Block]:
    outline = comparison_outline(comparison, OutlineLimits(cases=5), detail=False)
    nested = (block for part in outline if isinstance(part, Indented) for block in part.blocks)
    return [Indented([block]) for block in nested if isinstance(block, Alert)]


def _print_repairs_and_forbidden_calls(rows: list[CellSummary]) -> None:
    for row in rows:
        if row.repaired:
            print_line(f"Repaired, {row.variant} on {row.model}: {rate_text(row.repaired)}")
        if row.forbidden:
            print_line(f"Forbidden calls, {row.variant} on {row.model}: {row.forbidden}", "red")


def _print_unfit(run: Run) -> None:
    experiment = run.experiment
    asked = dict.fromkeys(result.trial.case for result in run.results)
    for variant in experiment.variants:
        if ids := [
            key.case_id for key in asked if key.case_id in experiment.view(*key, variant).unfit
        ]:
            print_line(
                f"The rates of {variant} count {plural(len(ids), 'case')} that its tools do not "
                f"fit: {shorten(', '.join(ids))}",
                "yellow",
            )


def _print_usage(run: Run) -> None:
    used = usage(replies_in(run.results))
    if not used.replies or run.manifest.recorded:
        return
    prompt, completion = used.prompt_tokens, used.completion_tokens
    cost, spent = used.cost, used.spent
    known = prompt is not None and completion is not None
    parts = [f"{prompt:,} tokens in, {completion:,} out" if known else "tokens unknown"]
    parts.append(f"cost {money(cost)}" + (f" ({money(spent)} spent now)" if spent != cost else ""))
    if used.median_latency is not None:
        parts.append(f"median latency {used.median_latency:.2f} s")
    if used.cached:
        parts.append(f"{used.cached:,} of {plural(used.replies, 'reply', 'replies')} reused")
    print_line("Usage: " + "; ".join(parts))


def _print_errors(run: Run) -> None:
    trials = [result.trial for result in run.results if result.trial.error is not None]
    if not trials:
        return
    if run.errors:
        share = f"{run.errors:,} of {len(run.results):,}"
        print_line(f"Incomplete: {share} trials have no reply and no score.", "bold red")
    if repairs := len(trials) - run.errors:
        print_line(
            f"Incomplete: {plural(repairs, 'repair')} ended in an error. The rates count the "
            "first attempts.",
            "bold red",
        )
    causes = Counter((trial.model, trial.error) for trial in trials)
    for (model, error), count in causes.most_common(5):
        print_line(f"  {count:,} on {model}: {error}")
    if run.path and not run.manifest.recorded:
        print_line(resume_hint(str(run.path)))


def resume_hint(folder: str) -> str:
    return f"To finish the run, repeat the command with --resume {shlex.quote(folder)}"


def print_estimate(estimate: Estimate) -> None:
    for model, sent in estimate.sent.items():
        print_line(
            f"{model} is sent {literal(sent.params, 1000)}"
            + (f" at {sent.endpoint}" if sent.endpoint else "")
        )
    for text in dict.fromkeys(map(str, estimate.notices)):
        print_line(f"warning: {text}", "yellow")
    print_line(
        f"{plural(estimate.trials, 'trial')}, {plural(estimate.requests, 'request')}: "
        f"{estimate.cached:,} cached, {estimate.requests - estimate.cached:,} to send. "
        f"Estimated cost: {money(estimate.cost)}."
    )
    if estimate.more_steps:
        print_line("Steps, searches and repairs take further requests.")
    print_line("Nothing was sent.")
