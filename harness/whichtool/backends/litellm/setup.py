"""Importing litellm so that it fetches, prints and drops nothing, and seeing what it would
send and what it received."""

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

# litellm imports much of itself on first use, which two threads at once can deadlock on.
_LOCK = threading.RLock()
_OLLAMA_ROW = {"litellm_provider": "ollama_chat", "mode": "chat"}


def load_litellm() -> Any:
    with _LOCK:
        # Or it swaps in a downloaded table of prices and capabilities in the middle of a run.
        os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
        # Or it reads a .env found above its own folder.
        os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
        if "litellm" not in sys.modules:
            _import_lasting("litellm")
        import litellm

        litellm.suppress_debug_info = True
        litellm.drop_params = False
        litellm.modify_params = False
        # Its log quotes responses, in which a server may echo a key.
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
        for noise in ("Pydantic serializer warnings", "Items? .* on TypedDict class"):
            warnings.filterwarnings("ignore", noise, UserWarning)
        return litellm


def _import_lasting(module: str) -> None:
    """Keep the garbage collector from scanning its objects, a seventh of a short run's CPU."""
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
            # Or it asks the server about the model, also in a dry run, and blocks until it hears.
            litellm.model_cost.setdefault(model.model, dict(_OLLAMA_ROW))
        found = litellm.utils.return_raw_request(
            litellm.types.utils.CallTypes.completion, arguments
        )
    body = found.get("raw_request_body")
    if found.get("error") or not isinstance(body, dict):
        return DryRun(error=str(found.get("error") or "no request was made"))
    return DryRun(str(found.get("raw_request_api_base") or ""), body)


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


@cache
def overhear_responses_api() -> None:
    """litellm forgets `logger_fn` on the way there, so a global callback feeds `CURRENT`."""
    from litellm.integrations.custom_logger import CustomLogger

    class Listener(CustomLogger):
        def log_post_api_call(self, kwargs: Any, *more: Any, **named: Any) -> None:
            if exchange := CURRENT.get():
                exchange(kwargs)

    load_litellm().input_callback.append(Listener())
