"""Finding a model's key, and keeping keys out of everything that is shown or stored."""

import os
from dataclasses import replace
from typing import Any

from whichtool.types.settings import Model
from whichtool.types.trial import Call, Reply
from whichtool.util.errors import SetupError
from whichtool.util.redaction import Redactor, url_secrets
from whichtool.util.text import escape_surrogates


def configured_key(model: Model) -> str | None:
    """Return the key in the variable that `api_key_env` names, or None if the model names none."""
    if model.api_key_env is None:
        return None
    key = os.environ.get(model.api_key_env, "").strip()
    if not key:
        raise SetupError(missing_key_message([model.api_key_env]))
    if not (key.isascii() and key.isprintable()):
        raise SetupError(
            f"{model.api_key_env} contains characters that are not valid in an API key. Set it to "
            "the key alone."
        )
    return key


def missing_key_message(names: list[str]) -> str:
    return (
        f"no API key: {' or '.join(names)} is not set. Export it, or put it in a .env file in the "
        "current folder."
    )


class Scrubber:
    """Redacts what a server sends back, which may repeat the model's key or its URL.

    A reply is scored, so it keeps a short stand-in key such as `EMPTY`, which an argument may
    equal by chance.
    """

    def __init__(self, model: Model) -> None:
        key = os.environ.get(model.api_key_env or "", "").strip()
        in_url = url_secrets(model.api_base or "")
        self._errors = Redactor([key, *in_url] if len(key) >= 4 else in_url)
        self._replies = Redactor([key] if len(key) >= 8 else [])

    def error(self, text: str) -> str:
        return escape_surrogates(self._errors.text(text))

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
            return escape_surrogates(self._replies.text(value))
        if isinstance(value, dict):
            return {self._clean(key): self._clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item) for item in value]
        return value
