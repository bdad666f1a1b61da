"""Small runs made in memory and scored by the real scorer."""

import json

import pytest

from whichtool.engine.results import score_trials
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run
from whichtool.types.settings import Model
from whichtool.types.suite import Case, ExpectedCall, Message, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply, Trial
from whichtool.types.view import View

SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}, "note": {"type": "string"}},
}


class Make:
    """A call is written as a tool's name, or as its name and arguments."""

    @staticmethod
    def tools(*names, description="Does it."):
        return tuple(Tool(name=name, description=description, parameters=SCHEMA) for name in names)

    @staticmethod
    def case(id, *calls, **more):
        pairs = [(call, None) if isinstance(call, str) else call for call in calls]
        expect = (tuple(ExpectedCall(tool=tool, args=args) for tool, args in pairs),)
        return Case(id=id, expect=expect, **{"question": f"Question {id}?", **more})

    @staticmethod
    def reply(*calls, **more):
        pairs = [(call, {}) if isinstance(call, str) else call for call in calls]
        made = tuple(Call(name, a if isinstance(a, str) else json.dumps(a)) for name, a in pairs)
        return Reply(calls=made, **{"text": "" if calls else "No need.", **more})

    @classmethod
    def experiment(cls, cases, variants=("original",), tools=None, shown=None, **more):
        """`cases` may be a mapping by suite. `shown` gives a variant tools of its own."""
        tools = tools or cls.tools("find", "book", "cancel")
        suites = cases if isinstance(cases, dict) else {"desk": cases}
        variants = variants if isinstance(variants, dict) else {name: name for name in variants}
        views = [
            View(
                suite=suite,
                variant=name,
                tools=(variant_tools := (shown or {}).get(name, tools)),
                distractors=variant_tools[len(tools) :],
                shuffled="shuffle" in steps,
                # A comparison leaves out the cases that two variants send alike.
                instructions="" if name in (shown or ()) or steps == "original" else steps,
            )
            for suite in suites
            for name, steps in variants.items()
        ]
        return Experiment(
            name="desk",
            suites=tuple(Suite(name=n, tools=tools, cases=tuple(c)) for n, c in suites.items()),
            variants=variants,
            views=tuple(views),
            models=tuple(Model(model=model) for model in more.pop("models", ["m"])),
            **more,
        )

    @staticmethod
    def run(experiment, answer, **manifest):
        """`answer(key)` gives a reply, a list of them, or the text of a provider error."""
        trials = []
        for key in experiment.trial_keys():
            given = answer(key)
            if isinstance(given, str):
                trials.append(Trial(*key, error=given))
                continue
            replies = tuple(given) if isinstance(given, list) else (given,)
            feedback = tuple((f"result {step}",) for step in range(1, len(replies)))
            trials.append(Trial(*key, replies, feedback))
        results = score_trials(experiment, trials)
        created = "2027-03-01T09:00:00+00:00"
        return Run(Manifest(created=created, experiment=experiment, **manifest), tuple(results))


@pytest.fixture(scope="session")
def make():
    return Make


@pytest.fixture(scope="session")
def desk_run():
    """Twelve cases, twice each. `vague` calls book in the first eight, and has an error."""
    cases = [
        Make.case(f"c{n}", ("find", {"n": n}), tags=("odd",) * (n % 2), forbid=("cancel",))
        for n in range(12)
    ]
    shown = {"vague": Make.tools("find", "book", "cancel", description="Does stuff.")}
    experiment = Make.experiment(cases, ["original", "vague"], shown=shown, repeats=2)

    def answer(key):
        n = int(key.case_id[1:])
        if key.variant == "vague" and n < 8:
            return Make.reply("book")
        special = {
            ("vague", 11, 1): "HTTP 429: slow down",
            ("original", 9, 0): Make.reply(("find", {"n": 90}), text="Ninety, surely."),
            ("original", 10, 1): Make.reply(("find", {"n": 10}), "cancel"),
        }
        return special.get((key.variant, n, key.repeat), Make.reply(("find", {"n": n})))

    return Make.run(experiment, answer)


@pytest.fixture(scope="session")
def markup():
    return """</script><!--<img id="leak" src=x onerror="alert(1)">'a<b & c' {{ 7*7 }}"""


@pytest.fixture(scope="session")
def markup_run(markup):
    """Markup in everything that a user, a model or a provider can write."""
    case = Make.case(
        markup,
        (markup, {markup: markup}),
        question=f"question {markup}",
        system=markup,
        tags=(markup,),
        history=(Message(role="user", content=f"history {markup}"),),
    )
    tools = Make.tools(markup, "other", description=f"description {markup}")
    variants = {"original": "original", markup: "vague"}
    shown = {markup: Make.tools(markup, "other", description=f"{markup} reworded")}
    experiment = Make.experiment(
        {markup: [case]}, variants, tools, shown, models=[markup], repeats=2
    )
    text = f"reply {markup} \u202e\ud800"
    script = {
        "original": [
            Make.reply((markup, {markup: "<i>"}), text=text, model_version=markup),
            markup,
        ],
        markup: [Make.reply("other", text=text), Make.reply((markup + "?", markup))],
    }
    notices = (Notice(code="x", message=markup, model=markup),)
    return Make.run(experiment, lambda key: script[key.variant][key.repeat], notices=notices)
