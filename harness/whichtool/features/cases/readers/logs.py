"""Reads logs, traces and fine-tuning files as cases.

A request with its response is one case: the request's conversation becomes the `history`, and the
response becomes the answer. A whole conversation is split into tasks, and the replies of each task
become the `steps` of a case. `traces.py` finds the requests and responses in a file's records.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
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
from whichtool.features.cases.readers.exchanges import RESPONSE_KEYS, parse_if_json, request_in
from whichtool.features.cases.readers.tables import has_case_columns, match_columns
from whichtool.features.cases.readers.traces import LABEL_KEY, Step, find_steps, is_span
from whichtool.types.base import Json
from whichtool.types.suite import UNREVIEWED
from whichtool.types.trial import Reply
from whichtool.util.records import Member, Record, read_records
from whichtool.util.text import digest, literal
from whichtool.wire.conversation import (
    Conversation,
    ConversationTurn,
    call_entry,
    history_entries,
    read_conversation,
)
from whichtool.wire.errors import ProviderError
from whichtool.wire.frameworks import as_provider_messages
from whichtool.wire.messages import blocks_of
from whichtool.wire.recorded import UnknownFormatError, read_recorded
from whichtool.wire.replies import layers_of
from whichtool.wire.untyped import as_dict, as_list, find

_MAX_STEPS = 20
_MAX_TASKS = 50
"""Each case repeats the tasks before it, so a suite grows with the square of their number."""
_PREVIEW_PARTS = 1000
_NOT_PROSE = re.compile(r"\s*(data:|event:|\[?\s*\{|<(?i:html|!doctype))")
_PRINTED_OBJECT = re.compile(
    r"""\s*(\[*[A-Z]\w+\(\w+=|(content|id|role)=['"]|\[?<[\w.]+ object at|\[object Object)"""
)
_MESSAGES_AS_TEXT = re.compile(
    r"""\s*[\[{"].*?(['"]role\\?['"]: ?\\?['"](user|system|assistant)|['"]messages\\?['"]: ?\[)""",
    re.DOTALL,
)
_CALL_NAME = re.compile(r"(tool|function)[_-]?(calls?|uses?|call_chunks|name)", re.IGNORECASE)
_FAILED_STATUS = re.compile(r"[45]\d\d|error|failed|failure", re.IGNORECASE)
_CALL_KEY = re.compile(r"""['"](tool_?calls?|tool_?use|function_?call)\b""", re.IGNORECASE)
_NO_MESSAGES = (
    "recorded a model call without its messages, and could not be used. If no other span has the "
    "messages, enable message content capture in your instrumentation"
)
_NO_MODEL_CALL = (
    "has spans, but none of them is a model call with its messages. Export the model's spans too, "
    "and enable message content capture in your instrumentation."
)


def _recognizes(preview: FilePreview) -> bool:
    if preview.columns:
        return False
    values: Iterable[Any] = preview.values
    if preview.records and preview.records[0].fault:  # It may be too long to parse at once.
        values = (part.data for part in islice(_records(preview.file), _PREVIEW_PARTS))
    elif not preview.records and preview.suffix in (".json", ".jsonc"):  # It opens with a comment.
        # A trace must not be taken for a table, whose `input` would become the question.
        return any(
            step.traced and _is_part_of_trace(step) for step in find_steps(preview.document_data)
        )
    found = False
    for step in (step for value in values for step in find_steps(value)):
        if step.traced and _is_part_of_trace(step):
            return not LABEL_KEY.match(_expected_tool_key(preview) or "")
        found |= not step.traced
    return found and not preview.lists_tools and not _is_labelled(preview)


def _is_part_of_trace(step: Step) -> bool:
    """A key such as `ai.model` does not make a span, since a tool's parameter may be named so."""
    try:
        return step.is_model_call is not None or bool(step.read())
    except (UnusableEntry, RecursionError):
        return True


def _records(file: str) -> Iterator[Record]:
    return read_records(file, split=True)


def _is_labelled(preview: FilePreview) -> bool:
    """Whether the records give an expected tool beside their messages, which makes them a table."""
    key = _expected_tool_key(preview)
    if not key:
        return False
    if LABEL_KEY.match(key):
        return True
    return has_case_columns(preview.keys) and not _CALL_KEY.search(str(preview.values))


def _expected_tool_key(preview: FilePreview) -> str | None:
    """Return a key that a table would use for the expected tool, and that a log does not need."""
    keys = (key for key in preview.keys if key not in ("tools", "functions", "tool_calls"))
    return match_columns(keys, {}).get("tool")


def _read(file: str, context: ReadContext) -> Iterator[Candidate]:
    log = context.log
    left_out_before = log.left_out
    has_model_calls = has_other_steps = has_plain_records = False
    for line, step in _steps(file, log):
        has_plain_records |= not step.traced
        has_other_steps |= not step.is_model_call
        has_model_calls |= bool(step.is_model_call)
        if step.is_model_call is not False:
            for candidate in _read_step(step, file, line, log):
                has_model_calls = True
                yield candidate
    if has_other_steps and not has_model_calls:
        # An export of root runs has no model calls, but each run holds its whole conversation.
        for line, step in _steps(file, ImportLog()):
            for candidate in (
                () if step.is_model_call is None else _read_step(step, file, line, log)
            ):
                has_model_calls = True
                yield candidate
        if not has_model_calls and log.left_out == left_out_before:
            log.warn(_NO_MODEL_CALL, file)
    if has_plain_records and (key := _expected_tool_key(FilePreview(file))):
        log.warn(
            f"is read as a log, so each case expects what the model did, and {literal(key)} is "
            f"not read. If that is the expected tool, add --column tool={key}.",
            file,
        )


READER = CaseReader(_recognizes, _read, logged=True)


def _steps(file: str, log: ImportLog) -> Iterator[tuple[int, Step]]:
    for record in _records(file):
        steps = [] if record.fault else find_steps(record.data)
        yield from ((record.line, step) for step in steps)
        if record.fault:
            log.skip(record.fault, file, record.line)
        elif not (steps or isinstance(record, Member) or is_span(record.data)):
            error = as_dict(record.data).get("error")
            cause = error and f"the request got no reply: {literal(error)}"
            log.skip(cause or "it holds no request, `messages` or span.", file, record.line)


def _read_step(step: Step, file: str, line: int, log: ImportLog) -> Iterator[Candidate]:
    """Yield the candidates of one request and response, or of one conversation.

    If the step cannot be used, the reason goes to `log`.
    """
    try:
        if entry := step.read():
            yield from _candidates(entry, step.conversation, file, line, log)
        elif step.is_model_call:
            log.count("span", _NO_MESSAGES, file, line)
    except ProviderError as error:
        log.skip(f"the request got no reply: {error}", file, line)
    except (UnusableEntry, UnknownFormatError) as error:
        log.skip(error, file, line)
    except RecursionError:
        log.skip("it is nested too deeply.", file, line)


def _candidates(
    record: Any, group: str, file: str, line: int, log: ImportLog
) -> Iterator[Candidate]:
    request = request_in(record)
    _raise_if_failed(as_dict(record))
    if request is None:
        raise UnusableEntry("it holds no request, `messages` or span.")
    nested = (request.get(key) for key in ("model_parameters", "optional_params", "config"))
    settings = [request, *map(as_dict, nested), _echoed_settings(as_dict(record))]
    choice = _tool_choice(settings)
    _refuse_if_not_replayable(settings, choice)
    messages, listed_tools = _messages(request)
    conversation = _conversation(messages, settings)
    tasks = _tasks(conversation, as_dict(record))
    if conversation.flaws:
        raise UnusableEntry(f"a message {conversation.flaws[0][1]}.")
    turns = conversation.turns
    first_user = next((index for index, turn in enumerate(turns) if not turn.reply), len(turns))
    tasks = [(start, end) for start, end in tasks if start > first_user]
    if not tasks:
        raise UnusableEntry("it holds no reply to a user's message.")
    if first_user:
        note = (
            "started with the assistant, so the messages before the first user message are ignored"
        )
        log.count("conversation", note, file, line)
    if choice in ("required", "any"):
        note = (
            "had a `tool_choice` that forced a call, although making no call may have been correct"
        )
        log.count("request", note, file, line)
    tools = [
        {"name": tool} if isinstance(tool, str) else as_dict(tool)
        for tool in find(settings, list, "tools", "functions") or listed_tools
    ]
    if len(tasks) > 1 and not group:
        group = digest(json.dumps(messages))
    if len(tasks) > _MAX_TASKS:
        cause = (
            f"only the first {_MAX_TASKS} of this conversation's {len(tasks):,} user turns are "
            "imported."
        )
        log.skip(cause, file, line)
    for start, end in tasks[:_MAX_TASKS]:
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
            group=group,
        )


def _echoed_settings(record: Json) -> Json:
    """OpenAI's Responses API repeats the request's settings, which a trace may keep only there."""
    response = as_dict(record.get("response"))
    return response if response.get("object") == "response" else {}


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
    gemini = find(settings, dict, "toolConfig", "tool_config") or {}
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
        raise UnusableEntry(
            "its earlier messages are stored by the provider and are not in the log "
            "(`conversation`)."
        )
    if any(layer.get("previous_response_id") for layer in settings):
        raise UnusableEntry(
            "its earlier messages are stored by the provider and are not in the log "
            "(`previous_response_id`)."
        )
    if choice in ("none", "named"):
        raise UnusableEntry("its `tool_choice` did not let the model choose a tool.")


def _messages(request: Json) -> tuple[list[Any], list[Json]]:
    """Return a request's messages, and the tools that Langfuse lists among them."""
    given = find([request], list, "messages", "contents", "input")
    if not given:
        if _NOT_PROSE.match(request["input"]):
            raise UnusableEntry("its input is truncated, or is data instead of a user's message.")
        return [{"role": "user", "content": request["input"]}], []
    messages, tools = [], []
    for message in given:
        if tool := _tool_definition(as_dict(message)):
            tools.append(tool)
        elif given is request.get("contents") and isinstance(message, dict):
            messages.append({"role": "user"} | message)  # Gemini lets a message omit its role.
        else:
            messages.append(message)
    return messages, tools


def _tool_definition(message: Json) -> Json | None:
    if message.get("role") != "tool" or message.keys() != {"role", "content"}:
        return None
    content = as_dict(parse_if_json(message["content"]))
    fields = as_dict(content.get("function")) or content
    has_schema = fields.keys() & {"parameters", "input_schema"}
    return content if "name" in fields and (has_schema or fields is not content) else None


def _conversation(messages: list[Any], settings: list[Json]) -> Conversation:
    conversation = _read_messages(messages)
    keys = ("system", "instructions", "systemInstruction", "system_instruction")
    for prompt in filter(None, (layer.get(key) for layer in settings for key in keys)):
        content = prompt.get("parts") if isinstance(prompt, dict) else prompt
        conversation.prompts[:0] = read_conversation(
            [{"role": "system", "content": content}]
        ).prompts
    return conversation


def _read_messages(messages: list[Any]) -> Conversation:
    conversation = read_conversation(messages)
    for turn in conversation.turns:
        if turn.reply:
            _refuse_unread_calls(turn.reply, messages[turn.index])
        elif _PRINTED_OBJECT.match(turn.user) or _MESSAGES_AS_TEXT.match(turn.user):
            raise UnusableEntry(
                "a user message contains a whole request converted to text. Log the request as "
                "JSON."
            )
    return conversation


def _refuse_unread_calls(reply: Reply, source: Any) -> None:
    """A reply counts as "no call" only if nothing in its source looks like a call."""
    if reply.calls:
        return
    text = reply.text.lstrip()
    if _PRINTED_OBJECT.match(text) or (text.startswith(("{", "[")) and _CALL_KEY.search(text)):
        raise UnusableEntry(
            "its reply is an object converted to text, which may contain calls. Log the reply as "
            "JSON."
        )
    if _mentions_call(source) or _mentions_call(parse_if_json(text)):
        raise UnusableEntry("its reply has a call in a form that whichtool does not read.")


def _mentions_call(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_mentions_call, value))
    return any(
        _CALL_NAME.fullmatch(str(item) if key == "type" else key) or _mentions_call(item)
        for key, item in as_dict(value).items()
        if item and key not in ("tools", "usage")
    )


def _tasks(conversation: Conversation, record: Json) -> list[tuple[int, int]]:
    """Return the start and end index of the turns that each case scores.

    If the record has a response, it is added to `conversation.turns`.
    """
    key = next((key for key in RESPONSE_KEYS if record.get(key) is not None), None)
    has_old_call = "arguments" in as_dict(record.get("function_call"))
    if record.keys() & {"choices", "tool_calls"} or has_old_call:
        reply = read_recorded(record)
        _refuse_unread_calls(reply, record.get("choices"))
        replies = [ConversationTurn(0, reply=reply)]
    elif key:
        replies = _replies(parse_if_json(record[key]))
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
        if _NOT_PROSE.match(response) or _PRINTED_OBJECT.match(response):
            raise UnusableEntry(
                "its response is a stream, a web page, an object converted to text, or truncated. "
                "Log the complete response as JSON."
            )
        response = {"text": response}
    if isinstance(response, dict) and "messages" not in response:
        response = as_provider_messages(response)[-1]
        reply = read_recorded(response)
        kinds = (
            str(block.get("type")) for layer in layers_of(response) for block in blocks_of(layer)
        )
        if not reply.calls and any(kind.endswith(("_call", "server_tool_use")) for kind in kinds):
            raise UnusableEntry(
                "the model used a provider's built-in tool, which a case cannot offer."
            )
        _refuse_unread_calls(reply, response)
        return [ConversationTurn(0, reply=reply)]
    return _read_messages(as_list(as_dict(response).get("messages", response))).turns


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
            raise UnusableEntry(f"the reply was {reply.ending}.")
        if None in calls:
            raise UnusableEntry("a call has no name, or its arguments are not a JSON object.")
        if not calls and _CALL_NAME.fullmatch(reply.finish_reason or ""):
            raise UnusableEntry(
                "the reply's finish reason is a tool call, but its calls were not logged."
            )
        if not calls and not reply.text.strip():
            raise UnusableEntry("the reply is empty.")
        steps.append({"expect": calls})
        if calls and turn is not turns[-1]:
            is_single = len(calls) == 1
            steps[-1] |= {"result": turn.results[0]} if is_single else {"results": turn.results}
    return {"steps": steps} if len(steps) > 1 else steps[0]
