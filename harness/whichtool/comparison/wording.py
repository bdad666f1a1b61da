"""The sentences that describe a comparison in the terminal, in Markdown and in the report.

All of them are plain text, which each renderer escapes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from whichtool.comparison.types import (
    VISIBLE_GAP,
    Caveat,
    Comparison,
    Harm,
    PromptChange,
    Shift,
    Span,
    ToolChange,
    Unpaired,
    UnpairedReason,
)
from whichtool.output.figures import MAIN_SCORES, cases_text, interval_text, money, percent
from whichtool.output.outline import Phrase
from whichtool.types.run import Notice
from whichtool.types.score import SCORES, Rate, Score
from whichtool.util.text import listed, plural, shorten

WITHHELD_REASONS = {
    "errors": "errors on one side could explain it",
    "times": "the sides were asked far apart in time",
    "groups": "the larger groups of related cases went the other way",
    "risky": "cases became risky",
}
"""Why a difference that looks clear has no verdict."""
_WITHHELD_ADVICE = {
    "times": "Run whichtool compare, which sends the older side's requests again.",
    "errors": "Fix the cause of the errors, then run the unanswered trials again.",
    "groups": "Read the broken and fixed cases. If they are not related, give each its own group.",
}
_MAX_HARMS = 3
_LARGE_CHANGE = 0.5
OVER_GROUPS = "on average over groups"
LARGE_GAP = 0.05
"""A tested difference this far from the change in the pass rate gets a sentence of its own."""
_UNPAIRED_REASONS: dict[UnpairedReason, str] = {
    "errored": "with no answer on one side",
    "changed": "edited between the runs",
    "unfit": "that the old tools cannot express",
    "unreached": "that the edit does not affect",
    "only_before": "that only the side before has",
    "only_after": "that only the side after has",
}


def points(fraction: float) -> str:
    """Format signed percentage points. A value that is not zero never reads as zero."""
    value = 100 * fraction
    if value == 0:
        return "0.0"
    return f"{value:+.1f}" if abs(value) >= 0.05 else f"{value:+.1g}"


def points_unit(is_over_groups: bool) -> str:
    return f"points {OVER_GROUPS}" if is_over_groups else "points"


def p_text(p_value: float) -> str:
    if p_value < 0.001:
        return "p < 0.001"
    # Rounding must not carry a p-value across the threshold that decides the verdict.
    return f"p = {min(p_value, 0.049) if p_value < 0.05 else p_value:.2g}"


def points_range(interval: tuple[float, float]) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def verdict_sentence(comparison: Comparison) -> str:
    """State the verdict, the size of the difference and its uncertainty."""
    return f"{claim(comparison)}: {evidence(comparison)}"


def label(comparison: Comparison) -> str:
    """The answer in a word or two. With a margin, the question was whether it is no worse."""
    if comparison.is_riskier and comparison.verdict != "worse":
        return "riskier"
    if comparison.no_worse and comparison.verdict != "better":
        return "no worse"
    if comparison.no_worse is False and comparison.verdict != "worse":
        return "margin not met"
    return comparison.verdict


def severity(comparison: Comparison) -> int:
    """2 for a result that fails the command, 1 for one that needs a look, and otherwise 0."""
    if label(comparison) in ("worse", "riskier", "margin not met"):
        return 2
    return int(bool(comparison.risky or comparison.harmed))


def worsened_tools(comparison: Comparison) -> list[str]:
    """The harmed tools, except those whose only harm is that they attract risky calls."""
    return list(dict.fromkeys(harm.tool for harm in comparison.harms if harm.why != "risky"))


def claim(comparison: Comparison) -> str:
    """State the answer, and name any harmed tools whatever the answer is."""
    harms = [
        f"{verb} {listed(names, 5)}"
        for verb, why in (
            ("makes new risky calls to", ("risky",)),
            ("harms", ("worse", "unfit")),
            ("lacks", ("lacking",)),
        )
        if (names := [harm.tool for harm in comparison.harms if harm.why in why])
    ]
    is_bad = label(comparison) in ("worse", "riskier")
    may_be_worse = comparison.no_worse is False and comparison.verdict == "unclear"
    conjunction = "and" if is_bad or may_be_worse else "but"
    return _verdict_clause(comparison) + (
        f", {conjunction} it {' and '.join(harms)}" if harms else ""
    )


def _verdict_clause(comparison: Comparison) -> str:
    before, after = comparison.before, comparison.after
    old, new = comparison.sides
    where = f" on {comparison.model}" if old.model == new.model else ""
    if old.model != new.model and old.variant != new.variant:
        before, after = f"{before} on {old.model}", f"{after} on {new.model}"
    elif _is_working_tree(comparison):
        is_mid_sentence = comparison.cases and label(comparison) == "unclear"
        after = "the working tree" if is_mid_sentence else "The working tree"
    if not comparison.cases:
        return f"{after} cannot be compared with {before}{where}"
    margin, answer = _margin_text(comparison), label(comparison)
    if answer == "no worse" and comparison.verdict == "worse":
        return f"{after} is worse than {before}{where}, but by less than {margin}"
    if answer == "no worse":
        return f"{after} is no worse than {before}{where}, within {margin}"
    if answer == "margin not met" and comparison.verdict == "unclear":
        return f"{after} may be worse than {before}{where} by {margin} or more"
    if answer == "unclear":
        return f"It is unclear whether {after} is better or worse than {before}{where}"
    return (
        f"{after} is {answer if answer == 'riskier' else comparison.verdict} than {before}{where}"
    )


def _margin_text(comparison: Comparison) -> str:
    margin = comparison.criteria.margin or 0
    return f"{100 * margin:g} point{'' if margin == 0.01 else 's'}"


def evidence(comparison: Comparison) -> str:
    if comparison.difference is None or comparison.interval is None or comparison.p_value is None:
        if _only_unreached(comparison):
            return "both sides send every case the same requests."
        if comparison.quoted:
            return "no case is left once those that the edit quotes are excluded."
        return "no case could be paired."
    uncertainty = f"95% interval {points_range(comparison.interval)}, {p_text(comparison.p_value)}"
    if comparison.withheld and comparison.withheld != "risky":
        uncertainty = f"but {WITHHELD_REASONS[comparison.withheld]}"
    left_out = f" ({len(comparison.unpaired):,} more left out)" if comparison.unpaired else ""
    risky = f"{len(comparison.risky):,} newly risky, " if comparison.risky else ""
    unit = points_unit(is_over_groups(comparison))
    return (
        f"{points(comparison.difference)} {unit} ({uncertainty}), "
        f"with {risky}{len(comparison.fixed):,} fixed and {len(comparison.broken):,} broken "
        f"of {cases_text(comparison.cases, comparison.groups)}{left_out}."
    )


def is_over_groups(comparison: Comparison) -> bool:
    """Whether the mean over groups visibly differs from the change in the pass rate."""
    return _group_gap(comparison) >= VISIBLE_GAP


def _group_gap(comparison: Comparison) -> float:
    """The distance between the mean over groups and the change in the pass rate."""
    difference, change = comparison.difference, comparison.rate_change
    if not comparison.merged or difference is None or change is None:
        return 0
    return abs(difference - change)


def groups_sentence(comparison: Comparison) -> str | None:
    if _group_gap(comparison) < LARGE_GAP and comparison.withheld != "groups":
        return None
    before, after = _pass_rates(comparison)
    return (
        "A group of related cases counts once in that figure. Counting every compared case, the "
        f"pass rate was {before} before and {after} after."
    )


def _only_unreached(comparison: Comparison) -> bool:
    return not comparison.cases and {case.why for case in comparison.unpaired} == {"unreached"}


def verdict_notes(comparison: Comparison) -> list[str]:
    """List what should be read with the verdict, with the risky calls first."""
    notes: list[str | None] = [*essential_notes(comparison), _stage_sentence(comparison)]
    notes += [_power_sentence(comparison), cost_sentence(comparison)]
    if comparison.merged and not groups_sentence(comparison):
        notes.append(
            "Cases that share a conversation, their wording or a group value count as one group."
        )
    return list(filter(None, notes))


def essential_notes(comparison: Comparison) -> list[str]:
    """The notes without which the verdict could mislead. They are never cut for lack of room."""
    harms = [harm for harm in comparison.harms if harm.why != "risky"]
    notes = [groups_sentence(comparison), risky_sentence(comparison), quoted_sentence(comparison)]
    notes.append(margin_sentence(comparison))
    notes += map(harm_sentence, harms[:_MAX_HARMS])
    if rest := harms[_MAX_HARMS:]:
        notes.append(f"Also harmed: {listed([harm.tool for harm in rest], 5)}.")
    notes.append(_new_cases_sentence(comparison))
    return list(filter(None, notes))


def holm_sentence(comparisons: Sequence[Comparison]) -> str:
    count = max((comparison.comparisons for comparison in comparisons), default=1)
    return f"The p-values are Holm-adjusted over {count} comparisons." if count > 1 else ""


def comparison_names(some: Sequence[Comparison], among: Sequence[Comparison]) -> str:
    """Name some of a command's comparisons by their side after, and by model if that varies."""
    has_models = len({comparison.model for comparison in among}) > 1

    def name(comparison: Comparison) -> str:
        old, new = comparison.sides
        after = "the working tree" if _is_working_tree(comparison) else comparison.after
        return f"{after} on {new.model}" if has_models and old.model == new.model else after

    return listed(dict.fromkeys(map(name, some)), 3)


def _is_working_tree(comparison: Comparison) -> bool:
    """Beside a commit, the name `original` would read as the older side."""
    return comparison.after == "original" and comparison.before.startswith("git:")


def risky_sentence(comparison: Comparison) -> str | None:
    if not (cases := comparison.risky):
        return None
    tools = dict.fromkeys(tool for case in cases for tool in case.tools)
    sentence = (
        f"{_counted_cases([case.id for case in cases])} became risky, with wrong calls to "
        f"{listed(tools, 5)}, which can change or destroy data."
    )
    if comparison.is_riskier:
        return sentence
    if comparison.sides[0].run:  # `diff` has no --repeats, and does not see confirmation runs.
        return f"{sentence} These two runs have too few repeats to rule out chance."
    needed = max(3, max(case.answered[1] for case in cases) + 2)
    return f"{sentence} Chance could explain that, so run again with --repeats {needed}."


def quoted_sentence(comparison: Comparison) -> str | None:
    if not comparison.quoted:
        return None
    return (
        f"The edit quotes {_counted_cases(comparison.quoted)}. This includes near copies and "
        "cases of the same group. Such a case counts only if it gets worse."
    )


def _counted_cases(ids: Sequence[str]) -> str:
    """Held-out cases have empty ids here, and so are only counted."""
    return plural(len(ids), "case") + (f" ({listed(ids, 5)})" if all(ids) else "")


def _new_cases_sentence(comparison: Comparison) -> str | None:
    if not (cases := [case for case in comparison.unpaired if case.answered]):
        return None
    passed, trials = sum(case.passed for case in cases), sum(case.answered for case in cases)
    tools = dict.fromkeys(tool for case in cases for tool in case.risky_tools)
    risky = f", and there were risky calls to {listed(tools, 5)}" if tools else ""
    return (
        f"The verdict leaves out {plural(len(cases), 'new or changed case')}, where {passed:,} of "
        f"{plural(trials, 'trial')} passed{risky}."
    )


def next_step(comparison: Comparison) -> str:
    """Say what to do about the result. It is empty if there is nothing to advise."""
    if comparison.identical or _only_unreached(comparison):
        return _step_without_edit(comparison)
    is_edit = _is_edit(comparison)
    after, verb = ("the change", "keep") if is_edit else (comparison.after, "switch to")
    if comparison.risky:
        return f"Before you {verb} {after}, read {_the(len(comparison.risky), 'risky case')}."
    broken = _the(len(comparison.broken), "broken case")
    if label(comparison) == "worse":
        return f"Read {broken} to see what {after} gets wrong."
    if comparison.harmed:
        return f"Before you {verb} {after}, fix what it does to {listed(comparison.harmed, 3)}."
    if comparison.withheld in _WITHHELD_ADVICE:
        return _WITHHELD_ADVICE[comparison.withheld]
    if comparison.quoted:
        return "Describe when to use each tool in general terms, without the cases' questions."
    if groups_sentence(comparison) and (comparison.rate_change or 0) <= -LARGE_GAP:
        return f"Read {broken}: the pass rate fell, but related cases count once in the verdict."
    if comparison.no_worse is False:
        if _is_stale(comparison):
            return _WITHHELD_ADVICE["times"]
        can_help = comparison.margin_cases and not comparison.has_errors
        return f"Add cases. {margin_sentence(comparison)}" if can_help else ""
    if comparison.verdict == "better" or comparison.no_worse:
        read = f"Read {broken}. " if comparison.broken else ""
        return f"{read}If you {verb} {after}, set up the gate to catch later regressions."
    power = _power_sentence(comparison)
    return f"Add cases. {power}" if power and (comparison.fixed or comparison.broken) else ""


def overall_next_step(comparisons: Sequence[Comparison]) -> str:
    """Advise on several candidates. Each was tested against the side before, and not the others."""
    if len(comparisons) == 1:
        return next_step(comparisons[0])
    doubtful = list(filter(severity, comparisons))
    # One edit goes to every model, so a bad result on one of them counts against it on all.
    ruled_out = {one.after for one in doubtful}
    good = [
        one
        for one in comparisons
        if label(one) in ("better", "no worse") and not (one.after in ruled_out or one.quoted)
    ]
    steps = []
    if good:
        steps.append(f"The results support {comparison_names(good, comparisons)}.")
    if len({one.after for one in good}) > 1:
        steps.append("To choose between them, compare them with each other.")
    if doubtful:
        names = comparison_names(doubtful, comparisons)
        is_history = all(one.sides[0].run and _is_edit(one) for one in doubtful)
        purpose = "to see what went wrong in" if is_history else "before you use"
        steps.append(f"Read the report {purpose} {names}.")
    return " ".join(steps) or next(filter(None, map(next_step, comparisons)), "")


def _the(count: int, noun: str) -> str:
    return f"the {noun}" if count == 1 else f"the {plural(count, noun)}"


def _is_edit(comparison: Comparison) -> bool:
    """Whether the side after is a later state of the side before, and not an alternative to it."""
    old, new = comparison.sides
    is_since_commit = old.variant.startswith("git:") and new.variant == "original"
    return old.model == new.model and (old.variant == new.variant or is_since_commit)


def _step_without_edit(comparison: Comparison) -> str:
    """Two stored runs may differ only in time on purpose. In one run, that is a mistake."""
    old, new = comparison.sides
    if old.run != new.run:
        is_worse = comparison.verdict == "worse"
        return "Nothing was edited, so check whether the model has changed." if is_worse else ""
    if old.variant.startswith("git:") and not comparison.changed_tools:
        return (
            f"Check that your edit is saved, that it is not in {old.variant} already, and that "
            "some case is shown the edited tool."
        )
    return ""


def resolved_mixup_sentence(expected: str, called: str, outcomes: Iterable[Score]) -> str:
    """Say what became of a mix-up that no longer occurs. `outcomes` are its cases' scores after."""

    def outcome(score: Score) -> str:
        if any(fault.code == "not_found" for fault in score.faults):
            return "the expected tool not found"
        if score.name_ok:
            return "wrong arguments"
        return listed(call.name for call in score.calls) or "no call"

    failures = Counter(outcome(score) for score in outcomes if not score.passed)
    if not failures:
        return f"{expected} and {called} are no longer confused."
    where = listed((f"{what} ({count:,})" for what, count in failures.most_common()), 3)
    return f"Cases that mixed up {expected} and {called} still fail, now with {where}."


def measurement_notes(comparison: Comparison) -> list[str]:
    """Describe the prompt size, the use of the cache and when the sides were asked."""
    notes = (_token_sentence(comparison), _cache_sentence(comparison), _times_sentence(comparison))
    return list(filter(None, notes))


def margin_sentence(comparison: Comparison) -> str | None:
    if (margin := comparison.criteria.margin) is None:
        return None
    loss = f"A loss of {_margin_text(comparison)}"
    if comparison.is_riskier:
        return "The margin is not met, because no margin allows new risky calls."
    if comparison.no_worse:
        return f"{loss} is ruled out."
    needed = comparison.margin_cases and _sample_size_text(comparison, comparison.margin_cases)
    has_lost = min(comparison.difference or 0, comparison.rate_change or 0) <= -margin
    if _only_unreached(comparison):
        reason = ", because the edit affects no case."
    elif has_lost and (comparison.verdict == "worse" or not comparison.quoted):
        reason = ". The observed loss is at least that large, so more cases are unlikely to help."
    elif comparison.quoted and not comparison.margin_cases:
        reason = ", because the cases that the edit quotes are no evidence."
    elif comparison.has_errors:
        reason = ". Unanswered trials count as failures, so fix the errors and run them again."
        if comparison.margin_cases:
            reason += f" Even then you would need about {needed}."
    elif _is_stale(comparison):
        reason = ". The cases that were asked far apart in time are no evidence."
    elif comparison.margin_cases:
        reason = f". If the true loss is smaller, showing that takes about {needed}."
    elif any(harm.why in ("unfit", "lacking") for harm in comparison.harms):
        reason = ". A case that the new tools cannot express counts as a loss."
    else:
        reason = "."
    return f"{loss} is not ruled out{reason}"


def _is_stale(comparison: Comparison) -> bool:
    return any(caveat.code == "far_apart" for caveat in comparison.caveats)


def harm_sentence(harm: Harm) -> str:
    if harm.why == "risky":
        return f"Risky: {harm.tool} is now called wrongly in {plural(len(harm.cases), 'case')}."
    if harm.why == "unfit":
        cases = plural(len(harm.cases), "case")
        return f"Harmed: {harm.tool} no longer accepts the call that is expected in {cases}."
    if harm.before is None or harm.after is None or harm.p_value is None:
        return f"Harmed: {harm.tool} is missing from the new tools."
    before, after = (
        f"{percent(rate.value)} ({rate.hits:,}/{rate.trials:,})"
        for rate in (harm.before, harm.after)
    )
    start, p_value = f"Harmed: where {harm.tool} is expected,", p_text(harm.p_value)
    if harm.after.value >= harm.before.value:
        return (
            f"{start} the results got worse {OVER_GROUPS} ({p_value}), although the pass rate "
            f"went from {before} to {after}."
        )
    return f"{start} the pass rate fell from {before} to {after}, {p_value}."


def _stage_sentence(comparison: Comparison) -> str | None:
    counts = Counter((case.stage, case.fixed) for case in comparison.changed_cases if case.stage)
    if not counts:
        return None
    return (
        f"Whether the expected tool was found explains {counts['finding', True]:,} of the fixed "
        f"cases and {counts['finding', False]:,} of the broken ones."
    )


def cost_sentence(comparison: Comparison) -> str | None:
    """Compare the cost and speed of two models. With one model, the token counts say enough."""
    sides = comparison.sides
    if not comparison.cases or sides[0].model == sides[1].model:
        return None
    costs = [money(None if side.cost is None else 1000 * side.cost) for side in sides]
    times = ["unknown" if side.latency is None else f"{side.latency:,.2f} s" for side in sides]
    figures = {"Cost of 1,000 trials": costs, "Median latency": times}
    known = ((name, pair) for name, pair in figures.items() if pair != ["unknown"] * 2)
    return " ".join(f"{name}: {old} before, {new} after." for name, (old, new) in known) or None


def _times_sentence(comparison: Comparison) -> str | None:
    before, after = (side.asked and side.asked[:16].replace("T", " ") for side in comparison.sides)
    if comparison.criteria.max_gap is not None or not before or not after:
        return None
    return f"The requests were sent at {before} (before) and {after} (after), in UTC."


def _power_sentence(comparison: Comparison) -> str | None:
    if (
        (power := comparison.power) is None
        or comparison.withheld
        or comparison.no_worse is not None
    ):
        return None
    cases = _sample_size_text(comparison, comparison.cases - comparison.merged)
    detectable = f"With only {cases}, even a large change can be missed"
    if power.detectable is not None and power.detectable < _LARGE_CHANGE:
        size = _effect_size_text(power.detectable)
        detectable = f"With {cases}, only a change of {size} or more is reliably detected"
    target = _effect_size_text(power.target)
    needed = _sample_size_text(comparison, power.cases_needed)
    return f"{detectable}. To detect a change of {target}, you need about {needed}."


def _sample_size_text(comparison: Comparison, count: int) -> str:
    return plural(count, "independent group" if comparison.merged else "case")


def _effect_size_text(fraction: float) -> str:
    size = f"{100 * fraction:.0f}" if fraction >= 0.1 else f"{100 * fraction:.2g}"
    return f"{size} percentage point{'' if size == '1' else 's'}"


def _token_sentence(comparison: Comparison) -> str | None:
    """Count all of a trial's requests, as a search shrinks the first and may add to the total."""
    per_trial = comparison.trial_token_change is not None
    before, after = (
        side.trial_tokens if per_trial else side.prompt_tokens for side in comparison.sides
    )
    if before is None or after is None:
        return None
    share = f", {(after - before) / before:+.0%}" if before else ""
    change = f"{round(after - before):+,}{share}" if round(after - before) else "no change"
    unit = "per trial, over all its requests" if per_trial else "per request"
    return f"Prompt tokens {unit}: {before:,.0f} before, {after:,.0f} after ({change})."


def _cache_sentence(comparison: Comparison) -> str | None:
    parts = []
    for name, side in zip(("old", "new"), comparison.sides, strict=True):
        age = f" (up to {_age_text(side.cache_age)} old)" if side.cache_age else ""
        if side.cached:
            parts.append(f"{side.cached:,} of the {name} side's {side.replies:,} replies{age}")
    return f"whichtool reused {' and '.join(parts)} from its cache." if parts else None


def _age_text(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return plural(round(seconds / length), unit)
    return plural(max(1, round(seconds)), "second")


def _shift_text(shift: Shift) -> str:
    source, target = (name or "no call" for name in (shift.source, shift.target))
    return f"from {source} to {target} ({plural(shift.calls, 'time')})"


def tool_shifts_text(comparison: Comparison, tool: str) -> str:
    """Say where this tool's calls moved. A call that it gives up may well have been a wrong one."""
    shifts = [shift for shift in comparison.shifts if tool in (shift.source, shift.target)]
    rest = f", and in {plural(len(shifts) - 2, 'other way')}" if shifts[2:] else ""
    moves = ", ".join(map(_shift_text, shifts[:2]))
    return f"Calls changed {moves}{rest}" if shifts else ""


def score_rows(comparison: Comparison) -> list[tuple[str, str, str]]:
    """Make a row for each score, with its name and its rates before and after."""

    def cell(rate: Rate | None) -> str:
        return f"{percent(rate.value)} ({interval_text(rate)})" if rate else "n/a"

    before, after = (side.scores for side in comparison.sides)
    return [
        (SCORES[name].label, cell(before.get(name)), cell(after.get(name)))
        for name in MAIN_SCORES
        if before.get(name) or after.get(name)
    ]


def pass_rate_sentence(comparison: Comparison) -> str | None:
    """None if `groups_sentence` gives the rates."""
    if not comparison.cases or groups_sentence(comparison):
        return None
    return "Pass rate of the compared cases: {} before, {} after.".format(*_pass_rates(comparison))


def _pass_rates(comparison: Comparison) -> list[str]:
    rates = (side.scores.get("passed") for side in comparison.sides)
    return [percent(rate.value if rate else None) for rate in rates]


def prompt_title(comparison: Comparison, change: PromptChange) -> str:
    which_cases = "" if len(change.cases) >= comparison.cases else f" of {listed(change.cases, 3)}"
    return PROMPT_PARTS[change.part] + which_cases


def tool_case_lines(change: ToolChange) -> list[str]:
    """List a changed tool's broken and fixed cases."""
    cases = (("broken", change.broken), ("fixed", change.fixed))
    return [f"{label}: {listed(ids, 6)}" for label, ids in cases if ids]


def other_shift_lines(comparison: Comparison) -> list[str]:
    """Describe the moved calls that involve none of the changed tools."""
    changed = {change.tool for change in comparison.changed_tools}
    return [
        _shift_text(shift)
        for shift in comparison.shifts
        if not {shift.source, shift.target} & changed
    ]


def unpaired_lines(unpaired: Sequence[Unpaired], max_cases: int) -> list[str]:
    """Write a line for each reason why cases were not paired, naming up to `max_cases` of them."""
    groups: dict[UnpairedReason, list[Unpaired]] = defaultdict(list)
    for case in unpaired:
        if case.why != "quoted":  # `quoted_sentence` names those
            groups[case.why].append(case)
    return [
        f"Left out {plural(len(cases), 'case')} {_UNPAIRED_REASONS[why]}: "
        + listed([case.id for case in cases], max_cases)
        + (_first_detail(cases) if why in ("errored", "unfit") else "")
        for why, cases in groups.items()
    ]


def _first_detail(cases: Sequence[Unpaired]) -> str:
    which = f"{cases[0].id}: " if len(cases) > 1 else ""
    return f" ({which}{' '.join(cases[0].detail.split())})"


PROMPT_PARTS = {"system": "system prompt", "instructions": "tools' instructions"}
_DIFF_CONTEXT = 60
"""How many unchanged characters a word diff keeps on each side of an edit."""
_MAX_SPAN_LENGTH = 400
_MIN_SHARE_KEPT = 0.5


def simplified_diff(spans: Sequence[Span]) -> Sequence[Span]:
    """Show a text that was mostly rewritten as replaced whole, and not word by word."""
    before, after = ("".join(s.text for s in spans if s.kind != k) for k in ("added", "removed"))
    kept = sum(len(span.text) for span in spans if span.kind == "same")
    edits = sum(is_edit for is_edit, _ in groupby(span.kind != "same" for span in spans))
    if edits < 2 or kept >= _MIN_SHARE_KEPT * min(len(before), len(after)):
        return spans
    return Span(kind="removed", text=before), Span(kind="added", text=after)


def diff_phrases(spans: Sequence[Span]) -> list[Phrase]:
    """Put a word diff on one line, leaving out the middle of long unchanged passages."""
    phrases, spans = [], simplified_diff(spans)
    for index, span in enumerate(spans):
        is_edited_whitespace = span.kind != "same" and span.text.isspace()
        text = span.text.replace("\n", "↵" if is_edited_whitespace else " ")
        if span.kind == "same" and len(text) > 2 * _DIFF_CONTEXT:
            head = text[:_DIFF_CONTEXT] if index else ""
            tail = text[-_DIFF_CONTEXT:] if index < len(spans) - 1 else ""
            text = f"{head}…{tail}"
        text = shorten(text, _MAX_SPAN_LENGTH)
        phrases.append(Phrase(text) if span.kind == "same" else Phrase(text, span.kind))
    return phrases


def marked_diff(spans: Sequence[Span]) -> str:
    """Write a word diff as plain text: `[-removed-]{+added+}`."""
    return shorten("".join(phrase.marked_text for phrase in diff_phrases(spans)), 2000)


_DIFFERENCE_PHRASES = {
    "tools_added": "tools added ({listed})",
    "tools_removed": "tools removed ({listed})",
    "schemas": "names or schemas changed ({listed})",
    "order": "the order of the tools",
    "setting": "{listed} ({before} before, {after} after)",
    "endpoint": "the endpoint",
    "recorded": "one side's replies were recorded elsewhere",
}
"""The caveats that are joined into one warning, that the sides differ in more than wording."""
_CAVEAT_SENTENCES = {
    "identical": "Both sides have identical tools, prompts and settings, so no edit was tested.",
    "confounded": "Both the model and what it was sent differ, so either may be the cause.",
    "model_version": "The provider reports another model version: {before} before, {after} "
    "after. That may be the cause. To test an edit alone, run compare with --no-cache.",
    "mixed_versions": "The replies mix model versions: {listed}.",
    "far_apart": "In {cases} the sides were asked far apart in time, and the model may have "
    "changed in between. The verdict does not rely on those cases. To send the older "
    "side's requests again, run compare without --resume.",
    "other_times": "In {cases} the sides were asked over an hour apart, so any change in the "
    "model between those times is part of the difference.",
    "one_sided_errors": "There is no verdict, because it would rest on errors: trials of "
    "{cases} went unanswered, and may have gone the other way. Fix the cause, then run "
    "those trials again.",
    "lost_repeats": "The paired cases have {trials} with no answer. A verdict must hold however "
    "those would have gone.",
    "unequal_groups": "Some groups of related cases are much larger than others, so the pass rate "
    "is only as certain as if it came from {cases}. That is too few for the margin.",
    "shard": "This covers one shard. Merge them all, then run diff on the merged run.",
    "unequal_repeats": "One side has more repeats, which leaves {trials} unused.",
    "shared_replies": "In {trials} both runs hold the same cached reply, which cannot show a "
    "change in the model. Run with --no-cache to get new replies.",
    "unmatched": 'The {names[0]} "{names[1]}" is only in the run {names[2]}, so it is not '
    "compared.",
}
_SETTING_NAMES = {"lists_names": "listing the names of hidden tools"}
_NOTICE_CODES = {"mixed_versions": "model_version"}


def with_warnings(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Put each comparison's caveats into words at the start of its `warnings`, for display."""
    return [
        comparison.model_copy(
            update={"warnings": (*_caveat_notices(comparison.caveats), *comparison.warnings)}
        )
        for comparison in comparisons
    ]


def _caveat_notices(caveats: Iterable[Caveat]) -> list[Notice]:
    differences, notices = [], []
    for caveat in caveats:
        if caveat.code in _DIFFERENCE_PHRASES:
            differences.append(_fill_in(_DIFFERENCE_PHRASES[caveat.code], caveat))
        else:
            message = _fill_in(_CAVEAT_SENTENCES[caveat.code], caveat)
            notices.append(
                Notice(code=_NOTICE_CODES.get(caveat.code, caveat.code), message=message)
            )
    if differences:
        message = f"The sides differ in more than wording: {'; '.join(differences)}."
        notices.insert(0, Notice(code="more_than_wording", message=message))
    return notices


def _fill_in(template: str, caveat: Caveat) -> str:
    return template.format(
        **dict(caveat),
        listed=listed((_SETTING_NAMES.get(name, name) for name in caveat.names), 5),
        trials=plural(caveat.count, "trial"),
        cases=plural(caveat.count, "case"),
    )
