"""Carrying out trials: each model's on its own, so that one model's trouble holds up no other."""

import asyncio
from collections.abc import Callable, Iterator, Sequence

from whichtool.runner.dispatch.session import Session
from whichtool.runner.trials.conversation import answered, opening
from whichtool.runner.trials.results import sent_view, with_answers
from whichtool.scoring.trial import Referee
from whichtool.types.experiment import Experiment
from whichtool.types.trial import Reply, Request, Trial, TrialKey
from whichtool.wire.errors import ProviderError


def first_request(experiment: Experiment, key: TrialKey) -> Request:
    view = sent_view(experiment, key)
    messages = opening(experiment.cases[key.case], experiment.written(*key.case), view)
    return Request(tuple(messages), experiment.shown(key, view), key.repeat)


async def play(session: Session, experiment: Experiment, key: TrialKey) -> Trial:
    """One trial, through all its steps. The referee bounds their number."""
    case, view = experiment.cases[key.case], sent_view(experiment, key)
    written, request = experiment.written(*key.case), first_request(experiment, key)
    model = experiment.model_under(key.model, key.variant)
    referee = Referee(case, written, view, experiment.repair)
    may_go_on = case.most_replies > 1 or experiment.repair
    replies: list[Reply] = []
    feedback: list[tuple[str, ...]] = []
    while True:
        try:
            replies.append(await session.ask(model, request))
        except ProviderError as error:
            return Trial(*key, tuple(replies), tuple(feedback), str(error) or "provider error")
        results = referee.take(replies[-1]) if may_go_on else None
        if results is None:
            return Trial(*key, tuple(replies), tuple(feedback))
        feedback.append(results)
        more = answered(replies[-1], results, len(replies))
        request = Request((*request.messages, *more), request.tools, key.repeat)


async def play_all(
    session: Session,
    experiment: Experiment,
    keys: Sequence[TrialKey],
    done: Callable[[Trial], None],
) -> None:
    async def work(queue: Iterator[TrialKey]) -> None:
        for key in queue:
            trial = await play(session, experiment, key)
            if experiment.check:
                trial = await asyncio.to_thread(with_answers, experiment, trial)
            done(trial)
            await asyncio.sleep(0)  # a cached reply never waits, and Ctrl-C needs a turn

    try:
        async with asyncio.TaskGroup() as group:
            for model in experiment.models:
                mine = [key for key in keys if key.model == model.label]
                queue = iter(mine)
                for _ in range(min(session.concurrency(model), len(mine))):
                    group.create_task(work(queue))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
