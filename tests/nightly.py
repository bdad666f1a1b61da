"""A suite and a model for nights of the gate."""

import threading
from collections import Counter

import pytest

from scripted import calls, http, prose, render

ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


class Shop:
    """A suite whose case `cN` asks for order N, and a model that is right unless told not to be.

    `plan[N]` has a letter for each time that the case is asked, and its last letter repeats:
    p passes, f calls the wrong tool, t answers in text, e is a provider error.
    """

    def __init__(self, cli, server, write):
        self.cli, self.server, self.write = cli, server, write
        self.lock, self.version = threading.Lock(), "x-1"
        self.tools = [
            {"name": "get_order", "description": "Look up an order.", "parameters": ORDER},
            {"name": "refund", "description": "Refund an order.", "parameters": ORDER},
        ]
        self.cases = [self.case(number) for number in range(10)]
        server.script = self.answer
        self.night()

    @staticmethod
    def case(number):
        return {
            "id": f"c{number}",
            "question": f"Where is order {number}",
            "group": f"c{number}",  # or the questions, which differ only in the value, are one
            "tags": ["odd" if number % 2 else "even"],
            "expect": [{"tool": "get_order", "args": {"id": number}}],
        }

    def night(self, plan=None, **suite):
        self.plan, self.asked = plan or {}, Counter()
        self.write("shop.yaml", {"tools": self.tools, "cases": self.cases, **suite})

    def answer(self, request):
        number = int(request.question.split()[-1])
        with self.lock:
            plan = self.plan.get(number, "p")
            step = plan[min(self.asked[number], len(plan) - 1)]
            self.asked[number] += 1
        if step == "e":
            return http(500)
        is_right = step == "p" and any(tool["description"] for tool in request.tools[:1])
        reply = calls(("get_order" if is_right else "refund", {"id": number}))
        reply = prose("It is on its way.") if step == "t" else reply
        return http(200, render(reply, request) | {"model": self.version})

    def command(self, name, *args, file="shop.yaml", model="direct/x"):
        reach = ("-m", model, "--api-base", self.server.url) if model else ()
        return self.cli(name, file, *reach, "--retries", "0", *args)

    def baseline(self, *args, **how):
        done = self.command("baseline", "--save", "b.json", *args, **how)
        self.night()
        return done

    def gate(self, *args, **how):
        return self.command("gate", "--baseline", "b.json", *args, **how)


@pytest.fixture
def shop(cli, server, write):
    return Shop(cli, server, write)
