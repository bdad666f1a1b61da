"""Configuring litellm while whichtool uses it, and leaving it as it was afterwards.

litellm is set up so that it downloads nothing, prints nothing and drops no parameter. It takes
these settings only as globals, which belong to the calling program. So the first use changes them,
and the last use to end restores them.
"""

import logging
import os
import threading
import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

# litellm imports much of itself on first use, and two threads that do so at once can deadlock.
LOCK = threading.RLock()

_ENVIRONMENT = {
    # Otherwise it downloads a new table of prices and capabilities in the middle of a run.
    "LITELLM_OFFLINE_MODE": "true",
    # Otherwise it reads any .env file that it finds above its own folder.
    "LITELLM_MODE": "PRODUCTION",
}
_IGNORED_WARNINGS = "Pydantic serializer warnings|Items? .* on TypedDict class"

_uses = 0
_undo = ExitStack()


@contextmanager
def using_litellm() -> Iterator[Any]:
    """Yield the configured litellm module. Uses may overlap, also across threads."""
    global _uses
    try:
        with LOCK:
            _uses += 1
            if _uses == 1:
                _configure()
            import litellm
        yield litellm
    finally:
        with LOCK:
            _uses -= 1
            if not _uses:
                _undo.close()


def add_while_in_use(items: list[Any], item: object) -> None:
    """Append to one of litellm's lists, until the last use ends."""
    if item not in items:
        items.append(item)
        _undo.callback(_remove, items, item)


def default_while_in_use(mapping: MutableMapping[str, Any], key: str, value: object) -> None:
    """Set a key that is missing, until the last use ends."""
    if key not in mapping:
        mapping[key] = value
        _undo.callback(mapping.pop, key, None)


def _configure() -> None:
    for name, text in _ENVIRONMENT.items():
        default_while_in_use(os.environ, name, text)
    import litellm
    from litellm.caching.llm_caching_handler import LLMClientCache

    settings = {
        "suppress_debug_info": True,
        "drop_params": False,
        "modify_params": False,
        # We close every client in this cache when we are done, so it must not be the program's.
        "in_memory_llm_clients_cache": LLMClientCache(),
    }
    for name, value in settings.items():
        _undo.callback(setattr, litellm, name, getattr(litellm, name))
        setattr(litellm, name, value)

    # Its log quotes responses, in which a server may echo a key.
    logger = logging.getLogger("LiteLLM")
    _undo.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.CRITICAL)

    # `catch_warnings` would also discard the filters that other threads add in the meantime.
    warnings.filterwarnings("ignore", _IGNORED_WARNINGS, UserWarning)
    _undo.callback(_remove, warnings.filters, warnings.filters[0])


def _remove(items: Any, item: object) -> None:
    with suppress(ValueError):
        items.remove(item)
