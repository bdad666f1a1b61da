"""Matching a list of calls against one acceptable answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from whichtool.scoring.arguments import argument_faults, mismatches
from whichtool.scoring.assignment import assign
from whichtool.scoring.calls import CheckedCall
from whichtool.scoring.matchers import Comparer, Mismatch
from whichtool.types.score import CallPair, Fault
from whichtool.types.suite import Case, ExpectedCall
from whichtool.util.text import shorten


@dataclass(frozen=True, slots=True)
class AnswerMatch:
    """How a list of calls compares with one acceptable answer."""

    name_ok: bool
    args_ok: bool | None
    pairs: tuple[CallPair, ...]
    name_faults: tuple[Fault, ...]
    argument_faults: tuple[Fault, ...]
    unpaired: int

    @property
    def distance(self) -> tuple[bool, bool, int, int]:
        """Lower is closer. Among right answers, one that checks arguments is the closest."""
        wrong_args = self.name_ok and self.args_ok is False
        faults = len(self.argument_faults) - bool(self.args_ok)
        return not self.name_ok, wrong_args, self.unpaired, faults


def match_answer(
    case: Case, answer: Sequence[ExpectedCall], calls: Sequence[CheckedCall]
) -> AnswerMatch:
    """Pair the calls with the expected ones, and collect the faults in names and arguments."""
    wanted = [expected.tool for expected in answer]
    called = [checked.call.name if checked.call.offered else None for checked in calls]
    matched = _pair_calls(case, answer, calls, in_order=case.ordered and wanted == called)
    missing = [row for row in range(len(answer)) if row not in matched]
    extra = sorted(set(range(len(calls))).difference(matched.values()))

    pairs: list[CallPair] = []
    faults: list[Fault] = []
    all_match = True
    for row, column in sorted(matched.items()):
        call_mismatches = _strict_mismatches(case, answer[row], calls[column])
        all_match = all_match and not call_mismatches
        call_faults = argument_faults(case, answer[row].args or {}, calls[column], call_mismatches)
        faults += call_faults
        at_fault = dict.fromkeys(
            fault.argument for fault in call_faults if fault.argument is not None
        )
        pairs.append(CallPair(row, column, tuple(at_fault)))
    # A missing call and an extra one are paired as one call to the wrong tool.
    substitutions = min(len(missing), len(extra))
    pairs += [CallPair(row, column) for row, column in zip(missing, extra, strict=False)]
    pairs += [CallPair(row, None) for row in missing[substitutions:]]
    pairs += [CallPair(None, column) for column in extra[substitutions:]]

    name_faults = _name_faults(
        [wanted[row] for row in missing], [calls[column].call.name for column in extra], matched
    )
    if not name_faults and case.ordered and wanted != called:
        order = f"expected {_join_names(wanted)} in that order, got {_join_names(called)}"
        name_faults = [Fault("wrong_tool", order)]
    checks_args = any(expected.args is not None for expected in answer)
    args_ok = (not name_faults and all_match) if checks_args else None
    unpaired = len(missing) + len(extra) - substitutions
    return AnswerMatch(
        not name_faults, args_ok, tuple(pairs), tuple(name_faults), tuple(faults), unpaired
    )


def partial_match(case: Case, calls: Sequence[CheckedCall]) -> AnswerMatch | None:
    """The best match in which no call is wrong, though some may be missing. None if none is so.

    Its `name_ok` says whether the calls complete the answer.
    """
    matches = []
    for answer in case.expect:
        match = match_answer(case, answer[: len(calls)] if case.ordered else answer, calls)
        if not match.argument_faults and all(f.code == "missing_call" for f in match.name_faults):
            matches.append(replace(match, name_ok=len(calls) == len(answer)))
    return max(matches, key=lambda match: match.name_ok, default=None)


def _strict_mismatches(case: Case, expected: ExpectedCall, checked: CheckedCall) -> list[Mismatch]:
    """A null that strict mode may have forced counts as omitted, unless null is expected."""
    return [
        wrong
        for wrong in mismatches(case, expected, checked)
        if wrong.path not in checked.nulls
        or not Comparer({}, case.strings, {}).matches(wrong.expected, None)
    ]


def _pair_calls(
    case: Case, answer: Sequence[ExpectedCall], calls: Sequence[CheckedCall], in_order: bool
) -> dict[int, int]:
    """Map expected calls to actual calls of the same tool, by index, with the fewest mismatches."""
    if in_order:
        return {index: index for index in range(len(answer))}
    matched = {}
    for tool in dict.fromkeys(expected.tool for expected in answer):
        rows = [index for index, expected in enumerate(answer) if expected.tool == tool]
        columns = [i for i, c in enumerate(calls) if c.call.offered and c.call.name == tool]
        if len(rows) == len(columns) == 1:
            matched[rows[0]] = columns[0]
            continue
        # Among equally good pairings, prefer the one that covers the most expected arguments.
        weight = 1 + sum(len(answer[row].args or ()) for row in rows)
        costs = [
            [
                weight * len(_strict_mismatches(case, answer[r], calls[c]))
                - len(answer[r].args or ())
                for c in columns
            ]
            for r in rows
        ]
        matched |= {rows[row]: columns[column] for row, column in assign(costs)}
    return matched


def _name_faults(missing: list[str], extra: list[str], matched: dict[int, int]) -> list[Fault]:
    # A name that was right but not offered would read "expected a, got a".
    extra_names = [f"{name} (not offered)" if name in missing else name for name in extra]
    lacking, surplus = _join_names(missing), _join_names(extra_names)
    if missing and extra:
        return [Fault("wrong_tool", f"expected {lacking}, got {surplus}", missing[0])]
    if missing and matched:
        return [Fault("missing_call", f"a call to {lacking} is missing", missing[0])]
    if missing:
        return [Fault("no_call", f"expected {lacking}, got no call", missing[0])]
    if extra and matched:
        return [Fault("extra_call", f"also called {surplus}, which was not expected", extra[0])]
    if extra:
        return [Fault("unwanted_call", f"expected no call, got {surplus}", extra[0])]
    return []


def _join_names(names: Sequence[str | None]) -> str:
    return shorten(", ".join(name or "a call without a name" for name in names))
