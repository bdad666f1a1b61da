"""Searching on one part of the cases, and testing the one finalist on the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whichtool.comparison.freshness import refresh_stale
from whichtool.comparison.types import MAX_GAP
from whichtool.comparison.verdicts import compare_cells
from whichtool.comparison.warnings import with_warnings
from whichtool.engine.engine import Engine
from whichtool.features.authoring.blame.ablations import FEWEST
from whichtool.features.authoring.improve.allowance import Allowance
from whichtool.features.authoring.improve.cuts import check_start, tools_to_write
from whichtool.features.authoring.improve.prompts import typical_request
from whichtool.features.authoring.improve.search import Search
from whichtool.features.authoring.split import split
from whichtool.features.authoring.subject import Subject, chosen_tools
from whichtool.features.authoring.types import Improvement, ImproveOptions, Workload
from whichtool.features.authoring.writer import ATTEMPTS, Writer
from whichtool.output.figures import money
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.settings import Model
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import CellKey
from whichtool.util.errors import InputError
from whichtool.util.text import plural

_COMFORTABLE = 30
"""With fewer held-out cases, a win takes a gain of more than 20 points."""


@dataclass(frozen=True)
class Plan:
    subject: Subject
    options: ImproveOptions
    working: list[Case]
    held_out: list[Case]
    editable: list[str]


def plan_improvement(subject: Subject, options: ImproveOptions) -> Plan:
    check_start(subject)
    editable = chosen_tools(options.tool, list(subject.tools))
    working, held_out = split(subject.cases, options.held_out, subject.experiment.seed)
    if not held_out:
        raise InputError(
            f"{subject.suite.name} is too small to split: it asks only one question. Proof takes "
            f"at least {2 * FEWEST} cases; `whichtool generate` drafts them."
        )
    return Plan(subject, options, working, held_out, editable)


def size_notices(plan: Plan) -> list[str]:
    held = len(plan.subject.distinct(plan.held_out))
    if held < FEWEST:
        return [
            f"The suite is too small to prove anything: {plural(held, 'case')} held out, and "
            f"`better` takes at least {FEWEST} that are fixed. No rewrite will be recommended. "
            "Add cases, for instance with `whichtool generate`."
        ]
    if held < _COMFORTABLE:
        return [
            f"With {held} held-out cases only a large gain can be proved: at least {FEWEST} fixed "
            f"and none broken ({FEWEST / held:.0%} of them)."
        ]
    return []


def allot(plan: Plan, writer: Model, engine: Engine) -> tuple[Allowance, Workload]:
    """Reserve the final test. A budget that leaves no room for one round beside it is refused."""
    subject, limits = plan.subject, engine.options

    def unanswered(cases: Sequence[Case]) -> int:
        cached = engine.estimate(subject.trying([subject.view], cases)).cached
        return subject.most_requests(cases) - cached

    # Repeat numbers that no run uses are never cached, so they give the price of a new request.
    experiment = subject.trying([subject.view], subject.cases)
    fresh = engine.estimate(experiment, (k._replace(repeat=-1) for k in experiment.trial_keys()))
    # The finalist will be asked now, so old replies cannot stand for the start in the final test.
    held_out = subject.trying([subject.view], plan.held_out)
    stale = _refresh(engine, held_out, subject.view.variant, repeat=-1)
    allowance = Allowance(
        subject,
        engine,
        Writer(engine, writer),
        reserved=unanswered(plan.held_out) + subject.most_requests(plan.held_out),
        request_cost=(fresh.cost or 0) / fresh.requests,
        answer_cost=sum(filter(None, engine.quote(writer, [typical_request()]))),
    )
    start, each_round = unanswered(plan.working), subject.most_requests(plan.working) + ATTEMPTS
    least, cost = allowance.needs(plan.working, ATTEMPTS)
    least, cost = least + start, cost + start * allowance.request_cost
    why = (
        "is too small: measuring the start, one round and the final test on "
        f"{plural(len(plan.held_out), 'case')} may take"
    )
    if limits.max_requests is not None and limits.max_requests < least:
        raise InputError(f"--max-requests {limits.max_requests} {why} {least:,}. Raise it.")
    if limits.max_cost is not None and limits.max_cost < cost:
        raise InputError(f"--max-cost {limits.max_cost:g} {why} {money(cost)}. Raise it.")
    most = least + (plan.options.rounds - 1) * each_round
    most = most if limits.max_requests is None else min(most, limits.max_requests)
    summary = (
        f"{len(plan.working):,} working and {len(plan.held_out):,} held-out cases, up to "
        f"{plural(plan.options.rounds, 'round')}: at most {plural(most, 'request')}, of which "
        f"{allowance.reserved:,} are reserved for the final test."
    )
    notices = (
        *subject.notices,
        *size_notices(plan),
        *(n.message for n in (*stale, *fresh.notices)),
    )
    return allowance, Workload(summary=summary, requests=most, notices=notices)


def run_improve(
    plan: Plan, allowance: Allowance, folder: Path | None, progress: Callable[[str], None]
) -> tuple[Improvement, Run, list[Tool]]:
    """The findings, the final test, and the finalist's tools under the suite's names."""
    subject, engine, writer = plan.subject, allowance.engine, allowance.writer
    search = Search(subject, plan.working, plan.editable, plan.options, allowance, progress)
    stopped = search.run()
    start = subject.view.variant
    finalist = subject.shown_with(
        "improved-again" if start == "improved" else "improved", search.tools.values()
    )
    progress(f"Final test on {plural(len(plan.held_out), 'held-out case')}")
    final = subject.trying([subject.view, finalist], plan.held_out)
    _refresh(engine, final, start, variant=finalist.variant)
    run = engine.run(final, folder)
    sides = CellKey(start, subject.model.label), CellKey(finalist.variant, subject.model.label)
    [comparison] = with_warnings(compare_cells(run, [sides]))
    found = Improvement(
        suite=subject.suite.name,
        recommended=comparison.verdict == "better" and not (run.errors or comparison.harmed),
        comparison=comparison,
        working=tuple(case.id for case in plan.working),
        held_out=tuple(case.id for case in plan.held_out),
        working_passed=(search.started_at, search.passed),
        attempts=tuple(search.attempts),
        stopped=stopped,
        writer=writer.log(),
        errors=dict(search.errors),
        requests=engine.requests,
        complete=not (run.errors or writer.errors or search.errors),
        path=folder,
    )
    return found, run, tools_to_write(subject, search.tools, search.attempts)


def _refresh(engine: Engine, experiment: Experiment, start: str, **other: Any) -> list[Notice]:
    """Each trial of the start is set against the same trial with the `other` fields."""
    keys = (key for key in experiment.trial_keys() if key.variant == start)
    return refresh_stale(
        engine, experiment, ((key, key._replace(**other)) for key in keys), MAX_GAP
    )
