"""What to try next, given a finding."""

from whichtool.analysis.run.confusion import Mixup
from whichtool.text import plural
from whichtool.types.comparison import Comparison
from whichtool.types.score import Failure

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
    "not_found": "Put the words of the queries that missed a tool into its description.",
}


def for_mixup(mixup: Mixup) -> str:
    return (
        f"Say in the descriptions of {mixup.expected} and {mixup.called} when to use which, and "
        "test the edit with whichtool compare."
    )


def for_comparison(comparison: Comparison) -> str:
    broken = plural(len(comparison.broken), "broken case")
    if comparison.verdict == "worse":
        return f"Prefer {comparison.before}. The {broken} show what {comparison.after} loses."
    if comparison.verdict == "better":
        first = f"Read the {broken}, then keep" if comparison.broken else "Keep"
        return f"{first} {comparison.after}, and guard it with whichtool baseline and gate."
    if comparison.power and comparison.difference and not comparison.identical:
        needed = comparison.power.cases_needed
        return f"Add cases: a difference of this size takes about {needed:,} to show."
    return ""
