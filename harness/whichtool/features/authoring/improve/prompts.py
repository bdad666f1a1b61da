"""The prompt that asks the writer to rewrite one description, and the checks on its answer.

The writer is shown only the last user message of a case.
"""

import json
from collections.abc import Mapping, Sequence

from whichtool.comparison.quoting import quotes
from whichtool.features.authoring.improve.targets import Evidence, Target, description_of
from whichtool.features.authoring.writer import Unusable, json_objects, writer_request
from whichtool.report.cause_wording import cause_advice, cause_claim
from whichtool.scoring.causes import FailedTrial
from whichtool.types.base import Json
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import Reply, Request
from whichtool.util.text import literal, printable, shorten
from whichtool.util.words import fold, words

SYSTEM = """\
An assistant chooses tools and arguments by their descriptions, and makes mistakes. You rewrite \
one description so that it stops. Work out the general rule behind the failures and state it \
briefly, because the rewrite will be judged on other requests. Keep what is true in the old text, \
and claim nothing that the definitions and the expected calls do not support. Never quote a \
request. Answer in JSON: {"description": "..."}"""

_FAILURES_SHOWN = 8
_OTHER_TOOLS_SHOWN = 4
_MAX_GROWTH = 600


def rewrite_prompt(
    target: Target, tools: Mapping[str, Tool], evidence: Evidence, tried: Sequence[str]
) -> str:
    # Rotate the failures, so that each new attempt at a description is shown different ones.
    failures = list(evidence.failures.values())
    offset = len(tried) * _FAILURES_SHOWN % len(failures)
    shown = [*failures[offset:], *failures[:offset]][:_FAILURES_SHOWN]
    involved = dict.fromkeys(name for failure in shown for name in failure.tools)
    others = [name for name in involved if name != target.tool and name in tools]
    lines = [
        f"Tool: {target.tool}",
        *([f"Parameter: {target.parameter}"] if target.parameter is not None else []),
        f"Definition: {_definition(tools[target.tool])}",
        *(f"Other tool {name}: {_definition(tools[name])}" for name in others[:_OTHER_TOOLS_SHOWN]),
        "What goes wrong:",
        *(f"- {cause_claim(cause)}. {cause_advice(cause, tools)}" for cause in evidence.causes),
        "Failures:",
        *(json.dumps(_example(failure), ensure_ascii=False) for failure in shown),
        f"Old description: {description_of(tools[target.tool], target) or '(none)'}",
        *(f"Already tried, without success: {text}" for text in tried[-2:]),
        f"Write the new description of {target}.",
    ]
    return "\n".join(lines)


def _definition(tool: Tool) -> str:
    return tool.model_dump_json(include={"description", "parameters"})


def _example(failure: FailedTrial) -> Json:
    earlier = failure.score.calls[: len(failure.score.calls) - len(failure.called)]
    optional = {
        "after": [call.name for call in earlier],
        "searched_for": [search.query for search in failure.trial.searches if search.by_model],
    }
    return {
        "request": shorten(failure.case.last_user_message, 600),
        **{key: value for key, value in optional.items() if value},
        "expected": [call.model_dump(exclude_none=True) for call in failure.expected],
        "called": [f"{call.name}({shorten(call.raw, 600)})" for call in failure.called],
        "fault": failure.main_fault.reason,
    }


def typical_request() -> Request:
    """A stand-in for checking the writer's API key and price before the search. It is not sent."""
    return writer_request(SYSTEM, SYSTEM * 10)


def read_rewrite(reply: Reply, *, old: str, tried: Sequence[str], cases: Sequence[Case]) -> str:
    """Return the new description, or raise `Unusable`."""
    text = json_objects(reply, "description")[-1]["description"]
    if not isinstance(text, str) or not words(text) or printable(fold(text)) != fold(text):
        raise Unusable("malformed", "Give the description as plain text.")
    if len(text) > len(old) + _MAX_GROWTH:
        raise Unusable("too long", f"Use at most {len(old) + _MAX_GROWTH} characters.")
    if fold(text) in map(fold, [old, *tried]):
        raise Unusable("nothing new", "Write something different from the old description.")
    for case in cases:
        if quotes(text, case) and not quotes(old, case):
            advice = f"Do not quote {literal(case.last_user_message)}. Use general words."
            raise Unusable("copies a question", advice)
    return text.strip()
