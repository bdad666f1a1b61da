"""The findings that rest on a paired test: comparisons and effects."""

from math import isclose
from statistics import fmean

from whichtool.comparison import wording as words
from whichtool.comparison.types import Comparison
from whichtool.comparison.wording import interval_text, p_text, points
from whichtool.output.figures import percent
from whichtool.report.advice import for_comparison
from whichtool.report.page_data import Sections
from whichtool.report.sections.factorial import Effect, Factorial
from whichtool.report.statement import TONES, Finding, Tone
from whichtool.types.trial import CellKey
from whichtool.util.text import plural

_MOST = 3


def differences(page: Sections) -> list[Finding]:
    """Clear differences, the surest first. An unclear one stands only where there is no other."""
    effects = _clear_effects(page)
    found = [(effect.p_value, False, _effect(factorial, effect)) for factorial, effect in effects]
    # An effect already says what the comparisons among its variants would, but for harm.
    told = {CellKey(v, f.model) for f, _ in effects for v in f.design.variants}
    ranked = sorted(
        (
            (number, comparison)
            for number, comparison in enumerate(page.comparisons, 1)
            if not told >= {*page.sides(comparison)} or _is_asked_about(comparison)
        ),
        key=lambda each: (each[1].p_value or 1, -abs(each[1].difference or 0)),
    )
    clear = [each for each in ranked if each[1].verdict != "unclear" or _is_asked_about(each[1])]
    for number, comparison in clear or ([] if found else ranked[:1]):
        finding = _verdict(page, number, comparison)
        found.append((comparison.p_value or 1, _is_asked_about(comparison), finding))
    kept = sorted(found, key=lambda each: (not each[1], each[0]))[:_MOST]
    return [finding for *_, finding in sorted(kept, key=lambda each: each[0])]


def _is_asked_about(comparison: Comparison) -> bool:
    """A harmed tool, and the answer about a margin, matter whatever the verdict."""
    return bool(comparison.harmed) or comparison.no_worse is not None


def _tone(comparison: Comparison) -> Tone:
    if comparison.verdict != "worse" and (comparison.harmed or comparison.no_worse is False):
        return "warn"
    return "good" if comparison.no_worse else TONES[comparison.verdict]


def _clear_effects(page: Sections) -> list[tuple[Factorial, Effect]]:
    """The largest of each factor."""
    clear = [(f, e) for f in page.factorials for e in f.effects if e.verdict != "unclear"]
    clear.sort(key=lambda each: abs(each[1].difference))
    return list({effect.factor: (factorial, effect) for factorial, effect in clear}.values())


def _effect(factorial: Factorial, effect: Effect) -> Finding:
    rates = [
        fmean(rate.value for variant in side if (rate := factorial.rates[variant]))
        for side in (effect.having, effect.lacking)
    ]
    having, lacking = map(percent, rates)
    merged = not isclose(rates[0] - rates[1], effect.difference, abs_tol=1e-9)
    helped = effect.difference > 0
    verb = "helped" if helped else "hurt"
    if effect.factor == "descriptions":
        claim = f"The {effect.having[0]} descriptions {verb} {factorial.model}"
        otherwise = f"with the {effect.lacking[0]} ones"
        advice = "" if helped else "Find the sentences that mislead it: whichtool blame."
    else:
        claim = f"Lists of allowed values (enums) {verb} {factorial.model}"
        otherwise = "with the values in prose" if factorial.design.in_prose else "without"
        advice = "Give every parameter that has a fixed set of values an enum." * helped
    return Finding(
        claim,
        f"It passed {having} with them and {lacking} {otherwise}, on the same "
        f"{plural(factorial.cases, 'case')}.",
        "#effects",
        "See the effects",
        TONES[effect.verdict],
        f"{lacking} → {having}",
        "passed",
        f"{points(effect.difference)} points (95% interval {interval_text(effect.interval)}, "
        f"{p_text(effect.p_value)}){', with copies of a case counted once' * merged}.",
        advice,
    )


def _verdict(page: Sections, number: int, comparison: Comparison) -> Finding:
    claim, href = words.claim(comparison), f"#comparison-{number}"
    before, after = (side.scores.get("passed") for side in comparison.sides)
    if before is None or after is None:
        return Finding(claim, "No case could be paired.", href, "See why", figure="?")
    evidence = (
        f"The pass rate is {percent(after.value)} against {percent(before.value)}, on the same "
        f"{plural(comparison.cases, 'case')}{', counting copies once' * bool(comparison.merged)}."
    )
    if comparison.withheld:
        evidence += f" There is no verdict, because {words.WITHHELD[comparison.withheld]}."
    elif comparison.verdict == "unclear" and comparison.difference:
        evidence += " Chance could explain that."
    besides = [words.margin_sentence(comparison)]
    if comparison.sides[0].model != comparison.sides[1].model:
        besides.append(words.cost_sentence(comparison))
    evidence = " ".join(filter(None, (evidence, *besides)))
    statistics = [words.evidence(comparison), *map(words.harm_sentence, comparison.harms[:1])]
    others = [each.verdict for each in page.comparisons if each is not comparison]
    tally = ", ".join(f"{others.count(each)} {each}" for each in TONES if each in others)
    return Finding(
        claim,
        evidence,
        href,
        "See what changed",
        _tone(comparison),
        f"{percent(before.value)} → {percent(after.value)}",
        "unclear" if comparison.verdict == "unclear" else "passed",
        " ".join(statistics) + (f" Other comparisons: {tally}." if others else ""),
        for_comparison(comparison),
    )
