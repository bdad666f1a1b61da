"""Scoring a trial, and deciding whether it goes on.

A trial is one or more attempts. An attempt takes allowed first steps until a reply does
anything else, and that reply is judged. The five scores are those of the first attempt; later
ones are repairs. A broken attempt at a call is never a correct silence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from whichtool.scoring.answer import judge
from whichtool.scoring.arguments import argument_faults
from whichtool.scoring.calls import Checked, call_in_text, check_call
from whichtool.scoring.feedback import NOT_A_CALL, error_result
from whichtool.text import literal, shorten
from whichtool.types.score import Fault, Score
from whichtool.types.suite import Case
from whichtool.types.tool import Tool, View
from whichtool.types.trial import Reply


@dataclass(frozen=True, slots=True)
class _Attempt:
    steps: int
    earlier: list[Checked]
    reply: Reply
    calls: list[Checked]
    only_first_steps: bool


def score_trial(case: Case, written: Sequence[Tool], view: View, replies: Sequence[Reply]) -> Score:
    attempts = list(_attempts(case, written, view, replies))
    first = _score(case, view, attempts[0])
    if len(attempts) == 1:
        return first
    forbidden = sum(len(_forbidden(case, attempt.calls)) for attempt in attempts)
    # A framework runs the valid calls of a turn, so the model may resend all or only the rest.
    kept: list[Checked] = []
    repaired = False
    for before, attempt in pairwise(attempts):
        kept += [checked for checked in before.calls if checked.valid]
        readings = (attempt, replace(attempt, calls=kept + attempt.calls))
        repaired = repaired or any(_score(case, view, each).passed for each in readings)
    return replace(first, repaired=repaired and not forbidden, forbidden=forbidden)


def follow_up(
    case: Case, written: Sequence[Tool], view: View, replies: Sequence[Reply], repair: int
) -> tuple[str, ...] | None:
    """What the last reply's calls are given back, or None when the trial is over."""
    if not case.allow and not repair:
        return None
    attempts = list(_attempts(case, written, view, replies))
    last = attempts[-1]
    if last.only_first_steps:
        if last.steps >= case.max_steps:
            return None
        return tuple(case.allow[checked.call.name] for checked in last.calls)
    invalid = any(not checked.valid for checked in last.calls)
    botched = not last.calls and _score(case, view, last).valid is False
    if len(attempts) > repair or not (invalid or botched):
        return None
    results = (
        case.allow.get(checked.call.name, "OK") if checked.valid else error_result(checked, view)
        for checked in last.calls
    )
    return tuple(results) or (NOT_A_CALL,)


def _attempts(
    case: Case, written: Sequence[Tool], view: View, replies: Sequence[Reply]
) -> Iterator[_Attempt]:
    earlier: list[Checked] = []
    steps = 0
    for number, reply in enumerate(replies, 1):
        steps += 1
        calls = [check_call(call, written, view) for call in reply.calls]
        goes_on = bool(calls) and reply.ending == "done"
        goes_on = goes_on and all(checked.valid and _allowed(case, checked) for checked in calls)
        if goes_on and steps < case.max_steps and number < len(replies):
            earlier += calls
        else:
            yield _Attempt(steps, earlier, reply, calls, goes_on)
            earlier, steps = [], 0


def _allowed(case: Case, checked: Checked) -> bool:
    name = checked.call.name
    if name not in case.allow or not checked.call.offered:
        return False
    return name not in case.forbid and name not in case.expected_tools()


def _forbidden(case: Case, calls: Sequence[Checked]) -> list[str]:
    return [c.call.name for c in calls if c.call.offered and c.call.name in case.forbid]


def _score(case: Case, view: View, attempt: _Attempt) -> Score:
    judged = [checked for checked in attempt.calls if not _allowed(case, checked)]
    first_steps = [checked for checked in attempt.calls if _allowed(case, checked)]
    judgements = [judge(case, answer, judged) for answer in case.expect]
    answer = min(range(len(judgements)), key=lambda index: judgements[index].distance)
    best = judgements[answer]

    broken = _broken_reply(case, view, attempt)
    bad_first_step = not all(checked.valid for checked in first_steps)
    name_ok = best.name_ok and not (broken and not judged)
    attempted = attempt.earlier + attempt.calls
    valid = as_shown = None
    if broken and (
        broken.code == "malformed_call" or (attempt.calls and broken.code != "max_steps")
    ):
        valid = as_shown = False
    elif attempted:
        valid = all(checked.valid for checked in attempted)
        as_shown = all(checked.valid_as_shown for checked in attempted)

    forbidden = _forbidden(case, attempt.calls)
    faults = [
        *(
            Fault("forbidden_call", f"called {name}, which is forbidden", name)
            for name in forbidden
        ),
        *([broken] if broken else []),
        *(fault for checked in attempt.calls if (fault := _unreadable(checked))),
        *(fault for checked in first_steps for fault in argument_faults(case, {}, checked, ())),
        *(() if (broken or bad_first_step) and not judged else best.name_faults),
        *best.argument_faults,
    ]
    passed = False not in (name_ok, best.args_ok, valid)
    return Score(
        name_ok=name_ok,
        args_ok=best.args_ok,
        valid=valid,
        valid_as_shown=as_shown,
        passed=passed,
        faults=() if passed else tuple(dict.fromkeys(faults))[:20],
        calls=tuple(checked.call for checked in judged),
        answer=answer,
        pairs=best.pairs,
        forbidden=len(forbidden),
        steps=attempt.steps,
    )


def _broken_reply(case: Case, view: View, attempt: _Attempt) -> Fault | None:
    reply = attempt.reply
    if reply.ending == "truncated":
        return Fault("truncated", "the reply was cut off at the token limit")
    if reply.ending == "refused":
        return Fault("refused", "the model refused, or the reply was filtered")
    if reply.ending == "malformed":
        return Fault("malformed_call", "the provider could not read the model's call")
    if attempt.only_first_steps and attempt.steps >= case.max_steps:
        return Fault("max_steps", f"still taking first steps after {case.max_steps} replies")
    if reply.calls:
        return None
    if not reply.text.strip():
        return Fault("empty_reply", "the reply has neither text nor a call")
    if call_in_text(reply.text, (tool.name for tool in view.tools)):
        return Fault("malformed_call", "a call was written as text")
    return None


def _unreadable(checked: Checked) -> Fault | None:
    call = checked.call
    if not call.name:
        return Fault("malformed_call", "a call has no name")
    if call.arguments is None:
        reason = f"{shorten(call.name)}: the arguments are not a JSON object: {shorten(call.raw)}"
        return Fault("malformed_call", reason, call.name)
    if not call.offered:
        return Fault("unknown_tool", f"no tool {literal(call.name)} was offered", call.name)
    return None
