"""Reading replies and conversations that were recorded elsewhere, from a file or Python data.

A line that cannot be understood is an error in the file. A malformed call inside a
readable line is what the model did, and fails that trial only.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whichtool.types.base import Json
from whichtool.types.suite import Case
from whichtool.types.trial import Reply
from whichtool.usercode.worker.models import to_json_data
from whichtool.util.errors import InputError, Problem
from whichtool.util.records import Record, read_records
from whichtool.util.redaction import redact_data
from whichtool.util.text import escape_surrogates, literal
from whichtool.wire.conversation import ConversationTurn, find_question_turn, read_conversation
from whichtool.wire.errors import ProviderError
from whichtool.wire.recorded import UnknownFormatError, read_recorded
from whichtool.wire.untyped import parse_json

MAX_BYTES = 500_000_000

Replies = str | Path | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class RecordedLine:
    """One line of the input."""

    line: int
    case_id: str
    model: str | None
    repeat: int | None
    turns: tuple[ConversationTurn, ...] = ()
    """The conversation. A single reply is one turn."""
    request: tuple[ConversationTurn, ...] = ()
    """The messages that a single reply answers, if the line has them."""
    error: str | None = None
    """The provider's error, which a line may hold in place of a reply."""


def source_name(source: Replies) -> str:
    return str(source) if isinstance(source, str | Path) else "replies"


def read_replies(
    source: Replies, placeholders: set[str]
) -> tuple[list[RecordedLine], list[Problem]]:
    """Return the readable lines and the problems with the rest. List items count from line 1.

    `placeholders` are the suite's. A recorded reply holds the secrets that they stand for.
    """
    lines, problems, name = [], [], source_name(source)
    for line, data, fault in _records(source):
        try:
            if fault:
                raise UnknownFormatError(fault)
            lines.append(_parse_line(line, data, placeholders))
        except UnknownFormatError as error:
            problems.append(Problem(str(error), name, line))
    if not lines and not problems:
        raise InputError(Problem("holds no replies. Write one JSON object a line.", name))
    return lines, problems


def _records(source: Replies) -> Iterable[Record]:
    if isinstance(source, Mapping):
        raise InputError("`replies` is one mapping. Give a list of them, each with a `case_id`.")
    if not isinstance(source, str | Path):
        return (Record(line, to_json_data(item)) for line, item in enumerate(source, 1))
    if Path(source).is_file() and Path(source).stat().st_size > MAX_BYTES:
        message = f"is larger than {MAX_BYTES // 10**6} MB. Split it."
        raise InputError(Problem(message, str(source)))
    return read_records(source, MAX_BYTES)


def _parse_line(line: int, data: Any, placeholders: set[str]) -> RecordedLine:
    if not isinstance(data, dict):
        raise UnknownFormatError("not a JSON object. Write one JSON object a line.")
    case_id, model, repeat = data.get("case_id"), data.get("model"), data.get("repeat")
    if type(case_id) not in (str, int):
        raise UnknownFormatError("has no `case_id`. Give the id of the case that it answers.")
    if model is not None and not (isinstance(model, str) and model.strip()):
        raise UnknownFormatError(f"`model` is {literal(model, 60)}. Give a name, or leave it out.")
    if repeat is not None and not (type(repeat) is int and 0 <= repeat < 2**63):
        raise UnknownFormatError(f"`repeat` is {literal(repeat, 60)}. Give a whole number from 0.")
    recorded = RecordedLine(line, str(case_id), model and escape_surrogates(model), repeat)
    try:
        return _with_turns(recorded, redact_data(data, placeholders))
    except ProviderError as error:
        return replace(recorded, error=str(error))
    except RecursionError:
        return replace(recorded, error="the response is nested too deeply to read")


def _with_turns(recorded: RecordedLine, data: Json) -> RecordedLine:
    """Read the line's reply or conversation.

    `messages` alone is the whole conversation. Beside a reply, it may instead be the request.
    """
    messages = _messages_in(data)
    try:
        reply = read_recorded(data)
    except UnknownFormatError:
        if messages is None or data.keys() & {"tool_calls", "choices"}:
            raise
        if not isinstance(messages, list):
            raise UnknownFormatError(
                f"`messages` is {literal(messages, 60)}. Give a list."
            ) from None
        return replace(recorded, turns=tuple(read_conversation(messages).turns))
    turns: list[ConversationTurn] = []
    with suppress(UnknownFormatError, ProviderError):
        turns = read_conversation(messages).turns if isinstance(messages, list) else []
    single_turn = (ConversationTurn(len(turns), reply=reply),)
    if not _ends_with_reply(turns):
        return replace(recorded, turns=single_turn, request=tuple(turns))
    # An agent's final `output` beside its messages says nothing about the calls before it.
    is_final_output = not reply.calls and "tool_calls" not in data
    if is_final_output and _has_calls(turns):
        return replace(recorded, turns=tuple(turns))
    return replace(recorded, turns=single_turn)


def _messages_in(data: Json) -> Any:
    messages = data.get("messages")
    if isinstance(messages, str):  # Pydantic AI's `all_messages_json()`
        messages = parse_json(messages) or messages
    if isinstance(messages, dict):  # LangGraph's state
        messages = messages.get("messages", messages)
    return messages


def _ends_with_reply(turns: Sequence[ConversationTurn]) -> bool:
    """Whether the last message is the model's, with no tool result after it."""
    if not turns or not turns[-1].reply:
        return False
    return all(result is None for result in turns[-1].results)


def _has_calls(turns: Sequence[ConversationTurn]) -> bool:
    return any(turn.reply and turn.reply.calls for turn in turns)


def replies_to(case: Case, line: RecordedLine) -> list[tuple[Reply, tuple[str, ...]]]:
    """The replies that follow the case's history and question, each with the feedback it got."""
    turns = line.request + line.turns if case.steps else line.turns
    turns = turns[_first_new_turn(case, turns) :]
    steps = []
    for turn, following in zip(turns, (*turns[1:], ConversationTurn(0)), strict=False):
        if turn.reply:
            feedback = tuple(result or "" for result in turn.results) or (following.user,)
            steps.append((turn.reply, feedback))
    if not steps:
        raise UnknownFormatError("has no reply after the question. Add the model's messages.")
    return steps


def has_unscored_calls(case: Case, line: RecordedLine) -> bool:
    """Whether only a single reply is scored, although its request has calls after the question."""
    if case.steps or not line.request:
        return False
    try:
        skipped = line.request[_first_new_turn(case, line.request) :]
    except UnknownFormatError:
        return False
    return _has_calls(skipped)


def _first_new_turn(case: Case, turns: tuple[ConversationTurn, ...]) -> int:
    """The index of the first turn that is not part of the case's history."""
    user_turns = [number for number, turn in enumerate(turns) if turn.reply is None]
    earlier_questions = [message.content for message in case.history if message.role == "user"]
    if (found := find_question_turn(turns, case.question, earlier_questions)) is not None:
        return found
    if not user_turns or user_turns[0] > 0:  # Only the new messages were recorded.
        return 0
    if not case.question.strip():
        replies = [number for number, turn in enumerate(turns) if turn.reply]
        before = sum(message.role == "assistant" for message in case.history)
        return replies[before] if before < len(replies) else len(turns)
    if len(user_turns) == 1 and not earlier_questions:
        return 0
    raise UnknownFormatError(
        f"no user message holds the question of {literal(case.id)}, {literal(case.question, 60)}. "
        "Check the `case_id`, or give only the messages after the question."
    )
