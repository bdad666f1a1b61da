"""Importing and configuring litellm, and observing what it sends and receives.

litellm is set up so that it downloads nothing, prints nothing and drops no parameter.
"""

import gc
import importlib
import logging
import os
import sys
import threading
import warnings
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from whichtool.types.base import Json
from whichtool.types.settings import Model

# litellm imports much of itself on first use, and two threads that do so at once can deadlock.
_LOCK = threading.RLock()
_OLLAMA_MODEL_INFO = {"litellm_provider": "ollama_chat", "mode": "chat"}


def load_litellm() -> Any:
    with _LOCK:
        # Otherwise it downloads a new table of prices and capabilities in the middle of a run.
        os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
        # Otherwise it reads any .env file that it finds above its own folder.
        os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
        if "litellm" not in sys.modules:
            _import_and_freeze("litellm")
        import litellm

        litellm.suppress_debug_info = True
        litellm.drop_params = False
        litellm.modify_params = False
        # Its log quotes responses, in which a server may echo a key.
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
        for noise in ("Pydantic serializer warnings", "Items? .* on TypedDict class"):
            warnings.filterwarnings("ignore", noise, UserWarning)
        return litellm


def _import_and_freeze(module: str) -> None:
    """Import a module, and keep the garbage collector from scanning its objects.

    For litellm, that scanning would take a seventh of a short run's CPU time.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()
    finally:
        if collecting:
            gc.enable()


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
        "max_retries": 0,
        "num_retries": 0,
        **({"tools": tools} if tools else {}),
        **params,
    }
    with _LOCK:
        litellm = load_litellm()
        if model.model.startswith("ollama_chat/"):
            # Otherwise it asks the server about the model and waits, even in a dry run.
            litellm.model_cost.setdefault(model.model, dict(_OLLAMA_MODEL_INFO))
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
def capture_responses_api() -> None:
    """Feed `CURRENT_CAPTURE` from a global callback.

    litellm does not call `logger_fn` for requests to OpenAI's Responses API.
    """
    from litellm.integrations.custom_logger import CustomLogger

    class Listener(CustomLogger):
        def log_post_api_call(self, kwargs: Any, *_args: Any, **_kwargs: Any) -> None:
            if capture := CURRENT_CAPTURE.get():
                capture(kwargs)

    load_litellm().input_callback.append(Listener())
