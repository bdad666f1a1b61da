"""The CPU time of a run under `retrieve:5` in a large catalogue, beside one with ten fixed tools.

    python benchmarks/retrieval.py CATALOGUE.json [--questions 1000] [--rounds 5]

CATALOGUE is an MCP tool list. Each question is the start of one tool's description, the tools
taking turns, and the model calls the first tool that it is shown. Both figures are of the whole
command, start-up and report included, and are medians. The exit code is 1 if the target is missed.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from speed import WHICHTOOL, timed
from whichtool.schemas.validate import schema_faults

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted import ScriptedServer, calls

TARGET = 1.5


def valid_tools(path):
    listed = json.loads(Path(path).read_bytes())["tools"]
    return list(
        {tool["name"]: tool for tool in listed if not schema_faults(tool["inputSchema"])}.values()
    )


def write_suite(folder, name, tools, questions):
    (folder / f"{name}.json").write_text(json.dumps({"tools": tools}))
    cases = []
    for number in range(questions):
        tool = tools[number % len(tools)]
        words = (tool.get("description") or tool["name"]).split()[:12]
        cases.append({"question": f"{' '.join(words)[:100]} ({number})", "expect": tool["name"]})
    suite = folder / f"{name}-suite.json"
    suite.write_text(json.dumps({"tools": f"{name}.json", "cases": cases}))
    return str(suite)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("catalogue")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    tools = valid_tools(arguments.catalogue)
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedServer(lambda request: calls((request.tools[0]["name"], {}))) as server,
    ):
        # Bytecode is kept, as for an installed package. The median hides the round that writes it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        runs = {
            "original": write_suite(Path(folder), "ten", tools[:10], arguments.questions),
            "retrieve:5": write_suite(Path(folder), "all", tools, arguments.questions),
        }
        seconds = {variant: [] for variant in runs}
        for _ in range(arguments.rounds):
            for variant, suite in runs.items():
                command = [WHICHTOOL, "run", suite, "-v", variant, "-m", "direct/mock"]
                command += ["--api-base", server.url, "--out", tempfile.mkdtemp(dir=folder)]
                timing = timed(command, WHICHTOOL_CACHE=tempfile.mkdtemp(dir=folder))[0]
                seconds[variant].append(timing.cpu)
    fixed, retrieved = map(statistics.median, seconds.values())
    print(f"{arguments.questions:,} questions, ten fixed tools: {fixed:.2f} s of CPU")
    print(f"retrieve:5 among {len(tools)} tools: {retrieved:.2f} s, {retrieved / fixed:.2f}x")
    return int(retrieved > TARGET * fixed)


if __name__ == "__main__":
    sys.exit(main())
