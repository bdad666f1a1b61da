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
from whichtool.util.text import escape_surrogates

SECRET_NAME = re.compile(
    r"(^|[_-])((api|access|private|secret|subscription)?key|token|secret|password|credentials?"
    r"|authorization|auth|cookie|jwt|sig)$",
    re.IGNORECASE,
)


def configured_key(model: Model) -> str | None:
    """Return the key in the variable that `api_key_env` names, or None if the model names none."""
    if model.api_key_env is None:
        return None
    key = os.environ.get(model.api_key_env, "").strip()
    if not key:
        raise SetupError(missing_key_message([model.api_key_env]))
    if not (key.isascii() and key.isprintable()):
        raise SetupError(
            f"{model.api_key_env} holds characters that no key has. Set it to the key alone."
        )
    return key


def missing_key_message(names: list[str]) -> str:
    return f"no key: {' or '.join(names)} is not set. Export it, or put it in a .env file here."


class Scrubber:
    """Removes the API keys that a server may echo.

    Errors lose every secret in the environment. A reply is scored, so it loses only the keys that
    this model can have been sent, and never a placeholder such as `EMPTY`, which an argument may
    equal by chance.
    """

    def __init__(self, model: Model) -> None:
        own_key = os.environ.get(model.api_key_env or "", "").strip()
        secrets = [value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name)]
        self._in_errors = _encoded_forms([own_key], 4) + _encoded_forms(secrets, 8)
        self._in_replies = _encoded_forms([own_key], 8)
        if not model.api_base and not own_key:
            self._in_replies = _encoded_forms([key for key in secrets if not key.isalpha()], 8)

    def error(self, text: str) -> str:
        return _redact(text, self._in_errors)

    def reply(self, reply: Reply) -> Reply:
        """Return the reply without keys, and with the characters that UTF-8 cannot hold escaped."""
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
            return _redact(value, self._in_replies)
        if isinstance(value, dict):
            return {self._clean(key): self._clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item) for item in value]
        return value


def _encoded_forms(keys: list[str], min_length: int) -> list[str]:
    """Return each key as it may appear in plain text, a URL or JSON, longest first."""
    forms = {
        form
        for key in map(escape_surrogates, keys)
        if len(key) >= min_length
        for form in (key, quote(key, safe=""), json.dumps(key)[1:-1], key.replace("/", r"\/"))
    }
    return sorted(forms, key=len, reverse=True)


def _redact(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, "[redacted]")
    return escape_surrogates(text)
