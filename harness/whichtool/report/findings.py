"""What opens a report, on the page and in the terminal: findings, and what to try next.

They are written for someone who has never seen whichtool. A difference is called a finding only
when its test says so, and the best-supported one comes first. Mistakes are stated as counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from whichtool.comparison.wording import p_text
from whichtool.output.figures import percent
from whichtool.report.advice import FOR_FAILURE, for_hidden, for_mixup
from whichtool.report.differences import differences
from whichtool.report.links import link
from whichtool.report.page_data import FAILURES, Sections
from whichtool.report.sections.confusion import Mixup, confusions
from whichtool.report.sections.failures import by_code
from whichtool.report.sections.finding import Findability
from whichtool.report.statement import Finding
from whichtool.types.score import Rate, Result
from whichtool.types.trial import CellKey
from whichtool.util.text import plural

_MOST_ADVICE = 3


@dataclass(frozen=True)
class Findings:
    main: list[Finding]
    notes: list[Finding]
    next_steps: list[str]


def findings(page: Sections) -> Findings:
    focus = _Focus.of(page)
    main = [*differences(page), *_level(page), *_hidden(page), *_confused(page, focus)]
    notes = list(_notes(page, focus))
    advice = dict.fromkeys(each.advice for each in (*main, *notes) if each.advice)
    return Findings(main, notes, list(advice)[:_MOST_ADVICE])


@dataclass(frozen=True)
class _Focus:
    """The trials whose mistakes are worth mending: pooled variants would bring back mended ones."""

    cells: list[CellKey]
    results: list[Result]
    where: str
    """Ends a sentence about them."""

    @classmethod
    def of(cls, page: Sections) -> "_Focus":
        """The side after, of two. Among more, the best of the user's own wordings."""
        chosen = list(page.grid.results)
        if len(page.comparisons) == 1:
            chosen = [page.sides(page.comparisons[0])[1]]
        elif len(names := list(page.variants)) > 1:
            own = [name for name in names if not any(step.kind for step in page.steps(name))]
            rated = (
                (rate.value, row.variant) for row in page.rows if (rate := row.rates["passed"])
            )
            _, best = max(
                (each for each in rated if each[1] in own), key=itemgetter(0), default=(0, names[0])
            )
            variant = names[1] if len(names) == 2 else best
            chosen = [cell for cell in chosen if cell.variant == variant]
        where = f" with {chosen[0].variant}" if len(page.variants) > 1 else ""
        if len(page.models) > 1:
            where += ", over all models" if chosen[1:] else f" on {chosen[0].model}"
        return cls(chosen, [r for cell in chosen for r in page.grid.results[cell]], where)

    def link(self, **filters: str | Sequence[str] | None) -> str:
        model = None if self.cells[1:] else self.cells[0].model
        return link(variant=self.cells[0].variant, model=model, **filters)


def _counted(rate: Rate) -> str:
    if rate.trials == rate.cases:
        return f"{rate.hits:,} of {plural(rate.trials, 'case')}"
    trials = f"{rate.hits:,} of {plural(rate.trials, 'trial')}"
    return f"the mean of {plural(rate.cases, 'case')}, from {trials}"


def _level(page: Sections) -> Iterator[Finding]:
    """The highest rate, unless one comparison has already given both."""
    rated = [(rate, row) for row in page.rows if (rate := row.rates["passed"])]
    if not rated or (len(page.comparisons) == 1 and page.comparisons[0].cases and not rated[2:]):
        return
    rate, row = max(rated, key=lambda each: each[0].value)
    low, last = min(rated, key=lambda each: each[0].value)
    claim = f"{row.model} passed {percent(rate.value)}"
    if not page.grid.run:  # a diff's variants are named for its sides
        claim = f"{page.name(row)} passed {percent(rate.value)}"
    elif len(page.variants) > 1:
        claim += f" with {row.variant}"
    evidence = f"That is {_counted(rate)}."
    if low.value < rate.value:
        evidence += f" It is the highest rate; the lowest is {percent(low.value)}"
        evidence += f" ({page.name(last)})."
        if last.model != row.model and not any(
            each.sides[0].model != each.sides[1].model for each in page.comparisons
        ):
            evidence += " The gap between models is not tested here; whichtool diff tests it."
    elif len(rated) > 1:
        evidence += " The other rates are the same."
    if any(page.is_approximate(each.variant) for each in (row, last)):
        evidence += " A host's figures are an approximation."
    harder = "Every case passes, so try a crowded catalogue: -v original -v distractors:20."
    yield Finding(
        claim,
        evidence,
        "#results",
        "See the results",
        figure=percent(rate.value),
        unit="passed",
        statistics=f"95% interval {percent(rate.low)} to {percent(rate.high)}.",
        advice=harder if low.value == 1 and len(page.variants) == 1 else "",
    )


def tokens_saved(each: Findability) -> str:
    if not each.tokens_whole:
        return "and no case offers any"
    share = each.tokens_shown / each.tokens_whole
    change = f"{percent(1 - share)} fewer" if share <= 1 else f"{share - 1:.0%} more"
    return f"{change} than the {each.tokens_whole:,.0f} of showing every tool"


def _hidden(page: Sections) -> Iterator[Finding]:
    """The variant that found its tools least often."""
    if not (rated := [(rate, each) for each in page.findability if (rate := each.found)]):
        return
    rate, each = min(rated, key=lambda pair: pair[0].value)
    evidence = f"Once it was, {percent(each.chosen.value)} passed. " if each.chosen else ""
    evidence += f"The tools took about {each.tokens_shown:,.0f} tokens, {tokens_saved(each)}."
    worst = next((tool for tool in each.tools if tool.missed), None)
    if worst:
        count = f"{worst.found.hits:,} of {plural(worst.found.trials, 'trial')}"
        evidence += f" Found least: {worst.tool}, in {count}."
    if page.is_approximate(each.variant):
        evidence += " These figures are an approximation of the host."
    searched = worst and any(query.query is not None for query in worst.missed)
    yield Finding(
        f"With {page.name(each)}, the right tool was found {percent(rate.value)} of the time",
        evidence,
        "#finding",
        "See the searches",
        figure=percent(rate.value),
        unit="found",
        advice=for_hidden(worst.tool, bool(searched)) if worst else "",
    )


def _mixups(page: Sections, results: Sequence[Result]) -> list[Mixup]:
    """The most frequent first."""
    found = [mixup for confusion in confusions(page.cases, results) for mixup in confusion.mixups]
    return sorted(found, key=lambda mixup: (-mixup.total, -mixup.cases))


def _confused(page: Sections, focus: _Focus) -> Iterator[Finding]:
    if not (mixups := _mixups(page, focus.results)):
        return
    top, both = mixups[0], [mixups[0].expected, mixups[0].called]
    ties = sum(mixup.total == top.total for mixup in mixups) - 1
    evidence = (
        f"{top.called} was called in place of {top.expected} {plural(top.count, 'time')}"
        + (f" and the reverse {plural(top.reverse, 'time')}" if top.reverse else "")
        + f", in {plural(top.cases, 'case')}{focus.where}."
        + (f" Level with {plural(ties, 'other pair')}." if ties else "")
    )
    yield Finding(
        f"{top.expected} and {top.called} are confused most",
        evidence,
        focus.link(suite=top.suite, expected=both, called=both, outcome="mixed_up"),
        f"See the {plural(top.cases, 'case')}",
        figure=f"{top.total:,}",
        unit="mix-up" if top.total == 1 else "mix-ups",
        advice=for_mixup(top),
    )


def _untangled(page: Sections) -> Iterator[Finding]:
    """The pair that was confused most before, if the side after never confuses it."""
    if len(page.comparisons) != 1 or page.comparisons[0].unpaired:
        return
    sides = page.sides(page.comparisons[0])
    before, after = (_mixups(page, page.grid.results[cell]) for cell in sides)
    if not before:
        return
    top, both = before[0], [before[0].expected, before[0].called]
    if not any(
        each.suite == top.suite and {each.expected, each.called} == {*both} for each in after
    ):
        yield Finding(
            f"{top.expected} and {top.called} are no longer confused.",
            f"{plural(top.total, 'mix-up')} before, and none after.",
            link(
                **sides[0]._asdict(),
                suite=top.suite,
                expected=both,
                called=both,
                outcome="mixed_up",
            ),
            "See those before",
        )


def _notes(page: Sections, focus: _Focus) -> Iterator[Finding]:
    yield from _untangled(page)
    if leaning := [(each, early) for each in page.positions if each.lean and (early := each.early)]:
        position, early = min(leaning, key=lambda pair: pair[0].p_value)
        yield Finding(
            f"{position.model} favours tools that come {position.lean} in the list.",
            f"With {position.variant}, {percent(early.value)} of its wrong picks stood ahead of "
            f"the right tool, where chance gives 50% ({p_text(position.p_value)}).",
            "#position",
            "See the test",
        )
    if codes := by_code(focus.results):
        code, tally = next(iter(codes.items()))
        failed = plural(sum(not r.score.passed for r in focus.results if r.score), "failed trial")
        yield Finding(
            f"The commonest failure: {FAILURES[code]}.",
            f"It is the main fault in {tally.main:,} of {failed}{focus.where}.",
            focus.link(failure=code),
            f"See the {plural(tally.trials, 'trial')} with it",
            advice=FOR_FAILURE.get(code, ""),
        )
    if tried := [(rate, each) for each in page.recoveries if (rate := each.recovered)]:
        rate, recovery = max(tried, key=lambda each: each[0].trials)
        where = f"With {page.name(recovery)}, which needed it most." if len(page.rows) > 1 else ""
        claim = f"Repair recovered {rate.hits:,} of {plural(rate.trials, 'trial')}."
        yield Finding(claim, where, "#repair", "See what it took")
    guarded = sum(bool(case.forbid) for case in page.cases.values())
    if guarded and not any(row.forbidden or row.errors for row in page.rows):
        yield Finding(
            "No forbidden tool was called.", f"Checked in {plural(guarded, 'case')}.", "", ""
        )
