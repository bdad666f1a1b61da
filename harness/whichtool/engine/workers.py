"""Running many trials at once. Each model has its own workers, so a slow one delays no other."""

import asyncio
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from whichtool.engine.dispatcher import Dispatcher
from whichtool.engine.trial import FinishedTrial, first_request, run_trial
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model
from whichtool.types.trial import Trial, TrialKey

# Variants alternate after this many cases, so that a provider's drift affects them all equally.
_CASES_PER_TURN = 50
_REJECTIONS_BEFORE_PROBING = 3
# Where to probe for a case that is not rejected, as fractions of a batch's remaining length.
_PROBE_POSITIONS = (1.0, 0.5, 0.75, 0.25, 0.0)
# The HTTP statuses that blame the request. The four exceptions are temporary conditions.
_REJECTION_STATUSES = frozenset(range(400, 500)) - {408, 409, 425, 429}


class _Batch:
    """The trials of one suite and variant. It is abandoned if the server rejects them all alike.

    Cases that are rejected for their own content are often next to each other. So before a batch
    is abandoned, it probes a few cases from all over the suite, one at a time.
    """

    def __init__(self, keys: Iterable[TrialKey], abandoned: list["_Batch"]) -> None:
        """A model's batches share `abandoned`. Once it holds one, the others probe at once."""
        self._keys, self._abandoned = deque(keys), abandoned
        self.started = 0
        self.abandoned_because: str | None = None
        self._only_rejections = True
        """Whether every request so far was rejected with the same error."""
        self._rejections: dict[str, str] = {}
        """The error of each rejected case."""
        self._probe_positions = list(_PROBE_POSITIONS)
        self._running = 0
        self._trial_finished = asyncio.Event()

    @property
    def _is_probing(self) -> bool:
        if self.abandoned_because or not self._only_rejections:
            return False
        return len(self._rejections) >= _REJECTIONS_BEFORE_PROBING or bool(self._abandoned)

    async def start_next(self) -> TrialKey | None:
        """The next trial, or None if none is left. The caller must call `finish` afterwards."""
        # Rejections arrive sooner than replies, so a trial still running may yet succeed.
        while self._is_probing and self._running:
            self._trial_finished.clear()
            await self._trial_finished.wait()
        if not self._keys:
            return None
        index = 0
        if self._is_probing and self._probe_positions:
            index = int(self._probe_positions.pop(0) * (len(self._keys) - 1))
        elif self._is_probing and self._rejections:
            self.abandoned_because = next(iter(self._rejections.values()))
            self._abandoned.append(self)
        key = self._keys[index]
        del self._keys[index]
        self._running += 1
        self.started += 1
        return key

    def finish(self, finished: FinishedTrial) -> None:
        self._running -= 1
        self._trial_finished.set()
        trial = finished.trial
        if not self._only_rejections or (trial.replies and trial.replies[0].cached):
            return
        error = trial.error or ""
        first_error = next(iter(self._rejections.values()), error)
        is_rejection = not trial.replies and finished.error_status in _REJECTION_STATUSES
        if is_rejection and _without_numbers(error) == _without_numbers(first_error):
            self._rejections[trial.case_id] = error
        else:
            self._only_rejections = False


def _without_numbers(error: str) -> str:
    """Remove the counts and ids that differ from one request to the next."""
    return re.sub(r"\S*\d\S*", "", error)


async def run_concurrently(
    dispatcher: Dispatcher,
    experiment: Experiment,
    keys: Sequence[TrialKey],
    on_trial: Callable[[Trial], None],
    unfinished: Mapping[TrialKey, Trial],
) -> None:
    """Run the trials, or continue the `unfinished` ones, and call `on_trial` as each finishes."""
    try:
        async with asyncio.TaskGroup() as group:
            for model in experiment.models:
                model_keys = [key for key in keys if key.model == model.label]
                group.create_task(
                    _run_model(dispatcher, experiment, model, model_keys, on_trial, unfinished)
                )
    except ExceptionGroup as errors:
        # Callers catch plain exceptions, such as the OSError of a full disk.
        error: Exception = errors
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def _run_model(
    dispatcher: Dispatcher,
    experiment: Experiment,
    model: Model,
    keys: list[TrialKey],
    on_trial: Callable[[Trial], None],
    unfinished: Mapping[TrialKey, Trial],
) -> None:
    batches = _batches(keys)
    # A model in this process does not drift, and it is slow to switch between lists of tools.
    in_process = dispatcher.configured(model).backend.in_process
    trials_per_turn = len(keys) if in_process else _CASES_PER_TURN * experiment.repeats

    async def worker() -> None:
        while batches:
            batch = batches[0]
            key = await batch.start_next()
            if key is None:
                if batches and batches[0] is batch:
                    batches.popleft()
                continue
            if batch.started % trials_per_turn == 0:
                batches.rotate(-1)
            if key in unfinished:
                finished = await run_trial(dispatcher, experiment, key, unfinished[key].replies)
            else:
                finished = await _run_unless_abandoned(dispatcher, experiment, batch, key)
            batch.finish(finished)
            on_trial(finished.trial)
            await asyncio.sleep(0)  # A cached reply never yields, and Ctrl-C must get through.

    async with dispatcher.host_lock(model), asyncio.TaskGroup() as workers:
        for _ in range(min(dispatcher.concurrency(model), len(keys))):
            workers.create_task(worker())


def _batches(keys: list[TrialKey]) -> deque[_Batch]:
    groups: dict[tuple[str, str], list[TrialKey]] = defaultdict(list)
    for key in keys:
        groups[key.variant, key.suite].append(key)
    abandoned: list[_Batch] = []
    return deque(_Batch(group, abandoned) for group in groups.values())


async def _run_unless_abandoned(
    dispatcher: Dispatcher, experiment: Experiment, batch: _Batch, key: TrialKey
) -> FinishedTrial:
    """The trials of an abandoned batch still run if their first reply is cached."""
    if batch.abandoned_because:
        model = experiment.model_for_variant(key.model, key.variant)
        if not dispatcher.cached(model, first_request(experiment, key)):
            reason = "not sent, because the server rejected every request of this variant"
            return FinishedTrial(Trial(*key, error=f"{reason}: {batch.abandoned_because}"))
    return await run_trial(dispatcher, experiment, key)
