"""The sentences about a history that its page and its terminal summary share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from whichtool.comparison.setup import Change
from whichtool.features.history.trends import FailingCase, FailingTool, FlakyCase, Trend
from whichtool.util.text import listed, plural


class Onset(NamedTuple):
    """The runs between which some cases began to fail, and what changed between them."""

    last_passed: str | None
    """None if they passed only in the gate's baseline, which is not among the runs."""
    first_failed: str
    changes: list[Change]


def headline(trend: Trend) -> str:
    """The current state, with each case as it was in the latest run that asked it."""
    parts = [*_failure_sentences(trend), *_latest_run_sentences(trend)]
    if trend.never_passed:
        where = " with at least one variant or model" if len(trend.lines) > 1 else ""
        parts.append(f"{plural(trend.never_passed, 'case')} never passed{where}.")
    return " ".join(parts)


def _failure_sentences(trend: Trend) -> Iterator[str]:
    if trend.held_out_regressed:
        count = plural(trend.held_out_regressed, "held-out case")
        yield f"{count} regressed in the latest run. The rates here leave such cases out."
    has_answers = any(point.rates["passed"] for line in trend.lines for point in line.points)
    if confirmed := [case for case in trend.failing if case.confirmed]:
        count = plural(_count_cases(confirmed), "case")
        known = _count_cases(case for case in confirmed if case.xfail)
        xfail = f" ({known:,} marked xfail)" if known else ""
        yield f"{count}{xfail} stopped passing{_outside_latest_run(trend, confirmed)}."
    elif trend.failing:
        once = plural(_count_cases(trend.failing), "case")
        yield f"{once} passed before but failed when last asked, which may be chance."
    elif len(trend.runs) == 1 and not trend.verdicts:
        yield "There is no earlier run to compare with."
    elif has_answers and not trend.no_longer_asked:
        yield f"No {'working ' * bool(trend.held_out_regressed)}case has stopped passing."
    if trend.no_longer_asked:
        count = plural(trend.no_longer_asked, "failing case is", "failing cases are")
        yield f"{count} no longer being run."


def _outside_latest_run(trend: Trend, cases: Sequence[FailingCase]) -> str:
    """A run does not say whether a model or variant was dropped or only not selected."""
    total = _count_cases(cases)
    outside = total - _count_cases(case for case in cases if trend.is_in_latest_run(case))
    if not outside:
        return ""
    which = "but" if outside == total else f"{outside:,} of them"
    return f", {which} only with a model or variant that the latest run did not use"


def _latest_run_sentences(trend: Trend) -> Iterator[str]:
    latest = trend.runs[-1]
    points = [line.points[-1] for line in trend.lines if line.points[-1].run == latest]
    if verdict := trend.verdicts.get(latest):
        word = "was incomplete" if verdict == "incomplete" else verdict
        yield f"The gate {word} in the latest run ({latest})."
        failed = list(trend.verdicts.values()).count("failed")
        if failed and len(trend.verdicts) > 1:
            yield f"It has failed {failed:,} of {len(trend.verdicts):,} times."
    elif errors := sum(point.errors for point in points):
        yield f"The latest run ({latest}) has {plural(errors, 'unanswered trial')}."
    elif all(point.replayed for point in points):
        yield f"The latest run ({latest}) took all its replies from the cache."


def _count_cases(cases: Iterable[FailingCase]) -> int:
    """A case that fails under several variants or models is one case."""
    return len({(case.suite, case.case_id) for case in cases})


def where(trend: Trend, row: FailingCase | FailingTool | FlakyCase) -> str:
    """The row's variant and model in brackets, unless the trend has no others."""
    return f" ({variant_and_model(trend, row)})" if len(trend.lines) > 1 else ""


def variant_and_model(trend: Trend, row: FailingCase | FailingTool | FlakyCase) -> str:
    last_run = trend.line_of(row).points[-1].run
    stale = "" if trend.is_in_latest_run(row) else f", last used in run {last_run}"
    return f"{row.variant} on {row.model}{stale}"


def failing_tool_sentence(trend: Trend, tool: FailingTool) -> str:
    """It speaks of the cases, because one with several calls may have failed at another tool."""
    name = tool.tool + where(trend, tool)
    if tool.cases == 1:
        return f"The only case of {name} that used to pass has failed since run {tool.since}."
    failing, together = len(tool.failing), len(_first_to_fail(trend, tool))
    if together == tool.cases:
        cases = f"All {together:,} cases of {name} that used to pass"
        return f"{cases} have failed since run {tool.since}."
    since = "since" if together == failing else f"{together:,} of them since"
    return (
        f"Of the {tool.cases:,} cases of {name} that used to pass, "
        f"{plural(failing, 'now fails', 'now fail')}, {since} run {tool.since}."
    )


def _first_to_fail(trend: Trend, row: FailingTool | FailingCase) -> list[FailingCase]:
    """The row's cases that began to fail in the run `row.since`."""
    ids = row.failing if isinstance(row, FailingTool) else (row.case_id,)
    place = row.suite, row.variant, row.model, row.since
    return [
        case
        for case in trend.failing
        if case.case_id in ids and (case.suite, case.variant, case.model, case.since) == place
    ]


def onset_of(trend: Trend, row: FailingTool | FailingCase) -> Onset:
    """The changes include those in the runs in between, which did not answer the cases."""
    first_failed = trend.runs.index(row.since)
    answered = [
        index
        for case in _first_to_fail(trend, row)
        for index, rate in enumerate(case.per_run[:first_failed])
        if rate is not None
    ]
    last_passed = max(answered, default=None)
    runs = trend.runs[0 if last_passed is None else last_passed + 1 : first_failed + 1]
    points = trend.line_of(row).points
    changes = [change for point in points if point.run in runs for change in point.changes]
    return Onset(None if last_passed is None else trend.runs[last_passed], row.since, changes)


def onset_sentence(onset: Onset) -> str:
    """If there are changes, it introduces them."""
    if onset.last_passed is None:
        if onset.changes:
            return f"Changed up to run {onset.first_failed}:"
        return "The last pass was in the gate's baseline, so see that run for what changed."
    runs = f"between run {onset.last_passed} and run {onset.first_failed}"
    if onset.changes:
        return f"Changed {runs}:"
    return f"No change of tools, prompts, settings or model version was recorded {runs}."


def flips(case: FlakyCase) -> str:
    changed = f"Changed {plural(case.flips, 'time')}"
    if not case.unexplained:
        return f"{changed}, along with the setup"
    some = f", {case.unexplained:,} of them" if case.unexplained < case.flips else ""
    return f"{changed}{some} with the same setup"


def passes(case: FlakyCase) -> str:
    text = f"passed {case.passed:,} of {plural(case.trials, 'trial')}"
    if case.recovered:
        text += f" and {plural(len(case.recovered), 'confirmation run')}"
    if case.regressed:
        text += f", but regressed in run {listed(case.regressed, 2)}"
    return text
