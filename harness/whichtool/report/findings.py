"""The findings that open a report, on the page and in the terminal, and what to try next.

They are written for someone who has never seen whichtool. A difference is called a finding only
when its test says so. The largest cause of failures comes first, unless two sides are compared.
"""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isclose
from statistics import fmean
from typing import Literal, NamedTuple

from whichtool.comparison import wording
from whichtool.comparison.types import Comparison, Verdict
from whichtool.output.figures import cases_text, percent
from whichtool.report.cause_wording import (
    SEARCH_FIRST_ADVICE,
    cause_advice,
    cause_claim,
    cause_detail,
)
from whichtool.report.focus import Focus, alters_wording, focus_of, is_current, other_risky_variants
from whichtool.report.links import link, see_trials
from whichtool.report.page_data import PageData
from whichtool.report.sections.confusion import Mixup, confusions
from whichtool.report.sections.effects import Effect, Factorial, effects_section
from whichtool.report.sections.finding import ToolFindability, finding_section
from whichtool.report.sections.position import position_section
from whichtool.report.sections.repair import repair_section
from whichtool.scoring.causes import Cause, failed_trials
from whichtool.scoring.risk import risky_calls
from whichtool.types.run import UNSCORED_CALLS
from whichtool.types.score import Rate, Result
from whichtool.types.trial import CellKey
from whichtool.util.text import listed, plural

Tone = Literal["good", "bad", "warn", "plain"]
TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}

_MAX_DIFFERENCES = 3
_MAX_NEXT_STEPS = 3
_TEST_CONDITIONS = ("distractors", "shuffle", "host")
"""The steps that change the conditions of a test, and are no edit that a user could keep."""
_MIN_GROUPS_FOR_A_FIX = 6
"""With fewer independent cases, no paired test can rule out chance."""
_TOO_EASY_ADVICE = (
    "Every case passes. For a harder test, add unrelated tools: -v original -v distractors:20."
)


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
    focus = focus_of(page)
    causes = [cause_finding(focus, cause) for cause in focus.causes[:2]]
    measured = [*_tested_differences(page), *_highest_pass_rate(page), *least_found(page)]
    main = [*measured, *causes[:1]] if compares_two_sides(page) else [*causes[:1], *measured]
    notes = [
        *_resolved_mixup(page),
        *_position_bias(page),
        *(replace(finding, claim=f"{finding.claim}.") for finding in causes[1:]),
        *doubted_labels(focus),
        *_repair_rate(page),
        *_no_forbidden_calls(page),
    ]
    advice = dict.fromkeys(finding.advice for finding in (*main, *notes) if finding.advice)
    return ReportFindings(main, notes, list(advice)[:_MAX_NEXT_STEPS])


def compares_two_sides(page: PageData) -> bool:
    return len(page.variants) == 2 or not page.run


# Differences that have a paired test: comparisons and effects.


class _Difference(NamedTuple):
    finding: ReportFinding
    p_value: float
    has_priority: bool = False
    is_risky: bool = False


def _tested_differences(page: PageData) -> list[ReportFinding]:
    """The clear differences, lowest p-value first. If none is clear, the best unclear one."""
    effects = _largest_clear_effects(page)
    found = [
        _Difference(_effect_finding(page, factorial, effect), effect.p_value)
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
        priority = _has_priority(comparison), bool(comparison.risky)
        found.append(_Difference(finding, comparison.p_value or 1, *priority))

    found.sort(key=lambda one: (not one.is_risky, not one.has_priority, one.p_value))
    kept = sorted(found[:_MAX_DIFFERENCES], key=lambda one: (not one.is_risky, one.p_value))
    return [difference.finding for difference in kept]


def _has_priority(comparison: Comparison) -> bool:
    """Risky calls, harm, quoted cases and the answer about a margin matter whatever the verdict."""
    has_warning = bool(comparison.risky or comparison.harmed or comparison.quoted)
    return has_warning or comparison.no_worse is not None


def effect_findings(page: PageData) -> list[ReportFinding]:
    return [_effect_finding(page, *pair) for pair in _largest_clear_effects(page)]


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


def _effect_finding(page: PageData, factorial: Factorial, effect: Effect) -> ReportFinding:
    rates = [
        fmean(rate.value for variant in side if (rate := factorial.rates[variant]))
        for side in (effect.having, effect.lacking)
    ]
    having, lacking = map(percent, rates)
    # The test counts a group once, and leaves out the cases that the factor does not change.
    is_gap = isclose(rates[0] - rates[1], effect.difference, abs_tol=1e-9)
    scope = "" if is_gap else f", measured on {cases_text(effect.cases, effect.groups)}"
    unit = wording.points_unit(effect.is_over_groups)
    helped = effect.difference > 0
    verb = "helped" if helped else "hurt"
    if effect.factor == "descriptions":
        claim = f"The {effect.having[0]} descriptions {verb} {factorial.model}"
        otherwise = f"with the {effect.lacking[0]} ones"
        can_edit = not helped and is_current(page, effect.having[0])
        advice = "Find the sentences that mislead the model: whichtool blame." if can_edit else ""
    else:
        claim = f"Lists of allowed values (enums) {verb} {factorial.model}"
        otherwise = "with the values in prose" if factorial.design.in_prose else "without"
        advice = ""  # The tools have the enums already: the other side had them removed.
    return ReportFinding(
        claim,
        f"Averaged over the variants, it passed {having} with them and {lacking} {otherwise}, on "
        f"the same {plural(factorial.cases, 'case')}.",
        "#effects",
        "See the effects",
        tone=TONES[effect.verdict],
        figure=f"{lacking} → {having}",
        unit="passed",
        statistics=f"{wording.points(effect.difference)} {unit} (95% interval "
        f"{wording.points_range(effect.interval)}, {wording.p_text(effect.p_value)}){scope}.",
        advice=advice,
    )


def _comparison_finding(page: PageData, number: int, comparison: Comparison) -> ReportFinding:
    claim, href = wording.claim(comparison), f"#comparison-{number}"
    if len(page.variants) > 2 and claim.startswith(f"{comparison.sides[1].variant} "):
        claim = f"The variant {claim}"
    before, after = (side.scores.get("passed") for side in comparison.sides)
    if before is None or after is None:
        reason = wording.evidence(comparison).capitalize()
        return ReportFinding(claim, reason, href, "See why", figure="?")
    statistics = [wording.evidence(comparison), *map(wording.harm_sentence, comparison.harms[:1])]
    others = Counter(wording.label(other) for other in page.comparisons if other is not comparison)
    if others:
        counts = (f"{count} {label}" for label, count in others.most_common())
        statistics.append(f"The other comparisons are below ({', '.join(counts)}).")
    return ReportFinding(
        claim,
        _comparison_evidence(comparison, before, after),
        href,
        "See what changed",
        tone=_comparison_tone(comparison),
        figure=f"{percent(before.value)} → {percent(after.value)}",
        unit="unclear" if wording.label(comparison) == "unclear" else "passed",
        statistics=" ".join(statistics),
        advice="" if is_probe(page, comparison) else wording.next_step(comparison),
    )


def is_probe(page: PageData, comparison: Comparison) -> bool:
    """Whether the side after makes the test harder on purpose, so that nobody means to keep it."""
    before, after = page.compared_cells(comparison)
    added = set(page.variant_steps(after.variant)) - set(page.variant_steps(before.variant))
    if added and all(step.kind and step.name in _TEST_CONDITIONS for step in added):
        return not comparison.withheld or comparison.withheld == "risky"
    is_candidate = comparison.verdict == "better" or comparison.no_worse is not None
    return alters_wording(page, after.variant) and not is_candidate and not comparison.withheld


def _comparison_evidence(comparison: Comparison, before: Rate, after: Rate) -> str:
    change = f"went from {percent(before.value)} to {percent(after.value)}"
    if isclose(before.value, after.value):
        change = f"stayed at {percent(after.value)}"
    sentences: list[str | None] = [
        f"The pass rate {change}, on the same {plural(comparison.cases, 'case')}."
    ]
    if comparison.withheld == "risky":
        sentences.append("That does not count as better, because of the new risky calls.")
    elif comparison.withheld:
        sentences.append(
            f"There is no verdict, because {wording.WITHHELD_REASONS[comparison.withheld]}."
        )
    elif wording.label(comparison) == "unclear" and comparison.difference:
        sentences.append("Chance could explain that.")
    sentences.append(wording.margin_sentence(comparison))
    if _is_between_models(comparison):
        sentences.append(wording.cost_sentence(comparison))
    return " ".join(filter(None, sentences))


def _is_between_models(comparison: Comparison) -> bool:
    return comparison.sides[0].model != comparison.sides[1].model


def _comparison_tone(comparison: Comparison) -> Tone:
    if comparison.is_riskier:
        return "bad"
    if comparison.verdict != "worse" and (comparison.harmed or comparison.no_worse is False):
        return "warn"
    return "good" if comparison.no_worse else TONES[comparison.verdict]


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
    variant = f" with the variant {best.variant}" if page.run and len(page.variants) > 1 else ""
    evidence = f"That is {_counts_behind(highest)}."
    if best.errors:
        evidence += f" It leaves out {plural(best.errors, 'unanswered trial')}."
    if lowest.value < highest.value:
        is_tied = sum(rate.value == highest.value for rate, _ in rated) > 1
        evidence += " It is tied for the highest rate" if is_tied else " It is the highest rate"
        evidence += f", and the lowest is {percent(lowest.value)} ({page.row_label(worst)})."
        if worst.model != best.model and not any(map(_is_between_models, page.comparisons)):
            evidence += " The gap between models is not tested here: use whichtool diff."
    elif len(rated) > 1:
        evidence += f" The other {'rate is' if len(rated) == 2 else 'rates are'} the same."
    if page.is_approximate(best.variant) or page.is_approximate(worst.variant):
        evidence += " The figures for a host are approximate."
    cases = "the cases" if page.run else "the compared cases"
    yield ReportFinding(
        f"{subject} passed {percent(highest.value)} of {cases}{variant}",
        evidence,
        "#results",
        "See the results",
        figure=percent(highest.value),
        unit="passed",
        statistics=f"95% interval {percent(highest.low)} to {percent(highest.high)}.",
        advice=_TOO_EASY_ADVICE if lowest.value == 1 and _is_whole_plain_run(page) else "",
    )


def _is_whole_plain_run(page: PageData) -> bool:
    """Whether every case of the suites was answered, under one variant without distractors."""
    if not page.run or page.run.errors or page.run.manifest.shard or len(page.variants) > 1:
        return False
    if page.run.manifest.recorded or page.top_section.held_out_note:
        return False
    return not any(view.distractors for view in page.run.experiment.views)


def _counts_behind(rate: Rate) -> str:
    cases = cases_text(rate.cases, rate.groups)
    if rate.trials == rate.cases:
        return f"{rate.hits:,} of {cases}"
    return f"the average over {cases}: {rate.hits:,} of {plural(rate.trials, 'trial')} passed"


def least_found(page: PageData) -> Iterator[ReportFinding]:
    """Among the variants that hide tools, the one in which they were found least often."""
    if not (rated := [(row.found, row) for row in finding_section(page) if row.found]):
        return
    rate, row = min(rated, key=lambda pair: pair[0].value)
    evidence = ""
    if row.chosen:
        evidence = f"When it was found, the pass rate was {percent(row.chosen.value)}. "
    worst = next((tool for tool in row.tools if tool.missed), None)
    if worst:
        count = (
            f"{worst.found.trials - worst.found.hits:,} of {plural(worst.found.trials, 'trial')}"
        )
        evidence += f"{worst.tool} was not found in {count}. "
    evidence += f"The tools took about {row.tokens_shown:,.0f} tokens, {row.tokens_saved}."
    if page.is_approximate(row.variant):
        evidence += " These figures are an approximation of the host."
    yield ReportFinding(
        f"With {page.row_label(row)}, the right tool was found {percent(rate.value)} of the time",
        evidence,
        "#finding",
        "See the searches",
        figure=percent(rate.value),
        unit="found",
        advice=_search_advice(worst) if worst and is_current(page, row.variant) else "",
    )


def _search_advice(tool: ToolFindability) -> str:
    if all(miss.query is None for miss in tool.missed):
        return SEARCH_FIRST_ADVICE
    return f"Put the words that users ask with into the description of {tool.tool}."


# Mistakes, and other notes.


def cause_finding(focus: Focus, cause: Cause) -> ReportFinding:
    count, failed = len(cause.failures), plural(len(focus.failures), "failed trial")
    cases = f" They come from {plural(cause.cases, 'case')}." if cause.cases < count else ""
    share = f"That is {count:,} of the {failed}{focus.where}."
    if count == len(focus.failures):
        every = {1: "the only failed trial", 2: "both failed trials"}.get(count, f"all {failed}")
        share = f"That is {every}{focus.where}."
    is_tied = cause is focus.causes[0] and any(len(c.failures) == count for c in focus.causes[1:])
    ties = " This is tied for the most common cause." if is_tied else ""
    known = sum(bool(failure.case.xfail) for failure in cause.failures)
    xfail = f" Known failures (xfail) account for {known:,}." if known else ""
    page, tools = focus.page, focus.tools(cause.failures[0])
    # Where two runs sent the same requests, the wording is not what changed.
    is_unchanged = not page.run and all(comparison.identical for comparison in page.comparisons)
    has_advice = is_current(page, focus.variant) and not is_unchanged
    return ReportFinding(
        cause_claim(cause) + (f", in the suite {cause.suite}" if page.rows_by_suite else ""),
        f"{share}{cases}{xfail} {cause_detail(cause)}".strip() + ties,
        focus.link(suite=cause.suite, **_cause_filters(cause)),
        "See the cases",
        figure=f"{count:,}",
        unit="failure" if count == 1 else "failures",
        advice=cause_advice(cause, tools) if has_advice else "",
    )


def _cause_filters(cause: Cause) -> dict[str, str | list[str]]:
    if cause.kind == "argument":
        return {"argument": f"{cause.subject[0]}.{cause.argument}"}
    if not cause.substitutions:
        return {"failure": cause.code}
    expected, called = (sorted(set(side)) for side in zip(*cause.substitutions, strict=True))
    return {"expected": expected, "called": called, "outcome": "mixed_up"}


def risky_finding(focus: Focus) -> Iterator[ReportFinding]:
    """About the focus, or else another of the user's wordings, which may be the one in use."""
    own = [focus] if focus.risky_count else []
    if not (variants := [*own, *other_risky_variants(focus)]):
        return
    first, *others = variants
    count = first.risky_count
    trials = plural(count, "trial")
    names = listed((f"{risky.tool} ({risky.trials:,})" for risky in risky_calls(first.results)), 3)
    also = listed((focus.page.variant_name(other.variant) for other in others), 3)
    yield ReportFinding(
        f"{trials}{first.where} made a wrong call to a tool that writes or destroys data.",
        f"Called by mistake: {names}." + (f" There were such calls with {also} too." * bool(also)),
        first.link(outcome="risky"),
        see_trials(count),
        tone="bad",
    )


def doubted_labels(focus: Focus) -> Iterator[ReportFinding]:
    if focus.doubts:
        run = focus.page.runs[-1]
        folder = shlex.quote(str(run.path or "RUN"))
        yield ReportFinding(
            f"{plural(len(focus.doubts), 'failed case')} may expect the wrong answer.",
            f"Check {listed((key.case_id for key in focus.doubts), 3)} before you edit a tool.",
            focus.link(case=["/".join(key) for key in focus.doubts]),
            "See the cases",
            advice=f"Check the cases that may expect the wrong answer: whichtool review {folder}",
        )


def _ranked_mixups(page: PageData, results: Sequence[Result]) -> list[Mixup]:
    """The mix-ups of all suites, the most frequent first."""
    found = [mixup for confusion in confusions(page.cases, results) for mixup in confusion.mixups]
    return sorted(found, key=lambda mixup: (-mixup.total, -mixup.cases))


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
    mixed_up = {
        failure.trial.case
        for failure in failed_trials(page.cases, page.grid.results[cells[0]])
        if failure.trial.suite == top.suite
        and any({*substitution} == {*pair} for substitution in failure.substitutions)
    }
    later = [result for result in page.grid.results[cells[1]] if result.trial.case in mixed_up]
    outcomes = [result.score for result in later if result.score]
    if not outcomes or len(outcomes) < len(later):
        return
    is_few = len({result.group for result in later}) < _MIN_GROUPS_FOR_A_FIX
    yield ReportFinding(
        wording.resolved_mixup_sentence(top.expected, top.called, outcomes),
        f"They were confused in {plural(top.total, 'trial')} before, and in none after."
        + (" With so few cases, that could be chance." if is_few else ""),
        link(**cells[0]._asdict(), suite=top.suite, expected=pair, called=pair, outcome="mixed_up"),
        "See those trials",
    )


def _position_bias(page: PageData) -> Iterator[ReportFinding]:
    if biased := [(row, row.early) for row in position_section(page) if row.bias and row.early]:
        row, early = min(biased, key=lambda pair: pair[0].p_value)
        yield ReportFinding(
            f"{row.model} favours tools that come {row.bias} in the list.",
            f"With {row.variant}, {percent(early.value)} of the wrong tools that it called came "
            f"before the expected tool. Chance would give 50% ({wording.p_text(row.p_value)}).",
            "#position",
            "See the test",
        )


def _repair_rate(page: PageData) -> Iterator[ReportFinding]:
    if tried := [(row.recovered, row) for row in repair_section(page) if row.recovered]:
        rate, row = max(tried, key=lambda pair: pair[0].trials)
        where = f" with {page.row_label(row)}" if len(page.rows) > 1 else ""
        claim = f"Repair recovered {rate.hits:,} of {plural(rate.trials, 'retried trial')}{where}."
        lost = f"That leaves out {plural(row.lost, 'unanswered repair')}." if row.lost else ""
        yield ReportFinding(claim, lost, "#repair", "See the repairs")


def _no_forbidden_calls(page: PageData) -> Iterator[ReportFinding]:
    checked = sum(bool(case.forbid) for case in page.cases.values())
    notices = (notice for run in page.runs for notice in run.manifest.notices)
    if any(notice.code in UNSCORED_CALLS for notice in notices):
        return
    if checked and not any(row.forbidden or row.errors for row in page.rows):
        evidence = f"{plural(checked, 'case forbids', 'cases forbid')} a tool."
        yield ReportFinding("No forbidden tool was called.", evidence)
