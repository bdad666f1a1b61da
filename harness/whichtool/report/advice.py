"""What to try next, given a finding."""

from whichtool.comparison.gate_result import Gate
from whichtool.comparison.types import Comparison
from whichtool.features.gate.wording import failing
from whichtool.report.sections.confusion import Mixup
from whichtool.types.score import Failure
from whichtool.util.text import listed, plural

FOR_FAILURE: dict[Failure, str] = {
    "no_call": "Say in each description when to use the tool, in the words that users ask with.",
    "unwanted_call": "Say in the descriptions or the system prompt when no tool is needed.",
    "unknown_tool": "Look for descriptions that name a tool which is not offered: whichtool lint.",
    "missing_argument": "Mark the arguments that were left out as required, and describe them.",
    "wrong_key": "Name those parameters as the model expects, or describe them better.",
    "wrong_type": "Give those parameters a type, and an example in their description.",
    "not_in_enum": "Say what each allowed value stands for, in the parameter's description.",
    "bad_format": "Give an example of the format in the parameter's description.",
    "wrong_value": "Check the expected values (whichtool review), then state units and defaults.",
    "malformed_call": "Read those replies: the model or its server may not support tool calls.",
    "truncated": "Allow longer replies: raise the model's max_tokens.",
}


def for_mixup(mixup: Mixup) -> str:
    return (
        f"Say in the descriptions of {mixup.expected} and {mixup.called} when to use which, and "
        "test the edit with whichtool compare."
    )


def for_hidden(tool: str, searched: bool) -> str:
    if not searched:
        return "The model did not always search. Tell it to, in the prompt or the instructions."
    return f"Put the words of the queries that missed {tool} into its description."


def for_comparison(comparison: Comparison) -> str:
    broken = plural(len(comparison.broken), "broken case")
    if comparison.verdict == "worse":
        return f"Read the {broken}, for what {comparison.after} loses against {comparison.before}."
    if comparison.harmed:
        tools = listed(comparison.harmed, 3)
        return f"Before you keep {comparison.after}, mend what it does to {tools}."
    if comparison.withheld == "times":
        return "Run whichtool compare, which asks the stale side again."
    if comparison.withheld == "errors":
        return "Mend the cause of the errors, and repeat the command with --resume."
    if comparison.no_worse is False and comparison.margin_cases:
        return f"Add cases: ruling out that loss takes about {comparison.margin_cases:,}."
    if comparison.verdict == "better" or comparison.no_worse:
        first = f"Read the {broken}, then keep" if comparison.broken else "Keep"
        return f"{first} {comparison.after}, and guard it with whichtool baseline and gate."
    if comparison.power and comparison.difference and not comparison.identical:
        needed = comparison.power.cases_needed
        return f"Add cases: a difference of this size takes about {needed:,} to show."
    return ""


def for_gate(gate: Gate) -> str:
    if gate.verdict == "incomplete":
        return "Ask what is missing: repeat the command with --resume on this folder."
    if gate.missed and not failing(gate):
        return "Read the trials that missed: each rate in the results leads to them."
    anew = "If the new behaviour is right, mend the cases or record the baseline again."
    if gone := [each.tool for each in gate.suspects if each.role == "gone"]:
        return f"Bring back {listed(gone, 3)}, or mend its cases and record the baseline again."
    kinds = {change.kind for change in gate.changes}
    if kinds & {"tools", "prompt", "settings"}:
        return f"Undo your edit and run the gate again, to see if it is the cause. {anew}"
    if "model_version" in kinds:
        return f"Pin the earlier model version, or reword the tools for this one. {anew}"
    return f"Your tools and prompts are as they were, so the model may have changed. {anew}"
