"""A run, or the estimate for one, in the terminal."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

from whichtool.comparison.grid import Grid
from whichtool.comparison.types import Comparison
from whichtool.engine.engine import Estimate
from whichtool.features.gate.report_section import gated
from whichtool.features.gate.wording import headline
from whichtool.output.console import out, safe, say, warn
from whichtool.output.figures import (
    MAIN_SCORES,
    interval_text,
    miss_text,
    money,
    percent,
    rate_text,
)
from whichtool.report.alerts import PROMINENT, prominent
from whichtool.report.findings import findings
from whichtool.report.page_data import Sections
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import Cell, replies_in, usage
from whichtool.types.run import Notice, Run
from whichtool.types.score import SCORES, Rate, Score
from whichtool.types.trial import CaseKey, Trial
from whichtool.util.text import literal, plural, shorten

_MOST_FAILURES = 3
_STYLES = {"good": "bold green", "bad": "bold red", "warn": "bold yellow", "plain": "bold"}


def print_notices(notices: Iterable[Notice]) -> None:
    """On one screen, those that the result spells out are not said twice."""
    one_screen = sys.stdout.isatty() and sys.stderr.isatty()
    kept = (notice for notice in notices if not (one_screen and notice.code in PROMINENT))
    for text in dict.fromkeys(map(str, kept)):
        warn(text)


def print_run(run: Run, comparisons: Sequence[Comparison] = ()) -> None:
    page = Sections(Grid.of(run), comparisons)
    experiment, figures, cases = run.experiment, page.rows, len(page.cases)
    shard = " (shard {}/{})".format(*run.manifest.shard) if run.manifest.shard else ""
    say(
        f"{experiment.name}{shard}: {plural(cases, 'case')}, {plural(len(run.results), 'trial')}",
        "bold",
    )
    if (verdict := gated(run)).gate:
        say(f"{headline(verdict.gate)} {verdict.doubt}".strip(), "bold")
    _print_findings(page)
    for model in experiment.models:
        say(f"\n{model.label}", "bold")
        out().print(_table([cell for cell in figures if cell.model == model.label]))
    say("Below each rate, its 95% interval over cases.", "dim")
    for variant in page.variants:
        if page.steps(variant):
            say(f"{variant}: {page.meaning(variant)}.", "dim")
    say()
    for cell in figures:
        if cell.repaired:
            say(f"Repaired, {cell.variant} on {cell.model}: {rate_text(cell.repaired)}")
        if cell.forbidden:
            say(f"Forbidden calls, {cell.variant} on {cell.model}: {cell.forbidden}", "red")
    _print_unfit(run)
    _print_failures(run)
    _print_usage(run)
    _print_errors(run)
    for miss in missed_floors(run):
        say(f"Missed: {miss_text(miss)}", "bold red")


def _print_findings(page: Sections) -> None:
    """Other alerts are left to the lines below the table, which say more."""
    found = findings(page)
    for notice in prominent(page):
        say(str(notice), "yellow")
    if found.main:
        say()
    for finding in found.main:
        say(f"{finding.claim}.", _STYLES[finding.tone])
        say(f"  {finding.evidence}")
    for number, step in enumerate(found.next_steps):
        say(f"{'     ' if number else 'Next:'} {step}")


def _table(figures: list[Cell]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    any_errors = any(cell.errors for cell in figures)
    for heading in ("variant", *(SCORES[s].heading for s in MAIN_SCORES), *["errors"] * any_errors):
        table.add_column(heading, overflow="fold")
    for cell in figures:
        rates = (_rate_cell(cell.rates[score]) for score in MAIN_SCORES)
        table.add_row(*map(safe, (cell.variant, *rates, *[f"{cell.errors:,}"] * any_errors)))
    return table


def _rate_cell(rate: Rate | None) -> str:
    if rate is None:
        return "n/a"
    return f"{percent(rate.value)} {rate.hits}/{rate.trials}\n{interval_text(rate)}"


def _print_unfit(run: Run) -> None:
    experiment = run.experiment
    asked = dict.fromkeys(result.trial.case for result in run.results)
    for variant in experiment.variants:
        if ids := [
            key.case_id for key in asked if key.case_id in experiment.view(*key, variant).unfit
        ]:
            say(
                f"The rates of {variant} count {plural(len(ids), 'case')} that its tools do not "
                f"fit: {shorten(', '.join(ids))}",
                "yellow",
            )


def _print_failures(run: Run) -> None:
    """Counts by code, and a case for each of the commonest codes."""
    failed = [(r.trial, r.score) for r in run.results if r.score and not r.score.passed]
    if not failed:
        return
    counts = Counter(score.failure for _, score in failed)
    say("Failures: " + ", ".join(f"{count:,} {code}" for code, count in counts.most_common()))
    examples = {score.failure: (trial, score) for trial, score in reversed(failed)}
    firsts = [examples[code] for code, _ in counts.most_common()]
    shown: dict[CaseKey, tuple[Trial, Score]] = {}
    for trial, score in (*firsts, *failed):
        if len(shown) < _MOST_FAILURES:
            shown.setdefault(trial.case, (trial, score))
    paths = {suite.name: suite.path for suite in run.experiment.suites}
    for key, (trial, score) in shown.items():
        path, line = paths[key.suite], run.experiment.cases[key].line
        place = f"{path}:{line}: " if path and line else f"{path}: " if path else ""
        say(f"  {place}{trial.case_id} ({trial.variant} on {trial.model})")
        say(shorten(f"    {' '.join((score.reason or '').split())}", 160), "dim")
    if run.path:
        cases = plural(len({trial.case for trial, _ in failed}), "failed case")
        say(f"To go through the {cases}: whichtool review {shlex.quote(str(run.path))}")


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
    say("Usage: " + "; ".join(parts))


def _print_errors(run: Run) -> None:
    if not run.errors:
        return
    say(
        f"Incomplete: {run.errors:,} of {len(run.results):,} trials have no reply and no score.",
        "bold red",
    )
    causes = Counter((r.trial.model, r.trial.error) for r in run.results if r.score is None)
    for (model, error), count in causes.most_common(5):
        say(f"  {count:,} on {model}: {error}")
    if run.path and not run.manifest.recorded:
        say(resume_hint(str(run.path)))


def resume_hint(folder: str) -> str:
    return f"To finish the run, repeat the command with --resume {shlex.quote(folder)}"


def print_estimate(estimate: Estimate) -> None:
    for model, sent in estimate.sent.items():
        say(
            f"{model} is sent {literal(sent.params, 1000)}"
            + (f" at {sent.endpoint}" if sent.endpoint else "")
        )
    for text in dict.fromkeys(map(str, estimate.notices)):
        say(f"warning: {text}", "yellow")
    say(
        f"{plural(estimate.trials, 'trial')}, {plural(estimate.requests, 'request')}: "
        f"{estimate.cached:,} cached, {estimate.requests - estimate.cached:,} to send. "
        f"Estimated cost: {money(estimate.cost)}."
    )
    if estimate.more_steps:
        say("Steps, searches and repairs take further requests.")
    say("Nothing was sent.")
