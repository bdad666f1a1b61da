"""A user's checks, run in a process of their own. This module is also that process."""

import asyncio
import faulthandler
import inspect
import json
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from whichtool.types.base import Json
from whichtool.usercode.process import MAX_IMPORT_SECONDS, connect, start
from whichtool.util.errors import CheckError, InputError
from whichtool.util.text import literal, shorten, storable

MAX_SECONDS = 10.0


class Checks:
    """Asks one check at a time, and each about a value once, so that equal replies score alike."""

    def __init__(self, sources: dict[str, str], base: Path) -> None:
        self._sources, self._base = sources, base.resolve()
        self._answers: dict[tuple[str, str], Json] = {}
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: set[str] = set()

    def __call__(self, name: str, value: Any) -> bool:
        with self._lock:
            if (key := (name, json.dumps(value))) not in self._answers:
                self.load(name)
                self._answers[key] = self._ask(name, MAX_SECONDS, value=value)
        if error := self._answers[key].get("error"):
            raise CheckError(f"the check {literal(name)}, given {literal(value, 80)}, {error}")
        return bool(self._answers[key]["answer"])

    def load(self, name: str) -> None:
        if name not in self._loaded:
            if error := self._ask(name, MAX_IMPORT_SECONDS).get("error"):
                raise CheckError(f"the check {literal(name)} {error}")
            self._loaded.add(name)

    def _ask(self, name: str, seconds: float, **value: Any) -> Json:
        process = self._process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        request = {"source": self._sources[name], "seconds": seconds, **value}
        started = time.monotonic()
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            return dict(json.loads(process.stdout.readline()))
        except (OSError, ValueError):
            _stop(process)
            self._process, self._loaded = None, set()
        if time.monotonic() - started >= seconds:
            return {"error": f"gave no answer within {seconds:g} s."}
        return {"error": f"ended its process with the exit code {process.returncode}."}

    def _start(self) -> "subprocess.Popen[bytes]":
        process = start(__name__, str(self._base))
        weakref.finalize(self, _stop, process)
        return process


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is None:
        try:
            process.communicate(timeout=1)  # it ends when its input does
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()


def _serve(base: Path) -> None:
    requests, answers = connect(base)
    with asyncio.Runner() as loop:
        for request in map(json.loads, requests):
            # This timer needs no interpreter lock. It also prints where the check was stuck.
            faulthandler.dump_traceback_later(request["seconds"], exit=True)
            answer = _answer(request, base, loop)
            faulthandler.cancel_dump_traceback_later()
            print(json.dumps(answer), file=answers, flush=True)


@cache
def _function(source: str, base: Path) -> Callable[[Any], Any]:
    from whichtool.usercode.python import load_object

    if not callable(found := load_object(source, base)):
        raise InputError(f"{source} is not a function. Name one that takes the value.")
    return found  # type: ignore[no-any-return]


def _answer(request: Json, base: Path, loop: asyncio.Runner) -> Json:
    try:
        function = _function(request["source"], base)
    except InputError as error:
        return {"error": f"does not load: {error.problems[0].message}"}
    if "value" not in request:
        return {}
    try:
        result = function(request["value"])
        result = loop.run(result) if inspect.iscoroutine(result) else result
        # None is what a forgotten `return` gives, so it is no answer.
        if result in (True, False):
            return {"answer": bool(result)}
        fault = f"returned {shorten(repr(result), 80)}. Return True or False."
    except BaseException as error:
        fault = f"raised {type(error).__name__}: {shorten(str(error))}"
    return {"error": storable(fault)}


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
