"""Measure whether language models call the right tool with the right arguments.

The names in `__all__` are the public API. They are imported on first use, so that the command
and the pytest plugin start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whichtool.api.running import load_suite, merge, open_run, run, write_report
    from whichtool.errors import WhichtoolError
    from whichtool.types.run import Run
    from whichtool.types.settings import Model, Options
    from whichtool.types.suite import Suite
    from whichtool.types.tool import Tool

__all__ = [
    "Model",
    "Options",
    "Run",
    "Suite",
    "Tool",
    "WhichtoolError",
    "load_suite",
    "merge",
    "open_run",
    "run",
    "write_report",
]

_HOMES = {
    "api.running": ("load_suite", "merge", "open_run", "run", "write_report"),
    "errors": ("WhichtoolError",),
    "types.run": ("Run",),
    "types.settings": ("Model", "Options"),
    "types.suite": ("Suite",),
    "types.tool": ("Tool",),
}

if not TYPE_CHECKING:  # a type checker should still catch a misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"whichtool.{module}"), name)
        raise AttributeError(f"module 'whichtool' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
