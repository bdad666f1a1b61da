"""The worker's side of the protocol: one JSON object per line, on standard input and output.

    request    {"id": 1, "method": "call_check", "params": {...}, "timeout": 10}
    response   {"id": 1, "result": ...}
               {"id": 1, "error": {...}}      the fields of a `UserCodeError`
               {"id": 1, "blocking": true}    this model call is blocking the event loop

`call_model` requests run concurrently and have no `timeout`, because the engine times them. All
other requests run in the main thread, one at a time. If one of those exceeds its timeout, the
worker writes the stack of every thread, as plain text, in place of the response, and exits.

The worker also exits when its input ends, and after `read_tools`.
"""

import asyncio
import faulthandler
import importlib.util
import inspect
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from . import JsonObject, stand_in
from .errors import UserCodeError, truncate
from .importing import ImportTarget, load_object
from .models import ModelRunner
from .tools import read_tools


class _Connection:
    """The pipes to the parent, moved to file descriptors that the user's code does not use."""

    def __init__(self) -> None:
        self.requests, self.responses = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
        self._write_lock = threading.Lock()
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(2, 1)
        if sys.platform != "win32":
            # A forked process must not hold the pipe open, or the parent would miss our exit.
            pipe = self.responses.fileno()
            os.register_at_fork(after_in_child=lambda: os.dup2(null, pipe, inheritable=False))

    def respond(self, request_id: int | None, **fields: Any) -> None:
        if "error" in fields:
            fields = {"error": asdict(fields["error"])}
        try:
            line = json.dumps({"id": request_id, **fields}, default=str)
        except Exception as error:
            failure = UserCodeError(f"returned a value that is not JSON data: {error}")
            line = json.dumps({"id": request_id, "error": asdict(failure)})
        with self._write_lock:
            print(line, file=self.responses, flush=True)


class _CheckRunner:
    def __init__(self) -> None:
        self._functions: dict[ImportTarget, Callable[[Any], Any]] = {}

    def load(self, target: ImportTarget) -> None:
        if target in self._functions:
            return
        _extend_path(target.base)
        _check_event_loop()
        if not callable(function := load_object(target)):
            raise UserCodeError(
                f"python:{target.place}:{target.name} is not a function. A check must be a "
                "function that takes the value."
            )
        self._functions[target] = function

    def call(self, target: ImportTarget, value: Any) -> bool:
        try:
            result = self._functions[target](value)
            if inspect.iscoroutine(result):
                result = _check_event_loop().run_until_complete(result)
            # None does not count as False, because it is what a forgotten `return` gives.
            if result in (True, False):
                return bool(result)
            message = f"returned {truncate(repr(result), 80)}. Return True or False."
        except BaseException as error:
            message = f"raised {type(error).__name__}: {truncate(str(error), 200)}"
        raise UserCodeError(message)


@cache
def _check_event_loop() -> asyncio.AbstractEventLoop:
    """The event loop that all async checks share."""
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop


@cache
def _extend_path(base: str) -> None:
    """Keep the user's folders on the path, for imports that a function makes when it is called."""
    sys.path[:0] = [os.path.abspath(base), os.getcwd()]


def _preload_pydantic() -> None:
    """Import pydantic before the user's folders, which may hold an `email.py`, are on the path."""
    with suppress(ImportError):
        importlib.import_module("importlib.metadata")
        importlib.import_module(".pydantic_schemas", __package__)


def serve() -> None:
    connection = _Connection()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    _preload_pydantic()
    if not importlib.util.find_spec("whichtool"):
        sys.modules["whichtool"] = stand_in
    model, checks = ModelRunner(connection.respond), _CheckRunner()

    def load_model(target: ImportTarget, max_blocking_seconds: float) -> None:
        _extend_path(str(Path.cwd()))
        model.load(target, max_blocking_seconds)

    methods: dict[str, Callable[..., Any]] = {
        "read_tools": read_tools,
        "load_model": load_model,
        "load_check": checks.load,
        "call_check": checks.call,
    }
    for request in map(json.loads, connection.requests):
        if request["method"] == "call_model":
            model.start_call(request["id"], **request["params"])
            continue
        response = _run(methods[request["method"]], request, connection)
        try:
            connection.respond(request["id"], **response)
        finally:
            if request["method"] == "read_tools":
                os._exit(0)  # Do not wait for threads that the user's module started.


def _run(method: Callable[..., Any], request: JsonObject, connection: _Connection) -> JsonObject:
    params = request["params"]
    # This timer fires even if the user's code holds the interpreter lock.
    faulthandler.dump_traceback_later(request["timeout"], exit=True, file=connection.responses)
    try:
        return {"result": method(ImportTarget(**params.pop("target")), **params)}
    except UserCodeError as error:
        return {"error": error}
    finally:
        faulthandler.cancel_dump_traceback_later()
