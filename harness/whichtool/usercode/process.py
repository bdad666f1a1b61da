"""A process of its own for a user's code.

There the code can be stopped whatever it is stuck in, and nothing that it prints reaches our
standard output. The two sides exchange lines of JSON.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import TextIO

MAX_IMPORT_SECONDS = 120.0


def start(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Run one of our modules, which then calls `connect`."""
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )


def connect(base: Path) -> tuple[TextIO, TextIO]:
    """The lines from and to the parent, moved out of the reach of the user's code."""
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run to handle
    sys.path[:0] = [str(base), os.getcwd()]
    return requests, answers
