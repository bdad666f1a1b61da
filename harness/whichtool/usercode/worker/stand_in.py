"""What `import whichtool` gives in an environment that does not have whichtool.

A module of tools may build `whichtool.Tool` objects. The parent validates their fields.
"""

from dataclasses import dataclass, field
from typing import Any, NoReturn

from . import JsonObject


@dataclass(kw_only=True)
class Tool:
    name: str
    description: str = ""
    parameters: JsonObject = field(default_factory=lambda: {"type": "object", "properties": {}})
    metadata: JsonObject = field(default_factory=dict)


Tool.__module__ = "whichtool"


def __getattr__(name: str) -> Any:
    """Any other name can be imported, as for a script's main block, but not called."""
    if name.startswith("_"):
        raise AttributeError(name)

    def refuse(*_: object, **__: object) -> NoReturn:
        raise RuntimeError(
            f"whichtool.{name} needs whichtool in this environment. "
            'Call it only under `if __name__ == "__main__":`'
        )

    return type(name, (), {"__init__": refuse})
