"""The sentences that open the report: alerts, a few findings, and lesser notes.

A difference is called a finding only when its test says so. Mistakes are stated as counts, over
all variants and models.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from whichtool.analysis.run.floors import missed_floors
from whichtool.report.compare import words
from whichtool.report.compare.words import interval_text, p_text, points
from whichtool.report.run.explorer import link
from whichtool.report.run.sections import FAILURES, Sections
from whichtool.report.shared.figures import miss_text, percent
from whichtool.text import plural
from whichtool.types.comparison import Verdict
from whichtool.types.score import Rate

Tone = Literal["good", "bad", "warn", "plain"]
TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}
_MOST = 3


@dataclass(frozen=True)
class Finding:
    claim: str
    evidence: str
    href: str
    tone: Tone = "plain"
    figure: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Findings:
    alerts: list[Finding]
    """What must be known before any figure is believed."""
    main: list[Finding]
    notes: list[Finding]


def findings(page: Sections) -> Findings:
    effects = list(_effects(page))
    # What was tested comes first: the highest rate may be the highest by chance.
    opening = [*effects, *_verdicts(page, 1 if effects else _MOST), *_level(page)]
    return Findings(
        alerts=list(_alerts(page)),
        main=[*opening, *_confused(page)],
        notes=list(_notes(page)),
    )


def _counted(rate: Rate) -> str:
    count = f"{rate.hits:,} of {plural(rate.trials, 'case')}"
    if rate.trials != rate.cases:
        count = f"{rate.hits:,} of {plural(rate.trials, 'trial')} on {plural(rate.cases, 'case')}"
    return f"{count}, 95% interval {percent(rate.low)} to {percent(rate.high)}"


def _pooled(page: Sections) -> str:
    sizes = {"variants": len(page.variants), "models": len(page.models)}
    several = " and ".join(name for name, size in sizes.items() if size > 1)
    return f", over all {several}" if several else ""


def _alerts(page: Sections) -> Iterator[Finding]:
    run = page.grid.run
    if errors := page.scopes[0].errors:
        evidence = (
            f"{errors:,} of {plural(len(page.results), 'trial')} got a provider error or no reply. "
            "Those are left out of every rate, not counted as wrong."
        )
        yield Finding("This run is incomplete.", evidence, link(outcome="error"), "warn")
    if run and (shard := run.manifest.shard):
        claim = f"This is shard {shard[0]} of {shard[1]}."
        yield Finding(claim, "Merge the shards for the whole result.", "#about", "warn")
    if calls := sum(row.forbidden for row in page.rows):
        trials = sum(bool(r.score and r.score.forbidden) for r in page.results)
        evidence = f"{plural(calls, 'call')} in {plural(trials, 'trial')}{_pooled(page)}."
        yield Finding("A forbidden tool was called.", evidence, link(outcome="forbidden"), "bad")
    if run and (missed := list(map(miss_text, missed_floors(run)))):
        more = f" And {len(missed) - _MOST} more." if len(missed) > _MOST else ""
        claim = f"{plural(len(missed), 'threshold')} missed."
        yield Finding(claim, " ".join(missed[:_MOST]) + more, "#results", "bad")
    if notices := page.run_notices:
        evidence = str(notices[0]) if len(notices) == 1 else "Each stands beside its figures."
        yield Finding(f"{plural(len(notices), 'warning')}.", evidence, "#results", "warn")


def _level(page: Sections) -> Iterator[Finding]:
    rated = [(rate, row) for row in page.rows if (rate := row.rates["passed"])]
    if not rated:
        return
    rate, row = max(rated, key=lambda each: each[0].value)
    low, last = min(rated, key=lambda each: each[0].value)
    claim, evidence = f"{row.model} passed {percent(rate.value)}", f"{_counted(rate)}."
    if any(each.sides[0].model != each.sides[1].model for each in page.comparisons):
        # In a diff of two models, the variants are named for the sides.
        claim = f"{row.variant} passed {percent(rate.value)}"
    elif len(page.variants) > 1:
        claim += f" with {row.variant}"
    if low.value < rate.value:
        evidence += f" That is the highest rate; the lowest is {percent(low.value)}"
        evidence += f" ({page.name(last)})."
        if last.model != row.model:
            evidence += " The gap between models is not tested here; whichtool diff tests it."
    elif len(rated) > 1:
        evidence += " The other rates are the same."
    yield Finding(claim, evidence, "#results", "plain", percent(rate.value), "passed")


def _effects(page: Sections) -> Iterator[Finding]:
    """The largest clear effect of each factor."""
    for factor in ("descriptions", "enums"):
        tested = [(f, e) for f in page.factorials for e in f.effects if e.factor == factor]
        if not (clear := [each for each in tested if each[1].verdict != "unclear"]):
            continue
        factorial, effect = max(clear, key=lambda each: abs(each[1].difference))
        verb = "helped" if effect.difference > 0 else "hurt"
        if factor == "descriptions":
            claim = f"The {effect.having[0]} descriptions {verb} {factorial.model}"
            against = f"the {effect.lacking[0]} ones"
        else:
            claim = f"Enums {verb} {factorial.model}"
            against = "enums in prose" if factorial.design.in_prose else "none"
        evidence = (
            f"{points(effect.difference)} points against {against} (95% interval "
            f"{interval_text(effect.interval)}, {p_text(effect.p_value)}), on "
            f"{plural(factorial.cases, 'case')}."
        )
        evidence += _others(
            [other.verdict for _, other in tested if other is not effect], "such effect"
        )
        tone = TONES[effect.verdict]
        yield Finding(claim, evidence, "#effects", tone, points(effect.difference), "points")


def _verdicts(page: Sections, most: int) -> Iterator[Finding]:
    """The largest clear differences, or the largest unclear one when there is nothing better."""
    ranked = sorted(
        enumerate(page.comparisons, 1),
        key=lambda each: (each[1].verdict == "unclear", -abs(each[1].difference or 0)),
    )
    shown = [each for each in ranked if each[1].verdict != "unclear"][:most] or ranked[:1]
    for number, comparison in shown:
        claim, evidence = words.claim(comparison), words.evidence(comparison)
        evidence = evidence[0].upper() + evidence[1:]
        if power := words.power_sentence(comparison):
            evidence += f" {power}"
        if number == shown[-1][0]:
            evidence += _others([each.verdict for _, each in ranked[len(shown) :]], "comparison")
        figure = "?" if comparison.difference is None else points(comparison.difference)
        unit = "unclear" if comparison.verdict == "unclear" else "points"
        href, tone = f"#comparison-{number}", TONES[comparison.verdict]
        yield Finding(claim, evidence, href, tone, figure, unit)


def _others(verdicts: list[Verdict], noun: str) -> str:
    tally = ", ".join(f"{verdicts.count(each)} {each}" for each in TONES if each in verdicts)
    return f" Other {noun}s: {tally}." if verdicts else ""


def _confused(page: Sections) -> Iterator[Finding]:
    mixups = [mixup for confusion in page.scopes[0].confusions for mixup in confusion.mixups]
    if not mixups:
        return
    top = max(mixups, key=lambda mixup: (mixup.total, mixup.cases))
    ties = sum(mixup.total == top.total for mixup in mixups) - 1
    evidence = (
        f"{top.called} was called in place of {top.expected} {plural(top.count, 'time')}"
        + (f" and the reverse {plural(top.reverse, 'time')}" if top.reverse else "")
        + f", in {plural(top.cases, 'case')}{_pooled(page)}."
        + (f" Level with {plural(ties, 'other pair')}." if ties else "")
    )
    both = [top.expected, top.called]
    yield Finding(
        claim=f"{top.expected} and {top.called} are confused most",
        evidence=evidence,
        href=link(suite=top.suite, expected=both, called=both, outcome="mixed_up"),
        figure=f"{top.total:,}",
        unit="mix-up" if top.total == 1 else "mix-ups",
    )


def _notes(page: Sections) -> Iterator[Finding]:
    whole = page.scopes[0]
    if leaning := [position for position in page.positions if position.lean]:
        position = min(leaning, key=lambda each: each.p_value)
        evidence = (
            f"With {position.variant}, {percent(position.early.value)} of its picks came from the "
            f"first half, where chance gives 50% ({_counted(position.early)}, "
            f"{p_text(position.p_value)})."
        )
        claim = f"{position.model} favours tools that come {position.lean} in the list."
        yield Finding(claim, evidence, "#position")
    if whole.codes:
        code, tally = next(iter(whole.codes.items()))
        evidence = f"{tally.trials:,} of {plural(whole.failed, 'failed trial')}{_pooled(page)}."
        yield Finding(f"The commonest failure: {FAILURES[code]}.", evidence, link(failure=code))
    if tried := [(rate, each) for each in page.recoveries if (rate := each.recovered)]:
        rate, recovery = max(tried, key=lambda each: each[0].trials)
        where = f" with {page.name(recovery)}, which needed it most" if len(page.rows) > 1 else ""
        claim = f"Repair recovered {percent(rate.value)}{where}."
        yield Finding(claim, f"{_counted(rate)}.", "#repair")
    guarded = sum(bool(case.forbid) for case in page.cases.values())
    if guarded and not whole.errors and not any(row.forbidden for row in page.rows):
        evidence = f"Checked in {plural(guarded, 'case')}."
        yield Finding("No forbidden tool was called.", evidence, "#cases")
