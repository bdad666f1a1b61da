"""Finds the model calls in a record by their content, however deeply a store has wrapped them.

A model call is an OpenTelemetry span, a Langfuse generation, a LangSmith run, or a request with
its response. The other steps of a trace repeat the messages of its model calls, and are not read.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from whichtool.features.cases.readers.exchanges import (
    MESSAGE_KEYS,
    REQUEST_KEYS,
    RESPONSE_KEYS,
    exchange,
    parse_if_json,
    request_in,
)
from whichtool.features.cases.readers.spans import Span, as_span, read_span
from whichtool.types.base import Json
from whichtool.util.document import MAX_DEPTH
from whichtool.wire.untyped import as_dict, as_list, find

LABEL_KEY = re.compile("expect|correct|target|gold", re.IGNORECASE)
_CONTENT_KEYS = frozenset({*REQUEST_KEYS, *RESPONSE_KEYS, *MESSAGE_KEYS, "tools", "choices"})
_SESSION_KEYS = ("sessionId", "session_id", "conversationId", "conversation_id", "thread_id")
_TRACE_KEYS = ("traceId", "trace_id", "traceID", "TraceId", "context.trace_id", "trace.id")
_LANGFUSE_STEPS = ("SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EMBEDDING")


@dataclass(frozen=True)
class Step:
    """One step of a trace, or one record of a plain log."""

    read: Callable[[], Any]
    """Returns the request and response, or None without messages. It may raise `UnusableEntry`."""
    is_model_call: bool | None
    """None if the step does not say what kind it is."""
    conversation: str = ""
    """The id of its session or, failing that, of its trace."""
    traced: bool = True


def find_steps(record: Any) -> list[Step]:
    steps = list(_walk(record, "", depth=0, in_trace=False))
    if not steps and request_in(record):
        return [Step(lambda: record, True, traced=False)]
    return steps


def is_span(record: Any) -> bool:
    """Whether a record is a span or a batch of spans, of any kind."""
    fields = as_dict(record)
    return bool(_trace_id(fields) or "resourceSpans" in fields)


def _walk(node: Any, session: str, depth: int, in_trace: bool) -> Iterator[Step]:
    node = parse_if_json(node)
    if depth > MAX_DEPTH:
        return
    if isinstance(node, list):
        for item in node:
            yield from _walk(item, session, depth + 1, in_trace)
    if not isinstance(node, dict):
        return
    if "run_type" not in node:  # LangSmith's `session_id` is the project.
        session = _first_id([node, as_dict(node.get("metadata"))], _SESSION_KEYS) or session

    def steps_inside(skipped: frozenset[str], in_trace: bool) -> Iterator[Step]:
        values = [value for key, value in node.items() if key not in skipped]
        return _walk(values, session, depth, in_trace)

    if step := _langsmith_run(node, session) or _langfuse_observation(node, session):
        yield step
        yield from steps_inside(_CONTENT_KEYS | {"metadata", "extra"}, True)
    elif request_in(node) and (depth == 0 or _is_answered(node)):
        # This may be the root of a trace, whose model calls say more than it does.
        inner = list(steps_inside(_CONTENT_KEYS, True))
        if any(step.is_model_call for step in inner) or in_trace:
            yield from inner
        else:
            yield Step(lambda: node, True, session or _trace_id(node), traced=False)
    elif span := as_span(node):
        conversation = str(span.session or session or _trace_id(span.attributes | node))
        yield Step(partial(read_span, span), span.is_model_call, conversation)
        yield from steps_inside(span.attribute_keys, True)
    else:
        yield from steps_inside(frozenset(), in_trace)


def _is_answered(record: Json) -> bool:
    """Whether a nested request has a model's reply, and so is not a test that someone wrote."""
    if any(map(LABEL_KEY.match, record)):
        return False
    messages = as_list(record.get("messages"))
    has_reply = any(as_dict(message).get("role") == "assistant" for message in messages[-1:])
    return has_reply or not record.keys().isdisjoint((*RESPONSE_KEYS, "choices"))


def _first_id(holders: list[Json], keys: tuple[str, ...]) -> str:
    return str(find(holders, str, *keys) or find(holders, int, *keys) or "")


def _trace_id(record: Json) -> str:
    return _first_id([record, as_dict(record.get("context"))], _TRACE_KEYS)


def _langsmith_run(run: Json, session: str) -> Step | None:
    if "run_type" not in run or "inputs" not in run:
        return None
    extra = as_dict(parse_if_json(run.get("extra")))
    metadata = as_dict(extra.get("metadata"))
    conversation = _first_id([metadata], _SESSION_KEYS) or session or _trace_id(run)
    if run["run_type"] != "llm":
        is_whole_run = not run.get("parent_run_id") and request_in(run)
        return Step(lambda: run if is_whole_run else None, False, conversation)

    def read() -> Json | None:
        if run.get("error"):
            return {"error": run["error"]}
        settings = [metadata.get("ls_invocation_params"), extra.get("invocation_params")]
        return exchange(run["inputs"], run.get("outputs"), list(map(as_dict, settings)))

    return Step(read, True, conversation)


def _langfuse_observation(observation: Json, session: str) -> Step | None:
    kind = str(observation.get("type")).upper()
    is_step = kind in _LANGFUSE_STEPS and _trace_id(observation)
    if "input" not in observation or not (kind == "GENERATION" or is_step):
        return None
    metadata = as_dict(parse_if_json(observation.get("metadata")))
    span = Span({}, as_dict(parse_if_json(metadata.get("attributes"))))
    conversation = str(session or span.session or _trace_id(observation))
    if is_step or span.is_model_call is False:
        return Step(lambda: None, False, conversation)

    def read() -> Json | None:
        if observation.get("level") == "ERROR":
            return {"error": observation.get("statusMessage") or "it failed"}
        stored = observation.get("modelParameters") or observation.get("model_parameters")
        parameters = as_dict(parse_if_json(stored))
        # For the Vercel AI SDK, the parameter `system` names the provider.
        settings = [parameters | {"system": None}, {"tools": metadata.get("tools")}, span.settings]
        reason = span.finish_reason or parameters.get("finishReason")
        reason = reason or ("tool_calls" if observation.get("toolCallNames") else None)
        entry = exchange(observation["input"], observation.get("output"), settings, reason)
        return entry or read_span(span)

    return Step(read, True, conversation)
