"""Prints the cases to review, as text or JSON, and runs the interactive review."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from whichtool.engine.results import open_run
from whichtool.features.cases.review.items import Action, Decision, ModelAnswer, Review, ReviewItem
from whichtool.features.cases.review.session import ReviewSession
from whichtool.output.console import print_line, stdout_console, warn
from whichtool.scoring.matchers import describe_expectation
from whichtool.types.base import Json
from whichtool.types.suite import Answers, Case, Message
from whichtool.util.errors import InputError
from whichtool.util.screen_size import SCREEN_COLUMNS, lines_left
from whichtool.util.text import listed, literal, plural, shorten

_MAX_HISTORY = 4
_MAX_ANSWERS = 9
_ACTION_KEYS: dict[str, Action] = {"a": "accept", "b": "also-accept", "k": "keep"}
_HOW_TO_DECIDE = (
    "Next: use --accept ID if the model's answer is right, --keep ID if the expected one is, or "
    "--also-accept ID if both are. To be asked case by case, run `whichtool review RUN` in a "
    "terminal."
)
_CONFIRMATIONS = {
    "accept": "Accepted the model's answer for",
    "also-accept": "Accepted both answers for",
    "keep": "Kept the expectation of",
}


class _Line(NamedTuple):
    text: str
    style: str | None = None


def _print(lines: Iterable[_Line]) -> None:
    for line in lines:
        print_line(*line)


def _row(label: str, text: str, style: str | None = None) -> _Line:
    lead, width = f"  {label:<10} ", min(max(stdout_console().width, 40), SCREEN_COLUMNS)
    text = shorten(" ".join(text.split()), 2000)
    return _Line(fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead)), style)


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


def print_items(items: Sequence[ReviewItem], show_all: bool) -> None:
    """Without `show_all`, print the first case, and as many more as fit on one screen."""
    count = sum(item.obstacle is None for item in items)
    blocked = f", and {len(items) - count:,} that cannot be changed" if len(items) > count else ""
    lines = [_Line(f"{plural(count, 'case')} to review{blocked}.", "bold")]
    lines += [_Line(_HOW_TO_DECIDE)] if count else []
    for shown, item in enumerate(items):
        block = [_Line(""), *_item_lines(item)]
        rest = _Line(f"\nShowing {shown:,} of {len(items):,}. To see them all, add --list.")
        if shown and not show_all and lines_left(line.text for line in (*lines, *block, rest)) < 0:
            lines.append(rest)
            break
        lines += block
    _print(lines)


def _item_lines(item: ReviewItem, prefix: str = "") -> Iterator[_Line]:
    trials = sum(len(answer.trials) for answer in item.answers)
    notes = ["every trial failed in the same way"] if item.unanimous and trials > 1 else []
    if item.unreviewed:
        notes += [tag for tag in ("unreviewed", "conflict") if tag in item.case.tags]
    suffix = f"  ({', '.join(notes)})" if notes else ""
    yield _Line(f"{prefix}{_location(item)}  {item.id}{suffix}", "bold")
    yield from _case_lines(item.case)
    for number, answer in enumerate(item.answers[:_MAX_ANSWERS], 1):
        yield from _answer_lines(number, answer, trials)
    if not item.answers:
        yield _row("answer", "none: the run has no reply to this case", "dim")
    if item.obstacle:
        yield _row("", f"It cannot be changed: {item.obstacle}.", "yellow")


def _case_lines(case: Case) -> Iterator[_Line]:
    if len(case.history) > _MAX_HISTORY:
        yield _row("", f"({plural(len(case.history) - _MAX_HISTORY, 'earlier message')})", "dim")
    for message in case.history[-_MAX_HISTORY:]:
        yield _row(message.role, _message_text(message), "dim")
    if case.question:
        yield _row("question", case.question)
    if not case.steps:
        yield _row("expected", _expected_text(case.expect), "green")
    for number, step in enumerate(case.steps, 1):
        yield _row(f"step {number}", _expected_text(step.expect), "green")
        if follow_up := step.user or ", ".join(step.results):
            yield _row("user" if step.user else "result", shorten(follow_up, 200), "dim")


def _answer_lines(number: int, answer: ModelAnswer, total_trials: int) -> Iterator[_Line]:
    yield _row(f"answer {number}", _answer_text(answer), None if answer.passed else "red")
    models = f"{listed(answer.models, 3)} ({listed(answer.variants, 3)})"
    count = f"{len(answer.trials):,} of {plural(total_trials, 'trial')}"
    yield _row("", f"{count}, {models}: {answer.reason or 'passed'}", "dim")
    if answer.obstacle:
        yield _row("", f"It cannot be accepted: {answer.obstacle}.", "yellow")


def print_decisions(decisions: Sequence[Decision]) -> None:
    """One line for each kind of decision in each file."""
    ids: dict[tuple[Action, str | None], list[str]] = {}
    for decision in decisions:
        ids.setdefault((decision.action, decision.item.file), []).append(decision.item.id)
    for (action, file), names in ids.items():
        print_line(f"{_CONFIRMATIONS[action]} {listed(names, 5)} in {file}.")


def review_interactively(run: Path) -> None:
    """Show the cases one at a time, and save each decision as soon as it is made."""
    session = ReviewSession(open_run(run))
    all_items = session.items()
    items = [item for item in all_items if not item.obstacle]
    print_line(f"{plural(len(items), 'case')} to review.", "bold")
    if items:
        print_line("For each, press a key to say which answer is right. It is saved at once.")
    for reason, count in Counter(item.obstacle for item in all_items if item.obstacle).items():
        warn(f"{plural(count, 'case')} cannot be reviewed. Reason: {reason}.")
    decided = 0
    try:
        for number, item in enumerate(items, 1):
            print_line()
            _print(_item_lines(session.refresh(item), f"[{number}/{len(items)}] "))
            decided += _decide(session, item)
    except EOFError:
        pass
    hint = " Run the suite again to update the results." if decided else ""
    if items:
        print_line(f"\nReviewed {decided:,} of {plural(len(items), 'case')}.{hint}")


def _decide(session: ReviewSession, item: ReviewItem) -> bool:
    """Prompt until a decision is saved, and return False if the user skips the case."""
    while decision := _prompt(item):
        try:
            session.apply([decision])
        except InputError as error:
            print_line(str(error), "yellow")
            continue
        print_decisions([decision])
        return True
    return False


def _prompt(item: ReviewItem) -> Decision | None:
    """Wait for a key. Returns None if the user skips the case, and raises `EOFError` on quit."""
    from click import getchar

    answers = {str(number): answer for number, answer in enumerate(item.answers[:_MAX_ANSWERS], 1)}
    chosen, last_menu = "1", None
    while True:
        can_accept = chosen in answers and not answers[chosen].obstacle
        menu = [f"[a] accept answer {chosen}", "[b] accept both"] if can_accept else []
        menu += ["[k] keep expected", "[s] skip", "[q] quit"]
        menu += [f"[1-{len(answers)}] choose answer"] if len(answers) > 1 else []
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
