"""Running one trial, and building its messages in the form of OpenAI's chat API."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from whichtool.engine.dispatcher import Dispatcher
from whichtool.engine.results import recording_check, scorer_for, visible_tools_for
from whichtool.schemas.rename import rename_value
from whichtool.scoring.calls import parse_arguments
from whichtool.scoring.trial import Feedback, TrialScorer
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.suite import Case, Check, HistoryCall, Message
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply, Request, Trial, TrialKey
from whichtool.types.view import View
from whichtool.util.errors import CheckError
from whichtool.variants.skills import ACTIVATE_SKILL, SKILL_ARGUMENT, with_skill_catalogue
from whichtool.variants.visible_tools import VisibleTools
from whichtool.wire.errors import ProviderError


class FinishedTrial(NamedTuple):
    trial: Trial
    error_status: int | None = None
    """The HTTP status of the provider error that ended the trial, if there was one."""


def first_request(
    experiment: Experiment, key: TrialKey, visible_tools: VisibleTools | None = None
) -> Request:
    view = (visible_tools or visible_tools_for(experiment, key)).view
    messages = _opening_messages(
        experiment.cases[key.case], experiment.written_tools(*key.case), view
    )
    return _request(experiment, key, view, messages)


def _request(
    experiment: Experiment, key: TrialKey, view: View, messages: Sequence[Json]
) -> Request:
    tools = with_skill_catalogue(experiment.shown_tools(key, view))
    return Request(tuple(messages), tools, key.repeat)


async def run_trial(
    dispatcher: Dispatcher,
    experiment: Experiment,
    key: TrialKey,
    earlier: Sequence[Reply] = (),
    cache_only: bool = False,
) -> FinishedTrial:
    """Run a trial through all its steps. The scorer decides after each reply whether it goes on.

    `earlier` holds the first replies of a trial that an error interrupted. They are not requested
    again.

    With `cache_only`, nothing is sent, the user's checks are assumed to pass, and a step that is
    not cached ends the trial with an error.
    """
    visible_tools = visible_tools_for(experiment, key)
    model = experiment.model_for_variant(key.model, key.variant)
    request = first_request(experiment, key, visible_tools)
    ask = dispatcher.ask_cache if cache_only else dispatcher.ask
    not_before = dispatcher.invalidated_at(model, request)
    check_answers: dict[str, bool] = {}
    check = _always_passes if cache_only else recording_check(experiment, check_answers)
    scorer = _step_scorer(experiment, key, visible_tools, check)
    replies: list[Reply] = []
    feedback: list[Feedback] = []
    error, status = None, None
    try:
        while True:
            step = len(replies)
            reply = earlier[step] if step < len(earlier) else await ask(model, request, not_before)
            replies.append(reply)
            if scorer and experiment.check:  # A user's check may block.
                results = await asyncio.to_thread(scorer.take, reply)
            else:
                results = scorer.take(reply) if scorer else None
            if results is None:
                break
            feedback.append(results)
            messages = (*request.messages, *_step_messages(reply, results, len(replies)))
            request = _request(experiment, key, visible_tools.view, messages)
    except (ProviderError, CheckError) as failure:
        error = str(failure) or "provider error"
        status = failure.status if isinstance(failure, ProviderError) else None
    checks, searches = tuple(check_answers.items()), tuple(visible_tools.searches)
    trial = Trial(*key, tuple(replies), tuple(feedback), error, checks, searches)
    return FinishedTrial(trial, status)


def _always_passes(name: str, value: object) -> bool:
    return True


def _step_scorer(
    experiment: Experiment, key: TrialKey, visible_tools: VisibleTools, check: Check | None
) -> TrialScorer | None:
    """None if the trial ends at its first reply and has no check whose answer must be stored."""
    max_replies = experiment.cases[key.case].max_replies(bool(visible_tools.view.search))
    if max_replies > 1 or experiment.repair or experiment.check:
        return scorer_for(experiment, key, visible_tools, check, experiment.repair)
    return None


def _opening_messages(case: Case, written_tools: Sequence[Tool], view: View) -> list[Json]:
    system = [{"role": "system", "content": text}] if (text := view.system_for(case)) else []
    history = [_history_message(message, written_tools, view) for message in case.history]
    question = [{"role": "user", "content": case.question}] if case.question.strip() else []
    return [*system, *history, *question]


def _history_message(message: Message, written_tools: Sequence[Tool], view: View) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.content}
    if not message.calls:
        return {"role": message.role, "content": message.content}
    calls = [_history_call(call, written_tools, view) for call in message.calls]
    return {"role": "assistant", "content": message.content or None, "tool_calls": calls}


def _history_call(call: HistoryCall, written_tools: Sequence[Tool], view: View) -> Json:
    """The call as the model would have made it, under the names that the variant shows."""
    name, args = view.shown_name(call.tool), call.args
    if any(tool.is_skill and tool.name == call.tool for tool in view.version or written_tools):
        name, args = ACTIVATE_SKILL, {SKILL_ARGUMENT: name}
    elif call.tool in view.params:
        tools = view.version or written_tools
        schema = next(tool.parameters for tool in tools if tool.name == call.tool)
        shown_names = {written: shown for shown, written in view.params[call.tool].items()}
        args = rename_value(args, schema, schema, shown_names)
    arguments = json.dumps(args, ensure_ascii=False)
    function = {"name": name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _step_messages(reply: Reply, results: Sequence[str], step: int) -> list[Json]:
    """The model's own message, then a result for each of its calls, or else the user's answer."""
    if not reply.calls:
        prose = [{"role": "assistant", "content": reply.text}] if reply.text.strip() else []
        return [*prose, {"role": "user", "content": results[0]}]
    message = reply.message or {"role": "assistant", "content": reply.text or None}
    originals = message.get("tool_calls") or [{}] * len(reply.calls)
    calls, used_ids = [], set()
    for index, (call, original) in enumerate(zip(reply.calls, originals, strict=True)):
        call_id = original.get("id")
        if not call_id or call_id in used_ids:
            call_id = f"s{step:04}c{index:03}"
        used_ids.add(call_id)
        function = original.get("function", {}) | _sanitized_function(call)
        calls.append(original | {"id": call_id, "type": "function", "function": function})
    tool_messages = [
        {"role": "tool", "tool_call_id": call["id"], "content": result}
        for call, result in zip(calls, results, strict=True)
    ]
    return [message | {"tool_calls": calls}, *tool_messages]


def _sanitized_function(call: Call) -> Json:
    """Providers reject a conversation that holds an illegal tool name or broken JSON."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name or "unknown")[:64]
    is_readable = call.arguments.strip() and parse_arguments(call.arguments) is not None
    return {"name": name, "arguments": call.arguments if is_readable else "{}"}
