"""A history as one page of charts, and as a short summary in the terminal."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from whichtool.comparison.setup import CHANGE_LABELS, Change
from whichtool.comparison.wording import PROMPT_PARTS
from whichtool.features.history.trends import (
    FailingTool,
    FlakyCase,
    History,
    Trend,
    TrendLine,
    TrendPoint,
)
from whichtool.output.console import print_line, warn
from whichtool.output.figures import MAIN_SCORES, percent
from whichtool.report.links import link
from whichtool.report.templating import render_template
from whichtool.types.run import unreviewed_message
from whichtool.types.score import SCORES, Rate, ScoreName
from whichtool.util.files import relative_path
from whichtool.util.text import plural

TITLE_END = "History · whichtool</title>"
"""A file with this text is an earlier history page, which may be overwritten."""
_CHANGE_LETTERS = {"tools": "T", "prompt": "P", "model_version": "V", "settings": "S", "cases": "C"}
_MAX_PRINTED_FAILING = 10
_MAX_PRINTED_RATES = 8
_MAX_PRINTED_CHANGES = 4
_MAX_PRINTED_FLAKY = 5


@dataclass(frozen=True)
class _Column:
    """One run of one model. Charts stretch to any width, so `x` is a percentage."""

    x: float
    first: TrendPoint
    points: list[TrendPoint | None]
    """The run's point on each of the panel's lines, or None if it lacks that variant."""
    changes: list[Change]

    @property
    def letters(self) -> str:
        return "".join(dict.fromkeys(_CHANGE_LETTERS[change.kind] for change in self.changes))


@dataclass(frozen=True)
class _Panel:
    """One model of one experiment."""

    model: str
    lines: list[TrendLine]
    columns: list[_Column]

    def series(self, score: ScoreName) -> list[list[tuple[float, Rate, TrendPoint]]]:
        """For each line, the x, the rate and the point of every run that has this score."""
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
    def report_url(run: str) -> str | None:
        report = folder / run / "report.html"
        if not report.is_file():
            return None
        path = relative_path(report, Path(history.page).parent)
        return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))

    return render_template(
        "features/history/templates/history.html.j2",
        history=history,
        sections=[(trend, _panels(trend)) for trend in history.trends],
        report_url=report_url,
        link=link,
        headline=_trend_headline,
        unreviewed_message=unreviewed_message,
        tool_count=_tool_count,
        passes=_passes,
        folder_name=folder.absolute().name,
        change_letters=_CHANGE_LETTERS,
        labels=CHANGE_LABELS,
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
            points = [line_points.get(run) for line_points in by_run]
            if present := [point for point in points if point]:
                changes = dict.fromkeys(change for point in present for change in point.changes)
                x = round(100 * (index + 0.5) / len(trend.runs), 2)
                columns.append(_Column(x, present[0], points, list(changes)))
        panels.append(_Panel(model, lines, columns))
    return panels


def _trend_headline(trend: Trend) -> str:
    """The current state, with each case as it was in the latest run that asked it."""
    confirmed = len({(case.suite, case.case_id) for case in trend.failing if case.confirmed})
    parts = [f"{plural(confirmed, 'case')} stopped passing."] if confirmed else []
    if trend.no_longer_asked:
        count = plural(trend.no_longer_asked, "case")
        parts.append(f"The latest run leaves out {count} that failed when last run.")
    if verdict := trend.verdicts.get(trend.runs[-1]):
        word = "was incomplete" if verdict == "incomplete" else verdict
        failed = list(trend.verdicts.values()).count("failed")
        parts.append(f"The gate {word} in the latest run, {trend.runs[-1]}.")
        if failed and len(trend.verdicts) > 1:
            parts.append(f"It failed in {failed:,} of {plural(len(trend.verdicts), 'run')}.")
    if trend.failing and not confirmed:
        once = plural(len({(case.suite, case.case_id) for case in trend.failing}), "case")
        parts.append(f"{once} passed before and failed when last run, which may be chance.")
    if not trend.failing and not trend.no_longer_asked:
        parts.append("No case has stopped passing.")
    if trend.never_passed:
        where = " with at least one variant or model" if len(trend.lines) > 1 else ""
        parts.append(f"{plural(trend.never_passed, 'case')} never passed{where}.")
    return " ".join(parts)


def _tool_count(tool: FailingTool) -> str:
    if tool.cases == 1:
        return "its only case that passed before"
    return f"{len(tool.failing):,} of its {tool.cases:,} cases that passed before"


def _passes(case: FlakyCase) -> str:
    text = f"passed {case.passed:,} of {plural(case.trials, 'trial')}"
    return (
        f"{text} and {plural(len(case.recovered), 'confirmation run')}" if case.recovered else text
    )


def print_history(history: History) -> None:
    for name, reason in history.skipped.items():
        warn(f"Skipped {name}: {reason}")
    for trend in history.trends:
        print_line(f"{trend.name}: {plural(len(trend.runs), 'run')}", "bold")
        print_line(f"  {_trend_headline(trend)}")
        if trend.unreviewed:
            print_line(f"  {unreviewed_message(trend.unreviewed, trend.cases)}", "yellow")
        _print_failing(trend)
        _print_recent_rates(trend)
        _print_changes(trend)
        _print_flaky(trend)
    print_line(f"Page: {history.page}")


def _print_failing(trend: Trend) -> None:
    lines = [
        f"{tool.since}: {tool.tool}, in {_tool_count(tool)} ({tool.variant} on {tool.model})"
        for tool in trend.failing_tools
    ] + [
        f"{case.since}: {case.suite}/{case.case_id} ({case.variant} on {case.model})"
        for case in trend.failing
        if case.confirmed
    ]
    for line in lines[:_MAX_PRINTED_FAILING]:
        print_line(f"  Failing since run {line}", "red")
    if lines[_MAX_PRINTED_FAILING:]:
        print_line(f"  and {len(lines) - _MAX_PRINTED_FAILING:,} more", "red")


def _print_recent_rates(trend: Trend) -> None:
    for line in trend.lines:
        rates = [percent(rate.value) for point in line.points if (rate := point.rates["passed"])]
        if len(rates) > _MAX_PRINTED_RATES:
            rates = ["...", *rates[-_MAX_PRINTED_RATES:]]
        by_run = " ".join(rates) or "no answers"
        note = " (an approximation)" if line.approximate else ""
        print_line(f"  {line.variant} on {line.model}{note}, pass rate by run: {by_run}")


def _print_changes(trend: Trend) -> None:
    points = [point for line in trend.lines for point in line.points]
    changes = dict.fromkeys(
        (point.run, change.message)
        for point in sorted(points, key=lambda point: point.created)
        for change in point.changes
        if change.kind != "cases"
    )
    for run, message in list(changes)[-_MAX_PRINTED_CHANGES:]:
        print_line(f"  In run {run}, {message}")


def _print_flaky(trend: Trend) -> None:
    if trend.flakiest:
        print_line("  Cases whose result changed most often:")
    for case in trend.flakiest[:_MAX_PRINTED_FLAKY]:
        print_line(
            f"    {case.suite}/{case.case_id} {_passes(case)} ({case.variant} on {case.model})"
        )
    if trend.flaky > _MAX_PRINTED_FLAKY:
        print_line(f"    and {trend.flaky - _MAX_PRINTED_FLAKY:,} more")
