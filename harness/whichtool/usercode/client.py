"""Starting the worker process and sending it requests. `worker.server` describes the protocol."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import IO, Any

from whichtool.types.base import Json
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.interpreter import Interpreter, find_interpreter
from whichtool.usercode.worker.errors import UserCodeError
from whichtool.usercode.worker.importing import ImportTarget
from whichtool.util.errors import did_you_mean
from whichtool.util.text import escape_surrogates
from whichtool.util.threads import in_thread

MAX_IMPORT_SECONDS = 120.0
"""How long the module of a model or a check may take to import."""
WORKER_SCRIPT = Path(__file__).with_name("worker") / "__main__.py"
_STARTUP_SECONDS = 20.0
"""The worker enforces a request's timeout itself. We wait this much longer in case it cannot."""


@dataclass(eq=False)
class WorkerFailure(Exception):
    """A request got no response, because the worker exited, timed out or is blocked."""

    reason: str
    """The rest of a sentence whose subject is the user's function."""
    exit_code: int | None = None
    timed_out: bool = False
    stack: str = ""
    """After a timeout, the stack of every thread, as `faulthandler` writes it."""
    shared: bool = False
    """Whether other requests were running, one of which may have been the cause."""


class WorkerClient:
    """One worker process. A request that fails in the user's code raises `UserCodeError`."""

    def __init__(
        self,
        python: Interpreter,
        checkout: Checkout | None = None,
        env: Mapping[str, str] | None = None,
        output: IO[bytes] | None = None,
        own_session: bool = False,
    ) -> None:
        """`output` gets what the user's code prints, which otherwise goes to standard error.

        With a `checkout`, the code is that commit's. With `own_session`, `stop` also kills any
        process that the user's code started.
        """
        self.retired = False
        """Whether the process has ended or may be stuck, so that new requests need a new one."""
        self._own_session = own_session
        python = checkout.interpreter(python) if checkout else python
        python.import_path()  # This refuses an interpreter that cannot run the worker.
        path = checkout.python_path(python.python_path()) if checkout else python.python_path()
        self._process = subprocess.Popen(
            # Bytecode would change the project's environment, and can hide a quick edit.
            [python.executable, "-B", "-u", WORKER_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            cwd=checkout.folder(Path.cwd()) if checkout else None,
            env={**os.environ, **python.activated(), "PYTHONPATH": path, **(env or {})},
            start_new_session=own_session,
        )
        self._request_ids = count()
        self._pending: dict[int, Future[Json]] = {}
        self._exit: WorkerFailure | None = None
        self._write_lock = threading.Lock()
        threading.Thread(target=self._read_responses, daemon=True).start()

    def call(self, method: str, target: ImportTarget, timeout: float, **params: Any) -> Any:
        """Send a request, and wait for its result."""
        request_id = next(self._request_ids)
        response = self._pending[request_id] = Future()
        params["target"] = asdict(target)
        request = {"id": request_id, "method": method, "params": params, "timeout": timeout}
        try:
            if self._exit:
                raise self._exit
            with suppress(OSError):  # If the worker has exited, the reading thread reports it.
                self._write(json.dumps(request))
            return _result_of(response.result(timeout + _STARTUP_SECONDS))
        except TimeoutError:
            self.retired = True
            raise WorkerFailure("timed out", timed_out=True) from None
        finally:
            del self._pending[request_id]

    async def call_async(self, method: str, params_json: str) -> Any:
        """Send a request that runs concurrently with others. Cancelling it retires the worker.

        The parameters are JSON text, so that a long list of tools is serialised only once.
        It raises `BrokenPipeError` if the worker had exited before the request was sent.
        """
        request_id = next(self._request_ids)
        response = self._pending[request_id] = Future()
        request = f'{{"id":{request_id},"method":"{method}","params":{params_json}}}'
        try:
            try:
                await in_thread(lambda: self._write(request))
            except (OSError, ValueError) as error:
                raise BrokenPipeError from error
            return _result_of(await asyncio.wrap_future(response))
        except asyncio.CancelledError:
            self.retired = True
            raise
        finally:
            del self._pending[request_id]
            if self.retired and not self._pending:
                self._process.kill()

    def stop(self, grace_seconds: float = 0) -> None:
        """End the worker's input, let the user's code finish its logs, and kill the process."""
        assert self._process.stdin
        self.retired = True
        if self._write_lock.acquire(blocking=False):
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(grace_seconds)
            self._write_lock.release()
        if self._own_session and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def _write(self, request: str) -> None:
        assert self._process.stdin
        with self._write_lock:
            self._process.stdin.write(f"{request}\n".encode())
            self._process.stdin.flush()

    def _read_responses(self) -> None:
        assert self._process.stdout
        stack = ""
        with self._process.stdout as lines:
            for line in lines:
                if not line.startswith(b"{"):
                    stack += line.decode(errors="replace")
                elif line.endswith(b"\n"):  # Otherwise the worker died while writing it.
                    self._deliver(json.loads(line))
        code = self._process.wait()
        reason = f"ended its process with the exit code {code}"
        self._exit = WorkerFailure(reason, code, timed_out=bool(stack), stack=stack)
        self._fail_pending(self._exit)

    def _deliver(self, response: Json) -> None:
        if response.get("blocking"):
            # The blocking call itself is left to reach its timeout.
            failure = WorkerFailure("was delayed by a call that blocks the event loop")
            self._fail_pending(failure, except_id=response["id"])
        elif pending := self._pending.get(response["id"]):
            with suppress(InvalidStateError):
                pending.set_result(response)

    def _fail_pending(self, failure: WorkerFailure, except_id: int | None = None) -> None:
        self.retired = True
        pending = dict(self._pending)
        failure.shared = len(pending) > 1
        for request_id, response in pending.items():
            if request_id != except_id:
                with suppress(InvalidStateError):
                    response.set_exception(failure)


def _result_of(response: Json) -> Any:
    if "error" in response:
        raise UserCodeError(**response["error"])
    return response["result"]


def user_message(error: UserCodeError) -> str:
    """The error's message, with a suggestion if it is about an unknown name."""
    if error.unknown_name is None:
        return escape_surrogates(error.message)
    return f"{escape_surrogates(error.message)} {did_you_mean(error.unknown_name, error.choices)}"


def interpreter_for(source: str, base: Path, named: Path | str | None) -> Interpreter:
    """The interpreter of a `python:` source, model or check."""
    place = place_and_name(source)[0]
    beside_file = [(base / Path(place).expanduser()).parent] if place.endswith(".py") else []
    return find_interpreter(named, [*beside_file, base])


def place_and_name(source: str) -> tuple[str, str]:
    """Split `python:FILE.py:NAME` or `python:MODULE:NAME`. Either part may be empty."""
    place, _, name = source.removeprefix("python:").rpartition(":")
    return place, name


def parse_target(source: str, base: Path, checkout: Checkout | None = None) -> ImportTarget:
    place, name = place_and_name(source)
    if not place or not name:
        raise UserCodeError(
            "the source must give both the code and an object in it. Write python:FILE.py:NAME or "
            "python:MODULE:NAME."
        )
    target = ImportTarget(place, name, str(base), label=place)
    if not checkout:
        return target
    if place.endswith(".py"):
        place = str(checkout.file((base / Path(place).expanduser()).resolve()))
    return replace(target, place=place, base=str(checkout.folder(base)))
