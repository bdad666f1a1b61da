"""Reading what a case expects: one answer, or several steps with the results between them."""

import math
from itertools import chain, product, zip_longest

from whichtool.loading.expectations import CallReader
from whichtool.loading.history import result_text
from whichtool.types.files import CaseEntry, ExpectationEntry, StepEntry
from whichtool.types.suite import Answers, Step
from whichtool.util.document import Where
from whichtool.util.text import plural

MAX_STEPS = 50
MAX_PATHS = 1000


def read_expectation(
    entry: CaseEntry, reader: CallReader, where: Where, well_formed: bool
) -> tuple[Answers, tuple[Step, ...]]:
    """Return `Case.expect` and `Case.steps`. Missing keys are reported only if `well_formed`."""
    given, at = entry.model_fields_set, [*where, "steps"]
    if "steps" not in given:
        return _answers(entry, reader, where, well_formed), ()
    if given & {"expect", "expect_any"}:
        reader.error(at, "a case cannot have both `steps` and `expect`. Move `expect` into a step.")
    if not 0 < len(entry.steps) <= MAX_STEPS:
        reader.error(at, f"`steps` takes 1 to {MAX_STEPS} steps, each with its `expect`.")
        return ((),), ()
    steps = []
    for index, step_entry in enumerate(entry.steps):
        expect = _answers(step_entry, reader, [*at, index], well_formed) or ((),)
        if well_formed and step_entry.model_fields_set & {"expect", "expect_any"}:
            is_last = step_entry is entry.steps[-1]
            for key, fault in _faults(step_entry, expect, is_last):
                reader.error([*at, index, *key], fault)
        results = [
            result_text(result, reader.doc, [*at, index, "results", number])
            for number, result in enumerate(step_entry.results)
        ]
        if "result" in step_entry.model_fields_set:
            results = [result_text(step_entry.result, reader.doc, [*at, index, "result"])]
        steps.append(Step(expect=expect, results=tuple(results), user=step_entry.user))
    if (paths := math.prod(len(step.expect) for step in steps)) > MAX_PATHS:
        message = f"`expect_any` creates {paths:,} branches in these steps, and the limit is"
        reader.error(at, f"{message} {MAX_PATHS:,}. Use `$one_of` for values, or split the case.")
        return ((),), ()
    combinations = product(*(step.expect for step in steps))
    return tuple(tuple(chain(*combination)) for combination in combinations), tuple(steps)


def _answers(
    entry: ExpectationEntry, reader: CallReader, where: Where, well_formed: bool
) -> Answers:
    given, at = entry.model_fields_set, [*where, "expect_any"]
    noun = "step" if isinstance(entry, StepEntry) else "case"
    if {"expect", "expect_any"} <= given:
        reader.error(at, f"a {noun} cannot have both `expect` and `expect_any`. Remove one.")
    elif well_formed and "expect_any" in given and not entry.expect_any:
        reader.error(at, "`expect_any` is empty. For no call, write `expect: []`.")
    elif well_formed and not given & {"expect", "expect_any"}:
        reader.error(where, f"the {noun} has no `expect`. Add the calls, or `expect: []` for none.")
    answers = [([*at, index], answer) for index, answer in enumerate(entry.expect_any)]
    return tuple(
        tuple(reader.call(call, [*place, index]) for index, call in enumerate(answer))
        for place, answer in answers or [([*where, "expect"], entry.expect)]
    )


def _faults(step: StepEntry, expect: Answers, is_last: bool) -> list[tuple[list[str], str]]:
    """The reasons why a step cannot be run as written, each with the key at fault."""
    given = sorted(step.model_fields_set & {"result", "results"})
    calls, allows_no_call = max(map(len, expect)), not all(expect)
    rules: tuple[tuple[object, list[str], str], ...] = (
        (
            len(given) > 1,
            ["results"],
            "a step cannot have both `result` and `results`. Remove one.",
        ),
        (
            given and not calls,
            given[:1],
            "this step expects no call, so it cannot have a result. For the user's next message, "
            "use `user`.",
        ),
        (
            calls and not given and not is_last,
            [],
            "this step has no `result`. Add what its call returns.",
        ),
        (
            calls > 1 and given == ["result"] and len({c.tool for c in max(expect, key=len)}) > 1,
            ["result"],
            f"this step expects {calls} calls. Give `results`, a list with one for each.",
        ),
        (
            calls and given == ["results"] and len(step.results) != calls,
            ["results"],
            f"`results` has {plural(len(step.results), 'entry', 'entries')} for "
            f"{plural(calls, 'call')}. Give one for each, or use `result` for a single call.",
        ),
        (
            given == ["results"]
            and any(len({c.tool for c in nth if c}) > 1 for nth in zip_longest(*expect)),
            ["results"],
            "`results` are matched to calls by position, so list the calls of each answer in the "
            "same order.",
        ),
        (
            step.user and is_last,
            ["user"],
            "nothing follows the last step, so `user` is never sent. Add a step, or remove it.",
        ),
        (
            step.user and not allows_no_call and not is_last,
            ["user"],
            "a step that expects a call takes `result`, not `user`. Put `user` on a following "
            "step with `expect: []`.",
        ),
        (
            allows_no_call and not step.user.strip() and not is_last,
            [],
            "this step expects no call, and has no `user`. Add the user's next message.",
        ),
    )
    return [(key, fault) for is_wrong, key, fault in rules if is_wrong]
