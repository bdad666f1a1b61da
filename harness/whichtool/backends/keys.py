"""Finding a model's key, and keeping keys out of everything that is shown or stored."""

import json
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from whichtool.types.settings import Model
from whichtool.types.trial import Call, Reply
from whichtool.util.errors import SetupError
from whichtool.util.text import storable

SECRET_NAME = re.compile(
    r"(^|[_-])((api|access|private|secret|subscription)?key|token|secret|password|credentials?"
    r"|authorization|auth|cookie|jwt|sig)$",
    re.IGNORECASE,
)


def named_key(model: Model) -> str | None:
    """The key in `api_key_env`, if the model names one."""
    if model.api_key_env is None:
        return None
    key = os.environ.get(model.api_key_env, "").strip()
    if not key:
        raise SetupError(missing_key([model.api_key_env]))
    if not (key.isascii() and key.isprintable()):
        raise SetupError(
            f"{model.api_key_env} holds characters that no key has. Set it to the key alone."
        )
    return key


def missing_key(names: list[str]) -> str:
    return f"no key: {' or '.join(names)} is not set. Export it, or put it in a .env file here."


class Scrubber:
    """Removes the keys that a server may echo.

    A reply is scored, so only what this model can have been sent is removed from one, and
    not a stand-in such as `EMPTY`, which an argument may equal by chance.
    """

    def __init__(self, model: Model) -> None:
        named = os.environ.get(model.api_key_env or "", "").strip()
        found = [value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name)]
        self._in_errors = _spellings([named], 4) + _spellings(found, 8)
        self._in_replies = _spellings([named], 8)
        if not model.api_base and not named:
            self._in_replies = _spellings([key for key in found if not key.isalpha()], 8)

    def error(self, text: str) -> str:
        return _without(text, self._in_errors)

    def reply(self, reply: Reply) -> Reply:
        """The reply without keys, and without what UTF-8 cannot hold."""
        clean = self._clean
        return replace(
            reply,
            text=clean(reply.text),
            calls=tuple(Call(clean(call.name), clean(call.arguments)) for call in reply.calls),
            finish_reason=clean(reply.finish_reason),
            message=clean(reply.message),
            model_version=clean(reply.model_version),
        )

    def _clean(self, value: Any) -> Any:
        if isinstance(value, str):
            return _without(value, self._in_replies)
        if isinstance(value, dict):
            return {self._clean(key): self._clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item) for item in value]
        return value


def _spellings(keys: list[str], shortest: int) -> list[str]:
    forms = {
        form
        for key in map(storable, keys)
        if len(key) >= shortest
        for form in (key, quote(key, safe=""), json.dumps(key)[1:-1], key.replace("/", r"\/"))
    }
    return sorted(forms, key=len, reverse=True)


def _without(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, "[redacted]")
    return storable(text)
