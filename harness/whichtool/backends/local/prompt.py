"""Write OpenAI-style messages and tools as the turns that SmolLM2 reads.

Its own chat template ignores tools. The `<tools>` and `<tool_call>` markers are those that it
was trained on.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from whichtool.backends.local.request import BadRequestError

Message = Mapping[str, Any]

_PLAIN = "You are a helpful assistant."
_WITH_TOOLS = """\
You handle the user's request by calling tools. You have these tools:
<tools>{tools}</tools>

Answer with a single JSON list of calls and no other text, like this:
<tool_call>[
{{"name": "tool_name", "arguments": {{"parameter": "value"}}}}
]</tool_call>
If none of the tools fits the request, answer <tool_call>[]</tool_call>"""


class Turn(NamedTuple):
    role: str
    text: str


def turns(messages: Sequence[Message], tools: Sequence[Message]) -> list[Turn]:
    """One system turn, then the conversation. Tool results are the user's turns."""
    # The tools come first because they are the prefix that cases share.
    system = [_WITH_TOOLS.format(tools=_tool_list(tools))] if tools else []
    conversation: list[Turn] = []
    previous = None
    for message in messages:
        role, text = message.get("role"), _text(message)
        if role in ("system", "developer"):
            system.append(text)
        elif role == "user":
            conversation.append(Turn("user", text))
        elif role == "assistant":
            calls = [_written_call(call["function"]) for call in message.get("tool_calls") or ()]
            said = [text, _call_list(calls) if calls else ""]
            conversation.append(Turn("assistant", "\n".join(filter(None, said))))
        elif role == "tool":
            earlier = conversation.pop().text + "\n" if previous == "tool" else ""
            conversation.append(Turn("user", f"{earlier}<tool_response>{text}</tool_response>"))
        else:
            raise BadRequestError(f"The local model does not know the role {role!r}.")
        previous = role
    return [Turn("system", "\n\n".join(system) or _PLAIN), *conversation]


def likely_replies(tools: Sequence[Message]) -> list[str]:
    """The outline of a call to each tool. It feeds the drafts and is never shown to the model."""
    outlines = []
    for tool in reversed(tools):
        function = tool["function"]
        properties = (function.get("parameters") or {}).get("properties")
        arguments = dict.fromkeys(properties if isinstance(properties, dict) else (), "x")
        call = {"name": function["name"], "arguments": arguments}
        outlines.append(_call_list([json.dumps(call, ensure_ascii=False)]))
    return outlines


def _tool_list(tools: Sequence[Message]) -> str:
    # Compact JSON is 13% shorter, but makes the model fill optional arguments with null.
    return json.dumps(list(tools), ensure_ascii=False)


def _call_list(calls: Sequence[str]) -> str:
    return "<tool_call>[" + ", ".join(calls) + "]</tool_call>"


def _written_call(function: Message) -> str:
    name = json.dumps(function.get("name"), ensure_ascii=False)
    return f'{{"name": {name}, "arguments": {function.get("arguments") or "{}"}}}'


def _text(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(part.get("type") != "text" for part in content):
        raise BadRequestError("The local model reads only text.")
    return "\n".join(part["text"] for part in content)
