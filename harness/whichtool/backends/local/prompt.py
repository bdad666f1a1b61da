"""Turning OpenAI-style messages and tools into a model's tokens, by its chat template.

Only the template can produce a special token. One that appears in a question, a description or a
tool's result is encoded as ordinary text, so it cannot end the turn.
"""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from whichtool.backends.local.models import TEMPLATE_FILE, LocalModel
from whichtool.backends.local.request import BadRequestError

Message = Mapping[str, Any]

# What a template gets for today's date. The real one would make replies depend on the day, and a
# fixed one would contradict a suite that states its own.
NO_DATE = "not given"

# The placeholder for each argument's value in the outline of a call.
BLANK = "x"

# transformers' own tag, which marks the text to train on.
_GENERATION_TAG = re.compile(r"(?<=\{%)(-?\s*)(end)?generation\b")


class Prompter:
    def __init__(self, model: LocalModel, folder: Path) -> None:
        self._model = model
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True
        # In the template, each special token becomes its id between markers that no text holds.
        self._marker = f"@{secrets.token_hex(16)}@"
        path = files(__package__) / model.template if model.template else folder / TEMPLATE_FILE
        source = _GENERATION_TAG.sub(r"\1\2with", path.read_text(encoding="utf-8"))
        for number, token in self._tokenizer.get_added_tokens_decoder().items():
            if token.special:
                source = source.replace(token.content, f"{self._marker}{number}{self._marker}")
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        environment.filters["tojson"] = _to_json
        self._template = environment.from_string(source, {"strftime_now": lambda _: NO_DATE})

    def prompt(self, messages: Sequence[Message], tools: Sequence[Message]) -> list[list[int]]:
        """Return the tokens of the system turn, which cases share, and those of the rest."""
        text = self._template.render(
            messages=self._plain_messages(messages),
            tools=list(tools),
            add_generation_prompt=True,
            enable_thinking=False,
        )
        tokens: list[int] = []
        for index, piece in enumerate(text.split(self._marker)):
            tokens += [int(piece)] if index % 2 else self.encode(piece)
        second_turn = tokens.index(tokens[0], 1)  # every turn opens with the same token
        return [tokens[:second_turn], tokens[second_turn:]]

    def likely_replies(self, tools: Sequence[Message]) -> list[list[int]]:
        """Return the outline of a call to each tool, for drafting. The model never sees them."""
        outlines = []
        for tool in reversed(tools):
            function = tool["function"]
            properties = (function.get("parameters") or {}).get("properties")
            arguments = _to_json(
                dict.fromkeys(properties if isinstance(properties, dict) else (), BLANK)
            )
            forms = (
                [_to_json(arguments), arguments] if self._model.quotes_arguments else [arguments]
            )
            outlines += [
                self._format_calls([{"name": function["name"], "arguments": form}])
                for form in forms
            ]
        return [self.encode(outline) for outline in outlines]

    def encode(self, text: str) -> list[int]:
        valid = text.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        return list(self._tokenizer.encode(valid, add_special_tokens=False).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False))

    def _plain_messages(self, messages: Sequence[Message]) -> list[dict[str, str]]:
        """Convert messages to plain text, which is all that every template can be relied on to
        read.

        SmolLM3's template drops `tool_calls`, content in parts, and all system messages but the
        first.
        """
        system: list[str] = []
        turns = []
        for message in messages:
            role, text = message.get("role"), _message_text(message)
            if role in ("system", "developer"):
                system.append(text)
            elif role in ("user", "assistant", "tool"):
                if tool_calls := message.get("tool_calls"):
                    calls = self._format_calls([call["function"] for call in tool_calls])
                    text = f"{text}\n{calls}" if text else calls
                turns.append({"role": role, "content": text})
            else:
                raise BadRequestError(f"The local model does not know the role {role!r}.")
        return [{"role": "system", "content": "\n\n".join(system)}, *turns] if system else turns

    def _format_calls(self, functions: Sequence[Message]) -> str:
        """Write calls as the model itself does. Malformed arguments stay as they are."""
        calls = []
        for function in functions:
            name, arguments = _to_json(function.get("name")), function.get("arguments") or "{}"
            calls.append(f'{{"name": {name}, "arguments": {arguments}}}')
        if self._model.lists_calls:
            return f"<tool_call>[{', '.join(calls)}]</tool_call>"
        return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls)


def _to_json(value: object) -> str:
    """Match the `tojson` filter of transformers. Jinja's own sorts keys and escapes HTML."""
    return json.dumps(value, ensure_ascii=False)


def _message_text(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(part.get("type") != "text" for part in content):
        raise BadRequestError("The local model reads only text.")
    return "\n".join(part["text"] for part in content)
