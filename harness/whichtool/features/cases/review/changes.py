"""What a decision changes in a case, and in its text."""

from dataclasses import dataclass
from typing import Any

from whichtool.features.cases.observed import accepted_value, escape
from whichtool.features.cases.review.types import Decision
from whichtool.features.cases.suite import CONFLICT
from whichtool.schemas.walk import MISSING
from whichtool.scoring.assignment import assign
from whichtool.scoring.matchers import Comparer, as_expected, matcher_of, unescape
from whichtool.scoring.steps import taken_steps
from whichtool.types.base import Json
from whichtool.types.score import Score
from whichtool.types.suite import UNREVIEWED, Answers, Case, ExpectedCall
from whichtool.util.editing import Editor, Span
from whichtool.util.text import digest

ACCEPTED_FROM = "accepted-from:"
_ABSENT = {"$absent": True}


class Refusal(Exception):
    """Why a decision cannot be carried out."""


@dataclass(frozen=True)
class Change:
    tags: tuple[str, ...]
    step: int
    """The index of the step that changes. 0 for a case without steps."""
    old: Answers
    new: Answers


def answers_at(case: Case, step: int) -> Answers:
    return case.steps[step].expect if case.steps else case.expect


def change_for(decision: Decision, case: Case, score: Score | None, schemas: Json) -> Change:
    """`case` is as the file has it, with its `check` set. `score` is the accepted answer's."""
    answer = decision.answer
    settled = (UNREVIEWED, CONFLICT) if UNREVIEWED in case.tags else ()
    tags = [tag for tag in case.tags if tag not in settled]
    tags += [ACCEPTED_FROM + model for model in answer.models] if answer else []
    step = (answer.step or 1) - 1 if answer else 0
    old = new = answers_at(case, step)
    if answer and score and not answer.passed:
        closest = old[taken_steps(case, score)[step]]
        made = _as_expected(score, len(score.calls) - len(answer.calls), case, schemas)
        is_last = step + 1 >= len(case.steps)
        if not is_last and [c.tool for c in closest] != [c.tool for c in made]:
            raise Refusal(
                f"step {step + 1} would then call other tools, and the later steps build on its "
                "result. Edit it by hand"
            )
        new = (made,) if decision.action == "accept" else (*old, made)
    return Change(tuple(dict.fromkeys(tags)), step, old, new)


def _as_expected(score: Score, start: int, case: Case, schemas: Json) -> tuple[ExpectedCall, ...]:
    """The calls from `start` on. What the case said of them stays, wherever they met it."""
    expected = case.expect[score.answer]
    by_name_only = bool(expected) and all(call.args is None for call in expected)
    pairs = {pair.actual: pair for pair in score.pairs}
    made = []
    for index, call in list(enumerate(score.calls))[start:]:
        schema, pair = schemas[call.name], pairs[index]
        values = {
            escape(key): accepted_value(value, key, schema)
            for key, value in (call.arguments or {}).items()
        }
        place = pair.expected
        if place is None or expected[place].tool != call.name:
            place, args = None, None if by_name_only else values or None
        elif (args := expected[place].args) is not None:
            at = Comparer(schema, case.strings, schema, check=lambda n, v, _: case.check(n, v))
            args = dict(args)
            for name in pair.wrong:
                key, got = escape(name), (call.arguments or {}).get(name)
                if isinstance(got, list | dict) and key in args:
                    args[key] = _mended(args[key], got, at.at(name))
                else:
                    args[key] = values.get(key, _ABSENT)
        made.append((place, ExpectedCall(tool=call.name, args=args)))
    if not case.ordered and all(place is not None for place, _ in made):
        made.sort(key=lambda each: each[0] or 0)  # a step's results follow this order
    return tuple(call for _, call in made)


def _mended(expected: Any, got: Any, at: Comparer) -> Any:
    """An expectation that `got` meets, with every part of `expected` that it met already."""
    if at.matches(expected, got):
        return expected
    matcher = matcher_of(expected)
    if matcher == "$optional":
        return _mended(expected[matcher], got, at)
    if isinstance(got, dict) and isinstance(expected, dict) and not matcher:
        inner = {key: (at.at(unescape(key)), got.get(unescape(key), MISSING)) for key in expected}
        return as_expected(got) | {
            key: _mended(expected[key], value, inside)
            for key, (inside, value) in inner.items()
            if value is not MISSING or inside.matches(expected[key], value)
        }
    items = expected[matcher] if matcher in ("$unordered", "$contains") else expected
    if not (isinstance(got, list) and isinstance(items, list)):
        return as_expected(got)
    pairs = [(index, index) for index in range(len(got))]
    if matcher or len(items) != len(got):
        pairs = assign([[not at.at(n).matches(x, v) for x in items] for n, v in enumerate(got)])
    made = as_expected(got)
    for index, old in pairs:
        made[index] = _mended(items[old], got[index], at.at(index))
    return {matcher: made} if matcher == "$unordered" else made


def write_change(editor: Editor, span: Span, case: Case, change: Change) -> None:
    """`span` is the case's."""
    if span.members is None:
        raise Refusal("it is an alias of another case. Edit it by hand")
    if change.new is not change.old:
        holder = _item(_value(span, "steps"), change.step) if case.steps else span
        if holder is None or holder.members is None:
            raise Refusal("its steps are an alias, or merged in. Edit it by hand")
        _write_answers(editor, holder, change)
    if change.tags != case.tags:
        if change.tags or "<<" in span.members or "tags" not in span.members:
            editor.set(span, "tags", list(change.tags))
        else:
            editor.remove(span, "tags")


def _value(holder: Span | None, key: str) -> Span | None:
    pair = (holder.members or {}).get(key) if holder else None
    return pair[1] if pair else None


def _item(holder: Span | None, index: int) -> Span | None:
    return holder.items[index] if holder and holder.items else None


def _written(answer: tuple[ExpectedCall, ...]) -> list[object]:
    return [c.tool if c.args is None else {"tool": c.tool, "args": c.args} for c in answer]


def _write_answers(editor: Editor, holder: Span, change: Change) -> None:
    one, several = _value(holder, "expect"), _value(holder, "expect_any")
    added = _written(change.new[-1])
    if len(change.new) == 1:
        if several or not _write_arguments(editor, one, change.old[0], change.new[0]):
            editor.set(holder, "expect", added, "expect_any" if several else None)
    elif one:
        editor.pair_with(holder, "expect", "expect_any", added)
    elif several and several.items:
        editor.append(several, added)
    else:
        editor.set(holder, "expect_any", list(map(_written, change.new)))


def _write_arguments(
    editor: Editor, span: Span | None, old: tuple[ExpectedCall, ...], new: tuple[ExpectedCall, ...]
) -> bool:
    """Only the arguments that differ, if nothing else does and the text spells them out."""
    if not span or [call.tool for call in old] != [call.tool for call in new]:
        return False
    edits = []
    for before, after, call in zip(old, new, span.items or [span] * len(old), strict=True):
        args, had = _value(call, "args"), before.args or {}
        for key, value in (after.args or {}).items():
            if key not in had or digest(had[key]) != digest(value):  # True equals 1
                if not args or args.members is None:
                    return False
                edits.append((args, key, value))
    for holder, key, value in edits:
        editor.set(holder, key, value)
    return True
