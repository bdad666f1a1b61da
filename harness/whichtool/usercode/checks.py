"""Calling a user's checks, which run in a worker process."""

import json
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

from whichtool.usercode.client import (
    MAX_IMPORT_SECONDS,
    WorkerClient,
    WorkerFailure,
    interpreter_for,
    parse_target,
    user_message,
)
from whichtool.usercode.worker.errors import UserCodeError
from whichtool.util.errors import CheckError
from whichtool.util.text import literal

MAX_SECONDS = 10.0
_GRACE_SECONDS = 1.0


class Checks:
    """Runs one check at a time, and once for each value, so that equal replies score the same."""

    def __init__(self, sources: dict[str, str], base: Path, python: Path | str | None) -> None:
        self._sources, self._base, self._python = sources, base.resolve(), python
        self._outcomes: dict[tuple[str, str], bool | str] = {}
        """By check and value, the check's answer or the reason that it gave none."""
        self._lock = threading.Lock()
        self._worker: WorkerClient | None = None
        self._loaded: set[str] = set()

    def __call__(self, name: str, value: Any) -> bool:
        key = (name, json.dumps(value))
        with self._lock:
            if key not in self._outcomes:
                self.load(name)
                self._outcomes[key] = self._evaluate(name, value)
        if isinstance(outcome := self._outcomes[key], str):
            raise CheckError(f"the check {literal(name)}, given {literal(value, 80)}, {outcome}")
        return outcome

    def load(self, name: str) -> None:
        if name in self._loaded:
            return
        try:
            self._request("load_check", name, MAX_IMPORT_SECONDS)
        except UserCodeError as error:
            message = f"the check {literal(name)} does not load: {user_message(error)}"
            raise CheckError(message) from None
        except WorkerFailure as failure:
            reason = _failure_reason(failure, MAX_IMPORT_SECONDS)
            raise CheckError(f"the check {literal(name)} {reason}") from None
        self._loaded.add(name)

    def _evaluate(self, name: str, value: Any) -> bool | str:
        try:
            return bool(self._request("call_check", name, MAX_SECONDS, value=value))
        except UserCodeError as error:
            return user_message(error)
        except WorkerFailure as failure:
            return _failure_reason(failure, MAX_SECONDS)

    def _request(self, method: str, name: str, timeout: float, **params: Any) -> Any:
        target = parse_target(self._sources[name], self._base)
        if self._worker is None:
            self._worker = WorkerClient(
                interpreter_for(self._sources[name], self._base, self._python)
            )
            weakref.finalize(self, self._worker.stop, _GRACE_SECONDS)
        try:
            return self._worker.call(method, target, timeout, **params)
        except WorkerFailure as failure:
            print(failure.stack, end="", file=sys.stderr)  # It shows where the check was stuck.
            self._worker.stop()
            self._worker, self._loaded = None, set()
            raise


def _failure_reason(failure: WorkerFailure, timeout: float) -> str:
    return f"gave no answer within {timeout:g} s." if failure.timed_out else f"{failure.reason}."
