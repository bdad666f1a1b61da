"""Reading a case's earlier messages, and giving each call an id that matches its result."""

import json
from collections.abc import Sequence
from typing import Any

from whichtool.loading.expectations import CallReader
from whichtool.loading.validation import CUT_AT_COMMA, Diagnostics
from whichtool.types.files import Turn
from whichtool.types.suite import HistoryCall, Message
from whichtool.util.document import Document, Where
from whichtool.wire.conversation import UnknownMessageError, history_entries, read_conversation
from whichtool.wire.errors import ProviderError
from whichtool.wire.untyped import as_dict, as_list

_API_MESSAGE_KEYS = {"role", "type", "kind"}


def result_text(value: Any, doc: Document, where: Where) -> str:
    """A tool's result: text as it is, data as JSON."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    # Some providers refuse an empty result.
    return doc.typed(where) or value or "OK"


def convert_api_history(
    entry: Any, doc: Document, where: Where, diagnostics: Diagnostics
) -> tuple[Any, list[int]]:
    """Convert a `history` of provider API messages to whichtool's own form.

    Returns the converted case and, for each new entry, the index of the message it came from.
    """
    messages = entry.get("history") if isinstance(entry, dict) else None
    if not any(as_dict(message).keys() & _API_MESSAGE_KEYS for message in as_list(messages)):
        return entry, []
    at = [*where, "history"]
    messages = [_as_typed(message, doc, [*at, n]) for n, message in enumerate(as_list(messages))]
    try:
        for index, message in enumerate(messages):
            if any(
                doc.typed([*at, index, key]) == "" for key in as_dict(message).keys() - {"content"}
            ):
                raise UnknownMessageError(index, f"has a key with no value. {CUT_AT_COMMA}")
        conversation = read_conversation(messages)
        if conversation.flaws:
            raise UnknownMessageError(
                conversation.flaws[0][0], f"{conversation.flaws[0][1]}. Remove it."
            )
        entry = dict(entry)
        if "question" not in entry and conversation.turns and not conversation.turns[-1].reply:
            entry["question"] = conversation.turns.pop().user
        turns = [
            (turn.index, turn_entry)
            for turn in conversation.turns
            for turn_entry in history_entries(turn)
        ]
    except (UnknownMessageError, ProviderError) as error:
        place = [*at, error.index] if isinstance(error, UnknownMessageError) else at
        diagnostics.errors.append(doc.problem(place, f"`history`: {error}"))
        return {"question": "?"} | entry | {"history": []}, []
    if (
        conversation.system
        and entry.setdefault("system", conversation.system) != conversation.system
    ):
        message = "the case has both `system` and a system message. Remove one."
        diagnostics.errors.append(doc.problem([*where, "system"], message))
    return entry | {"history": [turn_entry for _, turn_entry in turns]}, [
        index for index, _ in turns
    ]


def _as_typed(message: Any, doc: Document, where: Where) -> Any:
    """Keep `content: 1.10` as the text that was typed, not as a number."""
    if isinstance(as_dict(message).get("content"), int | float):
        return message | {"content": doc.typed([*where, "content"])}
    return message


def read_history(
    turns: Sequence[Turn], reader: CallReader, where: Where, origins: Sequence[int] = ()
) -> tuple[Message, ...]:
    """`origins` are the indexes from `convert_api_history`, used to report the right line."""
    messages: list[Message] = []
    unanswered: list[tuple[HistoryCall, Where]] = []
    call_count = 0

    def close_turn() -> None:
        for call, at in unanswered:
            missing = "a message with `role: tool`" if origins else "`- tool: ...`"
            reader.error(at, f"the call to {call.tool} has no result. Add {missing} after it.")
        unanswered.clear()

    for index, turn in enumerate(turns):
        at = [*where, origins[index] if origins else index]
        roles = {"assistant" if key == "calls" else key for key in turn.model_fields_set}
        if len(roles) != 1:
            if roles or not reader.doc.part(at).data:  # else its unknown keys are reported
                reader.error(
                    at,
                    "each message must have exactly one of `user`, `assistant` and `tool`. Start "
                    "each message with its own `-`.",
                )
            return ()
        role = roles.pop()
        if index == 0 and role != "user":
            reader.error(at, "the history must start with a `user` message.")
        if role == "tool":
            if not unanswered:
                reader.error(
                    at, "this tool result has no matching call. Put `- calls: [...]` before it."
                )
                continue
            content = result_text(turn.tool, reader.doc, [*at, "tool"])
            messages.append(Message(role="tool", content=content, call_id=unanswered.pop(0)[0].id))
            continue
        close_turn()
        for number, call in enumerate(turn.calls):
            call_count += 1
            checked = reader.call(call, [*at, "calls", number], matchers=False)
            # Mistral takes only ids of nine letters and digits.
            past = HistoryCall(
                id=f"hist{call_count:05}", tool=checked.tool, args=checked.args or {}
            )
            unanswered.append((past, [*at, "calls", number]))
        text = turn.user or turn.assistant or ""
        if not text.strip() and not turn.calls:
            reader.error(at, f"this {role} message is empty. Give it text, or remove it.")
        calls = tuple(call for call, _ in unanswered)
        messages.append(
            Message(role="user" if role == "user" else "assistant", content=text, calls=calls)
        )
    close_turn()
    return tuple(messages)
