"""Measure whether language models call the right tool with the right arguments.

The names in `__all__` are the public API. They are imported on first use, so that the command
and the pytest plugin start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whichtool.api.authoring import blame, generate, improve
    from whichtool.api.comparing import compare, diff
    from whichtool.api.gating import baseline, gate
    from whichtool.api.history import history
    from whichtool.api.importing import import_source
    from whichtool.api.inspecting import lint_source
    from whichtool.api.recorded import score_replies
    from whichtool.api.running import load_suite, merge, open_run, run, write_report
    from whichtool.api.showing import show
    from whichtool.api.starting import init
    from whichtool.errors import WhichtoolError
    from whichtool.types.authoring import BlameOptions, GenerateOptions, ImproveOptions
    from whichtool.types.run import Run
    from whichtool.types.settings import Model, Options
    from whichtool.types.suite import Suite
    from whichtool.types.tool import Tool

__all__ = [
    "BlameOptions",
    "GenerateOptions",
    "ImproveOptions",
    "Model",
    "Options",
    "Run",
    "Suite",
    "Tool",
    "WhichtoolError",
    "baseline",
    "blame",
    "compare",
    "diff",
    "gate",
    "generate",
    "history",
    "import_source",
    "improve",
    "init",
    "lint_source",
    "load_suite",
    "merge",
    "open_run",
    "run",
    "score_replies",
    "show",
    "write_report",
]

_HOMES = {
    "api.authoring": ("blame", "generate", "improve"),
    "api.comparing": ("compare", "diff"),
    "api.gating": ("baseline", "gate"),
    "api.history": ("history",),
    "api.importing": ("import_source",),
    "api.inspecting": ("lint_source",),
    "api.recorded": ("score_replies",),
    "api.running": ("load_suite", "merge", "open_run", "run", "write_report"),
    "api.showing": ("show",),
    "api.starting": ("init",),
    "errors": ("WhichtoolError",),
    "types.authoring": ("BlameOptions", "GenerateOptions", "ImproveOptions"),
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
