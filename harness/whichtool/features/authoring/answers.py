"""Extracting the requested text from a writer model's reply.

Models wrap it in quotes, labels, code fences, JSON or a preamble, even when told not to.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from whichtool.types.trial import Reply
from whichtool.util.text import printable

_THOUGHT = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_FENCE = re.compile(r"```(?:[\w-]*\n)?(.*?)```", re.DOTALL)
_LABEL = re.compile(
    r"^\W*(?:(?:the|new|improved|revised|rewritten|better|user'?s?)\s+)*"
    r"(?:message|question|request|description(?: (?:for|of) [^:\n]{1,80})?|answer|user)"
    r"[*_]*\s*:[*_]*\s*",
    re.IGNORECASE,
)
_PROMPT_ECHO = re.compile(r"^(?:\W*(?:Tool|Parameter): [^\s(]+(?:\([^)]*\))?\s+)+")
_PREAMBLE = re.compile(
    r"^(?:(?:sure|certainly|of course|okay)\b[^:\n]{0,80}?)?\bhere(?:'s|’s| is)\b[^:\n]{0,80}?"
    r"\b(?:message|question|request|description|version)\b[^:\n]{0,80}:\s*",
    re.IGNORECASE,
)
_ASSENT = re.compile(r"(sure|certainly|of course|okay|ok)( thing)?[.!]?", re.IGNORECASE)
_REFUSAL = re.compile(
    r"(i'm sorry|sorry)?,? ?(but )?i (cannot|can't|am unable to) (help|assist|comply|do that)"
    r"|.{0,60}\bas an ai\b|i'm sorry, but i\b",
    re.IGNORECASE,
)
_WRAPPERS = ('""', "''", "“”", "‘’", "``", "**", "«»")
_MAX_REPLY_LENGTH = 20_000
_PLAIN_ANSWER_ADVICE = "Answer with one or two plain sentences and nothing else."


class Unusable(Exception):
    """An answer that cannot be used. The writer is shown `advice` on its next attempt."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice


def malformed() -> Unusable:
    return Unusable("malformed", _PLAIN_ANSWER_ADVICE)


def extract_answer(reply: Reply, keys: Sequence[str]) -> str:
    """Return one paragraph of plain text. In a JSON answer, look for it under `keys`, in order."""
    text = _THOUGHT.sub("", reply.text).strip()
    if reply.ending != "done" or len(text) > _MAX_REPLY_LENGTH or _REFUSAL.match(text):
        raise malformed()
    if fenced := _FENCE.search(text):
        text = fenced[1].strip()
    text = _strip_preamble(text)
    if text.startswith(("{", "[")):
        text = _text_from_json(text, keys)
    first_paragraph = re.split(r"\n\s*\n|\n(?=\s*2[.)] )", text.strip())[0]
    text = _unwrap(first_paragraph)
    name, colon, rest = text.partition(": ")
    if colon and name in keys:
        text = _unwrap(rest)
    if not text:
        raise Unusable("empty", _PLAIN_ANSWER_ADVICE)
    if not re.search(r"\w", text) or printable(text) != text or "<tool_call>" in text:
        raise malformed()
    return text


def _strip_preamble(text: str) -> str:
    text = _PREAMBLE.sub("", text)
    lines = text.splitlines()
    # Small models repeat the start of the prompt, or the old text, before their answer.
    labelled = [index for index, line in enumerate(lines[:4]) if index and _LABEL.match(line)]
    if labelled and (_PROMPT_ECHO.match(text) or re.match(r"(?i)\W*new ", lines[labelled[0]])):
        del lines[: labelled[0]]
    while lines[1:] and _is_preamble(lines[0].strip()):
        del lines[0]
    return _PROMPT_ECHO.sub("", "\n".join(lines).strip())


def _is_preamble(line: str) -> bool:
    introduces = line.rstrip("*").endswith(":") and (
        _LABEL.match(line) or re.search("(?i)message|question|description|json|here", line)
    )
    return not line or bool(introduces or _ASSENT.fullmatch(line))


def _unwrap(text: str) -> str:
    """Remove a list marker, a label, and the quotes or emphasis around the whole text."""
    text = _LABEL.sub("", re.sub(r"^(?:[->*]|1[.)])\s+", "", " ".join(text.split())))
    while len(text) > 1 and text[0] + text[-1] in _WRAPPERS:
        inner = text[1:-1]
        # In `"a" and "b"` the outer quotes belong to two different pairs.
        if text[0] == '"' and re.match(r'[^"]*[^\s"(]"', inner):
            break
        text = inner.strip()
    return text


def _text_from_json(text: str, keys: Sequence[str]) -> str:
    try:
        found = _find_text(json.JSONDecoder().raw_decode(text)[0], keys)
    except (ValueError, RecursionError):
        found = None
    if found is None:
        raise malformed()
    return found


def _find_text(data: Any, keys: Sequence[str]) -> str | None:
    if isinstance(data, str):
        return data
    if isinstance(data, list):
        named = [item for item in data if isinstance(item, dict) and item.get("name") in keys]
        unnamed = [item for item in data if not (isinstance(item, dict) and "name" in item)]
        return next((_find_text(item, keys) for item in named or unnamed), None)
    if isinstance(data, dict):
        if (key := next((key for key in keys if key in data), None)) is not None:
            return _find_text(data[key], keys)
        if len(data) == 1 and "error" not in data:
            return _find_text(next(iter(data.values())), keys)
    return None
