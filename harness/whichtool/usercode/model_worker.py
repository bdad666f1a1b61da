"""The process in which the user's function runs: plain calls in threads, async ones on one loop.

Its first line says whether the function loaded. Each later one has the `id` of a request, and its
`result`, its `error`, or `blocks` for a call that has stalled the loop.
"""

import asyncio
import inspect
import json
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from whichtool.types.base import Json
from whichtool.usercode.process import connect
from whichtool.usercode.python import load_object
from whichtool.util.errors import InputError
from whichtool.util.threads import in_thread
from whichtool.wire.frameworks import plain


def _load(source: str) -> Callable[..., Any]:
    function: Callable[..., Any] = load_object(source, Path())
    try:
        inspect.signature(function).bind([], [])
    except TypeError:
        raise InputError("it is not a function that takes (messages, tools).") from None
    return function


async def _answer(function: Callable[..., Any], request: Json) -> str:
    try:
        result = await in_thread(lambda: _call(function, request))
        result = await result if inspect.isawaitable(result) else result
    except BaseException as error:
        error = error.__cause__ if isinstance(error, _Raised) and error.__cause__ else error
        frame = traceback.extract_tb(error.__traceback__)[-1]
        said = (
            f"raised {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}"
        )
        return json.dumps({"id": request["id"], "error": said})
    try:
        return json.dumps({"id": request["id"], "result": _as_data(result)})
    except Exception as error:
        return json.dumps(
            {"id": request["id"], "error": f"returned what is not JSON data: {error}"}
        )


class _Raised(Exception):
    """Carries any exception between threads. A future cannot hold `StopIteration`."""


def _call(function: Callable[..., Any], request: Json) -> Any:
    try:
        return function(request["messages"], request["tools"])
    except BaseException as error:
        raise _Raised from error


def _as_data(result: Any) -> Any:
    if isinstance(data := plain(result), str) and not isinstance(result, str):
        raise TypeError(
            f"a {type(result).__name__}"
        )  # its `str` must not pass for the reply's text
    return data


def _serve(source: str, patience: float) -> None:
    requests, answers = connect(Path.cwd())
    writing = threading.Lock()

    def say(line: str) -> None:
        with writing:
            print(line, file=answers, flush=True)

    try:
        function = _load(source)
    except InputError as error:
        return say(json.dumps({"error": error.problems[0].message}))
    say("{}")
    loop = asyncio.new_event_loop()
    running: dict[object, int] = {}

    async def answer(request: Json) -> None:
        running[asyncio.current_task()] = request["id"]
        say(await _answer(function, request))
        del running[asyncio.current_task()]

    def watch() -> None:
        while True:
            loop.call_soon_threadsafe((ticked := threading.Event()).set)
            if not ticked.wait(patience):
                say(json.dumps({"id": running.get(asyncio.current_task(loop)), "blocks": True}))
                ticked.wait()
            time.sleep(patience / 10)

    for work in (loop.run_forever, watch):
        threading.Thread(target=work, daemon=True).start()
    for line in requests:
        asyncio.run_coroutine_threadsafe(answer(json.loads(line)), loop)
    return None


if __name__ == "__main__":
    _serve(sys.argv[1], float(sys.argv[2]))
