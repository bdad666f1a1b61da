"""The turns of a conversation, as a suite writes them."""

from typing import Any

from whichtool.types.base import Json
from whichtool.types.trial import Call
from whichtool.wire.conversation import Turn, UnknownMessage, read_conversation
from whichtool.wire.untyped import parse_json, too_deep


def call_entry(call: Call) -> Json | None:
    """None unless it has a name, and a JSON object for arguments."""
    args = parse_json(call.arguments.strip() or "{}")
    readable = call.name and isinstance(args, dict) and not too_deep(args)
    return {"tool": call.name, "args": args} if readable else None


def history_entries(turn: Turn) -> list[Json]:
    if turn.reply is None:
        return [{"user": turn.user}]
    calls = list(map(call_entry, turn.reply.calls))
    if None in calls:
        cause = "has a call without a name, or whose arguments are not a JSON object."
        raise UnknownMessage(turn.index, cause)
    said = {"assistant": turn.reply.text, "calls": calls}
    results = [{"tool": result} for result in turn.results if result is not None]
    return [{key: value for key, value in said.items() if value} or {"assistant": ""}, *results]


def asked_in(messages: list[Any]) -> tuple[Json, str]:
    """A request's `history` and `question`, and its system prompt."""
    read = read_conversation(messages)
    if read.flaws:
        raise UnknownMessage(read.flaws[0][0], f"{read.flaws[0][1]}.")
    question = read.turns.pop().user if read.turns and not read.turns[-1].reply else ""
    history = [entry for turn in read.turns for entry in history_entries(turn)]
    asked = {"history": history, "question": question}
    return {key: value for key, value in asked.items() if value}, read.system
