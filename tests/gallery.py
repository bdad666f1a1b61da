"""A page of every kind, made by the real commands from a help desk and a stand-in for a model.

No name or question holds a digit, so every number in the text of a link is a figure.
"""

import copy
import random
from collections import Counter
from pathlib import Path

from made_runs import Make
from scripted import ScriptedServer, calls, http, prose, render
from whichtool import write_report
from whichtool.cli import main
from whichtool.types.tool import SKILL_KEY, Tool
from whichtool.util.yaml_writer import dump_yaml

WORDS = ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple"]
TOPICS = {
    "invoice": "get_invoice",
    "refund": "refund_an_invoice_to_the_original_payment_method_of_the_account",
    "ticket": "open_ticket",
    "handbook": "search_handbook",
}
FIND, REFUND, TICKET, HANDBOOK = TOPICS.values()
SCHEMA = {
    "type": "object",
    "properties": {
        "account": {"type": "string", "description": "The account's name."},
        "urgency": {"type": "string", "enum": ["low", "high"]},
    },
    "required": ["account"],
}


def helpdesk():
    def want(topic, word):
        return {"tool": TOPICS[topic], "args": {"account": {"$text": word}, "urgency": "low"}}

    def case(kind, word, **more):
        question = f"About the {kind} of {word}"
        return {
            "id": f"{kind}-for-the-account-{word}",
            "question": question,
            # Only the greetings count as related, though all the questions share their wording.
            "group": kind if kind == "greeting" else f"{kind} of {word}",
            "tags": ["billing"] if kind in ("invoice", "refund") else [],
            **more,
        }

    cases = [case(t, word, expect=want(t, word)) for t in TOPICS for word in WORDS]
    for word in WORDS[:2]:
        steps = [
            {"expect": want("invoice", word), "result": {"paid": True}},
            {"expect": [], "user": f"It was charged twice, says {word}"},
            {"expect": want("refund", word)},
        ]
        cases += [
            case("pair", word, expect=[want("invoice", word), want("invoice", word + "s")]),
            case("greeting", word, expect=[], forbid=[REFUND]),
            case("task", word, steps=steps),
        ]
    tools = [
        {"name": name, "description": f"Handles the {topic}. Is quick.", "parameters": SCHEMA}
        for topic, name in TOPICS.items()
    ]
    rewrite = {
        FIND: {"description": "Finds an invoice by its account. Is quick."},
        TICKET: {"description": "Is quick."},
    }
    return {
        "system": "Be brief.",
        "tools": tools,
        "rewrites": {"plainer": rewrite},
        "cases": [*cases, cases[0] | {"id": "a-copy"}],
    }


class Model:
    """Picks the tool whose description has the topic, with mistakes seeded by the request."""

    def __init__(self):
        self.asked, self.version, self.noise = Counter(), "spring", 0.15
        self.broken, self.down = (), ()

    def __call__(self, request):
        messages = request.body["messages"]
        *_, kind, _, word = next(m["content"] for m in messages if m["role"] == "user").split()
        if f"{kind} {word}" in self.down:
            return http(500)
        self.asked[text := repr([request.tools, [m.get("content") for m in messages]])] += 1
        reply = self.answer(request, kind, word, random.Random(f"{text}{self.asked[text]}"))
        return http(200, render(reply, request) | {"model": self.version})

    def answer(self, request, kind, word, rng):
        shown = {tool["name"]: tool for tool in request.tools}
        replies = [m for m in request.body["messages"] if m["role"] == "assistant"]
        if "search_tools" in shown and not replies and rng.random() > self.noise:
            return calls(("search_tools", {"query": kind}))
        shown.pop("search_tools", None)
        step = sum("search_tools" not in repr(earlier) for earlier in replies)
        topic = {"pair": "invoice", "task": ["invoice", "greeting", "refund"][min(step, 2)]}
        topic = topic.get(kind, kind)
        if kind == "greeting" and "kind" not in request.body["messages"][0]["content"]:
            topic = "handbook"
        name = next((n for n, tool in shown.items() if topic in tool["description"]), None)
        if rng.random() < self.noise or topic in self.broken or (topic in TOPICS and not name):
            name = rng.choice([n for n in shown if n != name] or [None])
        if name is None:
            return prose("What is the matter?")
        guesses = "enum" not in repr(shown[name]) and rng.random() < 0.7
        urgency = "soon" if guesses or rng.random() < self.noise else "low"
        accounts = [word, word + "s"] if kind == "pair" else [word]
        return calls(*((name, {"account": account, "urgency": urgency}) for account in accounts))


def crowded_run():
    """Two suites that share their ids, with more tools than the matrix has room for."""
    names = [f"{topic}_{word}" for topic in list(TOPICS)[:3] for word in WORDS]
    cases = [Make.case(name, name) for name in names]
    experiment = Make.experiment({"east": cases, "west": cases[:4]}, tools=Make.tools(*names))
    rng = random.Random(0)
    return Make.run(experiment, lambda key: Make.reply(*rng.choices(names, k=rng.randrange(3))))


def skills_run():
    """Each kind of mistake with skills, one skill without any, and an unanswered trial."""
    pdf, charts, mesh, mail = "fill-in-the-forms-of-a-portable-document", "charts", "mesh", "mail"
    skills = tuple(Tool(name=n, metadata={SKILL_KEY: True}) for n in (pdf, charts, mesh, mail))

    def load(name):
        return Make.reply(("activate_skill", {"name": name}))

    script = [
        (Make.case("taken", pdf), load(charts)),
        (Make.case("taken-too", pdf), load(mesh)),
        (Make.case("ignored", pdf), Make.reply()),
        (Make.case("as-a-tool", charts), Make.reply(charts)),
        (Make.case("forbidden", forbid=(charts,)), load(charts)),
        (Make.case("unanswered", mesh), "overloaded"),
        (Make.case("right", mail), load(mail)),
    ]
    replies = {case.id: reply for case, reply in script}
    experiment = Make.experiment([case for case, _ in script], tools=skills)
    return Make.run(experiment.replace(name="skills"), lambda key: replies[key.case_id])


def risky_run():
    """A rewrite sends more cases to a tool that writes than the page lists at once."""
    find, refund = Make.tools(FIND, REFUND)
    refund = refund.model_copy(update={"metadata": {"annotations": {"readOnlyHint": False}}})
    cases = [Make.case(word, FIND, question=f"Was the invoice of {word} paid?") for word in WORDS]
    experiment = Make.experiment(cases, ["original", "plainer"], (find, refund), repeats=3)

    def answer(key):
        if key.variant == "plainer" and key.case_id != WORDS[0]:
            return Make.reply(REFUND)
        return Make.reply() if key.case_id == WORDS[1] else Make.reply(FIND)

    return Make.run(experiment.replace(name="refunds"), answer)


def make_gallery():
    """Writes into the current folder. By kind, the path of each page."""
    suite, model = helpdesk(), Model()
    with ScriptedServer() as server:
        server.script = model

        def command(name, out, *flags, given=suite, models=("direct/small",)):
            Path("desk.yaml").write_text(dump_yaml(copy.deepcopy(given)), encoding="utf-8")
            model_flags = [part for label in models for part in ("-m", label)]
            model_flags += ["--api-base", server.url, "--retries", "0", "--no-cache"]
            assert main([name, "desk.yaml", *model_flags, "--out", out, *flags]) in (0, 1, 3)

        def variants(*names):
            return [part for name in names for part in ("-v", name)]

        command("run", "plain")
        command("run", "hidden", *variants("retrieve:2", "host:claude-code"))
        two = "--before-model", "direct/small", "--after-model", "direct/large"
        command("compare", "models", *two, models=())
        model.down = ["handbook fir"]
        crossed = "original", "vague", "no-enums", "vague+no-enums", "distractors:2+shuffle"
        command("run", "everything", *variants(*crossed), "--repeats", "2", "--repair", "1")
        model.noise = 0.03
        Path("prompt.txt").write_text("Be brief, and kind.", encoding="utf-8")
        sides = "--before", "original", "--after", "plainer+system:prompt.txt"
        command("compare", "compare", *sides, "--margin", "5", "--repeats", "2")
        command("blame", "blame", "--tool", TICKET, "--tool", FIND, "--others", "6")
        model.version, model.noise = "summer", 0.3
        edited = suite["cases"][1] | {"question": "More on the invoice of birch"}
        later = suite | {"cases": [edited, *suite["cases"][3:]]}
        command("run", "later", "--repeats", "2", given=later)
        assert main(["diff", "plain", "later", "--out", "diff"]) in (0, 1, 3)

        model.version, model.noise, model.down = "spring", 0, ()
        command("baseline", "good", "--save", "b.json", "--repeats", "5")
        tonight = suite
        for night in "abcdefgh":
            model.down = ["handbook fir", "ticket elm"] if night == "c" else ()
            model.noise = 0.02 if night > "c" else 0
            if night == "f":
                model.broken, model.version = ["ticket"], "summer"
                tonight = suite | {"system": "Be very brief."}
            command("gate", f"nights/{night}", "--baseline", "b.json", given=tonight)
    assert main(["history", "nights"]) == 0
    made = {"crowded": crowded_run(), "skills": skills_run(), "risky": risky_run()}
    for kind, run in made.items():
        write_report(run, f"{kind}/report.html")
    runs = [*made, "plain", "everything", "hidden", "compare", "models", "diff", "blame"]
    gates = {"passed": "nights/a", "incomplete": "nights/c", "failed": "nights/f"}
    pages = {
        kind: Path(folder, "report.html")
        for kind, folder in (dict(zip(runs, runs, strict=True)) | gates).items()
    }
    return {
        kind: path.resolve()
        for kind, path in (pages | {"history": Path("nights/history.html")}).items()
    }
