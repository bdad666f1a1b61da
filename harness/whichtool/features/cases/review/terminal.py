"""Prints the cases to review, as text or JSON, and runs the interactive review."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from whichtool.engine.results import open_run
from whichtool.features.cases.review.items import Action, Decision, ModelAnswer, Review, ReviewItem
from whichtool.features.cases.review.session import ReviewSession
from whichtool.output.console import print_line, stdout_console, warn
from whichtool.scoring.matchers import describe_expectation
from whichtool.types.base import Json
from whichtool.types.suite import Answers, Case, Message
from whichtool.util.errors import InputError
from whichtool.util.text import listed, literal, plural, shorten

_MAX_HISTORY = 4
_MAX_ANSWERS = 9
_ACTION_KEYS: dict[str, Action] = {"a": "accept", "b": "also-accept", "k": "keep"}
_CONFIRMATIONS = {
    "accept": "Accepted the model's answer for",
    "also-accept": "Accepted both answers for",
    "keep": "Kept the expectation of",
}


def _print_row(label: str, text: str, style: str | None = None) -> None:
    lead, width = f"  {label:<10} ", max(stdout_console().width, 40)
    text = shorten(" ".join(text.split()), 2000)
    print_line(fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead)), style)


def _expected_text(answers: Answers) -> str:
    return "  or  ".join(
        ", ".join(
            call.tool + (f" {describe_expectation(call.args, 600)}" if call.args else "")
            for call in answer
        )
        or "no call"
        for answer in answers
    )


def _answer_text(answer: ModelAnswer) -> str:
    calls = (
        f"{call.name} {call.raw if call.arguments is None else literal(call.arguments, 600)}"
        for call in answer.calls
    )
    return ", ".join(calls) or f"no call: {literal(answer.text, 200)}"


def _message_text(message: Message) -> str:
    calls = (f"{call.tool} {literal(call.args)}" for call in message.calls)
    return shorten(" ".join([message.content, *calls]), 200)


def _location(item: ReviewItem) -> str:
    return ":".join(str(part) for part in (item.file, item.line) if part) or item.suite


def print_items(items: Sequence[ReviewItem]) -> None:
    count = sum(item.obstacle is None for item in items)
    hint = (
        (
            " Decide each with --accept ID, --also-accept ID or --keep ID, or run `review` in a "
            "terminal without --list."
        )
        if count
        else ""
    )
    print_line(f"{plural(count, 'case')} to review.{hint}")
    for item in items:
        print_line()
        _print_item(item)


def _print_item(item: ReviewItem, prefix: str = "") -> None:
    trials = sum(len(answer.trials) for answer in item.answers)
    notes = ["every trial fails this way"] if item.unanimous and trials > 1 else []
    if item.unreviewed:
        notes += [tag for tag in ("unreviewed", "conflict") if tag in item.case.tags]
    suffix = f"  ({', '.join(notes)})" if notes else ""
    print_line(f"{prefix}{_location(item)}  {item.id}{suffix}", "bold")
    _print_case(item.case)
    for number, answer in enumerate(item.answers[:_MAX_ANSWERS], 1):
        _print_answer(number, answer, trials)
    if not item.answers:
        _print_row("answer", "none: the run has no reply to this case", "dim")
    if item.obstacle:
        _print_row("", f"It cannot be changed: {item.obstacle}.", "yellow")


def _print_case(case: Case) -> None:
    if len(case.history) > _MAX_HISTORY:
        _print_row("", f"({plural(len(case.history) - _MAX_HISTORY, 'earlier message')})", "dim")
    for message in case.history[-_MAX_HISTORY:]:
        _print_row(message.role, _message_text(message), "dim")
    if case.question:
        _print_row("question", case.question)
    if not case.steps:
        _print_row("expected", _expected_text(case.expect), "green")
    for number, step in enumerate(case.steps, 1):
        _print_row(f"step {number}", _expected_text(step.expect), "green")
        if follow_up := step.user or ", ".join(step.results):
            _print_row("user" if step.user else "result", shorten(follow_up, 200), "dim")


def _print_answer(number: int, answer: ModelAnswer, total_trials: int) -> None:
    _print_row(f"answer {number}", _answer_text(answer), None if answer.passed else "red")
    models = f"{listed(answer.models, 3)} ({listed(answer.variants, 3)})"
    count = f"{len(answer.trials):,} of {plural(total_trials, 'trial')}"
    _print_row("", f"{count}, {models}: {answer.reason or 'passed'}", "dim")
    if answer.obstacle:
        _print_row("", f"It cannot be accepted: {answer.obstacle}.", "yellow")


def print_decision(decision: Decision) -> None:
    print_line(f"{_CONFIRMATIONS[decision.action]} {decision.item.id} in {decision.item.file}.")


def review_interactively(run: Path) -> None:
    """Show the cases one at a time, and save each decision as soon as it is made."""
    session = ReviewSession(open_run(run))
    all_items = session.items()
    for reason, count in Counter(item.obstacle for item in all_items if item.obstacle).items():
        warn(f"{plural(count, 'case')} skipped, each because {reason}.")
    items = [item for item in all_items if not item.obstacle]
    decided = 0
    try:
        for number, item in enumerate(items, 1):
            print_line()
            _print_item(session.refresh(item), f"[{number}/{len(items)}] ")
            decided += _decide(session, item)
    except EOFError:
        pass
    hint = " Run the suite again to update the results." if decided else ""
    print_line(f"\nReviewed {decided:,} of {plural(len(items), 'case')}.{hint}")


def _decide(session: ReviewSession, item: ReviewItem) -> bool:
    """Prompt until a decision is saved, and return False if the user skips the case."""
    while decision := _prompt(item):
        try:
            session.apply([decision])
        except InputError as error:
            print_line(str(error), "yellow")
            continue
        print_decision(decision)
        return True
    return False


def _prompt(item: ReviewItem) -> Decision | None:
    """Wait for a key. Returns None if the user skips the case, and raises `EOFError` on quit."""
    from click import getchar

    answers = {str(number): answer for number, answer in enumerate(item.answers[:_MAX_ANSWERS], 1)}
    chosen, last_menu = "1", None
    while True:
        can_accept = chosen in answers and not answers[chosen].obstacle
        menu = [f"[a] accept {chosen}", "[b] accept both"] if can_accept else []
        menu += ["[k] keep expected", "[s] skip", "[q] quit"]
        menu += [f"[1-{len(answers)}] pick"] if len(answers) > 1 else []
        if menu != last_menu:
            print_line("  ".join(menu), "cyan")
            last_menu = menu
        key = getchar().lower()
        if key in ("q", ""):
            raise EOFError
        if key in ("s", " "):
            return None
        if key == "k" or (key in _ACTION_KEYS and can_accept):
            return Decision(item, _ACTION_KEYS[key], None if key == "k" else answers[chosen])
        if key in answers:
            chosen = key


def review_json(review: Review) -> Json:
    decided = [
        {"id": decision.item.id, "action": decision.action, "file": decision.item.file}
        for decision in review.decided
    ]
    return {"version": 1, "cases": list(map(_item_json, review.cases)), "decided": decided}


def _item_json(item: ReviewItem) -> Json:
    names = ("id", "suite", "file", "line", "unreviewed", "unanimous", "obstacle")
    expected = [
        [call.model_dump(exclude_none=True) for call in calls] for calls in item.case.expect
    ]
    return {name: getattr(item, name) for name in names} | {
        "question": item.case.question,
        "expected": expected,
        "answers": list(map(_answer_json, item.answers)),
    }


def _answer_json(answer: ModelAnswer) -> Json:
    names = ("text", "passed", "reason", "step", "obstacle", "models", "variants")
    calls = [
        {"tool": call.name, "args": call.raw if call.arguments is None else call.arguments}
        for call in answer.calls
    ]
    return {"calls": calls, "trials": len(answer.trials)} | {
        name: getattr(answer, name) for name in names
    }
