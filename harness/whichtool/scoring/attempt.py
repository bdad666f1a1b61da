"""Scoring one attempt at an answer. A broken attempt at a call is never a correct silence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from whichtool.scoring.answer import judge_answer
from whichtool.scoring.arguments import argument_faults
from whichtool.scoring.calls import Checked
from whichtool.scoring.written_calls import call_in_text
from whichtool.types.score import Fault, Score
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import Reply
from whichtool.util.text import literal, plural, shorten
from whichtool.wire.messages import without_thinking


@dataclass(frozen=True, slots=True)
class Attempt:
    reply: Reply
    """The last one."""
    calls: list[Checked]
    earlier: list[Checked]
    """The allowed first steps that came before."""
    out_of_replies: bool = False


def is_first_step(case: Case, checked: Checked) -> bool:
    name = checked.call.name
    if name not in case.allow or not checked.call.offered:
        return False
    return name not in case.forbid and name not in case.expected_tools()


def score_attempt(case: Case, tools: Callable[[], Sequence[Tool]], attempt: Attempt) -> Score:
    """`tools` gives those that a call written as text might name."""
    judged = [checked for checked in attempt.calls if not is_first_step(case, checked)]
    first_steps = [checked for checked in attempt.calls if is_first_step(case, checked)]
    judgements = [judge_answer(case, answer, judged) for answer in case.expect]
    answer = min(range(len(judgements)), key=lambda index: judgements[index].distance)
    best = judgements[answer]

    broken = _broken_reply(case, tools, attempt)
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

    meant = (c.call.name if c.call.offered else c.hidden for c in attempt.calls)
    forbidden = [name for name in meant if name in case.forbid]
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
    )


def _broken_reply(
    case: Case, tools: Callable[[], Sequence[Tool]], attempt: Attempt
) -> Fault | None:
    reply = attempt.reply
    if reply.ending == "truncated":
        return Fault("truncated", "the reply was cut off at the token limit")
    if reply.ending == "refused":
        return Fault("refused", "the model refused, or the reply was filtered")
    if reply.ending == "malformed":
        return Fault("malformed_call", "the provider could not read the model's call")
    if attempt.out_of_replies:
        return Fault(
            "max_steps",
            f"still taking first steps after {plural(case.max_steps, 'reply', 'replies')}",
        )
    if reply.calls:
        return None
    text = without_thinking(reply.text)  # a run of an earlier release may still hold it
    if not text.strip():
        return Fault("empty_reply", "the reply has neither text nor a call")
    if call_in_text(text, tools()):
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
