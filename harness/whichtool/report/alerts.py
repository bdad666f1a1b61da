"""What a reader must know before believing any figure of a report."""

from collections.abc import Iterator

from whichtool.output.figures import miss_text
from whichtool.report.links import link
from whichtool.report.page_data import Sections
from whichtool.report.statement import Finding
from whichtool.scoring.floors import missed_floors
from whichtool.types.run import Notice, unreviewed_notice
from whichtool.types.suite import UNREVIEWED
from whichtool.util.text import plural

PROMINENT = {"host_approximation": "An approximation.", UNREVIEWED: "Not yet reviewed."}
"""Notices that every result spells out, with their headings."""
_MINOR = ("more_than_wording", "other_times", "unequal_repeats", "shard")
"""Warnings that stay with their comparison: the user chose these, or they bias nothing."""
_MOST = 3


def alerts(page: Sections) -> Iterator[Finding]:
    run = page.grid.run
    if errors := sum(row.errors for row in page.rows):
        evidence = (
            f"{errors:,} of {plural(len(page.results), 'trial')} got a provider error or no reply. "
            "Those are left out of every rate, not counted as wrong."
        )
        see = f"See the {plural(errors, 'trial')}"
        yield Finding("This run is incomplete.", evidence, link(outcome="error"), see, "warn")
    if run and (shard := run.manifest.shard):
        claim = f"This is shard {shard[0]} of {shard[1]}."
        yield Finding(claim, "Merge the shards for the whole result.", "", "", "warn")
    if calls := sum(row.forbidden for row in page.rows):
        trials = plural(sum(bool(r.score and r.score.forbidden) for r in page.results), "trial")
        evidence, href = f"{plural(calls, 'call')} in {trials}.", link(outcome="forbidden")
        yield Finding("A forbidden tool was called.", evidence, href, f"See the {trials}", "bad")
    if run and (missed := list(map(miss_text, missed_floors(run)))):
        more = f" And {len(missed) - _MOST} more." if len(missed) > _MOST else ""
        claim, evidence = f"{plural(len(missed), 'threshold')} missed.", " ".join(missed[:_MOST])
        yield Finding(claim, evidence + more, "#results", "See the results", "bad")
    yield from _doubts(page)
    for notice in prominent(page):
        yield Finding(PROMINENT[notice.code], str(notice), "", "", "warn")
    if notices := [notice for notice in page.run_notices if notice.code not in PROMINENT]:
        evidence = str(notices[0]) if len(notices) == 1 else "Each stands beside its figures."
        claim = f"{plural(len(notices), 'warning')}."
        yield Finding(claim, evidence, "#results", "See the results", "warn")


def prominent(page: Sections) -> list[Notice]:
    """A shard or a diff rests on only some of its runs' cases, so those are counted afresh."""
    stored = (n for each in page.runs for n in each.manifest.notices if n.code != UNREVIEWED)
    kept = dict.fromkeys(notice for notice in stored if notice.code in PROMINENT)
    return [*kept, *unreviewed_notice(page.cases.values())]


def _doubts(page: Sections) -> Iterator[Finding]:
    """The comparisons' own warnings, once each, a changed model first."""
    told = {*_MINOR, *PROMINENT, *(notice.code for notice in page.run_notices)}
    first: dict[str, Finding] = {}
    for number, comparison in enumerate(page.comparisons, 1):
        for warning in (each for each in comparison.warnings if each.code not in told):
            claim = "The model changed." if warning.code == "model_version" else "Take care."
            href, sides = f"#comparison-{number}", f"{comparison.before} → {comparison.after}: "
            evidence = (sides if page.comparisons[1:] else "") + str(warning)
            first.setdefault(
                warning.code, Finding(claim, evidence, href, "See the comparison", "warn")
            )
    yield from (first[code] for code in sorted(first, key=lambda code: code != "model_version"))
