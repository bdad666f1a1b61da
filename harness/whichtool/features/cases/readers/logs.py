"""Reads logs, traces and fine-tuning files as cases.

A request with its response is one case: the request's conversation becomes the `history`, and the
response becomes the answer. A whole conversation is split into tasks, and the replies of each task
become the `steps` of a case. `spans.py` converts the spans of a trace to requests and responses.
"""

import re
from collections.abc import Iterator
from typing import Any

from whichtool.features.cases.readers.base import (
    AFTER_RESULT,
    Candidate,
    CaseReader,
    FilePreview,
    ImportLog,
    ReadContext,
    UnusableEntry,
)
from whichtool.features.cases.readers.spans import is_trace, model_calls
from whichtool.features.cases.readers.tables import has_case_columns, match_columns
from whichtool.types.base import Json
from whichtool.types.suite import UNREVIEWED
from whichtool.util.records import read_records
from whichtool.util.text import literal
from whichtool.wire.conversation import (
    Conversation,
    ConversationTurn,
    call_entry,
    history_entries,
    read_conversation,
)
from whichtool.wire.errors import ProviderError
from whichtool.wire.messages import blocks_of
from whichtool.wire.recorded import UnknownFormatError, read_recorded
from whichtool.wire.replies import layers_of
from whichtool.wire.untyped import as_dict, as_list, find, first_dict, parse_json

_MAX_STEPS = 20
_REQUEST_KEYS = ("request", "request_body", "body", "kwargs", "inputs", "input")
_RESPONSE_KEYS = ("response", "response_body", "completion", "outputs", "output")
_NOT_PROSE = re.compile(r"\s*(data:|event:|\[?\s*\{|\[?\w+\(\w+=|<(?i:html|!doctype))")
_FAILED_STATUS = re.compile(r"[45]\d\d|error|failed|failure", re.IGNORECASE)
_CALL_FINISH_REASONS = ("tool_calls", "tool_call", "function_call", "tool_use")
_LABEL_KEY = re.compile("expect|correct|target|gold", re.IGNORECASE)
_CALL_KEY = re.compile(r"""['"](tool_?calls?|tool_?use|function_?call)\b""", re.IGNORECASE)
_NO_MESSAGES = (
    "of a model without messages, passed over. Where no other span has them, turn on the "
    "instrumentation's capture of message content"
)


def _recognizes(preview: FilePreview) -> bool:
    if preview.columns or preview.lists_tools:
        return False
    if preview.records and not preview.values:
        # This may be a trace that is too long to parse, which `_read` then reports.
        return preview.start_matches(b'"resourceSpans"')
    has_requests = any(is_trace(value) or _request_in(value) for value in preview.values)
    return has_requests and not _is_labelled(preview)


def _is_labelled(preview: FilePreview) -> bool:
    """Whether the records give an expected tool beside their messages, which makes them a table."""
    key = _expected_tool_key(preview)
    if not key:
        return False
    if _LABEL_KEY.match(key):
        return True
    return has_case_columns(preview.keys) and not _CALL_KEY.search(str(preview.values))


def _expected_tool_key(preview: FilePreview) -> str | None:
    """Return a key that a table would use for the expected tool, and that a log does not need."""
    keys = (key for key in preview.keys if key not in ("tools", "functions", "tool_calls"))
    return match_columns(keys, {}).get("tool")


def _read(file: str, context: ReadContext) -> Iterator[Candidate]:
    log = context.log
    if key := _expected_tool_key(FilePreview(file)):
        log.warn(
            f"is read as a log, so each case expects what the model did, and {literal(key)} is "
            f"not read. If that is the expected tool, add --column tool={key}.",
            file,
        )
    for line, record, fault in read_records(file):
        if fault:
            log.skip(fault, file, line)
        elif is_trace(record):
            yield from _read_trace(record, file, line, log)
        else:
            yield from read_entry(record, file, line, log)


READER = CaseReader(_recognizes, _read, logged=True)


def _read_trace(trace: Json, file: str, line: int, log: ImportLog) -> Iterator[Candidate]:
    try:
        entries = list(model_calls(trace))
    except RecursionError:
        log.skip("it nests too deeply.", file, line)
        return
    for entry in entries:
        if entry is None:
            log.count("span", _NO_MESSAGES, file, line)
        elif isinstance(entry, UnusableEntry):
            log.skip(entry, file, line)
        else:
            yield from read_entry(entry, file, line, log)


def read_entry(entry: Any, file: str, line: int, log: ImportLog) -> Iterator[Candidate]:
    """Yield the candidates of one request and response, or of one conversation.

    If the entry cannot be used, the reason goes to `log`.
    """
    try:
        yield from _candidates(entry, file, line, log)
    except ProviderError as error:
        log.skip(f"the request got no reply: {error}", file, line)
    except (UnusableEntry, UnknownFormatError) as error:
        log.skip(error, file, line)
    except RecursionError:
        log.skip("it nests too deeply.", file, line)


def _parse_if_json(value: Any) -> Any:
    """Parse a body that a gateway logged as JSON text. Return any other value as it is."""
    is_json = isinstance(value, str) and value.startswith(("{", "[{"))
    return (parse_json(value) or value) if is_json else value


def _request_in(record: Any) -> Json | None:
    """Find the request in a record, which may hold it under several levels of wrappers."""
    if isinstance(record, list):
        return (
            {"messages": record} if first_dict(record).keys() & {"role", "type", "kind"} else None
        )
    layers = [as_dict(record)]
    for layer in layers:
        messages = find([layer], list, "messages", "contents", "input")
        if messages and isinstance(messages[0], dict):
            return layer
        # Without a response, `input` and `model` could just as well be the columns of a table.
        answered = layer is not record or layer.keys() & _RESPONSE_KEYS
        if isinstance(layer.get("input"), str) and "model" in layer and answered:
            return layer
        layers += filter(None, (as_dict(_parse_if_json(layer.get(key))) for key in _REQUEST_KEYS))
    return None


def _candidates(record: Any, file: str, line: int, log: ImportLog) -> Iterator[Candidate]:
    request = _request_in(record)
    _raise_if_failed(as_dict(record))
    if request is None:
        raise UnusableEntry("it holds no request, `messages` or span.")
    nested = (as_dict(request.get(key)) for key in ("model_parameters", "optional_params"))
    settings = [request, *nested]
    choice = _tool_choice(settings)
    _refuse_if_not_replayable(settings, choice)
    conversation = _conversation(request)
    tasks = _tasks(conversation, as_dict(record))
    if conversation.flaws:
        raise UnusableEntry(f"a message {conversation.flaws[0][1]}.")
    turns = conversation.turns
    first_user = next((index for index, turn in enumerate(turns) if not turn.reply), len(turns))
    tasks = [(start, end) for start, end in tasks if start > first_user]
    if not tasks:
        raise UnusableEntry("it holds no reply to a user's message.")
    if first_user:
        note = "opened by the assistant, read from the user's first message on"
        log.count("conversation", note, file, line)
    if choice in ("required", "any"):
        note = "whose `tool_choice` forced a call, where no call may have been right"
        log.count("request", note, file, line)
    tools = list(map(as_dict, find(settings, list, "tools", "functions") or ()))
    for start, end in tasks:
        earlier, task = turns[first_user:start], turns[start:end]
        yield Candidate(
            file,
            line,
            inputs=_inputs(earlier),
            answer=_answer(task),
            tags=[UNREVIEWED, AFTER_RESULT] if earlier[-1].reply else [UNREVIEWED],
            system=conversation.system,
            tools=tools,
            logged=True,
            reply_texts=[turn.reply.text for turn in task if turn.reply and not turn.reply.calls],
            replies=[history_entries(turn)[0] for turn in task[:-1] if turn.reply],
        )


def _raise_if_failed(record: Json) -> None:
    if error := record.get("error"):
        raise ProviderError(error if isinstance(error, str) else literal(error))
    for layer in layers_of(record):
        for key in ("status", "status_code", "statusCode"):
            if _FAILED_STATUS.fullmatch(str(layer.get(key))):
                raise ProviderError(f"its {key} is {layer[key]}.")


def _inputs(turns: list[ConversationTurn]) -> Json:
    """Return the `history` and `question` of a case that follows these turns."""
    last = turns[-1]
    earlier = turns if last.reply else turns[:-1]
    history = [entry for turn in earlier for entry in history_entries(turn)]
    inputs = {"history": history, "question": last.user}
    return {key: value for key, value in inputs.items() if value}


def _tool_choice(settings: list[Json]) -> str:
    """Read any provider's tool choice as `auto`, `none`, `required`, `any` or `named`."""
    holders = [*settings, *(as_dict(layer.get("config")) for layer in settings)]
    gemini = find(holders, dict, "toolConfig", "tool_config") or {}
    choices = (layer.get(key) for layer in settings for key in ("tool_choice", "function_call"))
    choice = next(filter(None, choices), None)
    choice = choice or find([gemini], dict, "functionCallingConfig", "function_calling_config")
    if not isinstance(choice, dict):
        return str(choice or "auto")
    names = ("name", "function", "allowedFunctionNames", "allowed_function_names")
    is_named = any(map(choice.get, names)) or choice.get("type") == "allowed_tools"
    if is_named and "arguments" not in choice:  # With arguments, it is the reply's call.
        return "named"
    return (find([choice], str, "type", "mode") or "auto").lower()


def _refuse_if_not_replayable(settings: list[Json], choice: str) -> None:
    """Refuse a request whose history is missing, or that left the model no choice."""
    # OpenAI's `conversation` is an id, but a log may use that key for anything.
    values = (layer.get("conversation") for layer in settings)
    ids = (as_dict(value).get("id", value) for value in values)
    if any(str(value).startswith("conv_") for value in ids) and "input" in settings[0]:
        raise UnusableEntry("its earlier messages stayed with the provider (`conversation`).")
    if any(layer.get("previous_response_id") for layer in settings):
        raise UnusableEntry(
            "its earlier messages stayed with the provider (`previous_response_id`)."
        )
    if choice in ("none", "named"):
        raise UnusableEntry("its `tool_choice` left the model no choice.")


def _conversation(request: Json) -> Conversation:
    messages = find([request], list, "messages", "contents", "input") or []
    if messages == request.get("contents"):  # Gemini lets a message omit its role.
        messages = [
            {"role": "user"} | message if isinstance(message, dict) else message
            for message in messages
        ]
    conversation = read_conversation(messages or [{"role": "user", "content": request["input"]}])
    for key in ("system", "instructions", "systemInstruction", "system_instruction"):
        if prompt := request.get(key):
            content = prompt.get("parts") if isinstance(prompt, dict) else prompt
            conversation.prompts[:0] = read_conversation(
                [{"role": "system", "content": content}]
            ).prompts
    return conversation


def _tasks(conversation: Conversation, record: Json) -> list[tuple[int, int]]:
    """Return the start and end index of the turns that each case scores.

    If the record has a response, it is added to `conversation.turns`.
    """
    key = next((key for key in _RESPONSE_KEYS if record.get(key) is not None), None)
    has_old_call = "arguments" in as_dict(record.get("function_call"))
    if record.keys() & {"choices", "tool_calls"} or has_old_call:
        replies = [ConversationTurn(0, reply=read_recorded(record))]
    elif key:
        replies = _replies(_parse_if_json(record[key]))
    else:
        return list(_split_into_tasks(conversation.turns))
    if not replies:
        raise UnusableEntry("its response was not recorded.")
    last = conversation.turns[-1] if conversation.turns else ConversationTurn(0)
    if last.reply and all(result is None for result in last.results):
        # The messages already include the response, unless their last one is a prefill.
        if not last.reply.calls and replies[-1].reply and replies[-1].reply.calls:
            raise UnusableEntry("its request ends with the start of the reply (a prefill).")
        return list(_split_into_tasks(conversation.turns))
    if len(replies) > 1:  # This is an agent's whole run, which may repeat its input.
        conversation.turns = conversation.turns + replies if replies[0].reply else replies
        return list(_split_into_tasks(conversation.turns))
    conversation.turns += replies
    return [(len(conversation.turns) - 1, len(conversation.turns))] if replies[0].reply else []


def _replies(response: Any) -> list[ConversationTurn]:
    if isinstance(response, str):
        # If this were read as the model's text, it would look like a decision to make no call.
        if _NOT_PROSE.match(response):
            raise UnusableEntry(
                "its response is a stream, a page, a printed object or cut short. Log its JSON."
            )
        response = {"text": response}
    if isinstance(response, dict) and "messages" not in response:
        reply = read_recorded(response)
        kinds = (
            str(block.get("type")) for layer in layers_of(response) for block in blocks_of(layer)
        )
        if not reply.calls and any(kind.endswith(("_call", "server_tool_use")) for kind in kinds):
            raise UnusableEntry(
                "the model used a provider's built-in tool, which a case cannot offer."
            )
        return [ConversationTurn(0, reply=reply)]
    return read_conversation(as_list(as_dict(response).get("messages", response))).turns


def _split_into_tasks(turns: list[ConversationTurn]) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each task in a conversation.

    A task runs from the reply to a user's message to the last call before the model summarizes.
    """
    start, steps, user_has_spoken = None, 0, False
    for index, turn in enumerate([*turns, ConversationTurn(0)]):
        previous = turns[index - 1] if index else ConversationTurn(0)
        after_calls = bool(previous.reply and previous.reply.calls)
        if turn.reply:
            usable = user_has_spoken and turn.example and bool(turn.reply.calls or not after_calls)
            continues = usable and None not in previous.results and steps < _MAX_STEPS
        else:
            usable, user_has_spoken = False, True
            answered = index + 1 < len(turns) and turns[index + 1].reply
            continues = bool(previous.reply and not after_calls and answered)
        if start is not None and not continues:
            yield start, index if previous.reply else index - 1
            start = None
        if start is None and usable:
            start, steps = index, 0
        steps += bool(turn.reply)


def _answer(turns: list[ConversationTurn]) -> Json:
    """Return the `expect` or `steps` that the replies in these turns amount to."""
    steps: list[Json] = []
    for turn in turns:
        if turn.reply is None:
            steps[-1]["user"] = turn.user
            continue
        reply = turn.reply
        calls = list(map(call_entry, reply.calls))
        if reply.ending != "done":
            raise UnusableEntry(f"the reply is {reply.ending}.")
        if None in calls:
            raise UnusableEntry("a call has no name, or its arguments are not a JSON object.")
        if not calls and reply.finish_reason in _CALL_FINISH_REASONS:
            raise UnusableEntry("the reply ended to call a tool, but its calls were not logged.")
        if not calls and not reply.text.strip():
            raise UnusableEntry("the reply is empty.")
        steps.append({"expect": calls})
        if calls and turn is not turns[-1]:
            is_single = len(calls) == 1
            steps[-1] |= {"result": turn.results[0]} if is_single else {"results": turn.results}
    return {"steps": steps} if len(steps) > 1 else steps[0]
