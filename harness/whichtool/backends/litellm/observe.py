"""Observing what litellm sends and receives."""

from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from whichtool.backends.litellm.state import LOCK, default_while_in_use, using_litellm
from whichtool.types.base import Json
from whichtool.types.settings import Model

# A reply cache that the calling program gave litellm must neither answer nor keep our requests.
CALL_OPTIONS = {"max_retries": 0, "num_retries": 0, "cache": {"no-cache": True, "no-store": True}}

_OLLAMA_MODEL_INFO = {"litellm_provider": "ollama_chat", "mode": "chat"}


@dataclass(frozen=True)
class DryRun:
    """The request that litellm would send, or why it would not."""

    url: str = ""
    body: Json | None = None
    error: str | None = None


def dry_run(model: Model, params: Json, tools: list[Json]) -> DryRun:
    arguments = {
        "model": model.model,
        "api_base": model.api_base,
        "messages": [{"role": "user", "content": "Hello."}],
        **CALL_OPTIONS,
        **({"tools": tools} if tools else {}),
        **params,
    }
    with LOCK, using_litellm() as litellm:
        if model.model.startswith("ollama_chat/"):
            # Otherwise it asks the server about the model and waits, even in a dry run.
            default_while_in_use(litellm.model_cost, model.model, dict(_OLLAMA_MODEL_INFO))
        result = litellm.utils.return_raw_request(
            litellm.types.utils.CallTypes.completion, arguments
        )
    body = result.get("raw_request_body")
    if result.get("error") or not isinstance(body, dict):
        return DryRun(error=str(result.get("error") or "no request was made"))
    return DryRun(str(result.get("raw_request_api_base") or ""), body)


class ResponseCapture:
    """A `logger_fn` for litellm that keeps the raw response.

    It keeps nothing else, because the details that litellm passes include the API key.
    """

    def __init__(self) -> None:
        self.sent = False
        self.text = ""

    def __call__(self, details: Json) -> None:
        self.sent = True
        response = details.get("original_response")
        if details.get("log_event_type") == "post_api_call" and isinstance(response, str):
            self.text = response


CURRENT_CAPTURE: ContextVar[ResponseCapture | None] = ContextVar("capture", default=None)


@cache
def capturing_callback() -> object:
    """Return a callback for litellm that feeds `CURRENT_CAPTURE`.

    litellm does not call `logger_fn` for requests to OpenAI's Responses API.
    """
    from litellm.integrations.custom_logger import CustomLogger

    class Listener(CustomLogger):
        def log_post_api_call(self, kwargs: Any, *_args: Any, **_kwargs: Any) -> None:
            if capture := CURRENT_CAPTURE.get():
                capture(kwargs)

    return Listener()
