"""The sentences that open the report, the most important first.

A difference is called a finding only when its test says so. Counts of mistakes are stated as
counts, over all variants and models.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from whichtool.analysis.factorial import Effect
from whichtool.analysis.floors import missed_floors
from whichtool.analysis.rates import Rate
from whichtool.report.comparison_text import interval_text, p_text, points, sentence
from whichtool.report.explorer import link
from whichtool.report.figures import percent
from whichtool.report.sections import FAILURES, Sections
from whichtool.text import plural
from whichtool.types.comparison import Verdict

Tone = Literal["good", "bad", "warn", "plain"]
TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}
_MOST_VERDICTS = 3


@dataclass(frozen=True)
class Finding:
    figure: str
    label: str
    text: str
    href: str
    tone: Tone = "plain"


def findings(page: Sections) -> list[Finding]:
    parts = (_alarms, _level, _verdicts, _effects, _mistakes, _conditions)
    return [finding for part in parts for finding in part(page)]


def _evidence(rate: Rate) -> str:
    count = f"{rate.hits:,} of {plural(rate.trials, 'case')}"
    if rate.trials != rate.cases:
        count = f"{rate.hits:,} of {plural(rate.trials, 'trial')} on {plural(rate.cases, 'case')}"
    return f"{count}; 95% interval {percent(rate.low)} to {percent(rate.high)}"


def _alarms(page: Sections) -> Iterator[Finding]:
    run = page.run
    if errors := run.errors:
        text = (
            f"This run is incomplete: {errors:,} of {plural(len(run.results), 'trial')} ended in a "
            "provider error or got no reply. They are left out of every rate, not counted as wrong."
        )
        yield Finding(f"{errors:,}", "not answered", text, link(outcome="error"), "warn")
    if shard := run.manifest.shard:
        text = f"This is shard {shard[0]} of {shard[1]}. Merge the shards for the whole result."
        yield Finding(f"{shard[0]}/{shard[1]}", "shard", text, "#about", "warn")
    if calls := sum(row.forbidden for row in page.rows):
        trials = sum(bool(r.score and r.score.forbidden) for r in run.results)
        text = f"A forbidden tool was called {plural(calls, 'time')}, in {plural(trials, 'trial')}."
        yield Finding(f"{calls:,}", "forbidden", text, link(outcome="forbidden"), "bad")
    if missed := missed_floors(run):
        text = " ".join(line.rstrip(".") + "." for line in missed[:_MOST_VERDICTS])
        if len(missed) > _MOST_VERDICTS:
            text += f" And {len(missed) - _MOST_VERDICTS} more."
        yield Finding(str(len(missed)), "limits missed", text, "#results", "bad")
    if notices := run.manifest.notices:
        text = notices[0].message
        if len(notices) > 1:
            text += f" {plural(len(notices) - 1, 'more warning')} can be found beside the figures."
        yield Finding(str(len(notices)), "to bear in mind", text, "#results", "warn")


def _level(page: Sections) -> Iterator[Finding]:
    rated = [(rate, row) for row in page.rows if (rate := row.rates["passed"])]
    if not rated:
        return
    rate, row = max(rated, key=lambda each: each[0].value)
    text = f"{row.model} passed {percent(rate.value)}"
    if len(page.run.experiment.variants) > 1:
        text += f" with {row.variant}"
    text += f" ({_evidence(rate)})."
    label = "passed"
    if len(rated) > 1:
        low, last = min(rated, key=lambda each: each[0].value)
        if low.value == rate.value:
            text += " The others passed as much."
        else:
            label = "highest rate"
            text += f" The lowest rate is {percent(low.value)}, {page.name(last)}."
    yield Finding(percent(rate.value), label, text, "#results")


def _verdicts(page: Sections) -> Iterator[Finding]:
    ranked = sorted(
        enumerate(page.comparisons, 1),
        key=lambda each: (each[1].verdict == "unclear", -abs(each[1].difference or 0)),
    )
    shown = ranked if len(ranked) <= _MOST_VERDICTS else ranked[: _MOST_VERDICTS - 1]
    for number, comparison in shown:
        figure = "?" if comparison.difference is None else f"{points(comparison.difference)} pts"
        verdict = comparison.verdict
        yield Finding(
            figure, verdict, sentence(comparison), f"#comparison-{number}", TONES[verdict]
        )
    if rest := [comparison.verdict for _, comparison in ranked[len(shown) :]]:
        tally = ", ".join(
            f"{rest.count(verdict)} {verdict}" for verdict in TONES if verdict in rest
        )
        yield Finding(str(len(rest)), "more", f"The other comparisons: {tally}.", "#comparisons")


def _effects(page: Sections) -> Iterator[Finding]:
    clear = [(f, e) for f in page.factorials for e in f.effects if e.verdict != "unclear"]
    clear.sort(key=lambda each: -abs(each[1].difference))
    for factorial, effect in clear[:2]:
        text = (
            f"{_subject(effect, factorial.design.step)} "
            f"{'raised' if effect.difference > 0 else 'lowered'} the pass rate of "
            f"{factorial.model} by {points(abs(effect.difference))[1:]} points (95% interval "
            f"{interval_text(effect.interval)}, {p_text(effect.p_value)}) on "
            f"{plural(factorial.cases, 'case')}."
        )
        figure = f"{points(effect.difference)} pts"
        yield Finding(figure, effect.factor, text, "#effects", TONES[effect.verdict])


def _subject(effect: Effect, step: str) -> str:
    if effect.factor == "descriptions":
        return f"The descriptions of {effect.having[0]}, against those of {effect.lacking[0]},"
    return "Enums" if step == "no-enums" else "Enums in the schema, against enums in prose,"


def _mistakes(page: Sections) -> Iterator[Finding]:
    whole = page.scopes[0]
    pooled = ", over all variants and models" if len(page.rows) > 1 else ""
    if mixups := [mixup for confusion in whole.confusions for mixup in confusion.mixups]:
        top = max(mixups, key=lambda mixup: (mixup.count + mixup.reverse, mixup.cases))
        total = top.count + top.reverse
        ties = sum(mixup.count + mixup.reverse == total for mixup in mixups) - 1
        text = (
            f"{top.expected} and {top.called} are confused most"
            + (f" (level with {plural(ties, 'other pair')})" if ties else "")
            + f": {top.called} was called in place of {top.expected} {plural(top.count, 'time')}"
            + (f" and the reverse {plural(top.reverse, 'time')}" if top.reverse else "")
            + f", in {plural(top.cases, 'case')}{pooled}."
        )
        both = [top.expected, top.called]
        href = link(suite=top.suite, expected=both, called=both, outcome="mixed_up")
        yield Finding(f"{total:,}", "mix-up" if total == 1 else "mix-ups", text, href)
    if whole.codes:
        code, tally = next(iter(whole.codes.items()))
        text = (
            f"The commonest failure is {code} ({FAILURES[code]}): {tally.trials:,} of "
            f"{plural(whole.failed, 'failed trial')}{pooled}."
        )
        yield Finding(f"{tally.trials:,}", code.replace("_", " "), text, link(failure=code))


def _conditions(page: Sections) -> Iterator[Finding]:
    tried = [(rate, each) for each in page.recoveries if (rate := each.recovered)]
    if tried:
        rate, recovery = max(tried, key=lambda each: each[0].trials)
        text = (
            f"Shown its validation error, {recovery.model} recovered {percent(rate.value)} of the "
            f"time with {recovery.variant} ({_evidence(rate)})."
        )
        yield Finding(percent(rate.value), "repaired", text, "#repair")
    if leaning := [position for position in page.positions if position.lean]:
        position = min(leaning, key=lambda each: each.p_value)
        text = (
            f"{position.model} favours tools that come {position.lean} in the list: with "
            f"{position.variant}, {percent(position.early.value)} of its picks came from the first "
            f"half, where chance gives 50% ({_evidence(position.early)}; "
            f"{p_text(position.p_value)})."
        )
        yield Finding(percent(position.early.value), "first half", text, "#position", "warn")
