"""A case's earlier messages, with call ids made up and matched to their results."""

import json
from collections.abc import Sequence
from typing import Any

from whichtool.files.document import Document, Where
from whichtool.loading.expectations import CallReader
from whichtool.types.files import Turn
from whichtool.types.suite import Message, PastCall


def result_text(value: Any, doc: Document, where: Where) -> str:
    """A tool's result: text as it is, data as JSON."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    # Some providers refuse an empty result.
    return doc.typed(where) or value or "OK"


def read_history(turns: Sequence[Turn], reader: CallReader, where: Where) -> tuple[Message, ...]:
    messages: list[Message] = []
    waiting: list[tuple[PastCall, Where]] = []
    made = 0

    def close_turn() -> None:
        for call, at in waiting:
            reader.error(at, f"the call to {call.tool} has no result. Add `- tool: ...` after it.")
        waiting.clear()

    for index, turn in enumerate(turns):
        at = [*where, index]
        roles = {"assistant" if key == "calls" else key for key in turn.model_fields_set}
        if len(roles) != 1:
            if roles or not reader.doc.part(at).data:  # else its unknown keys are reported
                reader.error(
                    at, "a message is one of `user`, `assistant` or `tool`. Give each its `-`."
                )
            return ()
        role = roles.pop()
        if index == 0 and role != "user":
            reader.error(at, "the history must start with a `user` message.")
        if role == "tool":
            if not waiting:
                reader.error(at, "this result answers no call. Put `- calls: [...]` before it.")
                continue
            content = result_text(turn.tool, reader.doc, [*at, "tool"])
            messages.append(Message(role="tool", content=content, call_id=waiting.pop(0)[0].id))
            continue
        close_turn()
        for number, call in enumerate(turn.calls):
            made += 1
            args = reader.call(call, [*at, "calls", number], matchers=False).args or {}
            # Mistral takes only ids of nine letters and digits.
            past = PastCall(id=f"hist{made:05}", tool=call.tool, args=args)
            waiting.append((past, [*at, "calls", number]))
        text = turn.user or turn.assistant or ""
        if not text.strip() and not turn.calls:
            reader.error(at, f"this {role} message is empty. Give it text, or remove it.")
        calls = tuple(call for call, _ in waiting)
        messages.append(
            Message(role="user" if role == "user" else "assistant", content=text, calls=calls)
        )
    close_turn()
    return tuple(messages)
