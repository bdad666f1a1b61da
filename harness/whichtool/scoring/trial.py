"""The state machine that follows a trial through its case's steps.

The engine feeds it new replies to learn what to send next, and stored replies to score them, so
both always agree. A plain case has one step. An attempt at a step continues while the replies make
allowed first steps or, with `steps:`, some of the expected calls. The first reply that does
anything else is scored. A trial's score comes from the first attempt at each step, up to the first
attempt that fails. Any later replies are repair attempts.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from whichtool.scoring.answer import partial_match
from whichtool.scoring.attempt import Attempt, is_first_step, score_attempt, without_extra_calls
from whichtool.scoring.calls import NOT_A_CALL, CheckedCall, check_call, error_result
from whichtool.scoring.risk import marked_risky, writers_among
from whichtool.scoring.steps import combine_steps, with_found
from whichtool.types.score import CallPair, Fault, Score
from whichtool.types.suite import Case, Step
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply
from whichtool.util.errors import CheckError
from whichtool.variants.skills import with_skill_catalogue
from whichtool.variants.visible_tools import SEARCH_TOOL, VisibleTools

Feedback = tuple[str, ...]
"""A tool result for each call of a reply. For a reply without calls, the user's next message."""

_UNREACHED = Fault("no_call", "the conversation ends before this step")


class TrialScorer:
    """Follows one trial, reply by reply. `repairs` limits the repair attempts at each step."""

    def __init__(
        self, case: Case, written: Sequence[Tool], visible: VisibleTools, repairs: float = math.inf
    ) -> None:
        if visible.view.search:  # a search is neither required nor penalised
            case = case.model_copy(update={"allow": case.allow | {SEARCH_TOOL.name: ""}})
        self._case, self._written, self._visible, self._repairs = case, written, visible, repairs
        self._steps = case.steps or (Step(expect=case.expect),)
        self._steps_passed = self._forbidden = 0
        self._wrong_calls: list[str] = []
        self._step_of: list[int] = []
        """For each reply so far, the number of its step."""
        self._scores: list[Score] = []
        self._failed_at: int | None = None
        """The number of replies up to and including the first failed attempt."""
        self._start_step()

    def _start_step(self) -> None:
        self._step = self._steps[self._steps_passed]
        self._step_case = self._case
        if self._case.steps:
            # A tool is forbidden at every step but those that expect it.
            wanted = {call.tool for answer in self._step.expect for call in answer}
            forbid = tuple(name for name in self._case.forbid if name not in wanted)
            changes = {"expect": self._step.expect, "forbid": forbid}
            self._step_case = self._case.model_copy(update=changes)
        self._repairs_left = self._repairs
        self._kept_calls: list[CheckedCall] = []
        """The valid calls of this step's failed attempts, which a repair need not repeat."""
        self._start_attempt()

    def _start_attempt(self) -> None:
        self._first_steps: list[CheckedCall] = []
        self._made_calls: list[CheckedCall] = []
        """The expected calls that this attempt has made so far."""
        self._idle_replies = self._searches = 0
        self._unfinished: Attempt | None = None

    def take(self, reply: Reply) -> Feedback | None:
        """Process a reply. Returns what to send to the model next, or None at the trial's end."""
        self._step_of.append(self._steps_passed + 1)
        case = self._step_case
        calls = list(map(self._check_call, reply.calls))
        attempt = Attempt(reply, self._made_calls + calls, self._first_steps)
        if calls and reply.ending == "done" and all(checked.valid for checked in calls):
            required = [checked for checked in calls if not is_first_step(case, checked)]
            only_searches = all(map(self._is_search, calls))
            self._searches += only_searches
            self._idle_replies += not required and not only_searches
            if self._idle_replies >= case.max_steps or self._searches > case.max_searches:
                attempt = replace(attempt, out_of_replies=True)
            elif (pairing := self._partial_progress(required)) is not None:
                self._unfinished = attempt
                self._made_calls = self._made_calls + required
                self._first_steps = self._first_steps + [c for c in calls if c not in required]
                return self._tool_results(calls, *pairing)
        return self._finish(attempt, calls)

    def _check_call(self, call: Call) -> CheckedCall:
        checked, whole = check_call(call, self._written, self._visible.view), self._visible.whole
        if not checked.call.offered and any(tool.name == checked.call.name for tool in whole.tools):
            return replace(checked, hidden=whole.written_name(checked.call.name))
        return checked

    def _is_search(self, checked: CheckedCall) -> bool:
        return bool(self._visible.view.search) and checked.call.name == SEARCH_TOOL.name

    def _readings(self, calls: list[CheckedCall]) -> list[list[CheckedCall]]:
        """The lists of calls that an attempt may stand for.

        Agent frameworks run the valid calls of a turn, so a repair may resend all of the calls or
        only the invalid ones.
        """
        return [calls, self._kept_calls + calls] if self._kept_calls else [calls]

    def _partial_progress(
        self, required: list[CheckedCall]
    ) -> tuple[list[CheckedCall], Sequence[CallPair]] | None:
        """The calls and their pairs, if the attempt is right so far but not yet complete."""
        if not required:
            return [], ()
        # Without `steps:`, all calls must come in one reply, unless a tool is still to be found.
        must_search = self._visible.view.search and self._visible.hidden_tools(self._step)
        if not (self._case.steps or must_search):
            return None
        readings = self._readings(self._made_calls + required)
        matches = [(calls, partial_match(self._step_case, calls)) for calls in readings]
        if any(match and match.name_ok for _, match in matches):
            return None
        return next(((calls, match.pairs) for calls, match in matches if match), None)

    def _finish(self, attempt: Attempt, calls: list[CheckedCall]) -> Feedback | None:
        """Score the attempt, and then start the next step or a repair, or end the trial."""
        case = self._step_case
        readings = [without_extra_calls(case, calls) for calls in self._readings(attempt.calls)]
        scores = [score_attempt(case, self._all_tools, replace(attempt, calls=c)) for c in readings]
        best = max(range(len(scores)), key=lambda index: scores[index].passed)
        scored = [checked for checked in readings[best] if not is_first_step(case, checked)]
        score = scores[best]
        self._forbidden += scores[0].forbidden
        self._wrong_calls += score.wrong_calls
        if self._failed_at is None:
            self._scores.append(with_found(score, self._visible, self._steps, self._steps_passed))
            self._failed_at = None if score.passed else len(self._step_of)
        self._start_attempt()

        if score.passed:
            self._steps_passed += 1
            if self._steps_passed == len(self._steps):
                return None
            feedback = self._tool_results(calls, scored, score.pairs) or (self._step.user,)
            self._start_step()
            return feedback
        invalid = any(not checked.valid for checked in calls) if calls else score.valid is False
        if not invalid or self._repairs_left <= 0:
            return None
        self._repairs_left -= 1
        self._kept_calls += [c for c in attempt.calls if c.valid and not is_first_step(case, c)]
        return self._tool_results(calls, scored, score.pairs) or (NOT_A_CALL,)

    def _tool_results(
        self, calls: list[CheckedCall], scored: list[CheckedCall], pairs: Sequence[CallPair]
    ) -> Feedback:
        """A result for each call. Only a right call gets the result that its step defines.

        `pairs` holds indexes into `scored`.
        """
        wanted = self._step_case.expected_tools()
        right = {
            id(scored[pair.actual]): self._step.result(pair.expected)
            for pair in (pairs if self._step.results else ())
            if pair.actual is not None and pair.expected is not None and not pair.wrong
            if scored[pair.actual].call.name in wanted
        }
        return tuple(
            right[id(c)] if id(c) in right and c.valid else self._default_result(c) for c in calls
        )

    def _all_tools(self) -> list[Tool]:
        """The tools that a call written as text may name, whether shown or hidden."""
        shown = with_skill_catalogue(self._visible.view.tools)
        return [*shown, *self._visible.whole.tools, *self._written]

    def _default_result(self, checked: CheckedCall) -> str:
        call = checked.call
        if not checked.valid:
            return error_result(checked, self._visible.view)
        if self._is_search(checked) and call.arguments:
            return self._visible.search(call.arguments["query"])
        return self._step_case.allow.get(call.name, "OK")

    def score(self, replies: Sequence[Reply]) -> Score:
        """The score of a whole trial. Recorded replies may stop early or go on after its end."""
        for reply in replies:
            if self.take(reply) is None:
                break
        if self._unfinished:
            self._finish(self._unfinished, [])
        if self._failed_at is None and self._steps_passed < len(self._steps):
            self._scores.append(Score(False, None, None, None, False, (_UNREACHED,)))
        return self._trial_score()

    def score_interrupted(self, replies: Sequence[Reply]) -> Score | None:
        """The score of a trial that ended in an error, or None if its first attempt was not over.

        An error during a repair leaves only `repaired` unknown. Dropping such trials, whose first
        attempts all failed, would raise the pass rate.
        """
        with suppress(CheckError):  # The error may be that of a check on the last reply.
            for reply in replies:
                if self.take(reply) is None:
                    break
        return None if self._failed_at is None else replace(self._trial_score(), repaired=None)

    def _trial_score(self) -> Score:
        score = self._scores[0]
        if self._case.steps:
            score = replace(combine_steps(self._steps, self._scores), step_of=tuple(self._step_of))
        first_attempt = self._failed_at or len(self._step_of)
        recovered = self._steps_passed == len(self._steps) and not self._forbidden
        repaired = recovered if len(self._step_of) > first_attempt else None
        score = replace(score, forbidden=self._forbidden, steps=first_attempt, repaired=repaired)
        if not self._wrong_calls:
            return score
        score = replace(score, wrong_calls=tuple(dict.fromkeys(self._wrong_calls)))
        return marked_risky(score, writers_among(self._written, self._visible.whole))
