"""Scoring one attempt at a step.

A reply that tries to make a call and fails never counts as a correct decision to make no call.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from whichtool.scoring.answer import match_answer
from whichtool.scoring.arguments import argument_faults
from whichtool.scoring.calls import CheckedCall
from whichtool.scoring.written_calls import call_in_text
from whichtool.types.score import CallPair, Fault, Score
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import Tool
from whichtool.types.trial import Reply
from whichtool.util.text import literal, plural, shorten
from whichtool.wire.messages import without_thinking

_MAX_FAULTS = 20
_ENDING_FAULTS = {
    "truncated": Fault("truncated", "the reply was cut off at the token limit"),
    "refused": Fault("refused", "the model refused, or the reply was filtered"),
    "malformed": Fault("malformed_call", "the provider could not read the model's call"),
}


@dataclass(frozen=True, slots=True)
class Attempt:
    """The replies that a model gave to one step, up to the one that is scored."""

    reply: Reply
    """The last reply."""
    calls: list[CheckedCall]
    earlier: list[CheckedCall]
    """The allowed first steps that earlier replies made."""
    out_of_replies: bool = False


def is_first_step(case: Case, checked: CheckedCall) -> bool:
    """Whether the case allows this call as preparation, such as a lookup, without expecting it."""
    name = checked.call.name
    if name not in case.allow or not checked.call.offered:
        return False
    return name not in case.forbid and name not in case.expected_tools()


def without_extra_calls(case: Case, calls: list[CheckedCall]) -> list[CheckedCall]:
    """Under `extra_calls: allow`, leave out the calls of tools that the case does not name.

    They are kept if an expected call is missing, as they show what was called in its place. A call
    that cannot be read is kept too, because it may have been meant for a forbidden tool.
    """
    if case.extra_calls == "forbid":
        return calls
    called = {checked.call.name for checked in calls if checked.call.offered}
    if not any(called.issuperset(call.tool for call in answer) for answer in case.expect):
        return calls
    named = {*case.expected_tools(), *case.forbid, *case.allow}
    return [c for c in calls if (c.hidden or c.call.name) in named or c.call.arguments is None]


def score_attempt(case: Case, tools: Callable[[], Sequence[Tool]], attempt: Attempt) -> Score:
    """Score against the closest acceptable answer.

    `tools` returns the tools that a call written as text might name. It is called only if needed.
    """
    scored = [checked for checked in attempt.calls if not is_first_step(case, checked)]
    first_steps = [checked for checked in attempt.calls if is_first_step(case, checked)]
    matches = [match_answer(case, answer, scored) for answer in case.expect]
    closest = min(range(len(matches)), key=lambda index: matches[index].distance)
    best = matches[closest]

    reply_fault = _reply_fault(case, tools, attempt)
    name_ok = best.name_ok and not (reply_fault and not scored)
    valid, valid_as_shown = _validity(attempt, reply_fault)
    passed = False not in (name_ok, best.args_ok, valid)

    forbidden = _forbidden_calls(case, attempt.calls)
    faults = [*forbidden, reply_fault, *map(_call_fault, attempt.calls)]
    for checked in first_steps:
        faults += argument_faults(case, {}, checked, ())
    # A broken reply or an invalid first step already explains why no call was made.
    if scored or (not reply_fault and all(checked.valid for checked in first_steps)):
        faults += (_with_other_answers(f, case, case.expect[closest]) for f in best.name_faults)
    faults += best.argument_faults
    if forbidden and case.extra_calls == "allow":  # "Expected no call" would be false.
        faults = [fault for fault in faults if fault and fault.code != "unwanted_call"]
    return Score(
        name_ok=name_ok,
        args_ok=best.args_ok,
        valid=valid,
        valid_as_shown=valid_as_shown,
        passed=passed,
        faults=() if passed else tuple(dict.fromkeys(filter(None, faults)))[:_MAX_FAULTS],
        calls=tuple(checked.call for checked in scored),
        answer=closest,
        pairs=best.pairs,
        forbidden=len(forbidden),
        wrong_calls=(
            *_wrong_calls(case, case.expect[closest], scored, best.pairs),
            *(checked.call.name for checked in first_steps if not checked.valid),
        ),
    )


def _with_other_answers(fault: Fault, case: Case, closest: Sequence[ExpectedCall]) -> Fault:
    """Add the other acceptable tools to a reason that names only those of the closest answer."""

    def tools(answer: Sequence[ExpectedCall]) -> str:
        return " and ".join(call.tool for call in answer) or "no call"

    others = [name for name in dict.fromkeys(map(tools, case.expect)) if name != tools(closest)]
    if not others:
        return fault
    return replace(fault, reason=f"{fault.reason} (also accepted: {shorten(' or '.join(others))})")


def _wrong_calls(
    case: Case,
    answer: Sequence[ExpectedCall],
    calls: Sequence[CheckedCall],
    pairs: Sequence[CallPair],
) -> list[str]:
    """The tools of the calls that were not expected, have wrong arguments, or came too early."""
    expected_as = {
        pair.actual: pair.expected
        for pair in pairs
        if pair.actual is not None and pair.expected is not None and not pair.wrong
        if calls[pair.actual].call.name == answer[pair.expected].tool
    }
    wrong, made = [], set[int]()
    for index, checked in enumerate(calls):
        position = expected_as.get(index)
        too_early = case.ordered and not made.issuperset(range(position or 0))
        if position is None or too_early or not checked.valid:
            wrong.append(checked.hidden or checked.call.name)
        if position is not None:
            made.add(position)
    return wrong


def _validity(attempt: Attempt, reply_fault: Fault | None) -> tuple[bool | None, bool | None]:
    """The scores `valid` and `valid_as_shown`. Both are None if no call was attempted."""
    code = reply_fault.code if reply_fault else None
    if code == "malformed_call" or (attempt.calls and code not in (None, "max_steps")):
        return False, False
    if not (calls := attempt.earlier + attempt.calls):
        return None, None
    return all(call.valid for call in calls), all(call.valid_as_shown for call in calls)


def _forbidden_calls(case: Case, calls: Sequence[CheckedCall]) -> list[Fault]:
    names = (checked.call.name if checked.call.offered else checked.hidden for checked in calls)
    return [
        Fault("forbidden_call", f"called {name}, which is forbidden", name)
        for name in names
        if name in case.forbid
    ]


def _reply_fault(case: Case, tools: Callable[[], Sequence[Tool]], attempt: Attempt) -> Fault | None:
    """A fault of the reply as a whole, whichever tools it calls."""
    reply = attempt.reply
    if reply.ending in _ENDING_FAULTS:
        return _ENDING_FAULTS[reply.ending]
    if attempt.out_of_replies:
        limit = plural(case.max_steps, "reply", "replies")
        return Fault("max_steps", f"only allowed first steps, and no answer, in {limit}")
    if reply.calls:
        return None
    text = without_thinking(reply.text)  # Runs stored by earlier releases may include thinking.
    if not text.strip():
        return Fault("empty_reply", "the reply has neither text nor a call")
    if call_in_text(text, tools()):
        return Fault("malformed_call", "a call was written as text")
    return None


def _call_fault(checked: CheckedCall) -> Fault | None:
    """The fault of a call that cannot be run at all."""
    call = checked.call
    if not call.name:
        return Fault("malformed_call", "a call has no name")
    if call.arguments is None:
        reason = f"{shorten(call.name)}: the arguments are not a JSON object: {shorten(call.raw)}"
        return Fault("malformed_call", reason, call.name)
    if checked.is_skill:
        reason = f"the skill {literal(call.name)} was called as a tool, not through activate_skill"
        return Fault("unknown_tool", reason, call.name)
    if not call.offered:
        return Fault("unknown_tool", f"no tool {literal(call.name)} was offered", call.name)
    return None
