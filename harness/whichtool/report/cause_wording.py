"""A cause of failures in words, and the kind of edit that usually helps.

Advice looks at the tool first, so that it never asks for something that the tool already has.
"""

from collections.abc import Mapping

from whichtool.report.sections.mistakes import FAILURE_MEANINGS
from whichtool.schemas.walk import branches, properties
from whichtool.scoring.causes import Cause, FailedTrial
from whichtool.types.base import Json
from whichtool.types.score import Failure
from whichtool.types.tool import Tool
from whichtool.util.text import listed, plural
from whichtool.variants.visible_tools import SEARCH_TOOL

SEARCH_FIRST_ADVICE = "Say in the system prompt that the model must search for a tool first."
_MAX_TOOLS = 3
_CLAIMS: dict[str, str] = {
    "confused": "The model confused {0} and {1}",
    "overused": "{0} is called in place of other tools",
    "missed": "Other tools are called in place of {0}",
    "wrong_tool": "The right tools were called in the wrong order",
}
_ARGUMENT_FAULTS: dict[Failure, str] = {
    "missing_argument": "is left out",
    "unknown_argument": "is sent, but does not exist",
    "wrong_key": "is sent under another name",
    "wrong_type": "has the wrong type",
    "not_in_enum": "has a value that is not allowed",
    "bad_format": "breaks its format or bounds",
}
_KEY_FAULTS = ("missing_argument", "unknown_argument", "wrong_key")
_ADVICE: dict[str, str] = {
    "confused": "Say in the descriptions of {0} and {1} when to use which.",
    "overused": "Narrow the description of {0}: say what it is not for, and what to use instead.",
    "missed": "Say in the description of {0} which kinds of request it is for, in users' words.",
    "no_call": "Say in each description when to use the tool, in the words that users ask with.",
    "unwanted_call": "Say in the descriptions or the system prompt when no tool is needed.",
    "wrong_tool": "Say in the descriptions which call must come first.",
    "unknown_tool": "Look for descriptions that name a tool which is not offered: whichtool lint.",
    "missing_call": "Say in the system prompt that each part of a request needs its own call.",
    "extra_call": "Say in the descriptions what each tool does, so that one call is enough.",
    "forbidden_call": "Say in the description of {0} when not to use it.",
    "not_found": "Put users' own words into the descriptions, so that a search finds the tools.",
    "max_steps": "Say in the descriptions of the lookup tools what to call next.",
    "malformed_call": "Read the malformed replies: the model's server may not parse its calls.",
    "truncated": "Allow longer replies: raise the model's max_tokens.",
    "refused": "Read the refused questions: the model or its provider's filter declined them.",
    "empty_reply": "Check the model's settings: it may spend all of max_tokens on thinking.",
}


def cause_claim(cause: Cause) -> str:
    """What went wrong, as a sentence without its full stop."""
    if cause.kind == "argument":
        codes = {cause.fault_in(failure).code for failure in cause.failures}
        is_one_fault = len(codes) == 1 and not _may_be_nested(cause)
        fault = _ARGUMENT_FAULTS.get(cause.code, "is wrong") if is_one_fault else "is wrong"
        return f"The argument {cause.argument} of {cause.subject[0]} {fault}"
    if skipped := _skipped_step(cause):
        return f"The model skipped {skipped[0]} and went straight to {skipped[1]}"
    if cause.kind in _CLAIMS:
        return _CLAIMS[cause.kind].format(*cause.subject)
    return FAILURE_MEANINGS[cause.code].capitalize()


def _may_be_nested(cause: Cause) -> bool:
    """Whether the argument was sent as a list or an object, so that the fault may be inside it."""
    return any(
        isinstance(call.arguments.get(cause.argument or ""), dict | list)
        for failure in cause.failures
        for call in failure.called
        if call.name == cause.subject[0] and call.arguments
    )


def _skipped_step(cause: Cause) -> tuple[str, str] | None:
    """The expected and the called tool, if every trial called the tool of a later step."""
    if cause.kind != "confused" or len(cause.substitutions) > 1:
        return None
    [(expected, called)] = cause.substitutions

    def is_due_later(failure: FailedTrial) -> bool:
        later = failure.case.steps[failure.score.failed_step :]
        return any(call.tool == called for s in later for answer in s.expect for call in answer)

    return (expected, called) if all(map(is_due_later, cause.failures)) else None


def _has_searched(failure: FailedTrial) -> bool:
    """Whether the tools were ranked or searched in the first attempt, and not only in a repair."""
    trial = failure.trial
    replies = trial.replies[: failure.score.steps]
    return any(not search.by_model for search in trial.searches) or any(
        call.name == SEARCH_TOOL.name for reply in replies for call in reply.calls
    )


def cause_detail(cause: Cause) -> str:
    """Which tools it concerns and how often, if the claim does not say so."""
    if cause.kind == "confused":
        ((expected, called), count), *reverse = cause.substitutions.most_common()
        back = f", and the other way round {plural(reverse[0][1], 'time')}" if reverse else ""
        return f"{called} was called in place of {expected} {plural(count, 'time')}{back}."
    others = [f"{tool} ({n:,})" for tool, n in cause.tools.items() if tool not in cause.subject]
    is_called = cause.kind in ("missed", "unwanted_call", "extra_call", "forbidden_call")
    label = "Called by mistake" if is_called else "The model should have called"
    rest = others[_MAX_TOOLS:]
    more = f" and {plural(len(rest), 'other tool')}" if rest else ""
    return f"{label}: {', '.join(others[:_MAX_TOOLS])}{more}." if others else ""


def cause_advice(cause: Cause, tools: Mapping[str, Tool]) -> str:
    """`tools` are the user's own. A tool that is not among them, a distractor, cannot be edited."""
    own = [name for name in cause.subject if name in tools]
    if cause.kind == "argument" and own and cause.argument is not None:
        exists = parameter_keywords(tools[own[0]], cause.argument) is not None
        if exists and cause.code in _KEY_FAULTS and _may_be_nested(cause):
            return f"Say in the description of {cause.argument} which keys it must have."
        return _argument_advice(cause.code, tools[own[0]], cause.argument)
    if skipped := _skipped_step(cause):
        return f"Say in the description of {skipped[1]} that {skipped[0]} must be called first."
    if cause.kind == "confused" and len(own) == 1:
        return _ADVICE["missed"].format(*own)
    if cause.kind == "overused" and not own:
        return _ADVICE["no_call"]
    if cause.kind == "unknown_tool" and all(
        (tool := tools.get(cause.fault_in(failure).tool or "")) and tool.is_skill
        for failure in cause.failures
    ):
        return "The model called a skill as a tool. Say in the system prompt to use activate_skill."
    if cause.kind == "forbidden_call":
        return _ADVICE[cause.kind].format(listed(cause.tools, _MAX_TOOLS))
    if cause.kind == "not_found" and 2 * sum(map(_has_searched, cause.failures)) < len(
        cause.failures
    ):
        return SEARCH_FIRST_ADVICE
    return _ADVICE.get(cause.kind, "").format(*cause.subject)


def parameter_keywords(tool: Tool, name: str) -> Json | None:
    """A parameter's schema with its references and alternatives merged. None if there is none."""
    if (schema := properties(tool.parameters, tool.parameters).get(name)) is None:
        return None
    parts = branches(schema, tool.parameters)
    return {key: value for part in reversed(parts) for key, value in part.items()}


def _argument_advice(code: Failure, tool: Tool, name: str) -> str:
    if (schema := parameter_keywords(tool, name)) is None:
        return f"Say in the description of {tool.name} which parameter to use in place of {name}."
    items = branches(schema.get("items"), tool.parameters)
    has_enum = any("enum" in part or "const" in part for part in (schema, *items))
    if code == "missing_argument":
        if name in tool.parameters.get("required", ()):
            return f"Say in the description of {name} how to work out its value from a request."
        return f"Say when to set {name}, or make it required if every call needs it."
    if code == "wrong_key":
        return f"Say what belongs in {name}, and how it differs from the other parameters."
    if has_enum:
        return f"Say in the description of {name} what each allowed value stands for."
    if code == "wrong_type" and "type" not in schema:
        return f"Give {name} a type."
    if code == "wrong_value" and schema.get("type") == "boolean":
        return f"Say in the description of {name} when it is true, and what the default is."
    if code == "wrong_value" and {"format", "pattern"} & {*schema}:  # the format was right
        return f"Say how to work out {name}. If it depends on today's date, put that in the prompt."
    if code == "wrong_value" and schema.get("type") == "string":
        return f"State the format of {name} with an example, or list its values if they are fixed."
    return f"State the format or unit of {name} in its description, with an example."
