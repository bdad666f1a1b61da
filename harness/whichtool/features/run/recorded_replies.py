"""Replies and conversations that were recorded elsewhere: a file of them, or Python data.

A line that cannot be understood is an error in the file. A call that is botched inside a
readable line is what the model did, and fails that trial only.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whichtool.types.base import Json
from whichtool.types.suite import Case
from whichtool.types.trial import Reply
from whichtool.util.errors import InputError, Problem
from whichtool.util.records import Record, read_records
from whichtool.util.text import literal, storable
from whichtool.wire.conversation import Turn, question_at, read_conversation
from whichtool.wire.errors import ProviderError
from whichtool.wire.frameworks import plain
from whichtool.wire.recorded import UnknownForm, read_recorded
from whichtool.wire.untyped import parse_json

MAX_BYTES = 500_000_000

Replies = str | Path | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Recorded:
    line: int
    case_id: str
    model: str | None
    repeat: int | None
    turns: tuple[Turn, ...] = ()
    """A lone reply is one turn."""
    request: tuple[Turn, ...] = ()
    """What a lone reply was asked, where the line has it."""
    error: str | None = None
    """The provider's error, which a line may hold in place of a reply."""


def name_of(source: Replies) -> str:
    return str(source) if isinstance(source, str | Path) else "replies"


def read_replies(source: Replies) -> tuple[list[Recorded], list[Problem]]:
    """The items of a list count as lines, from 1."""
    found, problems, name = [], [], name_of(source)
    for line, data, fault in _records(source):
        try:
            if fault:
                raise UnknownForm(fault)
            found.append(_recorded(line, data))
        except UnknownForm as error:
            problems.append(Problem(str(error), name, line))
    if not found and not problems:
        raise InputError(Problem("holds no replies. Write one JSON object a line.", name))
    return found, problems


def _records(source: Replies) -> Iterable[Record]:
    if isinstance(source, Mapping):
        raise InputError("`replies` is one mapping. Give a list of them, each with a `case_id`.")
    if not isinstance(source, str | Path):
        return (Record(line, plain(each)) for line, each in enumerate(source, 1))
    if Path(source).is_file() and Path(source).stat().st_size > MAX_BYTES:
        message = f"is larger than {MAX_BYTES // 10**6} MB. Split it."
        raise InputError(Problem(message, str(source)))
    return read_records(source, MAX_BYTES)


def _recorded(line: int, data: Any) -> Recorded:
    if not isinstance(data, dict):
        raise UnknownForm("not a JSON object. Write one JSON object a line.")
    case_id, model, repeat = data.get("case_id"), data.get("model"), data.get("repeat")
    if type(case_id) not in (str, int):
        raise UnknownForm("has no `case_id`. Give the id of the case that it answers.")
    if model is not None and not (isinstance(model, str) and model.strip()):
        raise UnknownForm(f"`model` is {literal(model, 60)}. Give a name, or leave it out.")
    if repeat is not None and not (type(repeat) is int and 0 <= repeat < 2**63):
        raise UnknownForm(f"`repeat` is {literal(repeat, 60)}. Give a whole number from 0.")
    head = Recorded(line, str(case_id), model and storable(model), repeat)
    try:
        return _with_turns(head, data)
    except ProviderError as error:
        return replace(head, error=str(error))
    except RecursionError:
        return replace(head, error="the response is nested too deeply to read")


def _with_turns(head: Recorded, data: Json) -> Recorded:
    """`messages` is the conversation, or beside a reply it may be what that reply was asked."""
    messages = data.get("messages")
    if isinstance(messages, str):  # Pydantic AI's `all_messages_json()`
        messages = parse_json(messages) or messages
    if isinstance(messages, dict):  # LangGraph's state
        messages = messages.get("messages", messages)
    try:
        reply = read_recorded(data)
    except UnknownForm:
        if messages is None or data.keys() & {"tool_calls", "choices"}:
            raise
        if not isinstance(messages, list):
            raise UnknownForm(f"`messages` is {literal(messages, 60)}. Give a list.") from None
        return replace(head, turns=tuple(read_conversation(messages).turns))
    turns: list[Turn] = []
    with suppress(UnknownForm, ProviderError):
        turns = read_conversation(messages).turns if isinstance(messages, list) else []
    last = turns[-1] if turns else Turn(0)
    is_whole = last.reply and all(result is None for result in last.results)
    # An agent's final `output` beside its messages says nothing of the calls before it.
    has_calls = any(turn.reply and turn.reply.calls for turn in turns)
    if is_whole and has_calls and not reply.calls and "tool_calls" not in data:
        return replace(head, turns=tuple(turns))
    lone = Turn(len(turns), reply=reply)
    return replace(head, turns=(lone,), request=() if is_whole else tuple(turns))


def replies_to(case: Case, line: Recorded) -> list[tuple[Reply, tuple[str, ...]]]:
    """The replies that follow the case's history and question, each with what it was told."""
    turns = line.request + line.turns if case.steps else line.turns
    turns = turns[_start(case, turns) :]
    found = []
    for turn, following in zip(turns, (*turns[1:], Turn(0)), strict=False):
        if turn.reply:
            told = tuple(result or "" for result in turn.results) or (following.user,)
            found.append((turn.reply, told))
    if not found:
        raise UnknownForm("has no reply after the question. Add the model's messages.")
    return found


def hides_calls(case: Case, line: Recorded) -> bool:
    """Whether a lone reply is judged, though its request holds calls that follow the question."""
    if case.steps or not line.request:
        return False
    try:
        skipped = line.request[_start(case, line.request) :]
    except UnknownForm:
        return False
    return any(turn.reply and turn.reply.calls for turn in skipped)


def _start(case: Case, turns: tuple[Turn, ...]) -> int:
    asked = [number for number, turn in enumerate(turns) if turn.reply is None]
    earlier = [message.content for message in case.history if message.role == "user"]
    if (found := question_at(turns, case.question, earlier)) is not None:
        return found
    if not asked or asked[0] > 0:  # only the new messages were recorded
        return 0
    if not case.question.strip():
        replies = [number for number, turn in enumerate(turns) if turn.reply]
        before = sum(message.role == "assistant" for message in case.history)
        return replies[before] if before < len(replies) else len(turns)
    if len(asked) == 1 and not earlier:
        return 0
    raise UnknownForm(
        f"no user message holds the question of {literal(case.id)}, {literal(case.question, 60)}. "
        "Check the `case_id`, or give only the messages after the question."
    )
