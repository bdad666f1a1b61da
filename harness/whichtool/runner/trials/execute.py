"""Carrying out one trial."""

import asyncio

from whichtool.errors import CheckError
from whichtool.runner.dispatch.session import Session
from whichtool.runner.trials.conversation import answered, opening
from whichtool.runner.trials.results import recording, referee_for, sent_view
from whichtool.scoring.trial import Feedback
from whichtool.types.experiment import Experiment
from whichtool.types.trial import Reply, Request, Trial, TrialKey
from whichtool.wire.errors import ProviderError


def first_request(experiment: Experiment, key: TrialKey) -> Request:
    view = sent_view(experiment, key)
    messages = opening(experiment.cases[key.case], experiment.written(*key.case), view)
    return Request(tuple(messages), experiment.shown(key, view), key.repeat)


async def play(session: Session, experiment: Experiment, key: TrialKey) -> Trial:
    """One trial, through all its steps. The referee bounds their number."""
    request, model = first_request(experiment, key), experiment.model_under(key.model, key.variant)
    answers: dict[str, bool] = {}
    referee = None
    if experiment.cases[key.case].most_replies > 1 or experiment.repair or experiment.check:
        referee = referee_for(experiment, key, recording(experiment, answers), experiment.repair)
    replies: list[Reply] = []
    feedback: list[Feedback] = []
    try:
        while True:
            replies.append(reply := await session.ask(model, request))
            if referee and experiment.check:  # a user's check may block
                results = await asyncio.to_thread(referee.take, reply)
            else:
                results = referee.take(reply) if referee else None
            if results is None:
                return Trial(*key, tuple(replies), tuple(feedback), checks=tuple(answers.items()))
            feedback.append(results)
            more = answered(reply, results, len(replies))
            request = Request((*request.messages, *more), request.tools, key.repeat)
    except (ProviderError, CheckError) as error:
        return Trial(*key, tuple(replies), tuple(feedback), str(error) or "provider error")
