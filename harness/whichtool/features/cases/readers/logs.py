"""Logs, traces and fine-tuning files as cases.

A request with its response is one case: the request's conversation is the `history`, and the
response the answer. A whole conversation is cut into tasks, whose replies are their `steps`.
"""

import re
from collections.abc import Iterator
from typing import Any

from whichtool.features.cases.readers.found import Candidate, ImportLog, Unusable
from whichtool.features.cases.readers.spans import is_trace, model_calls
from whichtool.types.base import Json
from whichtool.types.suite import UNREVIEWED
from whichtool.util.records import read_records
from whichtool.util.text import literal
from whichtool.wire.conversation import Conversation, Turn, read_conversation
from whichtool.wire.errors import ProviderError
from whichtool.wire.history import call_entry, history_entries
from whichtool.wire.messages import blocks_of
from whichtool.wire.recorded import UnknownForm, read_recorded
from whichtool.wire.replies import layers_of
from whichtool.wire.untyped import find, first, mapping, parse_json, sequence

AFTER_RESULT = "after-result"
_MOST_STEPS = 20
_REQUEST_KEYS = ("request", "request_body", "body", "kwargs", "inputs", "input")
_RESPONSE_KEYS = ("response", "response_body", "completion", "outputs", "output")
_NOT_WORDS = re.compile(r"\s*(data:|event:|\[?\s*\{|\[?\w+\(\w+=|<(?i:html|!doctype))")
_FAILED = re.compile(r"[45]\d\d|error|failed|failure", re.IGNORECASE)
_TO_CALL = ("tool_calls", "tool_call", "function_call", "tool_use")
_NO_MESSAGES = (
    "of a model without messages, passed over. Where no other span has them, turn on the "
    "instrumentation's capture of message content"
)


def is_log(record: Any) -> bool:
    return is_trace(record) or _request_in(record) is not None


def read_log(file: str, account: ImportLog) -> Iterator[Candidate]:
    for line, record, fault in read_records(file):
        if fault:
            account.skip(fault, file, line)
            continue
        try:
            entries = list(model_calls(record)) if is_trace(record) else [record]
        except RecursionError:
            account.skip("it nests too deeply.", file, line)
            continue
        for entry in entries:
            try:
                if isinstance(entry, Unusable):
                    account.skip(entry, file, line)
                elif entry is None and record is not None:
                    account.count("span", _NO_MESSAGES, file, line)
                else:
                    yield from _candidates(entry, file, line, account)
            except ProviderError as error:
                account.skip(f"the request got no reply: {error}", file, line)
            except (Unusable, UnknownForm) as error:
                account.skip(error, file, line)
            except RecursionError:
                account.skip("it nests too deeply.", file, line)


def _unpacked(value: Any) -> Any:
    """A gateway may log a body as JSON text."""
    is_packed = isinstance(value, str) and value.startswith(("{", "[{"))
    return (parse_json(value) or value) if is_packed else value


def _request_in(record: Any) -> Json | None:
    if isinstance(record, list):
        return {"messages": record} if first(record).keys() & {"role", "type", "kind"} else None
    layers = [mapping(record)]
    for layer in layers:
        given = find([layer], list, "messages", "contents", "input")
        if given and isinstance(given[0], dict):
            return layer
        # Beside no response, `input` and `model` may as well be the columns of a table.
        answered = layer is not record or layer.keys() & _RESPONSE_KEYS
        if isinstance(layer.get("input"), str) and "model" in layer and answered:
            return layer
        layers += filter(None, (mapping(_unpacked(layer.get(key))) for key in _REQUEST_KEYS))
    return None


def _candidates(record: Any, file: str, line: int, account: ImportLog) -> Iterator[Candidate]:
    request = _request_in(record)
    if error := mapping(record).get("error"):
        raise ProviderError(error if isinstance(error, str) else literal(error))
    for layer in layers_of(mapping(record)):
        for key in ("status", "status_code", "statusCode"):
            if _FAILED.fullmatch(str(layer.get(key))):
                raise ProviderError(f"its {key} is {layer[key]}.")
    if request is None:
        raise Unusable("it holds no request, `messages` or span.")
    settings = [
        request,
        *(mapping(request.get(k)) for k in ("model_parameters", "optional_params")),
    ]
    choice = _tool_choice(settings)
    _refuse_unfair(settings, choice)
    read = _conversation(request)
    tasks = _tasks(read, mapping(record))
    if read.flaws:
        raise Unusable(f"a message {read.flaws[0][1]}.")
    opening = next((n for n, turn in enumerate(read.turns) if not turn.reply), len(read.turns))
    tasks = [(start, end) for start, end in tasks if start > opening]
    if not tasks:
        raise Unusable("it holds no reply to a user's message.")
    if opening:
        what = "opened by the assistant, read from the user's first message on"
        account.count("conversation", what, file, line)
    if choice in ("required", "any"):
        what = "whose `tool_choice` forced a call, where no call may have been right"
        account.count("request", what, file, line)
    tools = list(map(mapping, find(settings, list, "tools", "functions") or ()))
    for start, end in tasks:
        before, last = read.turns[opening:start], read.turns[start - 1]
        earlier = before if last.reply else before[:-1]
        history = [entry for turn in earlier for entry in history_entries(turn)]
        asked = {"history": history, "question": last.user}
        yield Candidate(
            file,
            line,
            {key: value for key, value in asked.items() if value},
            _answer(read.turns[start:end]),
            [UNREVIEWED, AFTER_RESULT] if last.reply else [UNREVIEWED],
            read.system,
            tools,
            logged=True,
            words=[t.reply.text for t in read.turns[start:end] if t.reply and not t.reply.calls],
            replies=[history_entries(t)[0] for t in read.turns[start : end - 1] if t.reply],
        )


def _tool_choice(settings: list[Json]) -> str:
    """In any provider's form, as `auto`, `none`, `required`, `any` or `named`."""
    holders = [*settings, *(mapping(each.get("config")) for each in settings)]
    gemini = find(holders, dict, "toolConfig", "tool_config") or {}
    given = (each.get(key) for each in settings for key in ("tool_choice", "function_call"))
    choice = next(filter(None, given), None)
    choice = choice or find([gemini], dict, "functionCallingConfig", "function_calling_config")
    if not isinstance(choice, dict):
        return str(choice or "auto")
    names = ("name", "function", "allowedFunctionNames", "allowed_function_names")
    is_named = any(map(choice.get, names)) or choice.get("type") == "allowed_tools"
    if is_named and "arguments" not in choice:  # with them, it is the reply's call
        return "named"
    return (find([choice], str, "type", "mode") or "auto").lower()


def _refuse_unfair(settings: list[Json], choice: str) -> None:
    # A log's own `conversation` may be anything. OpenAI's is an id.
    kept = (mapping(c := each.get("conversation")).get("id", c) for each in settings)
    if any(str(each).startswith("conv_") for each in kept) and "input" in settings[0]:
        raise Unusable("its earlier messages stayed with the provider (`conversation`).")
    if any(each.get("previous_response_id") for each in settings):
        raise Unusable("its earlier messages stayed with the provider (`previous_response_id`).")
    if choice in ("none", "named"):
        raise Unusable("its `tool_choice` left the model no choice.")


def _conversation(request: Json) -> Conversation:
    given = find([request], list, "messages", "contents", "input") or []
    if given == request.get("contents"):  # Gemini's role may be left out
        given = [{"role": "user"} | each if isinstance(each, dict) else each for each in given]
    read = read_conversation(given or [{"role": "user", "content": request["input"]}])
    for key in ("system", "instructions", "systemInstruction", "system_instruction"):
        if prompt := request.get(key):
            content = prompt.get("parts") if isinstance(prompt, dict) else prompt
            read.prompts[:0] = read_conversation([{"role": "system", "content": content}]).prompts
    return read


def _tasks(read: Conversation, record: Json) -> list[tuple[int, int]]:
    """The turns that each case judges, from a start to an end. A response joins `read.turns`."""
    key = next((key for key in _RESPONSE_KEYS if record.get(key) is not None), None)
    has_old_call = "arguments" in mapping(record.get("function_call"))
    if record.keys() & {"choices", "tool_calls"} or has_old_call:
        replies = [Turn(0, reply=read_recorded(record))]
    elif key:
        replies = _replies(_unpacked(record[key]))
    else:
        return list(_cut(read.turns))
    if not replies:
        raise Unusable("its response was not recorded.")
    last = read.turns[-1] if read.turns else Turn(0)
    if last.reply and all(result is None for result in last.results):
        # The messages already hold the response, unless they only began it for the model.
        if not last.reply.calls and replies[-1].reply and replies[-1].reply.calls:
            raise Unusable("its request ends with the start of the reply (a prefill).")
        return list(_cut(read.turns))
    if len(replies) > 1:  # an agent's whole run, which may repeat its input
        read.turns = read.turns + replies if replies[0].reply else replies
        return list(_cut(read.turns))
    read.turns += replies
    return [(len(read.turns) - 1, len(read.turns))] if replies[0].reply else []


def _replies(response: Any) -> list[Turn]:
    if isinstance(response, str):
        # Read as the model's words, this would pass for a decision to make no call.
        if _NOT_WORDS.match(response):
            raise Unusable(
                "its response is a stream, a page, a printed object or cut short. Log its JSON."
            )
        response = {"text": response}
    if isinstance(response, dict) and "messages" not in response:
        reply = read_recorded(response)
        kinds = (str(b.get("type")) for layer in layers_of(response) for b in blocks_of(layer))
        if not reply.calls and any(kind.endswith(("_call", "server_tool_use")) for kind in kinds):
            raise Unusable("the model used a provider's built-in tool, which a case cannot offer.")
        return [Turn(0, reply=reply)]
    return read_conversation(sequence(mapping(response).get("messages", response))).turns


def _cut(turns: list[Turn]) -> Iterator[tuple[int, int]]:
    """A task runs from a user's message to the last call before the model sums up."""
    start, steps, asked = None, 0, False
    for number, turn in enumerate([*turns, Turn(0)]):
        before = turns[number - 1] if number else Turn(0)
        after_calls = bool(before.reply and before.reply.calls)
        if turn.reply:
            usable = asked and turn.example and bool(turn.reply.calls or not after_calls)
            goes_on = usable and None not in before.results and steps < _MOST_STEPS
        else:
            usable, asked = False, True
            answered = number + 1 < len(turns) and turns[number + 1].reply
            goes_on = bool(before.reply and not after_calls and answered)
        if start is not None and not goes_on:
            yield start, number if before.reply else number - 1
            start = None
        if start is None and usable:
            start, steps = number, 0
        steps += bool(turn.reply)


def _answer(turns: list[Turn]) -> Json:
    steps: list[Json] = []
    for turn in turns:
        if turn.reply is None:
            steps[-1]["user"] = turn.user
            continue
        reply = turn.reply
        calls = list(map(call_entry, reply.calls))
        if reply.ending != "done":
            raise Unusable(f"the reply is {reply.ending}.")
        if None in calls:
            raise Unusable("a call has no name, or its arguments are not a JSON object.")
        if not calls and reply.finish_reason in _TO_CALL:
            raise Unusable("the reply ended to call a tool, but its calls were not logged.")
        if not calls and not reply.text.strip():
            raise Unusable("the reply is empty.")
        steps.append({"expect": calls})
        if calls and turn is not turns[-1]:
            one = len(calls) == 1
            steps[-1] |= {"result": turn.results[0]} if one else {"results": turn.results}
    return {"steps": steps} if len(steps) > 1 else steps[0]
