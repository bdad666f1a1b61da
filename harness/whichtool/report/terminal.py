"""A run, or the estimate for one, in the terminal."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

from whichtool.comparison.arm import Grid
from whichtool.comparison.types import Comparison
from whichtool.engine.engine import Estimate
from whichtool.output.console import print_line, safe_text, stdout_console, warn
from whichtool.output.figures import (
    MAIN_SCORES,
    cases_text,
    interval_text,
    miss_text,
    money,
    percent,
    rate_text,
)
from whichtool.report.alerts import PROMINENT, prominent_notices
from whichtool.report.extensions import top_section_for
from whichtool.report.findings import findings_for
from whichtool.report.page_data import PageData
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import CellSummary, replies_in, usage
from whichtool.types.run import Notice, Run
from whichtool.types.score import SCORES, Rate, Score
from whichtool.types.trial import CaseKey, Trial
from whichtool.util.text import literal, plural, shorten

_MAX_EXAMPLES = 3
_TONE_STYLES = {"good": "bold green", "bad": "bold red", "warn": "bold yellow", "plain": "bold"}


def print_notices(notices: Iterable[Notice]) -> None:
    """When stdout and stderr share a terminal, skip the notices that the result also prints."""
    one_screen = sys.stdout.isatty() and sys.stderr.isatty()
    kept = (notice for notice in notices if not (one_screen and notice.code in PROMINENT))
    for text in dict.fromkeys(map(str, kept)):
        warn(text)


def print_run(run: Run, comparisons: Sequence[Comparison] = ()) -> None:
    page = PageData(Grid.of(run), comparisons)
    shard = " (shard {}/{})".format(*run.manifest.shard) if run.manifest.shard else ""
    size = f"{cases_text(len(page.cases), page.group_count)}, {plural(len(run.results), 'trial')}"
    print_line(f"{run.experiment.name}{shard}: {size}", "bold")
    if line := top_section_for(run).terminal_line:
        print_line(line, "bold")
    _print_findings(page)
    _print_rates(run, page)
    print_line()
    _print_repairs_and_forbidden_calls(page.rows)
    _print_unfit(run)
    _print_failures(run)
    _print_usage(run)
    _print_errors(run)
    for miss in missed_floors(run):
        print_line(f"Missed: {miss_text(miss)}", "bold red")


def _print_findings(page: PageData) -> None:
    """Of the alerts, only the prominent notices: the lines below the table cover the others."""
    found = findings_for(page)
    for notice in prominent_notices(page):
        print_line(str(notice), "yellow")
    if found.main:
        print_line()
    for finding in found.main:
        print_line(f"{finding.claim}.", _TONE_STYLES[finding.tone])
        print_line(f"  {finding.evidence}")
    for number, step in enumerate(found.next_steps):
        print_line(f"{'     ' if number else 'Next:'} {step}")


def _print_rates(run: Run, page: PageData) -> None:
    for model in run.experiment.models:
        print_line(f"\n{model.label}", "bold")
        stdout_console().print(_rates_table([row for row in page.rows if row.model == model.label]))
    print_line("Below each rate, its 95% interval.", "dim")
    for variant in page.variants:
        if page.variant_steps(variant):
            print_line(f"{variant}: {page.describe_variant(variant)}.", "dim")


def _rates_table(rows: list[CellSummary]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    has_errors = any(row.errors for row in rows)
    for heading in ("variant", *(SCORES[score].heading for score in MAIN_SCORES)):
        table.add_column(heading, overflow="fold")
    if has_errors:
        table.add_column("errors", overflow="fold")
    for row in rows:
        rates = [_rate_cell(row.rates[score]) for score in MAIN_SCORES]
        errors = [f"{row.errors:,}"] if has_errors else []
        table.add_row(*map(safe_text, (row.variant, *rates, *errors)))
    return table


def _rate_cell(rate: Rate | None) -> str:
    if rate is None:
        return "n/a"
    return f"{percent(rate.value)} {rate.hits}/{rate.trials}\n{interval_text(rate)}"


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


def _print_failures(run: Run) -> None:
    """Print the count of each failure code, and an example for each of the commonest."""
    failed = [
        (result.trial, result.score)
        for result in run.results
        if result.score and not result.score.passed
    ]
    if not failed:
        return
    counts = Counter(score.failure for _, score in failed)
    print_line(
        "Failures: " + ", ".join(f"{count:,} {code}" for code, count in counts.most_common())
    )
    first_by_code = {score.failure: (trial, score) for trial, score in reversed(failed)}
    candidates = [first_by_code[code] for code, _ in counts.most_common()] + failed
    examples: dict[CaseKey, tuple[Trial, Score]] = {}
    for trial, score in candidates:
        if len(examples) < _MAX_EXAMPLES:
            examples.setdefault(trial.case, (trial, score))
    for key, (trial, score) in examples.items():
        print_line(
            f"  {_location_prefix(run, key)}{trial.case_id} ({trial.variant} on {trial.model})"
        )
        print_line(shorten(f"    {' '.join((score.reason or '').split())}", 160), "dim")
    if run.path:
        cases = plural(len({trial.case for trial, _ in failed}), "failed case")
        print_line(f"To go through the {cases}: whichtool review {shlex.quote(str(run.path))}")


def _location_prefix(run: Run, key: CaseKey) -> str:
    """`FILE:LINE: ` for a case, or as much of it as is known."""
    path = next(suite.path for suite in run.experiment.suites if suite.name == key.suite)
    line = run.experiment.cases[key].line
    if not path:
        return ""
    return f"{path}:{line}: " if line else f"{path}: "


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
