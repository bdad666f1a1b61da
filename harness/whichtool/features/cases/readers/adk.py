"""Reads the eval sets of Google's Agent Development Kit, in the old and the new form.

Each turn of a conversation is a case, with the earlier turns as its history. ADK checks the order
of a turn's calls, and not how they are split over replies, so a reply may make the next call or the
next few. A later call of the turn is a case too, if the set has the results that come before it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from whichtool.features.cases.readers.base import (
    AFTER_RESULT,
    JSON_LINES_SUFFIXES,
    Candidate,
    CaseReader,
    FilePreview,
    ReadContext,
    UnusableEntry,
)
from whichtool.features.cases.readers.cells import Schemas, read_arguments
from whichtool.scoring.matchers import as_expected
from whichtool.types.base import Json
from whichtool.util.document import Document, Where, read_document
from whichtool.util.errors import InputError, Problem
from whichtool.wire.untyped import as_dict, as_list, first_dict

_MAX_TURNS = 50
_MAX_CALLS = 20
_TRANSFER = "transfer_to_agent"


@dataclass(frozen=True)
class _Call:
    tool: str
    args: Json
    result: Any
    """None if the set does not record it."""


@dataclass(frozen=True)
class _Turn:
    question: str
    calls: list[_Call] | None
    """None if the set does not say which calls are expected."""
    reply: str


def _get(entry: Any, key: str) -> Any:
    """ADK writes its keys in snake case or in camel case."""
    fields = as_dict(entry)
    return fields.get(key, fields.get(to_camel(key)))


def _recognizes(preview: FilePreview) -> bool:
    if preview.columns or preview.suffix in JSON_LINES_SUFFIXES:
        return False
    values = [preview.document_data] if preview.document_data else preview.values
    entries = [entry for value in values for entry in as_list(value) or [value]]
    turns = (turn for entry in entries for turn in (entry, *as_list(_get(entry, "data"))))
    return any(_get(entry, "eval_cases") is not None for entry in entries) or any(
        as_dict(turn).keys() >= {"query", "expected_tool_use"} for turn in turns
    )


def _read(file: str, context: ReadContext) -> Iterator[Candidate]:
    if not context.tools:
        message = (
            "is an ADK eval set, which refers to tools but does not define them. Add --tools "
            "SOURCE."
        )
        raise InputError(Problem(message, file))
    doc = read_document(file)
    if doc.problems:
        raise InputError(*doc.problems)
    for where, key, entry in _conversations(doc.data):
        line = doc.line(where)
        if not as_list(entry.get(key)):
            reason = (
                "it has no written conversation, and scenarios for a simulated user are not "
                "supported."
            )
            context.log.skip(reason, file, line)
            continue
        if _get(_get(entry, "session_input") or entry.get("initial_session"), "state"):
            note = (
                "had session state, which was not imported. Put what the model needs under `system`"
            )
            context.log.count("conversation", note, file, line)
        name = _get(entry, "eval_id") or entry.get("name") or (where[-1] if where else "")
        group = f"{Path(file).name}:{name}".removesuffix(":")
        turns_at = [*where, key] if where else []
        yield from _conversation_candidates(doc, turns_at, entry[key], group, context)


READER = CaseReader(_recognizes, _read)


def _conversations(data: Any) -> Iterator[tuple[Where, str, Json]]:
    """Yield the place of each conversation, the key of its turns, and the conversation."""
    if isinstance(data, dict):
        key = "eval_cases" if "eval_cases" in data else "evalCases"
        for index, entry in enumerate(as_list(data.get(key))):
            yield [key, index], "conversation", as_dict(entry)
    elif "data" in first_dict(data):
        for index, entry in enumerate(data):
            yield [index], "data", as_dict(entry)
    else:  # An old test file is the turns of one conversation.
        yield [], "data", {"data": data}


def _conversation_candidates(
    doc: Document, where: Where, entries: list[Any], group: str, context: ReadContext
) -> Iterator[Candidate]:
    log, schemas = context.log, {tool.name: tool.parameters for tool in context.tools}
    history: list[Json] = []
    gap, has_placeholder = "", False
    for index, entry in enumerate(entries):
        line = doc.line([*where, index])
        try:
            if gap or index >= _MAX_TURNS:
                raise UnusableEntry(
                    gap or f"only the first {_MAX_TURNS} turns of a conversation are imported."
                )
            turn = _old_turn(entry) if "query" in as_dict(entry) else _new_turn(entry)
            turn = _without_transfers(turn, schemas)
            requests = list(_requests(turn.question, turn.calls or [], history, schemas))
        except UnusableEntry as error:
            log.skip(error, doc.file, line)
            gap = gap or f"it follows the turn on line {line}, which was left out."
            continue
        if turn.calls is None:
            log.skip(
                "it does not say which tools are expected. To expect no call, give an empty list.",
                doc.file,
                line,
            )
        else:
            if has_placeholder:
                note = 'followed a call with no recorded result, so "OK" is used as the result'
                log.count("turn", note, doc.file, line)
            for inputs, answer in requests:
                tags = [] if "question" in inputs else [AFTER_RESULT]
                yield Candidate(doc.file, line, inputs, answer, tags, group=group)
            if any(call.result is None for call in turn.calls[:-1]):
                note = (
                    "had several calls but no recorded results, so only the first reply is checked"
                )
                log.count("turn", note, doc.file, line)
        calls = turn.calls or []
        has_placeholder |= any(call.result is None for call in calls)
        history = [*history, {"user": turn.question}, *_call_history(calls)]
        history += [{"assistant": turn.reply}] if turn.reply else []
        if not calls and not turn.reply:
            gap = (
                f"it follows the turn on line {line}, whose reply is missing from the eval set. "
                "Add that reply."
            )


def _without_transfers(turn: _Turn, schemas: Schemas) -> _Turn:
    """ADK adds a tool that hands over to another agent. Unless it was given, skip its calls."""
    if _TRANSFER in schemas or not turn.calls:
        return turn
    return replace(turn, calls=[call for call in turn.calls if call.tool != _TRANSFER] or None)


def _requests(
    question: str, calls: list[_Call], history: list[Json], schemas: Schemas
) -> Iterator[tuple[Json, Json]]:
    """Yield the inputs and the answer for the start of a turn, and for each recorded result."""
    inputs: Json = ({"history": history} if history else {}) | {"question": question}
    yield inputs, _answer(calls, schemas)
    for done, call in enumerate(calls[:-1], 1):
        if call.result is None:
            return
        earlier = [*history, {"user": question}, *_call_history(calls[:done])]
        yield {"history": earlier}, _answer(calls[done:], schemas)


def _answer(calls: list[_Call], schemas: Schemas) -> Json:
    expected: list[Json] = []
    for call in calls:
        args = read_arguments(as_expected(call.args), schemas.get(call.tool, {}))
        expected.append({"tool": call.tool} | ({"args": args} if args else {}))
    if len(expected) < 2:
        return {"expect": expected}
    return {"expect_any": [expected[:count] for count in range(1, len(expected) + 1)]}


def _call_history(calls: list[_Call]) -> Iterator[Json]:
    for call in calls:
        yield {"calls": [{"tool": call.tool, "args": call.args}]}
        result = "OK" if call.result is None else call.result
        yield {
            "tool": result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        }


def _old_turn(entry: Json) -> _Turn:
    uses = _list_or_none(entry.get("expected_tool_use"))
    calls = [
        _call(_get(use, "tool_name"), _get(use, "tool_input"), _get(use, "mock_tool_output"))
        for use in uses or ()
    ]
    return _turn(entry["query"], None if uses is None else calls, entry.get("reference"))


def _new_turn(entry: Any) -> _Turn:
    content, data = _get(entry, "user_content"), _get(entry, "intermediate_data")
    if any(_get(part, key) for part in _parts(content) for key in ("inline_data", "file_data")):
        raise UnusableEntry("its question holds a file or an image.")
    uses, responses = _list_or_none(_get(data, "tool_uses")), as_list(_get(data, "tool_responses"))
    # ADK can leave out an empty list, so `intermediate_data: {}` means no call.
    if (events := _list_or_none(_get(data, "invocation_events"))) is not None or data == {}:
        parts = [part for event in events or () for part in _parts(_get(event, "content"))]
        uses = [use for part in parts if (use := _get(part, "function_call"))]
        responses = [result for part in parts if (result := _get(part, "function_response"))]
    unused = list(responses)
    calls = [
        _call(_get(use, "name"), _get(use, "args"), _take_result(use, unused)) for use in uses or ()
    ]
    return _turn(
        _text(content), None if uses is None else calls, _text(_get(entry, "final_response"))
    )


def _take_result(use: Any, responses: list[Any]) -> Any:
    for index, response in enumerate(responses):
        if all(_get(response, key) == _get(use, key) for key in ("id", "name")):
            return _get(responses.pop(index), "response")
    return None


def _list_or_none(value: Any) -> list[Any] | None:
    if value is not None and not isinstance(value, list):
        raise UnusableEntry("its expected calls are not a list.")
    return value


def _parts(content: Any) -> list[Any]:
    return as_list(_get(content, "parts"))


def _text(content: Any) -> str:
    texts = (_get(part, "text") for part in _parts(content) if not _get(part, "thought"))
    return "\n".join(text for text in texts if isinstance(text, str))


def _call(tool: Any, args: Any, result: Any) -> _Call:
    if not isinstance(tool, str) or not isinstance(args, dict | None):
        raise UnusableEntry("a call has no name, or arguments that are not an object.")
    return _Call(tool, args or {}, result)


def _turn(question: Any, calls: list[_Call] | None, reply: Any) -> _Turn:
    if not isinstance(question, str) or not question.strip():
        raise UnusableEntry("it has no question.")
    if len(calls or ()) > _MAX_CALLS:
        raise UnusableEntry(f"it has more than {_MAX_CALLS} calls.")
    return _Turn(question.strip(), calls, reply.strip() if isinstance(reply, str) else "")
