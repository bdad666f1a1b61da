"""Choosing a model's backend by the prefix of its name. litellm serves all other names."""

from collections.abc import Callable

from whichtool.backends.base import Backend, plugins
from whichtool.backends.direct import DirectBackend
from whichtool.backends.litellm.backend import LitellmBackend
from whichtool.backends.plugin import PluginBackend
from whichtool.backends.python import PythonBackend
from whichtool.backends.validation import model_faults
from whichtool.types.settings import Model
from whichtool.util.errors import InputError

_BY_PREFIX: dict[str, Callable[[Model], Backend]] = {
    "direct/": DirectBackend,
    "python:": PythonBackend,
}


def backend_for(model: Model) -> Backend:
    """Validate a model's settings and create its backend. Raises `InputError`."""
    if faults := model_faults(model):
        raise InputError(*(f"{model.label}: {fault}" for fault in faults))
    for prefix, backend in _BY_PREFIX.items():
        if model.model.startswith(prefix):
            return backend(model)
    prefix, slash, _ = model.model.partition("/")
    return PluginBackend(model) if slash and prefix in plugins().names else LitellmBackend(model)
