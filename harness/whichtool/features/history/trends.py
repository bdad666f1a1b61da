"""Trends over many runs: each variant's rates, and the cases that are flaky or failing.

Runs are grouped by their experiment's name, since a line between unrelated experiments would mean
nothing. A run is compared with the last one that had the same variant and model. The fields of
`History`, and of everything in it, are the keys that `whichtool history --json` prints.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from whichtool.comparison.gate_result import CaseStatus, GateResult
from whichtool.comparison.setup import Change, Setup, setup_changes, setup_of, with_message
from whichtool.scoring.rates import CellSummary, by_case_in_cell, by_cell, cells, replayed_trials
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result, ScoreName
from whichtool.types.suite import UNREVIEWED
from whichtool.types.trial import CaseInCell, CaseKey, CellKey
from whichtool.variants.steps import parse_variant

_MAX_FLAKY_CASES = 20

CurrentCaseIds = Callable[[str, str], Collection[str]]
"""Given the names of a run's folder and of one of its suites, the ids in that suite's file now."""


@dataclass(frozen=True)
class TrendPoint:
    run: str
    created: str
    rates: dict[ScoreName, Rate | None]
    errors: int
    replayed: bool
    """Whether every reply came from the cache."""
    changes: tuple[Change, ...]
    """What changed since the line's previous point."""
    recovered: tuple[str, ...] = ()
    """The cases, as `suite/id`, that failed and then passed one of the gate's confirmation runs."""


@dataclass(frozen=True)
class TrendLine:
    model: str
    variant: str
    points: tuple[TrendPoint, ...]
    approximate: bool
    """Whether the variant approximates a host."""


@dataclass(frozen=True)
class FlakyCase:
    suite: str
    case_id: str
    variant: str
    model: str
    flips: int
    """How often an outcome differed from the one before, counting passed confirmation runs."""
    unexplained: int
    """The flips that came with no change of tools, prompt, settings or model version."""
    passed: int
    trials: int
    by_run: tuple[float, ...]
    """The case's pass rate in each run that answered it."""
    per_run: tuple[float | None, ...]
    """Its pass rate in every run of the trend, with None for a run that has no new answer."""
    recovered: tuple[str, ...] = ()
    """The runs in which it failed, and then passed a confirmation run."""
    regressed: tuple[str, ...] = ()
    """The runs in which it failed the confirmation runs too."""


@dataclass(frozen=True)
class FailingCase:
    """A case that has passed before, and failed every trial of its latest runs."""

    suite: str
    case_id: str
    variant: str
    model: str
    since: str
    """The first of those runs."""
    runs: int
    confirmed: bool
    """Whether it failed more than one run, or the confirmation runs. If not, it may be chance."""
    passed_before: int
    trials_before: int
    per_run: tuple[float | None, ...]
    recovered: tuple[str, ...]
    """The runs in which it failed, and then passed a confirmation run."""
    xfail: bool = False
    """Whether its latest run marked it as a known failure."""


@dataclass(frozen=True)
class FailingTool:
    """A tool for which at least half of the cases that ever passed are confirmed as failing."""

    suite: str
    tool: str
    variant: str
    model: str
    since: str
    """The run in which most of them began to fail."""
    failing: tuple[str, ...]
    cases: int
    """How many of its cases ever passed."""


@dataclass(frozen=True)
class Trend:
    """The history of one experiment."""

    name: str
    runs: tuple[str, ...]
    lines: tuple[TrendLine, ...]
    flakiest: tuple[FlakyCase, ...]
    flaky: int
    """How many cases flip. `flakiest` has only the first few."""
    verdicts: dict[str, str]
    """The gate's verdict on each run that was made by the gate."""
    failing: tuple[FailingCase, ...]
    failing_tools: tuple[FailingTool, ...]
    never_passed: int
    """How many cases never passed on at least one of the variants and models."""
    no_longer_asked: int
    """How many cases were failing, and are in neither the latest run nor today's suite file."""
    cases: int = 0
    unreviewed: int = 0
    """How many cases were tagged as unreviewed in the latest run that had them."""
    held_out_regressed: int = 0
    """How many held-out cases regressed in the latest run. No other figure counts such cases."""

    def line_of(self, row: FailingCase | FailingTool | FlakyCase) -> TrendLine:
        cell = row.variant, row.model
        return next(line for line in self.lines if (line.variant, line.model) == cell)

    def is_in_latest_run(self, row: FailingCase | FailingTool | FlakyCase) -> bool:
        """Whether the latest run used the row's variant and model."""
        return self.line_of(row).points[-1].run == self.runs[-1]


@dataclass(frozen=True)
class History:
    """What `whichtool history` found in a folder of runs."""

    trends: tuple[Trend, ...]
    skipped: dict[str, str]
    """For each entry of the folder that was not used, the reason."""
    page: str
    version: int = 1


@dataclass(frozen=True)
class RunDigest:
    """Only what a history needs of a run, so that a year of runs fits in memory."""

    folder: str
    name: str
    created: datetime
    setup: Setup
    cells: list[CellSummary]
    outcomes: dict[CaseInCell, bytes]
    """A byte for each trial, 1 for a pass. Cached replies are no new evidence, so are left out."""
    cached_outcomes: dict[CaseInCell, bytes]
    """The same for the cases whose replies all came from the cache."""
    requests: dict[CaseInCell, int]
    """A hash of what each case was sent, to tell which edits reached it."""
    replayed: set[CellKey]
    """The cells whose replies all came from the cache."""
    expected: dict[CaseKey, tuple[str, ...]]
    """The tools that each case expects."""
    unreviewed: set[CaseKey]
    xfail: set[CaseKey]
    verdict: str | None
    """The gate's verdict, if the gate made this run."""
    confirmations: dict[CaseInCell, CaseStatus]
    """Whether each case that the gate asked again had regressed or recovered."""
    held_out_regressed: int

    def has_recovered(self, key: CaseInCell) -> bool:
        return self.confirmations.get(key) == "recovered"


def digest_run(run: Run, folder: str, gate: GateResult | None = None) -> RunDigest:
    created = datetime.fromisoformat(run.manifest.created)
    cases = run.experiment.cases
    answered = [result for result in run.results if result.score]
    cached = replayed_trials([result.trial for result in run.results])
    fresh = _outcomes(result for result in answered if result.trial.key not in cached)
    return RunDigest(
        folder=folder,
        name=run.experiment.name,
        created=created.astimezone(UTC) if created.tzinfo else created.replace(tzinfo=UTC),
        setup=setup_of(run),
        cells=cells(by_cell(run)),
        outcomes=fresh,
        cached_outcomes=_outcomes(r for r in answered if r.trial.key.case_in_cell not in fresh),
        requests={key: _request_hash(run, key) for key in by_case_in_cell(answered)},
        replayed={result.trial.cell for result in answered} - {key.cell for key in fresh},
        expected={key: tuple(case.expected_tools()) for key, case in cases.items()},
        unreviewed={key for key, case in cases.items() if UNREVIEWED in case.tags},
        xfail={key for key, case in cases.items() if case.xfail},
        verdict=gate.verdict if gate else None,
        confirmations=_confirmation_statuses(gate) if gate else {},
        held_out_regressed=gate.count_held_out()[1] if gate else 0,
    )


def _request_hash(run: Run, key: CaseInCell) -> int:
    model = run.experiment.model_for_variant(key.model, key.variant)
    request = run.experiment.fingerprint(key.case, key.variant)
    return hash((request, model.model, model.api_base, repr(model.params)))


def _outcomes(answered: Iterable[Result]) -> dict[CaseInCell, bytes]:
    return {
        key: bytes(result.score.passed for result in results if result.score)
        for key, results in by_case_in_cell(answered).items()
    }


def _confirmation_statuses(gate: GateResult) -> dict[CaseInCell, CaseStatus]:
    return {
        CaseInCell(case.suite, case.case_id, cell.variant, cell.model): case.status
        for cell, case in gate.cases_with_status("regressed", "recovered")
    }


class _CaseRun(NamedTuple):
    """One case in one run."""

    run: RunDigest
    setup_version: int
    """This rises with every change of tools, prompt, settings or model version."""
    outcomes: bytes


_CaseHistories = Mapping[CaseInCell, Sequence[_CaseRun]]


def find_trends(runs: Iterable[RunDigest], current_ids: CurrentCaseIds) -> tuple[Trend, ...]:
    by_name = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.created, run.folder)):
        by_name[run.name].append(run)
    return tuple(_trend(name, by_name[name], current_ids) for name in sorted(by_name))


def _trend(name: str, runs: list[RunDigest], current_ids: CurrentCaseIds) -> Trend:
    lines = []
    histories: dict[CaseInCell, list[_CaseRun]] = {}
    last_asked: set[CaseInCell] = set()
    for key, cell_runs in _runs_by_cell(runs).items():
        line = _trend_line(key, cell_runs)
        lines.append(line)
        histories |= _case_histories(line, [run for run, _ in cell_runs])
        last_run, _ = cell_runs[-1]
        last_asked |= {CaseInCell(*case, *key) for case in last_run.expected}
    removed_keys = _removed_cases(histories.keys() - last_asked, runs, current_ids)
    removed = {key: histories[key] for key in removed_keys}
    current = {key: history for key, history in histories.items() if key not in removed}

    folders = tuple(run.folder for run in runs)
    flaky, failing = _flaky_cases(histories, folders), _failing_cases(current, folders)
    no_longer_asked = {(case.suite, case.case_id) for case in _failing_cases(removed, folders)}
    is_unreviewed = {key: key in run.unreviewed for run in runs for key in run.expected}
    return Trend(
        name=name,
        runs=folders,
        lines=tuple(lines),
        flakiest=tuple(flaky[:_MAX_FLAKY_CASES]),
        flaky=len(flaky),
        verdicts={run.folder: run.verdict for run in runs if run.verdict},
        failing=tuple(failing),
        failing_tools=tuple(_failing_tools(current, failing)),
        never_passed=len({key.case for key in current if not _ever_passed(key, current[key])}),
        no_longer_asked=len(no_longer_asked),
        cases=len(is_unreviewed),
        unreviewed=sum(is_unreviewed.values()),
        held_out_regressed=runs[-1].held_out_regressed,
    )


def _runs_by_cell(runs: Iterable[RunDigest]) -> dict[CellKey, list[tuple[RunDigest, CellSummary]]]:
    by_key = defaultdict(list)
    for run in runs:
        for cell in run.cells:
            by_key[CellKey(cell.variant, cell.model)].append((run, cell))
    return by_key


def _removed_cases(
    not_asked: Collection[CaseInCell], runs: Iterable[RunDigest], current_ids: CurrentCaseIds
) -> list[CaseInCell]:
    """A run does not say whether a case was removed or only not selected. The suite file does."""
    last_folder = {suite: run.folder for run in runs for suite in run.setup.suites}
    suites = {key.suite for key in not_asked}
    ids = {suite: current_ids(last_folder[suite], suite) for suite in suites}
    return [key for key in not_asked if key.case_id not in ids[key.suite]]


def _trend_line(key: CellKey, cell_runs: Sequence[tuple[RunDigest, CellSummary]]) -> TrendLine:
    points = []
    previous: Setup | None = None
    for run, cell in cell_runs:
        changed: tuple[Change, ...] = ()
        # A run without answers reports no model version, and must not hide a change of it.
        if cell.errors < cell.trials:
            changed = _changes_for_cell(key, previous, run.setup) if previous else ()
            previous = run.setup
        created = run.created.isoformat(timespec="seconds")
        is_replayed = key in run.replayed
        recovered = tuple(
            f"{case.suite}/{case.case_id}"
            for case in run.confirmations
            if case.cell == key and case.case in run.expected and run.has_recovered(case)
        )
        points.append(
            TrendPoint(
                run.folder, created, cell.rates, cell.errors, is_replayed, changed, recovered
            )
        )
    last_run, _ = cell_runs[-1]
    steps = parse_variant(last_run.setup.variants[key.variant])
    approximate = any(step.name == "host" for step in steps)
    return TrendLine(key.model, key.variant, tuple(points), approximate)


def _changes_for_cell(key: CellKey, before: Setup, after: Setup) -> tuple[Change, ...]:
    return tuple(
        with_message(change)
        for change in setup_changes(before, after)
        if change.model in (None, key.model) and change.variant in (None, key.variant)
    )


def _case_histories(line: TrendLine, runs: Sequence[RunDigest]) -> dict[CaseInCell, list[_CaseRun]]:
    """An edited case is a new case, so only its trials since the last edit count."""
    histories: dict[CaseInCell, list[_CaseRun]] = {}
    fingerprints: dict[CaseInCell, str] = {}
    setup_version = 0
    for run, point in zip(runs, line.points, strict=True):
        setup_version += any(change.kind != "cases" for change in point.changes)
        for key, outcomes in (run.outcomes | run.cached_outcomes).items():
            if key.cell != (line.variant, line.model):
                continue
            fingerprint = run.setup.suites[key.suite].cases[key.case_id]
            if fingerprints.get(key) != fingerprint:
                fingerprints[key], histories[key] = fingerprint, []
            case_run = _CaseRun(run, setup_version, outcomes)
            if key in run.outcomes or _adds_evidence(key, case_run, histories[key]):
                histories[key].append(case_run)
    return histories


def _adds_evidence(key: CaseInCell, cached: _CaseRun, history: Sequence[_CaseRun]) -> bool:
    """Cached replies count if they are the case's first, or if an edit changed its result.

    Undoing an edit brings back the earlier replies, and with them the earlier result. They do not
    count if the same request has had another result since.
    """
    if not history:
        return True
    request, passes = cached.run.requests[key], any(cached.outcomes)
    same = [any(earlier.outcomes) for earlier in history if earlier.run.requests[key] == request]
    return any(history[-1].outcomes) != passes and same[-1:] in ([], [passes])


def _pass_rate_per_run(
    history: Sequence[_CaseRun], folders: Sequence[str]
) -> tuple[float | None, ...]:
    rates = {run.folder: sum(outcomes) / len(outcomes) for run, _, outcomes in history}
    return tuple(map(rates.get, folders))


def _flaky_cases(histories: _CaseHistories, folders: Sequence[str]) -> list[FlakyCase]:
    """The case with the most unexplained flips comes first."""
    cases = filter(None, (_as_flaky(key, history, folders) for key, history in histories.items()))
    return sorted(
        cases, key=lambda case: (-case.unexplained, -case.flips, case.trials, case.case_id)
    )


def _as_flaky(
    key: CaseInCell, history: Sequence[_CaseRun], folders: Sequence[str]
) -> FlakyCase | None:
    trials = b"".join(case_run.outcomes for case_run in history)
    with_confirmations = [
        (version, passed)
        for run, version, outcomes in history
        for passed in outcomes + (b"\1" if run.has_recovered(key) else b"")
    ]
    flips_with_same_setup = [
        version == next_version
        for (version, passed), (next_version, next_passed) in pairwise(with_confirmations)
        if passed != next_passed
    ]
    if not flips_with_same_setup:
        return None
    per_run = _pass_rate_per_run(history, folders)
    return FlakyCase(
        *key,
        flips=len(flips_with_same_setup),
        unexplained=sum(flips_with_same_setup),
        passed=sum(trials),
        trials=len(trials),
        by_run=tuple(rate for rate in per_run if rate is not None),
        per_run=per_run,
        recovered=_runs_with_status("recovered", key, history),
        regressed=_runs_with_status("regressed", key, history),
    )


def _runs_with_status(
    status: CaseStatus, key: CaseInCell, history: Iterable[_CaseRun]
) -> tuple[str, ...]:
    return tuple(run.folder for run, _, _ in history if run.confirmations.get(key) == status)


def _ever_passed(key: CaseInCell, history: Iterable[_CaseRun]) -> bool:
    """A case that the gate asked again must have passed in the baseline."""
    return any(any(outcomes) or key in run.confirmations for run, _, outcomes in history)


def _failing_cases(histories: _CaseHistories, folders: Sequence[str]) -> list[FailingCase]:
    """Confirmed cases come first, and then those whose failures are least likely to be chance."""

    def probability_by_chance(case: FailingCase) -> float:
        pass_rate = (case.passed_before + 1) / (case.trials_before + 2)  # Laplace smoothing
        return (1 - pass_rate) ** case.runs

    cases = filter(None, (_as_failing(key, history, folders) for key, history in histories.items()))
    return sorted(cases, key=lambda case: (not case.confirmed, probability_by_chance(case)))


def _as_failing(
    key: CaseInCell, history: Sequence[_CaseRun], folders: Sequence[str]
) -> FailingCase | None:
    def failed(case_run: _CaseRun) -> bool:
        return not any(case_run.outcomes) and not case_run.run.has_recovered(key)

    streak = list(takewhile(failed, reversed(history)))  # the latest run comes first
    if not streak or not _ever_passed(key, history):
        return None
    before = b"".join(case_run.outcomes for case_run in history[: -len(streak)])
    return FailingCase(
        *key,
        since=streak[-1].run.folder,
        runs=len(streak),
        confirmed=len(streak) > 1 or key in streak[0].run.confirmations,
        passed_before=sum(before),
        trials_before=len(before),
        per_run=_pass_rate_per_run(history, folders),
        recovered=_runs_with_status("recovered", key, history),
        xfail=key.case in streak[0].run.xfail,
    )


def _failing_tools(histories: _CaseHistories, failing: Iterable[FailingCase]) -> list[FailingTool]:
    """The tool with the most failing cases comes first."""

    def expected_tools(key: CaseInCell) -> list[tuple[str, str, str, str]]:
        """The suite, name, variant and model of each tool that the case last expected."""
        return [(key.suite, tool, *key.cell) for tool in histories[key][-1].run.expected[key.case]]

    passed = (key for key, history in histories.items() if _ever_passed(key, history))
    case_counts = Counter(tool for key in passed for tool in expected_tools(key))
    failing_by_tool = defaultdict(list)
    for case in failing:
        if case.confirmed:
            key = CaseInCell(case.suite, case.case_id, case.variant, case.model)
            for tool in expected_tools(key):
                failing_by_tool[tool].append(case)
    tools = [
        FailingTool(
            *tool,
            since=mode(case.since for case in cases),
            failing=tuple(case.case_id for case in cases),
            cases=case_counts[tool],
        )
        for tool, cases in failing_by_tool.items()
        if 2 * len(cases) >= case_counts[tool]
    ]
    return sorted(tools, key=lambda row: (-len(row.failing), row.tool))
