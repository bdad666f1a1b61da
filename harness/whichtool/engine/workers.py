"""Playing many trials at once: each model's on its own, so that one's trouble holds up no other."""

import asyncio
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence

from whichtool.engine.dispatcher import Dispatcher
from whichtool.engine.execute import first_request, play
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model
from whichtool.types.trial import Trial, TrialKey

# Variants take turns of this many cases, so that a provider's drift hits them alike.
_CASES_A_TURN = 50
_SUSPICIOUS = 3
# Where in the rest of a batch to look for a case that is not refused, as shares of its length.
_SAMPLES = (1.0, 0.5, 0.75, 0.25, 0.0)


class _Batch:
    """The trials of one suite and variant. They stop if the server refuses them all alike.

    Cases that are refused for their own sake often stand together, so before it gives up, a batch
    tries a few from all over the suite, one at a time.
    """

    def __init__(self, keys: Iterable[TrialKey], given_up: list["_Batch"]) -> None:
        """`given_up` is shared by a model's batches. Once one has, the others are wary at once."""
        self.keys, self._given_up = deque(keys), given_up
        self.taken = 0
        self.cause: str | None = None
        self._refusals: dict[str, str] | None = {}
        """By case, until a trial ends in any other way."""
        self._samples = list(_SAMPLES)
        self._playing = 0
        self._ended = asyncio.Event()

    @property
    def _suspect(self) -> bool:
        if self.cause or self._refusals is None:
            return False
        return len(self._refusals) >= _SUSPICIOUS or bool(self._given_up)

    async def take(self) -> TrialKey | None:
        """`ended` must follow."""
        while self._suspect and self._playing:  # refusals come sooner than replies
            self._ended.clear()
            await self._ended.wait()
        if not self.keys:
            return None
        index = 0
        if self._suspect and self._samples:
            index = int(self._samples.pop(0) * (len(self.keys) - 1))
        elif self._suspect and self._refusals:
            self.cause = next(iter(self._refusals.values()))
            self._given_up.append(self)
        key = self.keys[index]
        del self.keys[index]
        self._playing += 1
        self.taken += 1
        return key

    def ended(self, trial: Trial) -> None:
        self._playing -= 1
        self._ended.set()
        if self._refusals is None or (trial.replies and trial.replies[0].cached):
            return
        first = next(iter(self._refusals.values()), trial.error)
        if trial.replies or not _is_refusal(trial.error) or _gist(trial.error) != _gist(first):
            self._refusals = None
        else:
            self._refusals[trial.case_id] = trial.error or ""


def _is_refusal(error: str | None) -> bool:
    return re.match("HTTP 4(?!08|09|25|29)", error or "") is not None


def _gist(error: str | None) -> str:
    """Without the counts and ids that differ from one request to the next."""
    return re.sub(r"\S*\d\S*", "", error or "")


async def play_all(
    session: Dispatcher,
    experiment: Experiment,
    keys: Sequence[TrialKey],
    done: Callable[[Trial], None],
) -> None:
    async def work(batches: deque[_Batch], turn: int) -> None:
        while batches:
            if (key := await (batch := batches[0]).take()) is None:
                if batches and batches[0] is batch:
                    batches.popleft()
                continue
            if batch.taken % turn == 0:
                batches.rotate(-1)
            model = experiment.model_under(key.model, key.variant)
            if batch.cause and not session.cached(model, first_request(experiment, key)):
                why = "not sent, as the server refused every request of this variant"
                trial = Trial(*key, error=f"{why}: {batch.cause}")
            else:
                trial = await play(session, experiment, key)
            batch.ended(trial)
            done(trial)
            await asyncio.sleep(0)  # a cached reply never waits, and Ctrl-C needs a turn

    async def play_model(model: Model, own: list[TrialKey]) -> None:
        grouped: dict[tuple[str, str], list[TrialKey]] = defaultdict(list)
        for key in own:
            grouped[key.variant, key.suite].append(key)
        given_up: list[_Batch] = []
        batches = deque(_Batch(each, given_up) for each in grouped.values())
        # A model in this process does not drift, and a change of tools is slow for it.
        in_process = session.target(model).backend.in_process
        turn = len(own) if in_process else _CASES_A_TURN * experiment.repeats
        async with session.turn(model), asyncio.TaskGroup() as workers:
            for _ in range(min(session.concurrency(model), len(own))):
                workers.create_task(work(batches, turn))

    try:
        async with asyncio.TaskGroup() as group:
            for model in experiment.models:
                group.create_task(play_model(model, [k for k in keys if k.model == model.label]))
    except ExceptionGroup as errors:
        error: Exception = errors
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None
