"""Running an eval file's `setup` command, in the working tree or in the copy of a commit."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from whichtool.types.setup import SetupCommand
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.interpreter import find_interpreter
from whichtool.util.errors import SetupError
from whichtool.util.redaction import SECRET_NAME, Redactor
from whichtool.util.text import printable, shorten

_MODEL_KEY = re.compile(r"API_?KEY$|^AWS_(ACCESS_KEY_ID|BEARER_TOKEN)", re.IGNORECASE)
_INSTALLS_NODE_PACKAGES = re.compile(r"\b(npm|pnpm|yarn|bun) +(ci|i|install)\b")
# These would lead git, uv or conda from the copy back to the user's repository or environment.
_NOT_FOR_A_COPY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE)|UV_PROJECT_ENVIRONMENT|CONDA_PREFIX")
_MAX_OUTPUT_BYTES = 100_000
_FIRST_LINES, _LAST_LINES = 10, 20


def run_setup(setup: SetupCommand) -> None:
    env = _environment(setup)
    with suppress(SetupError):  # The command may be what creates the named interpreter.
        env |= find_interpreter(setup.python, [setup.folder]).activated()
    _run(setup, setup.command, setup.folder, env)


def run_setup_at_commit(setup: SetupCommand, checkout: Checkout) -> None:
    """The command gets its own `node_modules` and Python environment, since it may change them."""
    checkout.copy_ignored(node_modules=not _INSTALLS_NODE_PACKAGES.search(setup.command))
    env = {
        name: checkout.move_paths(value)
        for name, value in _environment(setup).items()
        if not _NOT_FOR_A_COPY.fullmatch(name)
    }
    with suppress(SetupError):  # A project in another language needs no working Python.
        env |= checkout.add_environment(find_interpreter(setup.python, [setup.folder]))
    env["PYTHONPATH"] = checkout.python_path(env.get("PYTHONPATH", ""))
    command = re.sub(
        rf"{re.escape(str(checkout.tree))}(?![\w.-])", lambda _: str(checkout.copy), setup.command
    )
    _run(setup, command, checkout.folder(setup.folder), env, checkout)
    checkout.take_log()


def _environment(setup: SetupCommand) -> dict[str, str]:
    """Our own, without the models' keys, and with only the other secrets that the command names."""
    named = set(re.findall(r"[$%]\{?(\w+)", setup.command))
    return {
        name: value
        for name, value in os.environ.items()
        if name not in setup.key_variables and not _MODEL_KEY.search(name)
        if name in named or not SECRET_NAME.search(name)
    }


def _run(
    setup: SetupCommand,
    command: str,
    folder: Path,
    env: dict[str, str],
    checkout: Checkout | None = None,
) -> None:
    label = printable(setup.command.strip())
    side = f" at git:{checkout.ref}" if checkout else ""
    if setup.progress:
        print(f"Running setup{side}: {label}", file=sys.stderr)
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            code = process.wait()
        except BaseException:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
            raise
        if code == 0:
            return
        log.seek(max(0, log.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES))
        output = Redactor().text(log.read().decode(errors="replace"))
    if checkout:
        output = output.replace(f"{checkout.copy}{os.sep}", "")
    message = f"setup failed{side} with exit code {code}: {label}{_excerpt(output)}"
    if withheld := sorted((os.environ.keys() - env.keys()) & set(re.findall(r"\w+", output))):
        message += (
            f"\nThe command does not get {withheld[0]}. Unless that is a model's API key, pass it "
            f"as {withheld[0]}=${withheld[0]} in the command."
        )
    raise SetupError(printable(message))


def _excerpt(output: str) -> str:
    """Both ends of the output, because npm gives the cause first and pip gives it last."""
    plain = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", output)
    lines = [shorten(line, 300) for line in plain.splitlines() if line.strip()]
    if len(lines) > _FIRST_LINES + _LAST_LINES:
        lines[_FIRST_LINES:-_LAST_LINES] = ["..."]
    return "".join(f"\n  {line}" for line in lines)
