"""The `whichtool.providers` plugin for `local/NAME`. Slow libraries are imported on first use."""

import os
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from whichtool.backends.local.models import LocalModel, find_model
from whichtool.backends.local.request import ChatRequest
from whichtool.backends.local.weights import ensure_weights
from whichtool.util.errors import SetupError

if TYPE_CHECKING:
    from whichtool.backends.local.chat import Answer, ChatModel

# Part of the reply cache's key. Raise it with any change to the prompt, decoding or parsing.
_BEHAVIOUR_VERSION = 1

_EXTRA_MODULES = (
    "filelock",
    "huggingface_hub",
    "ml_dtypes",
    "onnx",
    "onnxruntime",
    "safetensors",
    "tokenizers",
)


class LocalProvider:
    """Holds one model in memory, and answers one request at a time."""

    concurrency = 1
    # The longest prompt takes minutes on two cores, and several times that when they are shared.
    timeout = 1800.0

    def __init__(self) -> None:
        self._loaded: ChatModel | None = None
        self._lock = threading.Lock()

    def fingerprint(self, name: str) -> str:
        return f"{find_model(name).version}.{_BEHAVIOUR_VERSION}"

    def prepare(self, name: str) -> None:
        with self._lock:
            self._load(name)

    def handler(self) -> Any:
        from whichtool.backends.local.handler import Handler

        return Handler(self._answer)

    def _answer(self, name: str, request: ChatRequest, stop: threading.Event) -> "Answer":
        with self._lock:
            return self._load(name).answer(request, stop)

    def _load(self, name: str) -> "ChatModel":
        model = find_model(name)
        if self._loaded is None or self._loaded.model != model:
            _require_extra(model)
            from whichtool.backends.local.chat import ChatModel

            threads = _thread_count()
            self._loaded = None  # free the previous model's memory before loading this one
            self._loaded = ChatModel(model, ensure_weights(model), self.fingerprint(name), threads)
        return self._loaded


def _require_extra(model: LocalModel) -> None:
    if missing := [module for module in _EXTRA_MODULES if find_spec(module) is None]:
        raise SetupError(
            f'local/{model.name} needs the optional "local" dependencies (missing: '
            f"{', '.join(missing)}). In your clone of whichtool, run: pip install "
            "'.[local]'"
        )


def _thread_count() -> int:
    """Return the configured count, or 0 to let onnxruntime use every physical core."""
    given = os.environ.get("WHICHTOOL_LOCAL_THREADS", "").strip()
    if not given:
        return 0
    if not (given.isdecimal() and len(given) < 5 and 1 <= int(given) <= 1024):
        raise SetupError(
            f"WHICHTOOL_LOCAL_THREADS is {given!r}. Set it to a whole number from 1 to 1024, "
            "or unset it to use every core."
        )
    return int(given)
