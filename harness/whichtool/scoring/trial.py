"""The one loop over a case's steps. The runner feeds it new replies, and the scorer stored ones.

A plain case is one step. An attempt at a step takes allowed first steps, and with `steps:` also
part of the expected calls, until a reply does anything else. That reply is judged. The scores
are those of the first attempts, up to the first that fails; what follows it is repair.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from whichtool.scoring.answer import partly_right
from whichtool.scoring.attempt import Attempt, is_first_step, score_attempt
from whichtool.scoring.calls import Checked, check_call
from whichtool.scoring.feedback import NOT_A_CALL, error_result
from whichtool.scoring.steps import joined, with_found
from whichtool.types.score import Fault, Pair, Score
from whichtool.types.suite import Case, Step
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply
from whichtool.types.view import View
from whichtool.variants.visible_tools import SEARCH_TOOL, VisibleTools

Feedback = tuple[str, ...]
"""A result for each call of a reply. For a reply without calls, the user's next message."""

_UNREACHED = Fault("no_call", "the conversation ends before this step")


def score_trial(case: Case, written: Sequence[Tool], view: View, replies: Sequence[Reply]) -> Score:
    return TrialScorer(case, written, VisibleTools(view, case)).score(replies)


class TrialScorer:
    """Follows one trial, reply by reply."""

    def __init__(
        self, case: Case, written: Sequence[Tool], shelf: VisibleTools, repairs: float = math.inf
    ) -> None:
        if shelf.view.search:  # a search is neither required nor penalised
            case = case.model_copy(update={"allow": case.allow | {SEARCH_TOOL.name: ""}})
        self._whole, self._written, self._shelf, self._repairs = case, written, shelf, repairs
        self._steps = case.steps or (Step(expect=case.expect),)
        self._passed = self._forbidden = 0
        self._step_of: list[int] = []
        self._scores: list[Score] = []
        self._failed_at: int | None = None
        """How many replies there had been when an attempt first failed."""
        self._start_step()

    def _start_step(self) -> None:
        self._step = self._steps[self._passed]
        self._case = self._whole
        if self._whole.steps:
            # A tool is forbidden at every step but those that expect it.
            wanted = {call.tool for answer in self._step.expect for call in answer}
            forbid = tuple(name for name in self._whole.forbid if name not in wanted)
            changes = {"expect": self._step.expect, "forbid": forbid}
            self._case = self._whole.model_copy(update=changes)
        self._repairs_left = self._repairs
        self._kept: list[Checked] = []
        self._start_attempt()

    def _start_attempt(self) -> None:
        self._first_steps: list[Checked] = []
        self._made: list[Checked] = []
        self._idle_replies = self._searches = 0
        self._unfinished: Attempt | None = None

    def take(self, reply: Reply) -> Feedback | None:
        """What the model is told next, or None when the trial is over."""
        self._step_of.append(self._passed + 1)
        case = self._case
        calls = list(map(self._checked, reply.calls))
        attempt = Attempt(reply, self._made + calls, self._first_steps)
        if calls and reply.ending == "done" and all(checked.valid for checked in calls):
            required = [checked for checked in calls if not is_first_step(case, checked)]
            only_searches = all(map(self._is_search, calls))
            self._searches += only_searches
            self._idle_replies += not required and not only_searches
            if self._idle_replies >= case.max_steps or self._searches > case.most_searches:
                attempt = replace(attempt, out_of_replies=True)
            elif (pairing := self._so_far(required)) is not None:
                self._unfinished = attempt
                self._made = self._made + required
                self._first_steps = self._first_steps + [c for c in calls if c not in required]
                return self._results(calls, *pairing)
        return self._finish(attempt, calls)

    def _checked(self, call: Call) -> Checked:
        checked, whole = check_call(call, self._written, self._shelf.view), self._shelf.whole
        if not checked.call.offered and any(tool.name == call.name for tool in whole.tools):
            return replace(checked, hidden=whole.written_name(checked.call.name))
        return checked

    def _is_search(self, checked: Checked) -> bool:
        return bool(self._shelf.view.search) and checked.call.name == SEARCH_TOOL.name

    def _readings(self, calls: list[Checked]) -> list[list[Checked]]:
        """A framework runs the valid calls of a turn, so a repair may resend all or the rest."""
        return [calls, self._kept + calls] if self._kept else [calls]

    def _so_far(self, required: list[Checked]) -> tuple[list[Checked], Sequence[Pair]] | None:
        """The calls and their pairs, if the attempt is right so far and not yet complete."""
        if not required:
            return [], ()
        # Calls that could have been made together must be, unless the case has steps.
        if not self._whole.steps and not (
            self._shelf.view.search and self._shelf.lacks(self._step)
        ):
            return None
        found = [(c, partly_right(self._case, c)) for c in self._readings(self._made + required)]
        if any(each and each.name_ok for _, each in found):
            return None
        return next(((calls, each.pairs) for calls, each in found if each), None)

    def _finish(self, attempt: Attempt, calls: list[Checked]) -> Feedback | None:
        case, readings = self._case, self._readings(attempt.calls)
        scores = [
            score_attempt(case, self._every_tool, replace(attempt, calls=c)) for c in readings
        ]
        best = max(range(len(scores)), key=lambda index: scores[index].passed)
        judged = [checked for checked in readings[best] if not is_first_step(case, checked)]
        score = scores[best]
        self._forbidden += scores[0].forbidden
        if self._failed_at is None:
            self._scores.append(with_found(score, self._shelf, self._steps, self._passed))
            self._failed_at = None if score.passed else len(self._step_of)
        self._start_attempt()

        if score.passed:
            self._passed += 1
            if self._passed == len(self._steps):
                return None
            feedback = self._results(calls, judged, score.pairs) or (self._step.user,)
            self._start_step()
            return feedback
        invalid = any(not checked.valid for checked in calls) if calls else score.valid is False
        if not invalid or self._repairs_left <= 0:
            return None
        self._repairs_left -= 1
        self._kept += [c for c in attempt.calls if c.valid and not is_first_step(case, c)]
        return self._results(calls, judged, score.pairs) or (NOT_A_CALL,)

    def _results(
        self, calls: list[Checked], judged: list[Checked], pairs: Sequence[Pair]
    ) -> Feedback:
        """`pairs` index `judged`. Only a right call gets the result that its step holds."""
        wanted = self._case.expected_tools()
        right = {
            id(judged[pair.actual]): self._step.result(pair.expected)
            for pair in (pairs if self._step.results else ())
            if pair.actual is not None and pair.expected is not None and not pair.wrong
            if judged[pair.actual].call.name in wanted
        }
        return tuple(
            right[id(c)] if id(c) in right and c.valid else self._usual_result(c) for c in calls
        )

    def _every_tool(self) -> list[Tool]:
        """A call written as text is one whether or not its tool is shown, and by that name."""
        return [*self._shelf.view.tools, *self._shelf.whole.tools, *self._written]

    def _usual_result(self, checked: Checked) -> str:
        call = checked.call
        if not checked.valid:
            return error_result(checked, self._shelf.view)
        if self._is_search(checked) and call.arguments:
            return self._shelf.search(call.arguments["query"])
        return self._case.allow.get(call.name, "OK")

    def score(self, replies: Sequence[Reply]) -> Score:
        """Of a whole trial. Recorded replies may end before it does, or go on after it."""
        for reply in replies:
            if self.take(reply) is None:
                break
        if self._unfinished:
            self._finish(self._unfinished, [])
        if self._failed_at is None and self._passed < len(self._steps):
            self._scores.append(Score(False, None, None, None, False, (_UNREACHED,)))
        score = self._scores[0]
        if self._whole.steps:
            score = replace(joined(self._steps, self._scores), step_of=tuple(self._step_of))
        first_attempt = self._failed_at or len(self._step_of)
        recovered = self._passed == len(self._steps) and not self._forbidden
        repaired = recovered if len(self._step_of) > first_attempt else None
        return replace(score, forbidden=self._forbidden, steps=first_attempt, repaired=repaired)
