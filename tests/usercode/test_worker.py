"""The worker process, in which a user's module may do anything on import."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from whichtool.loading.tools import load_tools
from whichtool.usercode.client import WORKER_SCRIPT
from whichtool.util.errors import InputError

DIG = "def dig():\n    'Dig a hole.'\n"


def test_what_it_prints_or_leaves_running_does_not_spoil_json(write, capfd):
    from whichtool.cli import main

    noise = "print('a\\x1b[2J'); os.write(1, b'b'); os.system('echo c'); os.chdir('/')"
    thread = "threading.Thread(target=time.sleep, args=[999]).start()"
    parser = "argparse.ArgumentParser().parse_args()"
    write("t.py", f"import argparse, os, threading, time\n{noise}\n{thread}\n{parser}\n{DIG}")
    assert main(["import", "python:t.py:dig", "--out", "t.yaml", "--json"]) == 0
    out, err = capfd.readouterr()
    assert (out[0], "bc" in err, "\x1b" in err) == ("{", True, False)
    assert Path("t.yaml").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os\nos._exit(3)", "Python exited with code 3"),
        ("import os, time\nif not os.fork(): time.sleep(999)\nos._exit(4)", "exited with code 4"),
        ("input('You: ')", "EOFError at .*t.py:1.*__main__"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("def __getattr__(name):\n    raise OSError('no disk')", "OSError at .*t.py:2: no disk"),
    ],
)
def test_an_end_is_its_own_error(write, code, cause):
    write("t.py", code)
    with pytest.raises(InputError, match=cause):
        load_tools(["python:t.py:dig"])


def test_a_hang_is_ended_and_placed(write, monkeypatch):
    monkeypatch.setattr("whichtool.usercode.python.DEFAULT_SECONDS", 1)
    monkeypatch.setattr("whichtool.usercode.python.MIN_SECONDS", 1)
    write("t.py", "import threading\n\nthreading.Event().wait()")
    with pytest.raises(InputError, match=r"after 1 s, and was still running .*t.py:3"):
        load_tools(["python:t.py:dig"])


def test_each_reading_is_of_todays_files_and_leaves_nothing_behind(write):
    write("t.py", "from words import TEXT\ndef dig(): ...\ndig.__doc__ = TEXT")
    for text in ("Old.", "New."):
        write("words.py", f"TEXT = {text!r}")
        assert load_tools(["python:t.py:dig"]).tools[0].description == text
    assert "words" not in sys.modules
    assert not Path("__pycache__").exists()


def test_a_factory_is_called_and_a_missing_model_key_does_not_stop_it(write):
    write(
        "t.py", f"import os\n{DIG}async def make():\n    os.environ['X_API_KEY']\n    return [dig]"
    )
    assert [tool.name for tool in load_tools(["python:t.py:make()"]).tools] == ["dig"]


def test_a_scripts_own_objects(monkeypatch):
    def dig(): ...

    monkeypatch.setattr(sys.modules["__main__"], "TOOLS", [dig], raising=False)
    assert load_tools(["python:__main__:TOOLS"]).tools[0].name == "dig"


@pytest.mark.parametrize("package", ["", "shop."])
def test_modules_that_import_the_file_back_add_to_the_same_object(write, package):
    folder = package.replace(".", "/") or "app/"
    write("shop/__init__.py", "")
    write(f"{folder}main.py", f"TOOLS = []\nimport {package}more")
    write(f"{folder}more.py", f"from {package}main import TOOLS\n{DIG}TOOLS.append(dig)")
    assert load_tools([f"python:{folder}main.py:TOOLS"]).tools[0].name == "dig"


@pytest.mark.parametrize(
    "file",
    ["json.py", "email.py", "calendar.py", "my-tools.v2.py", "__main__.py", "pkg/__init__.py"],
)
def test_a_file_may_have_any_name(write, file):
    write(file, DIG)
    assert load_tools([f"python:{file}:dig"]).tools[0].name == "dig"


def test_the_worker_needs_no_installed_package(write):
    code = """
TOOLS = [{"name": "dig"}]
def is_long(text): return len(text) > 1
def model(messages, tools): return {"tool_calls": tools}
"""
    write("t.py", code)
    command = [sys.executable, "-I", "-S", WORKER_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:

        def call(method, name=None, **params):
            if name:
                params["target"] = {"place": "t.py", "name": name, "base": ".", "label": "t.py"}
            request = {"id": 1, "method": method, "params": params, "timeout": 60}
            worker.stdin.write(json.dumps(request).encode() + b"\n")
            worker.stdin.flush()
            return json.loads(worker.stdout.readline())["result"]

        call("load_check", "is_long")
        assert call("call_check", "is_long", value="ab") is True
        call("load_model", "model", max_blocking_seconds=60)
        assert call("call_model", messages=[], tools=["dig"]) == {"tool_calls": ["dig"]}
        (tools,) = call("read_tools", "TOOLS")["items"]
        assert tools["items"] == [{"kind": "definition", "definition": {"name": "dig"}}]
