"""A history as one page of charts, and in brief on the terminal."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from whichtool.comparison.diff_text import PROMPT_PARTS
from whichtool.comparison.setup import LABELS, Change
from whichtool.features.history.cases import FailingTool
from whichtool.features.history.trends import History, Line, Point, Trend
from whichtool.output.console import say, warn
from whichtool.output.figures import MAIN_SCORES, percent
from whichtool.report.links import link
from whichtool.report.pages import render
from whichtool.types.run import unreviewed_message
from whichtool.types.score import SCORES, Rate, ScoreName
from whichtool.util.paths import relative
from whichtool.util.text import plural

TITLE = "<title>History · whichtool</title>"
"""How an earlier page is told from a file that must not be overwritten."""
MARKS = {"tools": "T", "prompt": "P", "model_version": "V", "settings": "S", "cases": "C"}
_MOST_PRINTED = 10


@dataclass(frozen=True)
class _Column:
    """One run of one model. Charts stretch to any width, so places in them are percentages."""

    x: float
    first: Point
    points: list[Point | None]
    """On each line."""
    changes: list[Change]

    @property
    def letters(self) -> str:
        return "".join(dict.fromkeys(MARKS[change.kind] for change in self.changes))


@dataclass(frozen=True)
class _Panel:
    """One model of one experiment."""

    model: str
    lines: list[Line]
    columns: list[_Column]

    def series(self, score: ScoreName) -> list[list[tuple[float, Rate, Point]]]:
        return [
            [
                (column.x, rate, point)
                for column in self.columns
                if (point := column.points[index]) and (rate := point.rates[score])
            ]
            for index in range(len(self.lines))
        ]


def render_history(history: History, folder: Path) -> str:
    @cache
    def report_of(run: str) -> str | None:
        report = folder / run / "report.html"
        if not report.is_file():
            return None
        path = relative(report, Path(history.page).parent)
        return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))

    return render(
        "history.html.j2",
        history=history,
        sections=[(trend, _panels(trend)) for trend in history.trends],
        report_of=report_of,
        link=link,
        headline=headline,
        unreviewed_message=unreviewed_message,
        tool_count=_tool_count,
        marks=MARKS,
        labels=LABELS,
        prompt_parts=PROMPT_PARTS,
        scores={name: SCORES[name].label for name in MAIN_SCORES},
    )


def _panels(trend: Trend) -> list[_Panel]:
    panels = []
    for model in dict.fromkeys(line.model for line in trend.lines):
        lines = [line for line in trend.lines if line.model == model]
        by_run = [{point.run: point for point in line.points} for line in lines]
        columns = []
        for index, run in enumerate(trend.runs):
            points = [known.get(run) for known in by_run]
            if present := [point for point in points if point]:
                found = dict.fromkeys(change for point in present for change in point.changes)
                x = round(100 * (index + 0.5) / len(trend.runs), 2)
                columns.append(_Column(x, present[0], points, list(found)))
        panels.append(_Panel(model, lines, columns))
    return panels


def headline(trend: Trend) -> str:
    """How things stand, with each case as its latest run left it."""
    confirmed = len({(case.suite, case.case_id) for case in trend.failing if case.confirmed})
    parts = [f"{plural(confirmed, 'case')} stopped passing."] if confirmed else []
    if trend.no_longer_asked:
        count = plural(trend.no_longer_asked, "case")
        parts.append(f"The latest run leaves out {count} that failed when last asked.")
    if verdict := trend.verdicts.get(trend.runs[-1]):
        word = "was incomplete" if verdict == "incomplete" else verdict
        failed = sum(each == "failed" for each in trend.verdicts.values())
        parts.append(
            f"The latest gate {word}; in all, {failed:,} of {len(trend.verdicts):,} failed."
        )
    return " ".join(parts) or "No case that used to pass has been failing for more than one run."


def _tool_count(tool: FailingTool) -> str:
    return f"{len(tool.failing):,} of its {plural(tool.cases, 'case')} that ever passed"


def print_history(history: History) -> None:
    for name, why in history.skipped.items():
        warn(f"Skipped {name}: {why}")
    for trend in history.trends:
        say(f"{trend.name}: {plural(len(trend.runs), 'run')}", "bold")
        say(f"  {headline(trend)}")
        if trend.unreviewed:
            say(f"  {unreviewed_message(trend.unreviewed, trend.cases)}", "yellow")
        _print_failing(trend)
        for line in trend.lines:
            rates = [rate for point in line.points if (rate := point.rates["passed"])]
            recent = " ".join(percent(rate.value) for rate in rates[-8:]) or "no answers"
            name = f"{line.variant} on {line.model}" + " (an approximation)" * line.approximate
            say(f"  {name}: {'... ' if rates[8:] else ''}{recent}")
        points = sorted((p for line in trend.lines for p in line.points), key=lambda p: p.created)
        edits = {(p.run, c.message): None for p in points for c in p.changes if c.kind == "prompt"}
        for run, message in list(edits)[-3:]:
            say(f"  In {run}, {message}")
        for case in trend.flakiest[:5]:
            say(
                f"  {plural(case.flips, 'flip')} in {plural(case.trials, 'trial')}: "
                f"{case.suite}/{case.case_id} ({case.variant} on {case.model})"
            )
        if trend.flaky > 5:
            say(f"  and {plural(trend.flaky - 5, 'more case')} with flips")
    say(f"Page: {history.page}")


def _print_failing(trend: Trend) -> None:
    lines = [
        f"{tool.since}: {tool.tool}, in {_tool_count(tool)} ({tool.variant} on {tool.model})"
        for tool in trend.failing_tools
    ] + [
        f"{case.since}: {case.suite}/{case.case_id} ({case.variant} on {case.model})"
        for case in trend.failing
        if case.confirmed
    ]
    for line in lines[:_MOST_PRINTED]:
        say(f"  Failing since {line}", "red")
    if lines[_MOST_PRINTED:]:
        say(f"  and {len(lines) - _MOST_PRINTED:,} more", "red")
