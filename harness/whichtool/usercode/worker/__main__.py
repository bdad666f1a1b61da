"""Starts the worker. The parent runs this file by its path."""

import importlib
import importlib.util
import sys
from pathlib import Path

_PACKAGE = "_whichtool_worker"


def _main() -> None:
    # Python puts this folder on the path, where our `tools` and `server` would hide the user's.
    if Path(sys.path[0]).resolve() == Path(__file__).resolve().parent:
        del sys.path[0]
    # Load this folder as a top-level package, so that nothing else of whichtool is imported.
    spec = importlib.util.spec_from_file_location(_PACKAGE, Path(__file__).with_name("__init__.py"))
    assert spec
    assert spec.loader
    sys.modules[_PACKAGE] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    importlib.import_module(f"{_PACKAGE}.server").serve()


if __name__ == "__main__":
    _main()
