"""A history as one page of charts."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from whichtool.comparison.setup import CHANGE_LABELS, Change
from whichtool.comparison.wording import PROMPT_PARTS
from whichtool.features.history import wording
from whichtool.features.history.trends import History, Trend, TrendLine, TrendPoint
from whichtool.output.figures import MAIN_SCORES
from whichtool.report.links import link
from whichtool.report.templating import render_template
from whichtool.types.run import unreviewed_message
from whichtool.types.score import SCORES, Rate, ScoreName
from whichtool.util.files import relative_path

TITLE_END = "History · whichtool</title>"
"""A file with this text is an earlier history page, which may be overwritten."""
_CHANGE_LETTERS = {"tools": "T", "prompt": "P", "model_version": "V", "settings": "S", "cases": "C"}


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
        wording=wording,
        unreviewed_message=unreviewed_message,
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
