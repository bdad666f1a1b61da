"""Measure whether language models call the right tool with the right arguments.

The names in `__init__.pyi` are the public API. They are imported on first use, so that the
command and the pytest plugin start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
