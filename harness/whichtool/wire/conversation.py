"""A list of messages, from a provider's API, an agent framework or a trace.

Logs, `score` and a case's `history` all read through here. What the model said is read as any
recorded reply is, and each result is matched to its call: by id, or else in order.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from whichtool.types.base import Json
from whichtool.types.trial import Reply
from whichtool.util.text import literal, storable
from whichtool.util.words import fold
from whichtool.wire.frameworks import as_provider_messages
from whichtool.wire.messages import blocks_of, call_entries, read_message
from whichtool.wire.recorded import UnknownForm, read_recorded
from whichtool.wire.replies import is_response, layers_of, messages_in
from whichtool.wire.untyped import find, mapping, sequence

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_TEXT = ("text", "input_text", "output_text")
# Items of OpenAI's Responses API, which have a type and no role.
_CALL_ITEMS = ("function_call", "custom_tool_call", "mcp_call")
_RESULT_ITEMS = ("function_call_output", "custom_tool_call_output")
_OTHER_ITEMS = ("reasoning", "mcp_list_tools", "_call", "_call_output", "_request", "_response")


class UnknownMessage(UnknownForm):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"message {index + 1} {cause}")
        self.index = index


@dataclass(slots=True)
class Turn:
    """What the user said, or a reply of the model with what its calls returned."""

    index: int
    """Of its first message."""
    user: str = ""
    reply: Reply | None = None
    ids: list[str | None] = field(default_factory=list)
    results: list[str | None] = field(default_factory=list)
    """One for each call. None where the conversation holds none."""
    example: bool = True
    """False for a reply that a fine-tuning file says not to learn from."""


@dataclass(slots=True)
class Conversation:
    turns: list[Turn] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    flaws: list[tuple[int, str]] = field(default_factory=list)
    """What keeps it from being sent again as it was, each with the index of its message."""

    @property
    def system(self) -> str:
        return "\n\n".join(filter(None, dict.fromkeys(self.prompts)))


def read_conversation(messages: Sequence[Any]) -> Conversation:
    """A whole response may stand for a message. Raises `UnknownMessage` and `ProviderError`."""
    read = Conversation()
    split: list[Turn] = []
    for index, given in enumerate(messages):
        try:
            for message in as_provider_messages(given):
                _add(read, message, index, split)
        except UnknownForm as error:
            raise UnknownMessage(index, str(error)) from None
    return read


def question_at(turns: Sequence[Turn], question: str, earlier: Sequence[str]) -> int | None:
    """The turn in which the user asks it, having said `earlier`. An agent may add user turns."""
    said = {number: fold(turn.user) for number, turn in enumerate(turns) if turn.reply is None}
    question, earlier = fold(question), list(map(fold, earlier))
    found = [number for number in said if said[number] == question]
    repeats = earlier.count(question)
    # An agent may wrap the question in a template. After an opening call, it only quotes it.
    if not found and not (turns and turns[0].ids):
        found = [number for number in said if question in said[number]]
        repeats = sum(question in each for each in earlier)
    return found[min(repeats, len(found) - 1)] if question and found else None


def _add(read: Conversation, message: Any, index: int, split: list[Turn]) -> None:
    """`split` holds the replies that came one after another, with no result between them."""
    role = _role(message)
    if role == "assistant":
        turn, last = _reply(message, index), read.turns[-1] if read.turns else None
        if last and last.reply and split and (not last.ids or message.get("type") in _CALL_ITEMS):
            _join(last, turn)
        else:
            read.turns.append(turn)
            split.append(turn)
        if message.get("type") == "mcp_call":  # it holds its own result
            split.clear()
    elif role == "tool":
        call_id = find([message], str, "tool_call_id", "call_id")
        _answer(read, call_id, message.get("content", message.get("output")), index, split)
    elif role is not None:
        words = []
        for block in _blocks(message):
            if block.get("type") == "tool_result":
                call_id = find([block], str, "tool_use_id")
                _answer(read, call_id, block.get("content"), index, split)
            elif block.get("type") in _TEXT:
                words.append(str(block.get("text") or ""))
            else:
                read.flaws.append((index, "holds something other than text, such as an image"))
                words.append("")
        if role == "system":
            read.prompts.append(storable("\n".join(words)))
        elif words:
            read.turns.append(Turn(index, storable("\n".join(words))))
            split.clear()


def _role(message: Any) -> str | None:
    """None for an item that says nothing to the user and calls none of their tools."""
    if not isinstance(message, dict):
        raise UnknownForm(f"is {literal(message, 60)}. Give it a `role` and `content`.")
    role, kind = message.get("role"), str(message.get("type"))
    if role is not None:
        if str(role).lower() not in _ROLES:
            raise UnknownForm(f"has the role {literal(role)}. Use system, user, assistant or tool.")
        if str(role).lower() == "tool" and "tool_result" in _types(message):
            return "user"
        return _ROLES[str(role).lower()]
    if kind in _RESULT_ITEMS:
        return "tool"
    if kind in _CALL_ITEMS or is_response(message):
        return "assistant"
    if kind.endswith(_OTHER_ITEMS):
        return None
    raise UnknownForm("has no `role`. Give it one of system, user, assistant and tool.")


def _types(message: Json) -> list[Any]:
    return [mapping(block).get("type") for block in sequence(message.get("content"))]


def _blocks(message: Json) -> list[Json]:
    """Of a system or user message. Gemini's `parts` become Anthropic's blocks."""
    if "content" not in message and "parts" not in message:
        raise UnknownForm("has no `content`. Put its text there.")
    content = message.get("content", message.get("parts"))
    blocks = []
    for item in content if isinstance(content, list) else [content]:
        if not isinstance(item, dict):
            item = {"type": "text", "text": "" if item is None else str(item)}
        elif result := find([item], dict, "functionResponse", "function_response"):
            item = {"type": "tool_result", "content": result.get("response")}
        blocks.append({"type": "text"} | item if "text" in item else item)
    return blocks if content is not None or message.get("role") != "system" else []


def _reply(message: Json, index: int) -> Turn:
    if message.keys() == {"role", "content"} and isinstance(message["content"], str):
        return Turn(index, reply=read_message(message))  # the usual kind needs no checks
    if message.get("type") in _CALL_ITEMS:
        message = {"content": [message]}
    elif "role" in message and "parts" not in message:
        message = {"content": None} | message
    reply = read_recorded(message)
    holders = ((each, blocks_of(each)) for each in messages_in(layers_of(message)))
    entries, blocks = next(((e, b) for m, b in holders if (e := call_entries(m, b))), ([], []))
    if len(entries) != len(reply.calls):
        entries = [{}] * len(reply.calls)
    ids = [find([entry], str, "call_id", "id") for entry in entries]
    # The provider ran these calls itself, and put their results into the reply.
    inline = {str(b.get("tool_use_id")): b.get("content") for b in blocks if "tool_use_id" in b}
    found = (entry.get("output", inline.get(str(entry.get("id")))) for entry in entries)
    results = [None if each is None else _result_text(each) for each in found]
    return Turn(index, "", reply, ids, results, example=message.get("weight") != 0)


def _join(turn: Turn, more: Turn) -> None:
    """Some formats write one reply as several messages: its words, then each call."""
    assert turn.reply
    assert more.reply
    text = "\n\n".join(filter(None, (turn.reply.text, more.reply.text)))
    turn.reply = replace(more.reply, text=text, calls=turn.reply.calls + more.reply.calls)
    turn.ids += more.ids
    turn.results += more.results


def _answer(
    read: Conversation, call_id: str | None, result: Any, index: int, split: list[Turn]
) -> None:
    for later in split[1:]:
        _join(split[0], later)
        read.turns.pop()
    split.clear()
    turn = next((turn for turn in reversed(read.turns) if turn.reply), Turn(index))
    waiting = [number for number, result in enumerate(turn.results) if result is None]
    if call_id and any(turn.ids):
        waiting = [number for number in waiting if turn.ids[number] == call_id]
    if waiting:
        turn.results[waiting[0]] = _result_text(result)
    else:
        read.flaws.append((index, "is a result that answers no call"))


def _result_text(result: Any) -> str:
    blocks = list(map(mapping, sequence(result)))
    if blocks and all(block.get("type") in _TEXT and "text" in block for block in blocks):
        result = "\n".join(str(block["text"]) for block in blocks)
    if not isinstance(result, str):
        result = "" if result is None else json.dumps(result, ensure_ascii=False)
    return storable(result)
