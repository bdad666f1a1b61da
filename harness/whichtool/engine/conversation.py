"""The messages of a trial, in the form of OpenAI's chat API."""

import json
import re
from collections.abc import Sequence

from whichtool.schemas.rename import rename_value
from whichtool.scoring.calls import parse_arguments
from whichtool.types.base import Json
from whichtool.types.suite import Case, Message, PastCall
from whichtool.types.tool import Tool
from whichtool.types.trial import Reply
from whichtool.types.view import View


def opening(case: Case, written: Sequence[Tool], view: View) -> list[Json]:
    system = [{"role": "system", "content": text}] if (text := view.system_for(case)) else []
    question = [{"role": "user", "content": case.question}] if case.question.strip() else []
    return [*system, *(_past(message, written, view) for message in case.history), *question]


def _past(message: Message, written: Sequence[Tool], view: View) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.content}
    if not message.calls:
        return {"role": message.role, "content": message.content}
    calls = [_past_call(call, written, view) for call in message.calls]
    return {"role": "assistant", "content": message.content or None, "tool_calls": calls}


def _past_call(call: PastCall, written: Sequence[Tool], view: View) -> Json:
    """The call as the model would have made it, under the names that it is shown."""
    args = call.args
    if call.tool in view.params:
        schema = next(t.parameters for t in view.version or written if t.name == call.tool)
        names = {own: shown for shown, own in view.params[call.tool].items()}
        args = rename_value(args, schema, schema, names)
    return _call(call.id, view.shown_name(call.tool), json.dumps(args, ensure_ascii=False))


def _call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def answered(reply: Reply, results: Sequence[str], step: int) -> list[Json]:
    """The model's own message, and a result for each call in it."""
    if not reply.calls:
        said = [{"role": "assistant", "content": reply.text}] if reply.text.strip() else []
        return [*said, {"role": "user", "content": results[0]}]
    message = reply.message or {"role": "assistant", "content": reply.text or None}
    originals = message.get("tool_calls") or [{}] * len(reply.calls)
    calls, ids = [], set()
    for index, (call, original) in enumerate(zip(reply.calls, originals, strict=True)):
        # Providers refuse a conversation that holds an illegal name or broken JSON.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name or "unknown")[:64]
        readable = call.arguments.strip() and parse_arguments(call.arguments) is not None
        call_id = original.get("id")
        call_id = call_id if call_id and call_id not in ids else f"s{step:04}c{index:03}"
        ids.add(call_id)
        ours = _call(call_id, name, call.arguments if readable else "{}")
        calls.append(
            original | ours | {"function": original.get("function", {}) | ours["function"]}
        )
    return [
        message | {"tool_calls": calls},
        *(
            {"role": "tool", "tool_call_id": call["id"], "content": result}
            for call, result in zip(calls, results, strict=True)
        ),
    ]
