"""Reading a `python:` source in a process of its own. This module is also that process.

There a module can hang, print, exit or change the interpreter without harm, and each reading
imports its code afresh, so that an edit shows and two versions never mix.
"""

import faulthandler
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from whichtool.types.tool import Listing
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.frameworks import NO_TELEMETRY
from whichtool.usercode.python import listing_of, load_object, searching, split_source
from whichtool.usercode.tracebacks import is_users, raised
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import printable

DEFAULT_SECONDS = 60.0
LEAST_SECONDS = 20.0
"""A timeout that suits a model's reply may be too short for importing a framework."""
_MOST_OUTPUT = 100_000
_KEY = re.compile(r"\b[A-Z][A-Z0-9_]*_API_KEY\b")


def read_python(
    source: str, base: Path, timeout: float | None = None, checkout: Checkout | None = None
) -> Listing:
    place, name = split_source(source)
    if place in sys.modules and (place == "__main__" or not sys.modules[place].__spec__):
        if checkout:
            raise InputError(Problem(f"git:{checkout.ref} needs code that is in a file.", source))
        return _read(source, base, source)  # a script's or a notebook's own objects
    seconds = max(timeout or DEFAULT_SECONDS, LEAST_SECONDS)
    target, cwd = source, Path.cwd()
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    if checkout:
        if place.endswith(".py"):
            target = f"python:{checkout.file((base / Path(place).expanduser()).resolve())}:{name}"
        base, cwd, path = checkout.folder(base), checkout.folder(cwd), checkout.python_path(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "request").write_bytes(pickle.dumps((target, base, source, seconds)))
        code = _run(folder, cwd, path, seconds)
        if not (folder / "answer").exists():
            raise InputError(Problem(_silence(folder, code, seconds), source))
        answer: Listing | tuple[Problem, ...] = pickle.loads((folder / "answer").read_bytes())
    if isinstance(answer, tuple):
        raise InputError(*answer)
    answer.warnings += checkout.doubts(source) if checkout else []
    return answer


def _run(folder: Path, cwd: Path, path: str, seconds: float) -> int | None:
    """The exit code, or None if it had to be ended. What it printed goes to standard error."""
    with (folder / "output").open("w+b") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__, folder],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=cwd,
            env=os.environ | NO_TELEMETRY | {"PYTHONPATH": path},
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds + LEAST_SECONDS)
            code = process.returncode
        finally:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)  # and whatever the module started
            process.kill()
            process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - _MOST_OUTPUT))
        if said := output.read(_MOST_OUTPUT).decode(errors="replace").rstrip():
            print(printable(said.replace("\r\n", "\n")), file=sys.stderr)
    return code


def _silence(folder: Path, code: int | None, seconds: float) -> str:
    stack = (folder / "stack").read_text(errors="replace") if (folder / "stack").exists() else ""
    guard = 'Start a server or a chat only under `if __name__ == "__main__":`'
    if code is not None and not stack:
        return f"loading it ended Python with the exit code {code}. {guard}."
    # The main thread comes last, and its innermost frame first.
    threads = reversed(stack.split("\n\n"))
    frames = (found for each in threads for found in re.findall(r'"(.*)", line (\d+)', each))
    at = next((f", and was at {file}:{line}" for file, line in frames if is_users(file)), "")
    return f"it had not loaded after {seconds:g} s{at}. {guard}, or raise --timeout."


def _read(target: str, base: Path, label: str) -> Listing:
    with searching([base.resolve(), Path.cwd()]):
        return listing_of([load_object(target, base, label)], label)


def _answer(target: str, base: Path, label: str) -> Listing | tuple[Problem, ...]:
    while True:
        try:
            return _read(target, base, label)
        except InputError as error:
            # Clients want their key when they are made, although no model will be asked.
            missing = [name for name in _KEY.findall(str(error)) if not os.environ.get(name)]
            if not missing:
                return error.problems
            os.environ[missing[0]] = "not-a-key"
        except BaseException as error:  # any attribute or iterator may be the user's code
            return (Problem(f"reading it {raised(error)}.", label),)


def _serve(folder: Path) -> None:
    target, base, label, seconds = pickle.loads((folder / "request").read_bytes())
    # Python takes a cached module for current if its size and its time in whole seconds are.
    sys.dont_write_bytecode = True
    del sys.argv[1:]
    with (folder / "stack").open("w") as stack:
        # This timer needs no interpreter lock.
        faulthandler.dump_traceback_later(seconds, exit=True, file=stack)
        answer = _answer(target, base, label)
        faulthandler.cancel_dump_traceback_later()
    (folder / "answer").write_bytes(pickle.dumps(answer))
    os._exit(0)  # without waiting for threads that the module started


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
