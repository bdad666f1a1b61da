"""Carrying out one trial."""

import asyncio

from whichtool.engine.conversation import answered, opening
from whichtool.engine.dispatcher import Dispatcher
from whichtool.engine.results import recording, scorer_for, visible_tools_for
from whichtool.scoring.trial import Feedback
from whichtool.types.experiment import Experiment
from whichtool.types.trial import Reply, Request, Trial, TrialKey
from whichtool.util.errors import CheckError
from whichtool.variants.visible_tools import VisibleTools
from whichtool.wire.errors import ProviderError


def first_request(
    experiment: Experiment, key: TrialKey, shelf: VisibleTools | None = None
) -> Request:
    view = (shelf or visible_tools_for(experiment, key)).view
    messages = opening(experiment.cases[key.case], experiment.written(*key.case), view)
    return Request(tuple(messages), experiment.shown(key, view), key.repeat)


async def play(
    session: Dispatcher, experiment: Experiment, key: TrialKey, from_cache: bool = False
) -> Trial:
    """One trial, through all its steps. The referee bounds their number.

    `from_cache` sends nothing and takes the user's checks to pass. An uncached step is an error.
    """
    shelf, model = (
        visible_tools_for(experiment, key),
        experiment.model_under(key.model, key.variant),
    )
    request = first_request(experiment, key, shelf)
    ask, since = session.recall if from_cache else session.ask, session.outdated(model, request)
    answers: dict[str, bool] = {}
    referee, error = None, None
    most_replies = experiment.cases[key.case].most_replies(bool(shelf.view.search))
    if most_replies > 1 or experiment.repair or experiment.check:
        check = (lambda name, value: True) if from_cache else recording(experiment, answers)
        referee = scorer_for(experiment, key, shelf, check, experiment.repair)
    replies: list[Reply] = []
    feedback: list[Feedback] = []
    try:
        while True:
            replies.append(reply := await ask(model, request, since))
            if referee and experiment.check:  # a user's check may block
                results = await asyncio.to_thread(referee.take, reply)
            else:
                results = referee.take(reply) if referee else None
            if results is None:
                break
            feedback.append(results)
            messages = (*request.messages, *answered(reply, results, len(replies)))
            request = Request(messages, experiment.shown(key, shelf.view), key.repeat)
    except (ProviderError, CheckError) as failure:
        error = str(failure) or "provider error"
    checks, searches = tuple(answers.items()), tuple(shelf.searches)
    return Trial(*key, tuple(replies), tuple(feedback), error, checks, searches)
