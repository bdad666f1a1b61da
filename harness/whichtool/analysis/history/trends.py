"""Trends and flaky cases over many runs.

Runs are grouped by their experiment's name, since a line between unrelated experiments would
mean nothing. A run is compared with the last one that had the same variant and model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from whichtool.analysis.gate.baseline import by_case_in_cell, replayed
from whichtool.analysis.gate.changes import changes, setup_of
from whichtool.analysis.run.rates import Cell, by_cell, cells
from whichtool.types.baseline import Change, Setup
from whichtool.types.run import Run
from whichtool.types.score import Rate, ScoreName
from whichtool.types.trial import CaseInCell, CellKey

MOST_FLAKY = 20
Word = Callable[[Change], Change]
"""Gives a change its message."""


@dataclass(frozen=True)
class Night:
    """The little of a run that a history needs, so that a year of them fits in memory."""

    folder: str
    name: str
    created: datetime
    setup: Setup
    cells: list[Cell]
    outcomes: dict[CaseInCell, bytes]
    """1 for a pass. Replies from the cache are not new evidence, and are left out."""
    replayed: set[CellKey]
    """The cells that the cache answered alone."""


@dataclass(frozen=True)
class Point:
    run: str
    created: str
    rates: dict[ScoreName, Rate | None]
    errors: int
    replayed: bool
    changes: tuple[Change, ...]
    """Since the line's previous point."""


@dataclass(frozen=True)
class Line:
    model: str
    variant: str
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Flaky:
    suite: str
    case_id: str
    variant: str
    model: str
    flips: int
    """Times that a trial's outcome differed from the one before."""
    unexplained: int
    """The flips that no change of tools, prompt, settings or model version went with."""
    passed: int
    trials: int
    by_run: tuple[float, ...]


@dataclass(frozen=True)
class Trend:
    name: str
    runs: tuple[str, ...]
    lines: tuple[Line, ...]
    flakiest: tuple[Flaky, ...]


@dataclass(frozen=True)
class History:
    """What `whichtool history` found in a folder of runs."""

    trends: tuple[Trend, ...]
    skipped: dict[str, str]
    """By name, why something in the folder was not used."""
    page: str
    version: int = 1


class _Seen(NamedTuple):
    era: int
    outcomes: bytes


def night_of(run: Run, folder: str) -> Night:
    created = datetime.fromisoformat(run.manifest.created)
    created = created.astimezone(UTC) if created.tzinfo else created.replace(tzinfo=UTC)
    answered = [result for result in run.results if result.score]
    stale = replayed([result.trial for result in run.results])
    fresh = by_case_in_cell(result for result in answered if result.trial.key not in stale)
    outcomes = {p: bytes(r.score.passed for r in group if r.score) for p, group in fresh.items()}
    cached = {r.trial.cell for r in answered} - {p.cell for p in fresh}
    name = run.experiment.name
    return Night(folder, name, created, setup_of(run), cells(by_cell(run)), outcomes, cached)


def trends(nights: Iterable[Night], word: Word) -> tuple[Trend, ...]:
    groups = defaultdict(list)
    for night in sorted(nights, key=lambda night: (night.created, night.folder)):
        groups[night.name].append(night)
    return tuple(_trend(name, groups[name], word) for name in sorted(groups))


def _trend(name: str, nights: list[Night], word: Word) -> Trend:
    visits: dict[tuple[str, str], list[tuple[Night, Cell]]] = defaultdict(list)
    for night in nights:
        for cell in night.cells:
            visits[cell.model, cell.variant].append((night, cell))
    lines, flaky = [], []
    for seen in visits.values():
        lines.append(line := _line(seen, word))
        flaky += _flaky(line, [night for night, _ in seen])
    flaky.sort(key=lambda case: (-case.unexplained, -case.flips, case.trials, case.case_id))
    runs = tuple(night.folder for night in nights)
    return Trend(name, runs, tuple(lines), tuple(flaky[:MOST_FLAKY]))


def _line(visits: Sequence[tuple[Night, Cell]], word: Word) -> Line:
    model, variant = visits[0][1].model, visits[0][1].variant
    points = []
    last: Setup | None = None
    for night, cell in visits:
        # A run without answers reports no model version, and must not hide a change of it.
        is_answered = cell.errors < cell.trials
        found = changes(last, night.setup) if last and is_answered else []
        own = (word(c) for c in found if c.model in (None, model) and c.variant in (None, variant))
        is_cached = (variant, model) in night.replayed
        created = night.created.isoformat(timespec="seconds")
        points.append(Point(night.folder, created, cell.rates, cell.errors, is_cached, tuple(own)))
        last = night.setup if is_answered else last
    return Line(model, variant, tuple(points))


def _flaky(line: Line, nights: Sequence[Night]) -> list[Flaky]:
    """An edited case is a new one, so only its trials since the last edit count."""
    seen: dict[CaseInCell, list[_Seen]] = {}
    prints: dict[CaseInCell, str] = {}
    era = 0
    for night, point in zip(nights, line.points, strict=True):
        era += any(change.kind != "cases" for change in point.changes)
        for key, outcomes in night.outcomes.items():
            if key.cell == (line.variant, line.model):
                fingerprint = night.setup.suites[key.suite].cases[key.case_id]
                if prints.get(key) != fingerprint:
                    prints[key], seen[key] = fingerprint, []
                seen[key].append(_Seen(era, outcomes))
    found: list[Flaky] = []
    for key, runs in seen.items():
        trials = [(run.era, outcome) for run in runs for outcome in run.outcomes]
        flips = [one[0] == other[0] for one, other in pairwise(trials) if one[1] != other[1]]
        if flips:
            passed = sum(outcome for _, outcome in trials)
            by_run = tuple(sum(run.outcomes) / len(run.outcomes) for run in runs)
            found.append(Flaky(*key, len(flips), sum(flips), passed, len(trials), by_run))
    return found
