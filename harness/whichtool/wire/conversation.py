"""Reading a list of messages from a provider's API, an agent framework or a trace.

Logs, `score` and a case's `history` are all read here. The model's messages are read like any
recorded reply, and each tool result is matched to its call by id, or else by order. The
functions at the end write the turns in the form that a suite uses.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from whichtool.types.base import Json
from whichtool.types.trial import Call, Reply
from whichtool.util.text import escape_surrogates, literal
from whichtool.util.words import fold
from whichtool.wire.frameworks import as_provider_messages
from whichtool.wire.messages import blocks_of, call_entries, read_message
from whichtool.wire.recorded import UnknownFormatError, read_recorded
from whichtool.wire.replies import is_response, layers_of, messages_in
from whichtool.wire.untyped import as_dict, as_list, find, parse_json, too_deep

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_TEXT_TYPES = ("text", "input_text", "output_text")
# Items of OpenAI's Responses API, which have a type and no role.
_CALL_ITEMS = ("function_call", "custom_tool_call", "mcp_call")
_RESULT_ITEMS = ("function_call_output", "custom_tool_call_output")
_OTHER_ITEMS = ("reasoning", "mcp_list_tools", "_call", "_call_output", "_request", "_response")


class UnknownMessageError(UnknownFormatError):
    """A message cannot be read. `index` is its position in the list, counted from 0."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"message {index + 1} {cause}")
        self.index = index


@dataclass(slots=True)
class ConversationTurn:
    """A message from the user, or a reply from the model with the results of its calls."""

    index: int
    """The position of the turn's first message."""
    user: str = ""
    reply: Reply | None = None
    ids: list[str | None] = field(default_factory=list)
    results: list[str | None] = field(default_factory=list)
    """The result of each call, or None where the conversation has none."""
    example: bool = True
    """False for a reply that a fine-tuning file says not to learn from."""


@dataclass(slots=True)
class Conversation:
    turns: list[ConversationTurn] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    flaws: list[tuple[int, str]] = field(default_factory=list)
    """The reasons why it cannot be sent again as it was, each with the index of its message."""

    @property
    def system(self) -> str:
        return "\n\n".join(filter(None, dict.fromkeys(self.prompts)))


def read_conversation(messages: Sequence[Any]) -> Conversation:
    """Read messages, any of which may be a provider's whole response.

    Raises `UnknownMessageError`, and `ProviderError` for a response that records one.
    """
    reader = _ConversationReader()
    for index, given in enumerate(messages):
        try:
            for message in as_provider_messages(given):
                reader.add(message, index)
        except UnknownFormatError as error:
            raise UnknownMessageError(index, str(error)) from None
    return reader.conversation


def find_question_turn(
    turns: Sequence[ConversationTurn], question: str, earlier: Sequence[str]
) -> int | None:
    """Return the position of the turn in which the user asks `question`, or None.

    An agent may add user turns of its own, so the turn is found by its text. `earlier` is what the
    user said before, which tells a repeated question from its earlier occurrences.
    """
    texts = {number: fold(turn.user) for number, turn in enumerate(turns) if turn.reply is None}
    question, earlier = fold(question), list(map(fold, earlier))
    matches = [number for number, text in texts.items() if text == question]
    repeats = earlier.count(question)
    # An agent may wrap the question in a template. But if the turns start with a call, a user turn
    # that contains the question only quotes it.
    if not matches and not (turns and turns[0].ids):
        matches = [number for number, text in texts.items() if question in text]
        repeats = sum(question in text for text in earlier)
    return matches[min(repeats, len(matches) - 1)] if question and matches else None


class _ConversationReader:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self._open_replies: list[ConversationTurn] = []
        """Consecutive replies that no result has followed yet. If one does, they were one reply."""

    def add(self, message: Any, index: int) -> None:
        role = _role(message)
        if role == "assistant":
            self._add_reply(message, index)
        elif role == "tool":
            call_id = find([message], str, "tool_call_id", "call_id")
            self._add_result(call_id, message.get("content", message.get("output")), index)
        elif role is not None:
            self._add_input(message, role, index)

    def _add_reply(self, message: Json, index: int) -> None:
        turn, turns = _read_reply_turn(message, index), self.conversation.turns
        if self._open_replies and (not turns[-1].ids or message.get("type") in _CALL_ITEMS):
            _merge_into(turns[-1], turn)
        else:
            turns.append(turn)
            self._open_replies.append(turn)
        if message.get("type") == "mcp_call":  # it holds its own result
            self._open_replies.clear()

    def _add_input(self, message: Json, role: str, index: int) -> None:
        """Add a system or user message. The latter may also carry the results of calls."""
        texts = []
        for block in _input_blocks(message):
            if block.get("type") == "tool_result":
                self._add_result(find([block], str, "tool_use_id"), block.get("content"), index)
            elif block.get("type") in _TEXT_TYPES:
                texts.append(str(block.get("text") or ""))
            else:
                flaw = "holds something other than text, such as an image"
                self.conversation.flaws.append((index, flaw))
                texts.append("")
        if role == "system":
            self.conversation.prompts.append(escape_surrogates("\n".join(texts)))
        elif texts:
            self.conversation.turns.append(
                ConversationTurn(index, escape_surrogates("\n".join(texts)))
            )
            self._open_replies.clear()

    def _add_result(self, call_id: str | None, result: Any, index: int) -> None:
        turns = self.conversation.turns
        for later in self._open_replies[1:]:
            _merge_into(self._open_replies[0], later)
            turns.pop()
        self._open_replies.clear()
        turn = next((turn for turn in reversed(turns) if turn.reply), ConversationTurn(index))
        unanswered = [number for number, text in enumerate(turn.results) if text is None]
        if call_id and any(turn.ids):
            unanswered = [number for number in unanswered if turn.ids[number] == call_id]
        if unanswered:
            turn.results[unanswered[0]] = _result_text(result)
        else:
            self.conversation.flaws.append((index, "is a tool result without a matching call"))


def _role(message: Any) -> str | None:
    """Return a message's role, or None for an item to skip, such as the model's reasoning."""
    if not isinstance(message, dict):
        raise UnknownFormatError(f"is {literal(message, 60)}. Give it a `role` and `content`.")
    role, kind = message.get("role"), str(message.get("type"))
    if role is not None:
        if str(role).lower() not in _ROLES:
            raise UnknownFormatError(
                f"has the role {literal(role)}. Use system, user, assistant or tool."
            )
        if str(role).lower() == "tool" and "tool_result" in _block_types(message):
            return "user"
        return _ROLES[str(role).lower()]
    if kind in _RESULT_ITEMS:
        return "tool"
    if kind in _CALL_ITEMS or is_response(message):
        return "assistant"
    if kind.endswith(_OTHER_ITEMS):
        return None
    raise UnknownFormatError("has no `role`. Give it one of system, user, assistant and tool.")


def _block_types(message: Json) -> list[Any]:
    return [as_dict(block).get("type") for block in as_list(message.get("content"))]


def _input_blocks(message: Json) -> list[Json]:
    """Return the blocks of a system or user message. Gemini's `parts` become Anthropic's blocks."""
    if "content" not in message and "parts" not in message:
        raise UnknownFormatError("has no `content`. Put its text there.")
    content = message.get("content", message.get("parts"))
    blocks = []
    for item in content if isinstance(content, list) else [content]:
        if not isinstance(item, dict):
            item = {"type": "text", "text": "" if item is None else str(item)}
        elif result := find([item], dict, "functionResponse", "function_response"):
            item = {"type": "tool_result", "content": result.get("response")}
        blocks.append({"type": "text"} | item if item.get("text") is not None else item)
    return blocks if content is not None or message.get("role") != "system" else []


def _read_reply_turn(message: Json, index: int) -> ConversationTurn:
    if message.keys() == {"role", "content"} and isinstance(message["content"], str):
        return ConversationTurn(index, reply=read_message(message))  # plain text needs no checks
    if message.get("type") in _CALL_ITEMS:
        message = {"content": [message]}
    elif "role" in message and "parts" not in message:
        message = {"content": None} | message
    reply = read_recorded(message)
    entries, blocks = _calls_and_blocks(message)
    if len(entries) != len(reply.calls):
        entries = [{}] * len(reply.calls)
    ids = [find([entry], str, "call_id", "id") for entry in entries]
    # A provider that runs a call itself puts the result into the reply.
    inline = {
        str(block["tool_use_id"]): block.get("content")
        for block in blocks
        if "tool_use_id" in block
    }
    outputs = (entry.get("output", inline.get(str(entry.get("id")))) for entry in entries)
    results = [None if output is None else _result_text(output) for output in outputs]
    return ConversationTurn(index, "", reply, ids, results, example=message.get("weight") != 0)


def _calls_and_blocks(response: Json) -> tuple[list[Json], list[Json]]:
    """Return the raw calls and the blocks of the first message in a response that has calls."""
    for message in messages_in(layers_of(response)):
        blocks = blocks_of(message)
        if entries := call_entries(message, blocks):
            return entries, blocks
    return [], []


def _merge_into(turn: ConversationTurn, later: ConversationTurn) -> None:
    """Some formats write one reply as several messages: its text, and then each call."""
    assert turn.reply
    assert later.reply
    text = "\n\n".join(filter(None, (turn.reply.text, later.reply.text)))
    turn.reply = replace(later.reply, text=text, calls=turn.reply.calls + later.reply.calls)
    turn.ids += later.ids
    turn.results += later.results


def _result_text(result: Any) -> str:
    blocks = list(map(as_dict, as_list(result)))
    if blocks and all(block.get("type") in _TEXT_TYPES and "text" in block for block in blocks):
        result = "\n".join(str(block["text"]) for block in blocks)
    if not isinstance(result, str):
        result = "" if result is None else json.dumps(result, ensure_ascii=False)
    return escape_surrogates(result)


def call_entry(call: Call) -> Json | None:
    """Return a call as a suite writes it, or None if it lacks a name or an object of arguments."""
    args = parse_json(call.arguments.strip() or "{}")
    readable = call.name and isinstance(args, dict) and not too_deep(args)
    return {"tool": call.name, "args": args} if readable else None


def history_entries(turn: ConversationTurn) -> list[Json]:
    """Return a turn as the entries of a case's `history`."""
    if turn.reply is None:
        return [{"user": turn.user}]
    calls = list(map(call_entry, turn.reply.calls))
    if None in calls:
        cause = "has a call without a name, or whose arguments are not a JSON object."
        raise UnknownMessageError(turn.index, cause)
    entry = {"assistant": turn.reply.text, "calls": calls}
    results = [{"tool": result} for result in turn.results if result is not None]
    return [{key: value for key, value in entry.items() if value} or {"assistant": ""}, *results]


def case_fields_from(messages: list[Any]) -> tuple[Json, str]:
    """Return a request's messages as a case's `history` and `question`, and its system prompt."""
    conversation = read_conversation(messages)
    if conversation.flaws:
        raise UnknownMessageError(conversation.flaws[0][0], f"{conversation.flaws[0][1]}.")
    question = (
        conversation.turns.pop().user
        if conversation.turns and not conversation.turns[-1].reply
        else ""
    )
    history = [entry for turn in conversation.turns for entry in history_entries(turn)]
    fields = {"history": history, "question": question}
    return {key: value for key, value in fields.items() if value}, conversation.system
