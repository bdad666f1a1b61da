"""A suite of order questions, and a model that needs the right word in a description."""

import json
from pathlib import Path

import pytest

from scripted import calls

GOOD, VAGUE = "Cancel an order that has not shipped.", "Handle an order."
ID = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


class Shop:
    """Cases c0, c1, ... expect `cancel`. The first `hard` need the word in its description."""

    def __init__(self, cli, server, write):
        self.cli, self.server, self.write = cli, server, write
        self.hard = 8
        self.server.script = self.answer
        self.tools()
        self.suite()

    def tools(self, description=GOOD, path="tools.yaml", name="cancel"):
        tools = [
            {"name": name, "description": description, "parameters": ID},
            {"name": "refund", "description": "Return money.", "parameters": ID},
        ]
        self.write(path, {"tools": tools, "rewrites": {"terse": {name: {"description": VAGUE}}}})

    def cases(self, count=20):
        return [
            {
                "id": f"c{n}",
                "question": f"Ticket t{n}: stop order {n}",
                "expect": {"tool": "cancel", "args": {"id": n}},
            }
            for n in range(count)
        ]

    def suite(self, cases=None, path="shop.yaml"):
        self.write(path, {"tools": "tools.yaml", "cases": cases or self.cases()})

    def answer(self, request):
        number = int(request.question.split()[-1])
        is_described = any("Cancel" in (tool.get("description") or "") for tool in request.tools)
        return calls(
            ("cancel" if is_described or number >= self.hard else "refund", {"id": number})
        )

    def ask(self, command, *arguments, file="shop.yaml", models=("x",)):
        named = [part for model in models for part in ("-m", f"direct/{model}")]
        endpoint = ("--api-base", self.server.url, "--retries", 0)
        return self.cli(command, file, *named, *endpoint, *arguments)

    def compare(self, *arguments, **more):
        return self.ask("compare", "--out", "out", *arguments, **more)

    def run(self, out, *arguments, **more):
        outcome = self.ask("run", "--out", out, *arguments, **more)
        assert outcome.code in (0, 3), outcome.err

    def diff(self, *arguments):
        return self.cli("diff", *arguments, "--out", "out")

    @property
    def entries(self):
        return json.loads(Path("out/comparison.json").read_text())

    @property
    def entry(self):
        [only] = self.entries
        return only

    @property
    def warnings(self):
        return {warning["code"]: warning["message"] for warning in self.entries[0]["warnings"]}

    @property
    def unpaired(self):
        return {case["id"]: case["why"] for case in self.entry["unpaired"]}


@pytest.fixture
def shop(cli, server, write):
    return Shop(cli, server, write)
