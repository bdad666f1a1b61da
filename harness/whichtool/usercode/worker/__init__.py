"""The code that runs in the child process, next to the user's code.

In its own process the user's code can be stopped wherever it is stuck, and nothing that it prints
reaches whichtool's standard output. `server` describes the protocol.

This package runs in the project's environment, which may have Python 3.10 and no whichtool. So its
modules import each other relatively, and otherwise import only the standard library and the
framework whose object they were given. pydantic 2 is used for type hints where it is installed.
All other work on the results is done by the parent.

The parent also imports this package, to read objects that a caller passes to the Python API.
"""

from typing import Any

JsonObject = dict[str, Any]
