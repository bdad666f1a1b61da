"""Doubtful cases in the terminal, and as JSON."""

from textwrap import fill

from whichtool.features.cases.review.types import Answer, Decision, Review, ReviewItem
from whichtool.output.console import out, say
from whichtool.scoring.matchers import describe
from whichtool.types.base import Json
from whichtool.types.suite import Answers, Message
from whichtool.util.text import listed, literal, plural, shorten

_MOST_HISTORY = 4
MOST_ANSWERS = 9
_DONE = {
    "accept": "Accepted the model's answer for",
    "also-accept": "Accepted both answers for",
    "keep": "Kept the expectation of",
}


def _row(label: str, text: str, style: str | None = None) -> None:
    lead, width = f"  {label:<10} ", max(out().width, 40)
    text = shorten(" ".join(text.split()), 2000)
    say(fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead)), style)


def _expected(answers: Answers) -> str:
    return "  or  ".join(
        ", ".join(c.tool + (f" {describe(c.args, 600)}" if c.args else "") for c in answer)
        or "no call"
        for answer in answers
    )


def _made(answer: Answer) -> str:
    calls = (
        f"{call.name} {call.raw if call.arguments is None else literal(call.arguments, 600)}"
        for call in answer.calls
    )
    return ", ".join(calls) or f"no call: {literal(answer.text, 200)}"


def _past(message: Message) -> str:
    calls = (f"{call.tool} {literal(call.args)}" for call in message.calls)
    return shorten(" ".join([message.content, *calls]), 200)


def _place(doubt: ReviewItem) -> str:
    return ":".join(str(part) for part in (doubt.file, doubt.line) if part) or doubt.suite


def print_doubt(doubt: ReviewItem, lead: str = "") -> None:
    case, trials = doubt.case, sum(len(answer.trials) for answer in doubt.answers)
    notes = ["every trial fails this way"] * (doubt.unanimous and trials > 1)
    notes += [tag for tag in ("unreviewed", "conflict") if doubt.unreviewed and tag in case.tags]
    say(f"{lead}{_place(doubt)}  {doubt.id}" + (f"  ({', '.join(notes)})" if notes else ""), "bold")
    if len(case.history) > _MOST_HISTORY:
        _row("", f"({plural(len(case.history) - _MOST_HISTORY, 'earlier message')})", "dim")
    for message in case.history[-_MOST_HISTORY:]:
        _row(message.role, _past(message), "dim")
    if case.question:
        _row("question", case.question)
    if not case.steps:
        _row("expected", _expected(case.expect), "green")
    for number, step in enumerate(case.steps, 1):
        _row(f"step {number}", _expected(step.expect), "green")
        if told := step.user or ", ".join(step.results):
            _row("user" if step.user else "result", shorten(told, 200), "dim")
    for number, answer in enumerate(doubt.answers[:MOST_ANSWERS], 1):
        _row(f"answer {number}", _made(answer), None if answer.passed else "red")
        who = f"{listed(answer.models, 3)} ({listed(answer.variants, 3)})"
        count = f"{len(answer.trials):,} of {plural(trials, 'trial')}"
        _row("", f"{count}, {who}: {answer.reason or 'passed'}", "dim")
        if answer.obstacle:
            _row("", f"It cannot be accepted: {answer.obstacle}.", "yellow")
    if not doubt.answers:
        _row("answer", "none: the run has no reply to this case", "dim")
    if doubt.obstacle:
        _row("", f"It cannot be changed: {doubt.obstacle}.", "yellow")


def print_decision(decision: Decision) -> None:
    say(f"{_DONE[decision.action]} {decision.doubt.id} in {decision.doubt.file}.")


def review_json(review: Review) -> Json:
    decided = [{"id": d.doubt.id, "action": d.action, "file": d.doubt.file} for d in review.decided]
    return {"version": 1, "cases": list(map(_doubt_json, review.cases)), "decided": decided}


def _doubt_json(doubt: ReviewItem) -> Json:
    names = ("id", "suite", "file", "line", "unreviewed", "unanimous", "obstacle")
    expected = [[c.model_dump(exclude_none=True) for c in each] for each in doubt.case.expect]
    return {name: getattr(doubt, name) for name in names} | {
        "question": doubt.case.question,
        "expected": expected,
        "answers": list(map(_answer_json, doubt.answers)),
    }


def _answer_json(answer: Answer) -> Json:
    names = ("text", "passed", "reason", "step", "obstacle", "models", "variants")
    calls = [
        {"tool": c.name, "args": c.raw if c.arguments is None else c.arguments}
        for c in answer.calls
    ]
    return {"calls": calls, "trials": len(answer.trials)} | {n: getattr(answer, n) for n in names}
