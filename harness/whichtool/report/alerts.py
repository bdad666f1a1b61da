"""The warnings at the top of a report, which a reader must see before trusting any figure."""

from collections.abc import Iterator

from whichtool.output.figures import miss_text
from whichtool.report.findings import ReportFinding, risky_finding
from whichtool.report.focus import focus_of
from whichtool.report.links import link, see_trials
from whichtool.report.page_data import PageData
from whichtool.scoring.floors import missed_floors
from whichtool.types.run import UNSCORED_CALLS, Notice, unreviewed_notice
from whichtool.types.suite import UNREVIEWED
from whichtool.util.text import listed, plural

PROMINENT = {
    "host_approximation": "Approximate figures.",
    UNREVIEWED: "Not yet reviewed.",
    **dict.fromkeys(UNSCORED_CALLS, "Some calls are not scored."),
}
"""The codes of the notices that every result shows in full, with their headings."""
_MINOR_WARNINGS = ("more_than_wording", "other_times", "unequal_repeats", "shard")
"""These are shown only at their comparison: the user chose them, or they bias nothing."""
_MAX_MISSED_THRESHOLDS = 3


def alerts_for(page: PageData) -> Iterator[ReportFinding]:
    yield from _incomplete_run(page)
    yield from risky_finding(focus_of(page))
    yield from _forbidden_calls(page)
    yield from _missed_thresholds(page)
    yield from _comparison_warnings(page)
    yield from _run_warnings(page)


def prominent_notices(page: PageData) -> list[Notice]:
    """Unreviewed cases are counted again, as a shard or a diff has only some of a run's cases."""
    stored = dict.fromkeys(
        notice
        for run in page.runs
        for notice in run.manifest.notices
        if notice.code in PROMINENT and notice.code != UNREVIEWED
    )
    return [*stored, *unreviewed_notice(page.cases.values())]


def _incomplete_run(page: PageData) -> Iterator[ReportFinding]:
    if errors := sum(row.errors for row in page.rows):
        yield ReportFinding(
            "This run is incomplete." if page.run else "This comparison is incomplete.",
            f"{errors:,} of {plural(len(page.results), 'trial')} got an error or no reply. "
            "Such trials are left out of every rate, and do not count as wrong.",
            link(outcome="error"),
            see_trials(errors),
            tone="warn",
        )
    if page.run and (shard := page.run.manifest.shard):
        claim = f"This is shard {shard[0]} of {shard[1]}."
        yield ReportFinding(claim, "For the whole result, use whichtool merge.", tone="warn")


def _forbidden_calls(page: PageData) -> Iterator[ReportFinding]:
    if calls := sum(row.forbidden for row in page.rows):
        count = sum(bool(result.score and result.score.forbidden) for result in page.results)
        trials = plural(count, "trial")
        rows = [page.row_label(row) for row in page.rows if row.forbidden]
        where = f", with {listed(rows, 3)}" if len(page.rows) > 1 else ""
        yield ReportFinding(
            "A forbidden tool was called.",
            f"{plural(calls, 'call')} in {trials}{where}.",
            link(outcome="forbidden"),
            see_trials(count),
            tone="bad",
        )


def _missed_thresholds(page: PageData) -> Iterator[ReportFinding]:
    if page.run and (missed := list(map(miss_text, missed_floors(page.run)))):
        shown, rest = missed[:_MAX_MISSED_THRESHOLDS], missed[_MAX_MISSED_THRESHOLDS:]
        yield ReportFinding(
            f"The run missed {plural(len(missed), 'threshold')}.",
            " ".join(shown) + (f" And {len(rest)} more." if rest else ""),
            "#results",
            "See the results",
            tone="bad",
        )


def _comparison_warnings(page: PageData) -> Iterator[ReportFinding]:
    """One alert for each kind of warning. A changed model comes first."""
    shown_elsewhere = {*_MINOR_WARNINGS, *PROMINENT, *(notice.code for notice in page.run_notices)}
    if len(page.runs) == 2:  # the page opens with what changed between the runs
        shown_elsewhere |= {"identical", "model_version"}
    alerts: dict[str, ReportFinding] = {}
    for number, comparison in enumerate(page.comparisons, 1):
        prefix = f"{comparison.before} → {comparison.after}: " if len(page.comparisons) > 1 else ""
        for warning in comparison.warnings:
            if warning.code not in shown_elsewhere and warning.code not in alerts:
                alerts[warning.code] = ReportFinding(
                    "The model changed." if warning.code == "model_version" else "Warning:",
                    prefix + str(warning),
                    f"#comparison-{number}",
                    "See the comparison",
                    tone="warn",
                )
    yield from (alerts[code] for code in sorted(alerts, key=lambda code: code != "model_version"))


def _run_warnings(page: PageData) -> Iterator[ReportFinding]:
    for notice in prominent_notices(page):
        yield ReportFinding(PROMINENT[notice.code], str(notice), tone="warn")
    if others := [notice for notice in page.run_notices if notice.code not in PROMINENT]:
        yield ReportFinding(
            f"{len(others):,} warnings." if others[1:] else "Warning:",
            "They are in the table of results." if others[1:] else str(others[0]),
            "#results",
            "See the results",
            tone="warn",
        )
