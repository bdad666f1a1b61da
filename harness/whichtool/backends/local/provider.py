"""The plugin that the harness sees. Whatever is heavy is imported on first use."""

import os
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from whichtool.backends.local.weights import SOURCES, Source, ensure_weights
from whichtool.errors import SetupError, did_you_mean

if TYPE_CHECKING:
    from whichtool.backends.local.chat import ChatModel

# Part of the reply cache's key. Raise it with any change to the prompt, decoding or parsing.
BEHAVIOUR = 1

_EXTRA = (
    "filelock",
    "huggingface_hub",
    "ml_dtypes",
    "onnx",
    "onnxruntime",
    "safetensors",
    "tokenizers",
)


class LocalProvider:
    concurrency = 1
    # The longest prompt takes minutes on two cores, and several times that when they are shared.
    timeout = 1800.0

    def __init__(self) -> None:
        self._models: dict[str, ChatModel] = {}
        self._loading = threading.Lock()

    def fingerprint(self, name: str) -> str:
        return f"{_source(name).version}.{BEHAVIOUR}"

    def prepare(self, name: str) -> None:
        self._model(name)

    def handler(self) -> Any:
        from whichtool.backends.local.handler import Handler

        return Handler(self._model)

    def _model(self, name: str) -> "ChatModel":
        source = _source(name)
        with self._loading:
            if source.name not in self._models:
                _require_extra(source)
                from whichtool.backends.local.chat import ChatModel

                threads = _threads()
                folder = ensure_weights(source)
                self._models[source.name] = ChatModel(folder, self.fingerprint(name), threads)
            return self._models[source.name]


def _source(name: str) -> Source:
    short = name.removeprefix("local/")
    if short not in SOURCES:
        asked, choices = f"local/{short}", [f"local/{known}" for known in SOURCES]
        raise SetupError(f'There is no model "{asked}". {did_you_mean(asked, choices)}')
    return SOURCES[short]


def _require_extra(source: Source) -> None:
    if missing := [module for module in _EXTRA if find_spec(module) is None]:
        raise SetupError(
            f'local/{source.name} needs the extra "local" (missing: {", ".join(missing)}). '
            "In your clone of whichtool, run: pip install '.[local]'"
        )


def _threads() -> int:
    """0 leaves the choice to onnxruntime, which takes every physical core."""
    given = os.environ.get("WHICHTOOL_LOCAL_THREADS", "").strip()
    if not given:
        return 0
    if not (given.isdecimal() and len(given) < 5 and 1 <= int(given) <= 1024):
        raise SetupError(
            f"WHICHTOOL_LOCAL_THREADS is {given!r}. Set it to a whole number from 1 to 1024, "
            "or unset it to use every core."
        )
    return int(given)
