"""Works out what a decision changes in a case, and makes that change in the text of its suite."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from whichtool.features.cases.review.items import Decision
from whichtool.features.cases.suite import CONFLICT
from whichtool.loading.expected_values import accepted_value, escape_key
from whichtool.schemas.walk import MISSING
from whichtool.scoring.assignment import assign
from whichtool.scoring.matchers import Comparer, as_expected, matcher_of, unescape
from whichtool.scoring.steps import closest_answers
from whichtool.types.base import Json
from whichtool.types.score import Score
from whichtool.types.suite import UNREVIEWED, Answers, Case, ExpectedCall
from whichtool.util.editing import Editor, TextSpan
from whichtool.util.text import digest

ACCEPTED_FROM = "accepted-from:"
_ABSENT = {"$absent": True}


class EditRefused(Exception):
    """A decision cannot be applied. The message gives the reason."""


@dataclass(frozen=True)
class CaseEdit:
    tags: tuple[str, ...]
    step: int
    """The index of the step that changes, which is 0 for a case without steps."""
    old: Answers
    new: Answers


def answers_at(case: Case, step: int) -> Answers:
    return case.steps[step].expect if case.steps else case.expect


def change_for(decision: Decision, case: Case, score: Score | None, schemas: Json) -> CaseEdit:
    """Work out what the decision changes.

    `case` is the case as the file has it now, with its `check` set. `score` is the score of the
    accepted answer.
    """
    answer = decision.answer
    removed_tags = (UNREVIEWED, CONFLICT) if UNREVIEWED in case.tags else ()
    tags = [tag for tag in case.tags if tag not in removed_tags]
    tags += [ACCEPTED_FROM + model for model in answer.models] if answer else []
    step = (answer.step or 1) - 1 if answer else 0
    old = new = answers_at(case, step)
    if answer and score and not answer.passed:
        closest = old[closest_answers(case, score)[step]]
        new_calls = _expected_calls(score, len(score.calls) - len(answer.calls), case, schemas)
        is_last = step + 1 >= len(case.steps)
        if not is_last and [call.tool for call in closest] != [call.tool for call in new_calls]:
            raise EditRefused(
                f"step {step + 1} would then call other tools, and the later steps build on its "
                "result. Edit it by hand"
            )
        new = (new_calls,) if decision.action == "accept" else (*old, new_calls)
    return CaseEdit(tuple(dict.fromkeys(tags)), step, old, new)


def _expected_calls(
    score: Score, start: int, case: Case, schemas: Json
) -> tuple[ExpectedCall, ...]:
    """Turn the model's calls, from index `start` on, into expectations.

    Every part of the old expectation that a call already meets is kept.
    """
    expected = case.expect[score.answer]
    by_name_only = bool(expected) and all(call.args is None for call in expected)
    pairs = {pair.actual: pair for pair in score.pairs}
    new_calls = []
    for index, call in list(enumerate(score.calls))[start:]:
        schema, pair = schemas[call.name], pairs[index]
        position, arguments = pair.expected, call.arguments or {}
        if position is None or expected[position].tool != call.name:
            position = None
            args = None if by_name_only else _accepted_args(arguments, schema) or None
        elif (args := expected[position].args) is not None:
            args = _corrected_args(args, arguments, pair.wrong, schema, case)
        new_calls.append((position, ExpectedCall(tool=call.name, args=args)))
    if not case.ordered and all(position is not None for position, _ in new_calls):
        # Keep the old order, because a step's results are listed in it.
        new_calls.sort(key=lambda entry: entry[0] or 0)
    return tuple(call for _, call in new_calls)


def _accepted_args(arguments: Json, schema: Json) -> Json:
    return {escape_key(key): accepted_value(value, key, schema) for key, value in arguments.items()}


def _corrected_args(
    expected: Json, arguments: Json, wrong: Iterable[str], schema: Json, case: Case
) -> Json:
    """Return `expected` with the arguments named in `wrong` changed to match `arguments`."""
    comparer = Comparer(
        schema, case.strings, schema, check=lambda name, value, _: case.check(name, value)
    )
    accepted, corrected = _accepted_args(arguments, schema), dict(expected)
    for name in wrong:
        key, actual = escape_key(name), arguments.get(name)
        if isinstance(actual, list | dict) and key in corrected:
            corrected[key] = _corrected_value(corrected[key], actual, comparer.at(name))
        else:
            corrected[key] = accepted.get(key, _ABSENT)
    return corrected


def _corrected_value(expected: Any, actual: Any, comparer: Comparer) -> Any:
    """Return an expectation that `actual` meets, keeping each part of `expected` that it met."""
    if comparer.matches(expected, actual):
        return expected
    matcher = matcher_of(expected)
    if matcher == "$optional":
        return _corrected_value(expected[matcher], actual, comparer)
    if isinstance(actual, dict) and isinstance(expected, dict) and not matcher:
        return _corrected_object(expected, actual, comparer)
    items = expected[matcher] if matcher in ("$unordered", "$contains") else expected
    if not (isinstance(actual, list) and isinstance(items, list)):
        return as_expected(actual)
    corrected = _corrected_list(items, actual, comparer, any_order=bool(matcher))
    return {matcher: corrected} if matcher == "$unordered" else corrected


def _corrected_object(expected: Json, actual: Json, comparer: Comparer) -> Any:
    corrected = as_expected(actual)
    for key, old in expected.items():
        inner, value = comparer.at(unescape(key)), actual.get(unescape(key), MISSING)
        if value is not MISSING or inner.matches(old, value):
            corrected[key] = _corrected_value(old, value, inner)
    return corrected


def _corrected_list(
    expected: list[Any], actual: list[Any], comparer: Comparer, any_order: bool
) -> Any:
    pairs = [(index, index) for index in range(len(actual))]
    if any_order or len(expected) != len(actual):
        costs = [
            [not comparer.at(index).matches(old, value) for old in expected]
            for index, value in enumerate(actual)
        ]
        pairs = assign(costs)
    corrected = as_expected(actual)
    for index, old_index in pairs:
        corrected[index] = _corrected_value(expected[old_index], actual[index], comparer.at(index))
    return corrected


def write_change(editor: Editor, span: TextSpan, case: Case, change: CaseEdit) -> None:
    """Record the change in the editor. `span` is where the case is in the text."""
    if span.members is None:
        raise EditRefused("it is a YAML alias of another case. Edit it by hand")
    if change.new is not change.old:
        parent = _item_span(_value_span(span, "steps"), change.step) if case.steps else span
        if parent is None or parent.members is None:
            raise EditRefused("its steps come from a YAML alias or merge. Edit it by hand")
        _write_answers(editor, parent, change)
    if change.tags != case.tags:
        if change.tags or "<<" in span.members or "tags" not in span.members:
            editor.set(span, "tags", list(change.tags))
        else:
            editor.remove(span, "tags")


def _value_span(parent: TextSpan | None, key: str) -> TextSpan | None:
    pair = (parent.members or {}).get(key) if parent else None
    return pair[1] if pair else None


def _item_span(parent: TextSpan | None, index: int) -> TextSpan | None:
    return parent.items[index] if parent and parent.items else None


def _as_suite_data(answer: tuple[ExpectedCall, ...]) -> list[object]:
    return [
        call.tool if call.args is None else {"tool": call.tool, "args": call.args}
        for call in answer
    ]


def _write_answers(editor: Editor, parent: TextSpan, change: CaseEdit) -> None:
    expect, expect_any = _value_span(parent, "expect"), _value_span(parent, "expect_any")
    added = _as_suite_data(change.new[-1])
    if len(change.new) == 1:
        if expect_any or not _write_arguments(editor, expect, change.old[0], change.new[0]):
            editor.set(parent, "expect", added, "expect_any" if expect_any else None)
    elif expect:
        editor.wrap_in_list(parent, "expect", "expect_any", added)
    elif expect_any and expect_any.items:
        editor.append(expect_any, added)
    else:
        editor.set(parent, "expect_any", list(map(_as_suite_data, change.new)))


def _write_arguments(
    editor: Editor,
    span: TextSpan | None,
    old: tuple[ExpectedCall, ...],
    new: tuple[ExpectedCall, ...],
) -> bool:
    """Edit only the arguments that differ, and return whether that was possible.

    It is possible if the tools are the same, and the text spells out the arguments that change.
    """
    if not span or [call.tool for call in old] != [call.tool for call in new]:
        return False
    edits = []
    for before, after, call in zip(old, new, span.items or [span] * len(old), strict=True):
        args, old_args = _value_span(call, "args"), before.args or {}
        for key, value in (after.args or {}).items():
            if key not in old_args or digest(old_args[key]) != digest(
                value
            ):  # In Python, True == 1.
                if not args or args.members is None:
                    return False
                edits.append((args, key, value))
    for parent, key, value in edits:
        editor.set(parent, key, value)
    return True
