"""The code that runs in the child process, next to the user's code.

In its own process the user's code can be stopped wherever it is stuck, and nothing that it prints
reaches whichtool's standard output. `server` describes the protocol.

This package must work in an environment that does not have whichtool. So its modules import each
other relatively, and otherwise import only the standard library and the framework whose object
they were given. The exception is pydantic, which `signatures` needs to read type hints and
`models` needs to convert unusual values. All other work on the results is done by the parent.

The parent also imports this package, to read objects that a caller passes to the Python API.
"""

from typing import Any

JsonObject = dict[str, Any]
