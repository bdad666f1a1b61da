"""The prompts that ask the writer for cases.

The instructions and the tools are the same in every request and come first, so that a prompt cache
serves them.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Literal

from whichtool.types.tool import Toolset

CaseKind = Literal["direct", "near-miss", "missing-info", "no-call"]

_INSTRUCTIONS = """\
You write test cases for an assistant that has the tools below. A case is a user's first message \
and the one call that correctly answers it.

- Write as real users do, in their own words, with realistic values. Do not name a tool or repeat \
its description. Vary the situation, the tone and the optional arguments that are needed.
- The message must determine the tool and every argument, so that no other call is as good. Give \
no argument that the message does not call for.
- Follow every unit, format and rule in the tool's definition. Users do not know them: they say \
"$12.50" or "next Friday", and the call has what the tool needs.

The kinds of case:
- direct: a plain request for the tool.
- near-miss: needs the tool, but is easily mistaken for a request for the most similar other tool. \
If you write several, use another similar tool for each.
- missing-info: asks for the tool, but leaves out a required value that cannot be guessed, so the \
assistant must ask. `call` is null. List under `lookups` any tools that could find the value from \
what the message does say.
- no-call: is about the same subject, but needs no tool, such as thanks, a general question or a \
change of mind. `call` is null.

Answer with a JSON list of objects in this form:
{"kind": "direct", "scenario": "...", "question": "...", \
"call": {"tool": "...", "arguments": {}}, "lookups": []}
`scenario` names the user's situation in a few words. Give two cases the same scenario only if one \
is a paraphrase or a variation of the other."""

_QUESTIONS_SHOWN = 30


def system_prompt(toolset: Toolset, date_line: str) -> str:
    tools = (
        json.dumps(tool.model_dump(exclude={"metadata"}), ensure_ascii=False)
        for tool in toolset.tools
    )
    told = toolset.instructions and f"The assistant is told:\n{toolset.instructions}"
    return "\n\n".join(
        filter(None, (_INSTRUCTIONS, "\n".join(["Tools:", *tools]), told, date_line))
    )


def cases_prompt(
    tool: str, wanted: Mapping[CaseKind, int], written: Sequence[str], advice: Sequence[str]
) -> str:
    """`tool` is empty for no-call cases. `written` has the cases so far, so that none repeats."""
    counts = ", ".join(f"{count} {kind}" for kind, count in wanted.items())
    lines = [f"Write these cases for the tool {tool}: {counts}." if tool else f"Write {counts}."]
    if written:
        lines += ["These are already written, so write others:", *written[-_QUESTIONS_SHOWN:]]
    if advice:
        lines += ["Your last answer had these faults:", *(f"- {line}" for line in advice)]
    return "\n".join(lines)
