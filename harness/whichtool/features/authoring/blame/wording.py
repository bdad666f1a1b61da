"""The sentences about the result of `blame` that its page and its terminal summary share."""

from collections import Counter
from collections.abc import Iterable

from whichtool.comparison.wording import p_text, points, points_range
from whichtool.features.authoring.blame.types import Blame, PartResult, PartVerdict
from whichtool.features.authoring.starting_point import MIN_CHANGED_CASES
from whichtool.util.text import listed, plural

LABELS: dict[PartVerdict, str] = {
    "harms": "harms",
    "helps": "helps",
    "unclear": "unclear",
    "no_effect": "no effect seen",
    "too_few": "too few cases",
    "incomplete": "incomplete",
}
"""Each verdict's label, from the most important verdict to the least."""
_CLEAR_VERBS: dict[PartVerdict, str] = {"harms": "harm", "helps": "help"}
MINIMUM_SENTENCE = (
    f"A part can be shown to help or harm only if removing it changes at least {MIN_CHANGED_CASES} "
    "independent cases."
)
_THEN_COMPARE = "then test the edit with compare --before git:HEAD."


def answer(blame: Blame) -> str:
    counts = Counter(part.verdict for part in blame.parts)
    clear = [
        plural(counts[verdict], f"part {verb}s", f"parts {verb}")
        for verdict, verb in _CLEAR_VERBS.items()
        if counts[verdict]
    ]
    if clear:
        return f"{' and '.join(clear)}."
    if not counts["unclear"] and not counts["no_effect"]:
        return "No part could be judged."
    if counts["incomplete"]:
        return "No part clearly helps or harms so far, but some answers are missing."
    return "No part clearly helps or harms on these cases."


def scope(blame: Blame) -> str:
    variant = "" if blame.variant == "original" else f" (variant {blame.variant})"
    return (
        "A part is a sentence of a tool's description, a parameter's description or an enum. This "
        f"test covers {plural(len(blame.parts), 'part')} in {blame.suite}{variant}, with "
        f"{plural(blame.cases, 'case')} on {blame.model}."
    )


def totals(blame: Blame) -> str:
    counts = Counter(part.verdict for part in blame.parts)
    named = (
        f"{label} ({counts[verdict]:,})" for verdict, label in LABELS.items() if counts[verdict]
    )
    return f"Verdicts: {', '.join(named)}."


def importance(part: PartResult) -> tuple[int, float, int, float]:
    """A key that sorts the parts by verdict, then by the evidence, and then by their cost."""
    p_value = 1 if part.p_value is None else part.p_value
    change = abs(len(part.lost) - len(part.gained))
    return list(LABELS).index(part.verdict), p_value, -change, -(part.tokens or 0)


def advice(blame: Blame) -> list[str]:
    """What to do next, the most important step first."""

    def tools(*verdicts: PartVerdict) -> str:
        return _tool_names(part for part in blame.parts if part.verdict in verdicts)

    steps = []
    if tools("harms"):
        steps.append(f"Remove or reword the parts that harm, {_THEN_COMPARE}")
    if tools("incomplete"):
        steps.append("Repeat the command to get the missing answers.")
    if tools("no_effect"):
        steps.append(f"To save tokens, cut the parts with no effect seen, {_THEN_COMPARE}")
    if names := tools("too_few", "unclear"):
        steps.append(f"For more verdicts, add cases that expect {names}.")
    if tools("helps"):
        steps.append("Keep the parts that help when you shorten a description.")
    return steps


def _tool_names(parts: Iterable[PartResult]) -> str:
    return listed(dict.fromkeys(part.tool for part in parts), 3)


def method_notes(blame: Blame) -> list[str]:
    verdicts, notes = {part.verdict for part in blame.parts}, []
    if (tested := sum(part.p_value is not None for part in blame.parts)) > 1:
        notes.append(f"The p-values are corrected for testing {tested:,} parts (Holm's method).")
    if "no_effect" in verdicts:
        notes.append(
            "If two parts say the same thing, removing either one alone shows no effect, but "
            "removing both may do harm."
        )
    if verdicts & {"too_few", "unclear"}:
        notes.append(MINIMUM_SENTENCE)
    return notes


def part_text(part: PartResult) -> str:
    text = " ".join(part.text.split())
    if part.kind == "sentence":
        return text
    return f"{part.parameter}: " + (f"enum [{text}]" if part.kind == "enum" else text)


def part_outcome(part: PartResult) -> str:
    if not part.cases:
        is_unanswered = part.verdict == "incomplete"
        return "None of its cases was answered." if is_unanswered else "No case tests this part."
    cases = plural(part.cases, "answered case" if part.verdict == "incomplete" else "case")
    outcome = f"no result changed in {cases}"
    if part.lost or part.gained:
        outcome = f"{len(part.lost):,} of {cases} did worse and {len(part.gained):,} did better"
    return f"Without it, {outcome}."


def part_cost(part: PartResult) -> str:
    """A sentence to append, or nothing if no cost was measured."""
    tokens = round(part.tokens or 0)
    return f" It costs {plural(tokens, 'token')}." if tokens > 0 else ""


def part_evidence(part: PartResult) -> str:
    """The outcome without the part, how far that can be trusted, and what the part costs."""
    sentences = [part_outcome(part)]
    if part.stolen:
        sentences.append(
            f"In {len(part.stolen):,} of the cases that did worse, the model called {part.tool} "
            "by mistake."
        )
    if part.quoted:
        sentences.append(
            f"It quotes {plural(len(part.quoted), 'case')} ({listed(part.quoted, 3)}), and helping "
            "a quoted case does not count."
        )
    return " ".join([*sentences, _certainty(part)]).strip() + part_cost(part)


def _certainty(part: PartResult) -> str:
    if part.verdict in _CLEAR_VERBS and part.effect and part.interval and part.p_value is not None:
        subject = "Counting related cases once, it" if part.over_groups else "It"
        return (
            f"{subject} changes the pass rate of these cases by {points(part.effect)} points "
            f"(95% interval {points_range(part.interval)}, {p_text(part.p_value)})."
        )
    if part.verdict == "unclear" and not part.quoted:
        return "The change could be chance."
    if part.verdict == "too_few" and part.cases:
        few = f"Only {plural(part.telling, 'independent case')}" if part.telling else "No case"
        return f"{few} could have shown a loss, by using this part and passing."
    return ""
