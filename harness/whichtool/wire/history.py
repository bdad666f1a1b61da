"""The turns of a conversation, as a suite writes them."""

from typing import Any

from whichtool.types.base import Json
from whichtool.types.trial import Call
from whichtool.wire.conversation import Turn, UnknownMessage, read_conversation
from whichtool.wire.untyped import parse_json, too_deep


def call_entry(call: Call) -> Json | None:
    """Return a call as a suite writes it, or None if it lacks a name or an object of arguments."""
    args = parse_json(call.arguments.strip() or "{}")
    readable = call.name and isinstance(args, dict) and not too_deep(args)
    return {"tool": call.name, "args": args} if readable else None


def history_entries(turn: Turn) -> list[Json]:
    """Return a turn as the entries of a case's `history`."""
    if turn.reply is None:
        return [{"user": turn.user}]
    calls = list(map(call_entry, turn.reply.calls))
    if None in calls:
        cause = "has a call without a name, or whose arguments are not a JSON object."
        raise UnknownMessage(turn.index, cause)
    entry = {"assistant": turn.reply.text, "calls": calls}
    results = [{"tool": result} for result in turn.results if result is not None]
    return [{key: value for key, value in entry.items() if value} or {"assistant": ""}, *results]


def asked_in(messages: list[Any]) -> tuple[Json, str]:
    """Return a request's messages as a case's `history` and `question`, and its system prompt."""
    conversation = read_conversation(messages)
    if conversation.flaws:
        raise UnknownMessage(conversation.flaws[0][0], f"{conversation.flaws[0][1]}.")
    question = (
        conversation.turns.pop().user
        if conversation.turns and not conversation.turns[-1].reply
        else ""
    )
    history = [entry for turn in conversation.turns for entry in history_entries(turn)]
    fields = {"history": history, "question": question}
    return {key: value for key, value in fields.items() if value}, conversation.system
