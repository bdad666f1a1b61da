"""Playing many trials at once: each model's on its own, so that one's trouble holds up no other."""

import asyncio
from collections.abc import Callable, Iterator, Sequence

from whichtool.runner.dispatch.session import Session
from whichtool.runner.trials.execute import play
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model
from whichtool.types.trial import Trial, TrialKey


async def play_all(
    session: Session,
    experiment: Experiment,
    keys: Sequence[TrialKey],
    done: Callable[[Trial], None],
) -> None:
    async def work(queue: Iterator[TrialKey]) -> None:
        for key in queue:
            done(await play(session, experiment, key))
            await asyncio.sleep(0)  # a cached reply never waits, and Ctrl-C needs a turn

    async def play_model(model: Model, own: list[TrialKey]) -> None:
        queue = iter(own)
        async with session.turn(model), asyncio.TaskGroup() as workers:
            for _ in range(min(session.concurrency(model), len(own))):
                workers.create_task(work(queue))

    try:
        async with asyncio.TaskGroup() as group:
            for model in experiment.models:
                group.create_task(play_model(model, [k for k in keys if k.model == model.label]))
    except ExceptionGroup as errors:
        error: Exception = errors
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None
