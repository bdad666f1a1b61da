"""A command whose output nobody reads."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(os.name == "nt", reason="closes a descriptor in the child")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_stdout_is_a_quiet_end(server, write, flags):
    write("s.yaml", {"tools": [{"name": "clock"}], "cases": [{"question": "Hi", "expect": []}]})
    model = ["-m", "direct/x", "--api-base", server.url]
    command = [sys.executable, "-m", "whichtool", "run", "s.yaml", *model, *flags]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")
