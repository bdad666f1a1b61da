"""Overhearing the provider's own response to a call that litellm makes."""

from contextvars import ContextVar
from functools import cache
from typing import Any

from whichtool.backends.litellm.setup import load_litellm
from whichtool.types.base import Json


class Exchange:
    """litellm's `logger_fn`. What it is shown holds the key, so it keeps the response alone."""

    def __init__(self) -> None:
        self.sent = False
        self.text = ""

    def __call__(self, details: Json) -> None:
        self.sent = True
        response = details.get("original_response")
        if details.get("log_event_type") == "post_api_call" and isinstance(response, str):
            self.text = response


CURRENT: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def overhear_responses_api() -> None:
    """litellm forgets `logger_fn` on the way there, so a global callback feeds `CURRENT`."""
    callbacks = load_litellm().input_callback
    if _listener() not in callbacks:
        callbacks.append(_listener())


@cache
def _listener() -> object:
    from litellm.integrations.custom_logger import CustomLogger

    class Listener(CustomLogger):
        def log_post_api_call(self, kwargs: Any, *more: Any, **named: Any) -> None:
            if exchange := CURRENT.get():
                exchange(kwargs)

    return Listener()
