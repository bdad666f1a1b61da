"""A history on one screen: the experiment that most needs attention, and a line for each other."""

import shlex
from pathlib import Path

from whichtool.features.history import wording
from whichtool.features.history.trends import FailingCase, FailingTool, History, Trend, TrendPoint
from whichtool.output.figures import percent
from whichtool.output.outline import Alert, Block, Item, Paragraph, Phrase, Section
from whichtool.output.screen import next_steps, print_screen
from whichtool.types.run import unreviewed_message
from whichtool.util.text import listed, plural, shorten

_MAX_RATES = 8


def print_history(history: History, folder: Path) -> None:
    trend, *others = sorted(history.trends, key=_urgency, reverse=True)
    blocks: list[Block] = [Paragraph(Phrase(_answer(trend), "strong"))]
    if trend.unreviewed:
        blocks.append(Alert(unreviewed_message(trend.unreviewed, trend.cases)))
    if history.skipped:
        blocks.append(Alert(_skipped_sentence(history.skipped)))
    blocks += [
        *next_steps([_next_step(trend, folder)]),
        Section("Failing now", _failing_items(trend)),
        Section("Other experiments", [Item(_answer(other)) for other in others]),
        Section("Changes, the newest first", _change_items(trend)),
        Section("Pass rate by run, ending with the newest", _rate_items(trend)),
        Section("Cases whose result changed", _flaky_items(trend)),
    ]
    print_screen(blocks, [f"Report: {history.page}"])


def _urgency(trend: Trend) -> tuple[bool, str]:
    is_failing = bool(_confirmed(trend)) or trend.verdicts.get(trend.runs[-1]) == "failed"
    return is_failing, max(line.points[-1].created for line in trend.lines)


def _confirmed(trend: Trend) -> list[FailingCase]:
    return [case for case in trend.failing if case.confirmed]


def _answer(trend: Trend) -> str:
    return f"{trend.name}, {plural(len(trend.runs), 'run')}: {wording.headline(trend)}"


def _skipped_sentence(skipped: dict[str, str]) -> str:
    if len(skipped) == 1:
        [(name, reason)] = skipped.items()
        return shorten(f"Skipped {name}: {reason}", 180)
    return f"Skipped {shorten(listed(skipped, 3), 120)}. The report says why."


def _next_step(trend: Trend, folder: Path) -> str:
    def path(run: str) -> str:
        return shlex.quote(str(folder / run))

    latest = trend.runs[-1]
    failing: list[FailingTool | FailingCase] = [*trend.failing_tools, *_confirmed(trend)]
    if failing:
        onset = wording.onset_of(trend, max(failing, key=trend.is_in_latest_run))
        if trend.verdicts.get(onset.first_failed) == "failed":  # It has the confirmation runs.
            report = folder / onset.first_failed / "report.html"
            return f"Read the gate's verdict on the first failure in {report}"
        if onset.last_passed is None:
            return f"See why the cases fail: whichtool explain {path(onset.first_failed)}"
        runs = f"{path(onset.last_passed)} {path(onset.first_failed)}"
        return f"Compare the last pass with the first failure: whichtool diff {runs}"
    if trend.verdicts.get(latest, "passed") != "passed":
        return f"Read the gate's verdict in {folder / latest / 'report.html'}"
    if trend.failing:
        return "Run the suite again with --no-cache, to see whether the failures repeat."
    rates = (
        line.points[-1].rates["passed"] for line in trend.lines if line.points[-1].run == latest
    )
    if any(rate and rate.value < 1 for rate in rates):
        return f"See why some cases fail: whichtool explain {path(latest)}"
    return ""


def _failing_items(trend: Trend) -> list[Item]:
    """The tools and the cases that they do not cover, with those of the latest run first."""
    covered = {
        (tool.suite, case_id, tool.variant, tool.model)
        for tool in trend.failing_tools
        for case_id in tool.failing
    }
    cases = (c for c in trend.failing if (c.suite, c.case_id, c.variant, c.model) not in covered)
    rows: list[FailingTool | FailingCase] = [*trend.failing_tools, *cases]
    rows.sort(key=trend.is_in_latest_run, reverse=True)
    return [Item(_failing_sentence(trend, row)) for row in rows]


def _failing_sentence(trend: Trend, row: FailingTool | FailingCase) -> str:
    if isinstance(row, FailingTool):
        return wording.failing_tool_sentence(trend, row)
    name = f"{row.suite}/{row.case_id}{wording.where(trend, row)}{' (xfail)' * row.xfail}"
    if row.confirmed:
        return f"{name} has failed since run {row.since}."
    return f"{name} failed in run {row.since}, which may be chance."


def _change_items(trend: Trend) -> list[Item]:
    order = {run: index for index, run in enumerate(trend.runs)}
    points = (point for line in trend.lines for point in line.points)
    lines = dict.fromkeys(
        f"Run {point.run}: {change.message}"
        for point in sorted(points, key=lambda point: -order[point.run])
        for change in point.changes
        if change.kind != "cases"
    )
    return list(map(Item, lines))


def _rate_items(trend: Trend) -> list[Item]:
    """A run without a rate keeps its place, so that the last rate is always the latest run's."""
    items = []
    for line in trend.lines:
        by_run = {point.run: point for point in line.points}
        text = " ".join(_rate_text(by_run.get(run)) for run in trend.runs[-_MAX_RATES:])
        text += " (* on other cases than the run before)" * ("*" in text)
        earlier = "... " if len(trend.runs) > _MAX_RATES else ""
        note = " (an approximation)" if line.approximate else ""
        items.append(Item(f"{line.variant} on {line.model}{note}: {earlier}{text}"))
    return items


def _rate_text(point: TrendPoint | None) -> str:
    if point is None or (rate := point.rates["passed"]) is None:
        return percent(None)
    return percent(rate.value) + "*" * any(change.kind == "cases" for change in point.changes)


def _flaky_items(trend: Trend) -> list[Item]:
    return [
        Item(f"{case.suite}/{case.case_id}{wording.where(trend, case)} {wording.passes(case)}.")
        for case in trend.flakiest
    ]
