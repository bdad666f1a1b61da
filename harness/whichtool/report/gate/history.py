"""A history as one page of charts, and in brief on the terminal."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from whichtool.analysis.history.trends import History, Line, Point, Trend
from whichtool.report.gate.changes import LABELS
from whichtool.report.shared.console import say, warn
from whichtool.report.shared.figures import percent
from whichtool.report.shared.pages import render
from whichtool.text import plural
from whichtool.types.baseline import Change
from whichtool.types.score import SCORES, Rate, ScoreName

TITLE = "<title>History · whichtool</title>"
"""How an earlier page is told from a file that must not be overwritten."""
HEIGHT, TOP, BOTTOM, LEFT, RIGHT = 210, 24, 184, 52, 18
MARKS = {"tools": "T", "prompt": "P", "model_version": "V", "settings": "S", "cases": "C"}


@dataclass(frozen=True)
class _Dot:
    x: float
    y: float
    low: float
    high: float
    rate: Rate
    point: Point


@dataclass(frozen=True)
class _Chart:
    score: ScoreName
    width: int
    series: list[list[_Dot]]
    marks: list[tuple[float, str, list[Change]]]
    dates: list[tuple[float, str, str]]
    """Each with its place and its text anchor."""


@dataclass(frozen=True)
class _Panel:
    """One model of one experiment."""

    model: str
    lines: list[Line]
    charts: list[_Chart]
    runs: list[tuple[Point, list[Point | None], list[Change]]]
    """Oldest first: any of the run's points, its point on each line, and what changed."""


def render_history(history: History, folder: Path) -> str:
    def link(run: str) -> str | None:
        report = folder / run / "report.html"
        if not report.is_file():
            return None
        try:
            relative = os.path.relpath(report, Path(history.page).parent)
        except ValueError:  # Windows has no relative path between drives.
            return report.resolve().as_uri()
        return quote(os.fsencode(Path(relative).as_posix()))

    return render(
        "history.html.j2",
        history=history,
        sections=[(trend, _panels(trend)) for trend in history.trends],
        link=link,
        marks=MARKS,
        labels=LABELS,
        frame={"height": HEIGHT, "top": TOP, "bottom": BOTTOM, "left": LEFT, "right": RIGHT},
        ticks=[(share, _y(share)) for share in (0, 0.25, 0.5, 0.75, 1)],
    )


def _y(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


def _panels(trend: Trend) -> list[_Panel]:
    panels = []
    for model in dict.fromkeys(line.model for line in trend.lines):
        lines = [line for line in trend.lines if line.model == model]
        by_run = [{point.run: point for point in line.points} for line in lines]
        runs = []
        for run in trend.runs:
            points = [known.get(run) for known in by_run]
            if present := [point for point in points if point]:
                found = dict.fromkeys(change for point in present for change in point.changes)
                runs.append((present[0], points, list(found)))
        charts = [_chart(score, runs) for score in SCORES]
        panels.append(_Panel(model, lines, [c for c in charts if any(c.series)], runs))
    return panels


def _chart(score: ScoreName, runs: list[tuple[Point, list[Point | None], list[Change]]]) -> _Chart:
    width = 1040 if score == "passed" else 510
    span, last = width - LEFT - RIGHT, len(runs) - 1
    xs = [round(LEFT + span * (index / last if last else 0.5), 1) for index in range(len(runs))]
    series = [
        [
            _Dot(x, _y(rate.value), _y(rate.low), _y(rate.high), rate, point)
            for x, point in zip(xs, points, strict=True)
            if point and (rate := point.rates[score])
        ]
        for points in zip(*(points for _, points, _ in runs), strict=True)
    ]
    marks = [
        (x, "".join(dict.fromkeys(MARKS[change.kind] for change in found)), found)
        for x, (_, _, found) in zip(xs, runs, strict=True)
        if found
    ]
    steps = width // 170
    labelled = sorted({round(last * step / steps) for step in range(steps + 1)})
    anchors = {0: "start", last: "end"} if last else {}
    dates = [(xs[i], runs[i][0].created[:10], anchors.get(i, "middle")) for i in labelled]
    return _Chart(score, width, series, marks, dates)


def print_history(history: History) -> None:
    for name, why in history.skipped.items():
        warn(f"Skipped {name}: {why}")
    for trend in history.trends:
        say(f"{trend.name}: {plural(len(trend.runs), 'run')}", "bold")
        for line in trend.lines:
            rates = [rate for point in line.points if (rate := point.rates["passed"])]
            recent = " ".join(percent(rate.value) for rate in rates[-8:]) or "no answers"
            say(f"  {line.variant} on {line.model}: {'... ' if rates[8:] else ''}{recent}")
        points = sorted((p for line in trend.lines for p in line.points), key=lambda p: p.created)
        edits = {(p.run, c.message): None for p in points for c in p.changes if c.kind == "prompt"}
        for run, message in list(edits)[-3:]:
            say(f"  In {run}, {message}")
        for case in trend.flakiest[:5]:
            say(
                f"  {plural(case.flips, 'flip')} in {plural(case.trials, 'trial')}: "
                f"{case.suite}/{case.case_id} ({case.variant} on {case.model})"
            )
    say(f"Page: {history.page}")
