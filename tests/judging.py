"""Scoring a reply in one line, for tables of cases."""

import json

from whichtool.scoring.trial import score_trial
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply
from whichtool.variants.apply import view_of
from whichtool.variants.parse import parse_variant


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
    view = view_of(
        tools, suite="s", variant="v", steps=parse_variant("+".join(steps) or "original").steps
    )
    return score_trial(case_of(want, **settings), tools, view, replies)
