"""Trends over many runs.

Runs are grouped by their experiment's name, since a line between unrelated experiments would
mean nothing. A run is compared with the last one that had the same variant and model.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from whichtool.comparison.setup import Change, Setup, changes
from whichtool.features.history.cases import (
    Failing,
    FailingTool,
    Flaky,
    Seen,
    ever_passed,
    failing,
    failing_tools,
    flaky,
)
from whichtool.features.history.nights import Night
from whichtool.scoring.rates import Cell
from whichtool.types.score import Rate, ScoreName
from whichtool.types.trial import CaseInCell
from whichtool.variants.parse import parse_variant

MOST_FLAKY = 20
Word = Callable[[Change], Change]
"""Gives a change its message."""
IdsToday = Callable[[str, str], Collection[str]]
"""Given a run and one of its suites, the cases that the suite's file has now."""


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
    approximate: bool
    """Whether the variant approximates a host."""


@dataclass(frozen=True)
class Trend:
    name: str
    runs: tuple[str, ...]
    lines: tuple[Line, ...]
    flakiest: tuple[Flaky, ...]
    flaky: int
    """How many cases flip, of which `flakiest` has the first few."""
    verdicts: dict[str, str]
    """By run, for those that were a gate's."""
    failing: tuple[Failing, ...]
    failing_tools: tuple[FailingTool, ...]
    never_passed: int
    no_longer_asked: int
    """Cases that were failing, and are in neither the latest run nor today's suite file."""
    cases: int = 0
    unreviewed: int = 0
    """Of `cases`, each as its latest run had it."""


@dataclass(frozen=True)
class History:
    """What `whichtool history` found in a folder of runs."""

    trends: tuple[Trend, ...]
    skipped: dict[str, str]
    """By name, why something in the folder was not used."""
    page: str
    version: int = 1


def trends(nights: Iterable[Night], word: Word, ids_today: IdsToday) -> tuple[Trend, ...]:
    groups = defaultdict(list)
    for night in sorted(nights, key=lambda night: (night.created, night.folder)):
        groups[night.name].append(night)
    return tuple(_trend(name, groups[name], word, ids_today) for name in sorted(groups))


def _trend(name: str, nights: list[Night], word: Word, ids_today: IdsToday) -> Trend:
    visits: dict[tuple[str, str], list[tuple[Night, Cell]]] = defaultdict(list)
    for night in nights:
        for cell in night.cells:
            visits[cell.model, cell.variant].append((night, cell))
    lines, asked = [], set()
    records: dict[CaseInCell, list[Seen]] = {}
    for seen in visits.values():
        lines.append(line := _line(seen, word))
        records |= _records(line, [night for night, _ in seen])
        asked |= {CaseInCell(*key, line.variant, line.model) for key in seen[-1][0].expected}
    runs = tuple(night.folder for night in nights)
    # A run does not say whether a case that it lacks was removed, or only not selected.
    latest = {key: night for night in nights for key in night.expected}
    last_run = {suite: night.folder for night in nights for suite in night.setup.suites}
    in_doubt = {key.suite for key in records.keys() - asked}
    today = {suite: ids_today(last_run[suite], suite) for suite in in_doubt}
    current = {k: seen for k, seen in records.items() if k in asked or k.case_id in today[k.suite]}
    gone = {key: seen for key, seen in records.items() if key not in current}
    flips, broken = flaky(records, runs), failing(current, runs)
    return Trend(
        name=name,
        runs=runs,
        lines=tuple(lines),
        flakiest=tuple(flips[:MOST_FLAKY]),
        flaky=len(flips),
        verdicts={night.folder: night.verdict for night in nights if night.verdict},
        failing=tuple(broken),
        failing_tools=tuple(failing_tools(current, broken)),
        never_passed=sum(not ever_passed(key, seen) for key, seen in current.items()),
        no_longer_asked=len({(case.suite, case.case_id) for case in failing(gone, runs)}),
        cases=len(latest),
        unreviewed=sum(key in night.unreviewed for key, night in latest.items()),
    )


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
    steps = parse_variant(visits[-1][0].setup.variants[variant]).steps
    return Line(model, variant, tuple(points), any(step.name == "host" for step in steps))


def _records(line: Line, nights: Sequence[Night]) -> dict[CaseInCell, list[Seen]]:
    """An edited case is a new one, so only its trials since the last edit count."""
    seen: dict[CaseInCell, list[Seen]] = {}
    prints: dict[CaseInCell, str] = {}
    era = 0
    for night, point in zip(nights, line.points, strict=True):
        era += any(change.kind != "cases" for change in point.changes)
        for key, outcomes in night.outcomes.items():
            if key.cell == (line.variant, line.model):
                fingerprint = night.setup.suites[key.suite].cases[key.case_id]
                if prints.get(key) != fingerprint:
                    prints[key], seen[key] = fingerprint, []
                seen[key].append(Seen(night, era, outcomes))
    return seen
