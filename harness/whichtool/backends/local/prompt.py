"""Write OpenAI-style messages and tools as the tokens that a model reads, by its chat template.

Only the template can write a control token. One that stands in a question, a description or a
tool's result is spelt out as text, and cannot end the turn.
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

from whichtool.backends.local.models import TEMPLATE, LocalModel
from whichtool.backends.local.request import BadRequestError

Message = Mapping[str, Any]

# What a template gets for today's date. The real one would make replies depend on the day, and a
# fixed one would contradict a suite that states its own.
NO_DATE = "not given"

# Stands for each value in the outline of a call.
BLANK = "x"

# transformers' own tag, which marks the text to train on.
_GENERATION_TAG = re.compile(r"(?<=\{%)(-?\s*)(end)?generation\b")


class Prompter:
    def __init__(self, model: LocalModel, folder: Path) -> None:
        self._model = model
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True
        # In the template, each control token becomes its number between marks that no text holds.
        self._mark = f"@{secrets.token_hex(16)}@"
        path = files(__package__) / model.template if model.template else folder / TEMPLATE
        source = _GENERATION_TAG.sub(r"\1\2with", path.read_text(encoding="utf-8"))
        for number, token in self._tokenizer.get_added_tokens_decoder().items():
            if token.special:
                source = source.replace(token.content, f"{self._mark}{number}{self._mark}")
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        environment.filters["tojson"] = _json
        self._template = environment.from_string(source, {"strftime_now": lambda _: NO_DATE})

    def prompt(self, messages: Sequence[Message], tools: Sequence[Message]) -> list[list[int]]:
        """The tokens of the system turn, which cases share, and those of all that follows."""
        text = self._template.render(
            messages=self._turns(messages),
            tools=list(tools),
            add_generation_prompt=True,
            enable_thinking=False,
        )
        tokens: list[int] = []
        for index, piece in enumerate(text.split(self._mark)):
            tokens += [int(piece)] if index % 2 else self.encode(piece)
        second_turn = tokens.index(tokens[0], 1)  # every turn opens with the same token
        return [tokens[:second_turn], tokens[second_turn:]]

    def likely_replies(self, tools: Sequence[Message]) -> list[list[int]]:
        """The outline of a call to each tool. It feeds the drafts, and the model never sees it."""
        outlines = []
        for tool in reversed(tools):
            function = tool["function"]
            properties = (function.get("parameters") or {}).get("properties")
            arguments = _json(
                dict.fromkeys(properties if isinstance(properties, dict) else (), BLANK)
            )
            forms = [_json(arguments), arguments] if self._model.quotes_arguments else [arguments]
            outlines += [
                self._calls([{"name": function["name"], "arguments": form}]) for form in forms
            ]
        return [self.encode(outline) for outline in outlines]

    def encode(self, text: str) -> list[int]:
        whole = text.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        return list(self._tokenizer.encode(whole, add_special_tokens=False).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False))

    def _turns(self, messages: Sequence[Message]) -> list[dict[str, str]]:
        """Messages of plain text, which is all that every template reads.

        SmolLM3's drops `tool_calls`, content in parts and any system message but the first.
        """
        system: list[str] = []
        turns = []
        for message in messages:
            role, text = message.get("role"), _text(message)
            if role in ("system", "developer"):
                system.append(text)
            elif role in ("user", "assistant", "tool"):
                if made := message.get("tool_calls"):
                    calls = self._calls([call["function"] for call in made])
                    text = f"{text}\n{calls}" if text else calls
                turns.append({"role": role, "content": text})
            else:
                raise BadRequestError(f"The local model does not know the role {role!r}.")
        return [{"role": "system", "content": "\n\n".join(system)}, *turns] if system else turns

    def _calls(self, functions: Sequence[Message]) -> str:
        """Calls as the model itself writes them. Broken arguments stay as they are."""
        calls = [
            f'{{"name": {_json(each.get("name"))}, "arguments": {each.get("arguments") or "{}"}}}'
            for each in functions
        ]
        if self._model.lists_calls:
            return f"<tool_call>[{', '.join(calls)}]</tool_call>"
        return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls)


def _json(value: object) -> str:
    """As transformers has it. Jinja's own filter sorts keys and escapes for HTML."""
    return json.dumps(value, ensure_ascii=False)


def _text(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(part.get("type") != "text" for part in content):
        raise BadRequestError("The local model reads only text.")
    return "\n".join(part["text"] for part in content)
