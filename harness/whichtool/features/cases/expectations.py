"""Turns the calls that a model made into expectations that another correct call would also meet."""

from whichtool.features.cases.pool import steps_of
from whichtool.features.cases.readers.base import Candidate, UnusableEntry
from whichtool.loading.expected_values import lenient_args
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import path_text
from whichtool.scoring.arguments import describe_violation
from whichtool.scoring.written_calls import call_in_text
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal
from whichtool.variants.skills import activated_skill


def expect_logged_calls(candidate: Candidate, tools: dict[str, Tool]) -> None:
    """Replace the logged calls in the candidate's answer with expectations, in place.

    `tools` also holds each tool under the name that a provider was sent. Calls that use such a
    name get the tool's own name back.
    """
    if any(call_in_text(text, list(tools.values())) for text in candidate.reply_texts):
        raise UnusableEntry("the model wrote a tool call in its text, instead of making the call.")
    history, steps = candidate.inputs.get("history", []), steps_of(candidate.answer)
    user_messages = (turn.get("user", "") for turn in (*history, *steps))
    user_text = "\n".join([candidate.inputs.get("question", ""), *user_messages])
    for turn in (*history, *candidate.replies):
        for call in turn.get("calls", ()):
            if call["tool"] in tools:
                call["tool"] = tools[call["tool"]].name
    for step in steps:
        step["expect"] = [_expectation_for(call, tools, user_text) for call in step["expect"]]


def _expectation_for(call: Json, tools: dict[str, Tool], user_text: str) -> Json:
    """If `tools` is empty, the call is validated later, against the suite's tools."""
    name, args, schema = call["tool"], call["args"], {}
    if skill := activated_skill(name, args, tools):
        return {"tool": skill.name}
    if tools:
        if name not in tools:
            raise UnusableEntry(
                f"{literal(name)} is not among the tools. {did_you_mean(name, tools)}"
            )
        name, schema = tools[name].name, tools[name].parameters
        args = _valid_arguments(name, args, schema)
    return {"tool": name} | ({"args": lenient_args(args, schema, user_text)} if args else {})


def _valid_arguments(tool: str, args: Json, schema: Json) -> Json:
    """Drop the nulls that strict mode sends for omitted arguments, and refuse an invalid call."""
    faults = violations(schema, args)
    omitted = {fault.path[0] for fault in faults if fault.value is None and len(fault.path) == 1}
    args = {key: value for key, value in args.items() if key not in omitted}
    for fault in violations(schema, args) if omitted else faults:
        cause = f"{path_text(fault.path) or 'the arguments'}: {describe_violation(fault)}"
        raise UnusableEntry(f"the call to {tool} is invalid. {cause}.")
    return args
