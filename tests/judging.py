"""Scoring a reply in one line, for tables of cases."""

import json

from whichtool.engine.results import score_trials
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model
from whichtool.types.suite import Case, ExpectedCall, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply, Trial
from whichtool.variants.apply import build_view
from whichtool.variants.steps import parse_variant


def tool(name, required=(), **properties):
    schemas = {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()}
    parameters = {"type": "object", "properties": schemas, "required": list(required)}
    return Tool(name=name, description=f"About {name}.", parameters=parameters)


def reply(*made, **more):
    calls = (Call(name, a if isinstance(a, str) else json.dumps(a)) for name, a in made)
    return Reply(calls=tuple(calls), **more)


def case_of(*answers, **settings):
    expect = tuple(
        tuple(
            ExpectedCall(tool=call)
            if isinstance(call, str)
            else ExpectedCall(tool=call[0], args=call[1])
            for call in answer
        )
        for answer in answers
    )
    return Case(id="c", question="?", expect=expect, **settings)


def score(tools, want, *replies, steps=(), **settings):
    view = build_view(
        tools, suite="s", variant="v", steps=parse_variant("+".join(steps) or "original")
    )
    return score_case(case_of(want, **settings), tools, view, replies)


def score_case(case, tools, view, replies, model=None):
    """Score the replies as a stored trial of a one-case experiment, as every command does."""
    model = model or Model(model="openai/x")
    experiment = Experiment(
        name="test",
        suites=(Suite(name=view.suite, tools=tuple(tools), cases=(case,)),),
        variants={view.variant: view.variant},
        views=(view,),
        models=(model,),
    )
    trial = Trial(view.suite, case.id, view.variant, model.label, 0, tuple(replies))
    (result,) = score_trials(experiment, [trial])
    return result.score
