"""The findings that open a report, on the page and in the terminal, and what to try next.

They are written for someone who has never seen whichtool. A difference is called a finding only
when its test says so, and the best-supported one comes first. Mistakes are stated as counts.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isclose
from operator import itemgetter
from statistics import fmean
from typing import Literal, NamedTuple

from whichtool.comparison import wording
from whichtool.comparison.types import Comparison, Verdict
from whichtool.output.figures import cases_text, percent
from whichtool.report.links import link
from whichtool.report.page_data import PageData
from whichtool.report.sections.confusion import Mixup, confusions
from whichtool.report.sections.effects import Effect, Factorial, effects_section
from whichtool.report.sections.finding import ToolFindability, finding_section
from whichtool.report.sections.mistakes import FAILURE_MEANINGS, failures_by_code
from whichtool.report.sections.position import position_section
from whichtool.report.sections.repair import repair_section
from whichtool.types.score import Failure, Rate, Result
from whichtool.types.trial import CellKey
from whichtool.util.text import listed, plural

Tone = Literal["good", "bad", "warn", "plain"]
TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}

_MAX_DIFFERENCES = 3
_MAX_NEXT_STEPS = 3
_FAILURE_ADVICE: dict[Failure, str] = {
    "no_call": "Say in each description when to use the tool, in the words that users ask with.",
    "unwanted_call": "Say in the descriptions or the system prompt when no tool is needed.",
    "unknown_tool": "Look for descriptions that name a tool which is not offered: whichtool lint.",
    "missing_argument": "Mark the arguments that were left out as required, and describe them.",
    "wrong_key": "Name those parameters as the model expects, or describe them better.",
    "wrong_type": "Give those parameters a type, and an example in their description.",
    "not_in_enum": "Say what each allowed value stands for, in the parameter's description.",
    "bad_format": "Give an example of the format in the parameter's description.",
    "wrong_value": "Check the expected values (whichtool review), then state units and defaults.",
    "malformed_call": "Read those replies: the model or its server may not support tool calls.",
    "truncated": "Allow longer replies: raise the model's max_tokens.",
}
_WITHHELD_ADVICE = {
    "times": "Run whichtool compare, which asks the stale side again.",
    "errors": "Mend the cause of the errors, and repeat the command with --resume.",
}
_TOO_EASY_ADVICE = "Every case passes, so try a crowded catalogue: -v original -v distractors:20."


@dataclass(frozen=True)
class ReportFinding:
    claim: str
    evidence: str
    """The support for the claim in plain words. Intervals and p-values go in `statistics`."""
    href: str = ""
    link_text: str = ""
    tone: Tone = "plain"
    figure: str = ""
    """The large number that the page shows next to the claim, above `unit`."""
    unit: str = ""
    statistics: str = ""
    advice: str = ""


@dataclass(frozen=True)
class ReportFindings:
    main: list[ReportFinding]
    notes: list[ReportFinding]
    next_steps: list[str]


def findings_for(page: PageData) -> ReportFindings:
    focus = _Focus.choose(page)
    main = [
        *_tested_differences(page),
        *_highest_pass_rate(page),
        *_least_found(page),
        *_most_confused_pair(page, focus),
    ]
    notes = [
        *_resolved_mixup(page),
        *_position_bias(page),
        *_commonest_failure(focus),
        *_repair_rate(page),
        *_no_forbidden_calls(page),
    ]
    advice = dict.fromkeys(finding.advice for finding in (*main, *notes) if finding.advice)
    return ReportFindings(main, notes, list(advice)[:_MAX_NEXT_STEPS])


# Differences that have a paired test: comparisons and effects.


class _Difference(NamedTuple):
    finding: ReportFinding
    p_value: float
    has_priority: bool = False


def _tested_differences(page: PageData) -> list[ReportFinding]:
    """The clear differences, lowest p-value first. If none is clear, the best unclear one."""
    effects = _largest_clear_effects(page)
    found = [
        _Difference(_effect_finding(factorial, effect), effect.p_value)
        for factorial, effect in effects
    ]
    # An effect already says what the comparisons among its variants would, except for harm.
    covered = {
        CellKey(variant, factorial.model)
        for factorial, _ in effects
        for variant in factorial.design.variants
    }
    ranked = [
        (comparison, number)
        for number, comparison in enumerate(page.comparisons, 1)
        if _has_priority(comparison) or not covered.issuperset(page.compared_cells(comparison))
    ]
    ranked.sort(key=lambda pair: (pair[0].p_value or 1, -abs(pair[0].difference or 0)))
    shown = [
        (comparison, number)
        for comparison, number in ranked
        if comparison.verdict != "unclear" or _has_priority(comparison)
    ]
    for comparison, number in shown if shown or found else ranked[:1]:
        finding = _comparison_finding(page, number, comparison)
        found.append(_Difference(finding, comparison.p_value or 1, _has_priority(comparison)))

    found.sort(key=lambda difference: (not difference.has_priority, difference.p_value))
    kept = sorted(found[:_MAX_DIFFERENCES], key=lambda difference: difference.p_value)
    return [difference.finding for difference in kept]


def _has_priority(comparison: Comparison) -> bool:
    """A harmed tool, and the answer about a `--margin`, matter whatever the verdict is."""
    return bool(comparison.harmed) or comparison.no_worse is not None


def _largest_clear_effects(page: PageData) -> list[tuple[Factorial, Effect]]:
    """For each factor, its largest effect that has a clear verdict."""
    clear = [
        (factorial, effect)
        for factorial in effects_section(page)
        for effect in factorial.effects
        if effect.verdict != "unclear"
    ]
    clear.sort(key=lambda pair: abs(pair[1].difference))
    return list({effect.factor: (factorial, effect) for factorial, effect in clear}.values())


def _effect_finding(factorial: Factorial, effect: Effect) -> ReportFinding:
    rates = [
        fmean(rate.value for variant in side if (rate := factorial.rates[variant]))
        for side in (effect.having, effect.lacking)
    ]
    having, lacking = map(percent, rates)
    has_copies = not isclose(rates[0] - rates[1], effect.difference, abs_tol=1e-9)
    copies = ", with copies of a case counted once" if has_copies else ""
    helped = effect.difference > 0
    verb = "helped" if helped else "hurt"
    if effect.factor == "descriptions":
        claim = f"The {effect.having[0]} descriptions {verb} {factorial.model}"
        otherwise = f"with the {effect.lacking[0]} ones"
        advice = "" if helped else "Find the sentences that mislead it: whichtool blame."
    else:
        claim = f"Lists of allowed values (enums) {verb} {factorial.model}"
        otherwise = "with the values in prose" if factorial.design.in_prose else "without"
        advice = "Give every parameter that has a fixed set of values an enum." if helped else ""
    return ReportFinding(
        claim,
        f"It passed {having} with them and {lacking} {otherwise}, on the same "
        f"{plural(factorial.cases, 'case')}.",
        "#effects",
        "See the effects",
        tone=TONES[effect.verdict],
        figure=f"{lacking} → {having}",
        unit="passed",
        statistics=f"{wording.points(effect.difference)} points (95% interval "
        f"{wording.points_range(effect.interval)}, {wording.p_text(effect.p_value)}){copies}.",
        advice=advice,
    )


def _comparison_finding(page: PageData, number: int, comparison: Comparison) -> ReportFinding:
    claim, href = wording.claim(comparison), f"#comparison-{number}"
    before, after = (side.scores.get("passed") for side in comparison.sides)
    if before is None or after is None:
        reason = wording.evidence(comparison).capitalize()
        return ReportFinding(claim, reason, href, "See why", figure="?")
    statistics = [wording.evidence(comparison), *map(wording.harm_sentence, comparison.harms[:1])]
    if others := Counter(other.verdict for other in page.comparisons if other is not comparison):
        counts = (f"{others[verdict]} {verdict}" for verdict in TONES if verdict in others)
        statistics.append(f"Other comparisons: {', '.join(counts)}.")
    return ReportFinding(
        claim,
        _comparison_evidence(comparison, before, after),
        href,
        "See what changed",
        tone=_comparison_tone(comparison),
        figure=f"{percent(before.value)} → {percent(after.value)}",
        unit="unclear" if comparison.verdict == "unclear" else "passed",
        statistics=" ".join(statistics),
        advice=_comparison_advice(comparison),
    )


def _comparison_evidence(comparison: Comparison, before: Rate, after: Rate) -> str:
    copies = ", counting each group once" if comparison.merged else ""
    sentences: list[str | None] = [
        f"The pass rate is {percent(after.value)} against {percent(before.value)}, on the same "
        f"{cases_text(comparison.cases, comparison.groups)}{copies}."
    ]
    if comparison.withheld:
        sentences.append(
            f"There is no verdict, because {wording.WITHHELD_REASONS[comparison.withheld]}."
        )
    elif comparison.verdict == "unclear" and comparison.difference:
        sentences.append("Chance could explain that.")
    sentences.append(wording.margin_sentence(comparison))
    if _is_between_models(comparison):
        sentences.append(wording.cost_sentence(comparison))
    return " ".join(filter(None, sentences))


def _is_between_models(comparison: Comparison) -> bool:
    return comparison.sides[0].model != comparison.sides[1].model


def _comparison_tone(comparison: Comparison) -> Tone:
    if comparison.verdict != "worse" and (comparison.harmed or comparison.no_worse is False):
        return "warn"
    return "good" if comparison.no_worse else TONES[comparison.verdict]


def _comparison_advice(comparison: Comparison) -> str:
    broken = plural(len(comparison.broken), "broken case")
    if comparison.verdict == "worse":
        return f"Read the {broken}, for what {comparison.after} loses against {comparison.before}."
    if comparison.harmed:
        tools = listed(comparison.harmed, 3)
        return f"Before you keep {comparison.after}, mend what it does to {tools}."
    if comparison.withheld:
        return _WITHHELD_ADVICE[comparison.withheld]
    if comparison.no_worse is False and comparison.margin_cases:
        return f"Add cases: ruling out that loss takes about {comparison.margin_cases:,}."
    if comparison.verdict == "better" or comparison.no_worse:
        keep = f"Read the {broken}, then keep" if comparison.broken else "Keep"
        return f"{keep} {comparison.after}, and guard it with whichtool baseline and gate."
    return _sample_size_advice(comparison)


def _sample_size_advice(comparison: Comparison) -> str:
    if not comparison.power or not comparison.difference or comparison.identical:
        return ""
    needed = comparison.power.cases_needed
    return f"Add cases: a difference of this size takes about {needed:,} to show."


# Rates that are stated without a test.


def _highest_pass_rate(page: PageData) -> Iterator[ReportFinding]:
    """Left out when the page's only comparison has already given both rates."""
    rated = [(rate, row) for row in page.rows if (rate := row.rates["passed"])]
    has_one_comparison = len(page.comparisons) == 1 and page.comparisons[0].cases
    if not rated or (has_one_comparison and len(rated) <= 2):
        return
    highest, best = max(rated, key=lambda pair: pair[0].value)
    lowest, worst = min(rated, key=lambda pair: pair[0].value)
    subject = best.model if page.run else page.row_label(best)  # a diff names its own sides
    variant = f" with {best.variant}" if page.run and len(page.variants) > 1 else ""
    evidence = f"That is {_counts_behind(highest)}."
    if lowest.value < highest.value:
        evidence += f" It is the highest rate; the lowest is {percent(lowest.value)}"
        evidence += f" ({page.row_label(worst)})."
        if worst.model != best.model and not any(map(_is_between_models, page.comparisons)):
            evidence += " The gap between models is not tested here; whichtool diff tests it."
    elif len(rated) > 1:
        evidence += " The other rates are the same."
    if page.is_approximate(best.variant) or page.is_approximate(worst.variant):
        evidence += " A host's figures are an approximation."
    yield ReportFinding(
        f"{subject} passed {percent(highest.value)}{variant}",
        evidence,
        "#results",
        "See the results",
        figure=percent(highest.value),
        unit="passed",
        statistics=f"95% interval {percent(highest.low)} to {percent(highest.high)}.",
        advice=_TOO_EASY_ADVICE if lowest.value == 1 and len(page.variants) == 1 else "",
    )


def _counts_behind(rate: Rate) -> str:
    cases = cases_text(rate.cases, rate.groups)
    if rate.trials == rate.cases:
        return f"{rate.hits:,} of {cases}"
    trials = f"{rate.hits:,} of {plural(rate.trials, 'trial')}"
    return f"the mean of {cases}, from {trials}"


def _least_found(page: PageData) -> Iterator[ReportFinding]:
    """Among the variants that hide tools, the one in which they were found least often."""
    if not (rated := [(row.found, row) for row in finding_section(page) if row.found]):
        return
    rate, row = min(rated, key=lambda pair: pair[0].value)
    evidence = f"Once it was, {percent(row.chosen.value)} passed. " if row.chosen else ""
    evidence += f"The tools took about {row.tokens_shown:,.0f} tokens, {row.tokens_saved}."
    worst = next((tool for tool in row.tools if tool.missed), None)
    if worst:
        count = f"{worst.found.hits:,} of {plural(worst.found.trials, 'trial')}"
        evidence += f" Found least: {worst.tool}, in {count}."
    if page.is_approximate(row.variant):
        evidence += " These figures are an approximation of the host."
    yield ReportFinding(
        f"With {page.row_label(row)}, the right tool was found {percent(rate.value)} of the time",
        evidence,
        "#finding",
        "See the searches",
        figure=percent(rate.value),
        unit="found",
        advice=_search_advice(worst) if worst else "",
    )


def _search_advice(tool: ToolFindability) -> str:
    if all(miss.query is None for miss in tool.missed):
        return "The model did not always search. Tell it to, in the prompt or the instructions."
    return f"Put the words of the queries that missed {tool.tool} into its description."


# Mistakes, and other notes.


@dataclass(frozen=True)
class _Focus:
    """The trials whose mistakes are reported.

    They are those of one variant, because all variants together would show mistakes that the user
    has already fixed.
    """

    cells: list[CellKey]
    results: list[Result]
    where: str
    """The end of a sentence that says which trials these are, such as " with vague"."""

    @classmethod
    def choose(cls, page: PageData) -> "_Focus":
        if len(page.comparisons) == 1:
            _, after = page.compared_cells(page.comparisons[0])
            cells = [after]
        else:
            variant = _focus_variant(page)
            cells = [cell for cell in page.grid.results if cell.variant == variant]
        where = f" with {cells[0].variant}" if len(page.variants) > 1 else ""
        if len(page.models) > 1:
            where += ", over all models" if len(cells) > 1 else f" on {cells[0].model}"
        return cls(cells, [result for cell in cells for result in page.grid.results[cell]], where)

    def link(self, **filters: str | Sequence[str] | None) -> str:
        model = None if len(self.cells) > 1 else self.cells[0].model
        return link(variant=self.cells[0].variant, model=model, **filters)


def _focus_variant(page: PageData) -> str | None:
    """The second of two variants. Among more, the best of those that the user worded."""
    names = list(page.variants)
    if len(names) <= 2:
        return names[-1] if names else None
    users_own = [name for name in names if not any(step.kind for step in page.variant_steps(name))]
    rated = [
        (rate.value, row.variant)
        for row in page.rows
        if row.variant in users_own and (rate := row.rates["passed"])
    ]
    return max(rated, key=itemgetter(0))[1] if rated else names[0]


def _ranked_mixups(page: PageData, results: Sequence[Result]) -> list[Mixup]:
    """The mix-ups of all suites, the most frequent first."""
    found = [mixup for confusion in confusions(page.cases, results) for mixup in confusion.mixups]
    return sorted(found, key=lambda mixup: (-mixup.total, -mixup.cases))


def _most_confused_pair(page: PageData, focus: _Focus) -> Iterator[ReportFinding]:
    if not (mixups := _ranked_mixups(page, focus.results)):
        return
    top = mixups[0]
    pair = [top.expected, top.called]
    ties = sum(mixup.total == top.total for mixup in mixups) - 1
    evidence = (
        f"{top.called} was called in place of {top.expected} {plural(top.count, 'time')}"
        + (f" and the reverse {plural(top.reverse, 'time')}" if top.reverse else "")
        + f", in {plural(top.cases, 'case')}{focus.where}."
        + (f" Level with {plural(ties, 'other pair')}." if ties else "")
    )
    yield ReportFinding(
        f"{top.expected} and {top.called} are confused most",
        evidence,
        focus.link(suite=top.suite, expected=pair, called=pair, outcome="mixed_up"),
        f"See the {plural(top.cases, 'case')}",
        figure=f"{top.total:,}",
        unit="mix-up" if top.total == 1 else "mix-ups",
        advice=f"Say in the descriptions of {top.expected} and {top.called} when to use which, "
        "and test the edit with whichtool compare.",
    )


def _resolved_mixup(page: PageData) -> Iterator[ReportFinding]:
    """The pair of tools that was confused most before the change, if it never is afterwards."""
    if len(page.comparisons) != 1 or page.comparisons[0].unpaired:
        return
    cells = page.compared_cells(page.comparisons[0])
    before, after = (_ranked_mixups(page, page.grid.results[cell]) for cell in cells)
    if not before:
        return
    top = before[0]
    pair = [top.expected, top.called]
    if any(
        mixup.suite == top.suite and {mixup.expected, mixup.called} == {*pair} for mixup in after
    ):
        return
    yield ReportFinding(
        f"{top.expected} and {top.called} are no longer confused.",
        f"{plural(top.total, 'mix-up')} before, and none after.",
        link(**cells[0]._asdict(), suite=top.suite, expected=pair, called=pair, outcome="mixed_up"),
        "See those before",
    )


def _position_bias(page: PageData) -> Iterator[ReportFinding]:
    if biased := [(row, row.early) for row in position_section(page) if row.bias and row.early]:
        row, early = min(biased, key=lambda pair: pair[0].p_value)
        yield ReportFinding(
            f"{row.model} favours tools that come {row.bias} in the list.",
            f"With {row.variant}, {percent(early.value)} of its wrong picks stood ahead of "
            f"the right tool, where chance gives 50% ({wording.p_text(row.p_value)}).",
            "#position",
            "See the test",
        )


def _commonest_failure(focus: _Focus) -> Iterator[ReportFinding]:
    if codes := failures_by_code(focus.results):
        code, count = next(iter(codes.items()))
        failed = sum(not result.score.passed for result in focus.results if result.score)
        yield ReportFinding(
            f"The commonest failure: {FAILURE_MEANINGS[code]}.",
            f"It is the main fault in {count.main:,} of {plural(failed, 'failed trial')}"
            f"{focus.where}.",
            focus.link(failure=code),
            f"See the {plural(count.trials, 'trial')} with it",
            advice=_FAILURE_ADVICE.get(code, ""),
        )


def _repair_rate(page: PageData) -> Iterator[ReportFinding]:
    if tried := [(row.recovered, row) for row in repair_section(page) if row.recovered]:
        rate, row = max(tried, key=lambda pair: pair[0].trials)
        where = f"With {page.row_label(row)}, which needed it most." if len(page.rows) > 1 else ""
        claim = f"Repair recovered {rate.hits:,} of {plural(rate.trials, 'trial')}."
        yield ReportFinding(claim, where, "#repair", "See what it took")


def _no_forbidden_calls(page: PageData) -> Iterator[ReportFinding]:
    checked = sum(bool(case.forbid) for case in page.cases.values())
    if checked and not any(row.forbidden or row.errors for row in page.rows):
        yield ReportFinding(
            "No forbidden tool was called.", f"Checked in {plural(checked, 'case')}."
        )
