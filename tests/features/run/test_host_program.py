"""A program that calls whichtool finds its own state as it left it."""

import json
import subprocess
import sys

import pytest

import trains

HOST = """
import csv, gc, json, logging, os, random, signal, sys, threading, warnings

# What these libraries do when they are first imported is not whichtool's doing.
import numpy, pandas, pyarrow.parquet
uses_litellm = sys.argv[2] == "litellm"
if uses_litellm:
    import litellm
import whichtool

def state():
    loggers = [logging.getLogger(name) for name in ("", "LiteLLM", "httpx", "asyncio")]
    found = {
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "switch interval": sys.getswitchinterval(),
        "recursion limit": sys.getrecursionlimit(),
        "logging": [(log.level, list(log.handlers), log.propagate) for log in loggers],
        "warnings": list(warnings.filters),
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "path": list(sys.path),
        "folder": os.getcwd(),
        "streams": (sys.stdout, sys.stderr, sys.stdout.errors),
        "hooks": (sys.excepthook, threading.excepthook, warnings.showwarning),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist()),
        "csv": csv.field_size_limit(),
    }
    if uses_litellm:
        plain = (bool, int, float, str, list, type(None))
        found |= {
            f"litellm.{name}": repr(value)
            for name, value in vars(litellm).items()
            if not name.startswith("_") and isinstance(value, plain)
        }
    return found

def changes(before):
    after = state()
    return [name for name in before if before[name] != after[name]]

model = "openai/x" if uses_litellm else "direct/x"
options = whichtool.Options(models=[model], api_base=sys.argv[1])
function = whichtool.Options(models=["python:agent.py:answer"], tools=["python:agent.py:TOOLS"])
with_tools = whichtool.Options(tools=["tools.yaml"])
calls = {
    "run": lambda: whichtool.run("suite.yaml", options.model_copy(update={"out": "runs/a"})),
    "python model": lambda: whichtool.run("plain.yaml", function),
    "compare": lambda: whichtool.compare("suite.yaml", "vague", "shuffle", options),
    "baseline": lambda: whichtool.baseline("suite.yaml", "base.json", options),
    "gate": lambda: whichtool.gate("suite.yaml", "base.json", options),
    "write_report": lambda: whichtool.write_report(whichtool.open_run("runs/a")),
    "history": lambda: whichtool.history("runs"),
    "lint": lambda: whichtool.lint_source("tools.yaml"),
    "show": lambda: whichtool.show("suite.yaml", options=options),
    "import": lambda: whichtool.import_source("cases.csv", "imported.yaml", with_tools),
}
changed = {}
for name, call in calls.items():
    before = state()
    call()
    if found := changes(before):
        changed[name] = found
print(json.dumps(changed))
"""

AGENT = '''
def refund(ticket: str):
    """Refund a ticket."""

TOOLS = [refund]

def answer(messages, tools):
    return "You are welcome."
'''


@pytest.mark.parametrize("route", ["direct", "litellm"])
def test_no_call_changes_the_programs_state(route, train_files, server, write, monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("LITELLM_MODE", "PRODUCTION")
    server.script = trains.right
    write("agent.py", AGENT)
    write("plain.yaml", trains.numbered(1))
    write("cases.csv", "question,tool\nRefund it.,refund\n")
    write(".env", "ONLY_FOR_THE_COMMAND=1\n")
    command = [sys.executable, write("host.py", HOST), server.url, route]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {}
