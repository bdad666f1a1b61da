"""Measure whether language models call the right tool with the right arguments.

The names in `__init__.pyi` are the public API. They are imported on first use, so that the
command and the pytest plugin start quickly.
"""

import random
from importlib import import_module

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in __all__:
        # Importing rich draws a random number, which would shift the caller's seeded sequence.
        state = random.getstate()
        import_module("rich.style")
        random.setstate(state)
    return _load(name)
