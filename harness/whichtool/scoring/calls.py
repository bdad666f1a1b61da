"""Reading a reply's calls: parsed, mapped back to the suite's names, and validated."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from whichtool.schemas.rename import rename_value
from whichtool.schemas.validate import Violation, violations
from whichtool.types.base import Json
from whichtool.types.score import ReadCall
from whichtool.types.tool import Tool, View
from whichtool.types.trial import Call

MAX_DEPTH = 100

_NO_CALLS = re.compile(r"<tool_calls?>\s*\[\s*\]\s*</tool_calls?>")
_MARKUP = re.compile(
    r"<[/|｜]{0,2}(tool[_▁]?(call|use|code)|function[_ ]?call|function[=>]|python_tag|invoke name=)"
    r"|\[TOOL_(CALLS|REQUEST)\]|```tool_(code|call)|\bto=functions\.",
    re.IGNORECASE,
)
_NAMED = re.compile(r"""["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([^"'\n]*)["']""")
_ARGUMENTS = re.compile(r"""["'](arguments|args|parameters|input|action_input)["']\s*:""")
_CALL_LINES = [
    re.compile(rf"^[ \t`\[]*{form}", re.MULTILINE)
    for form in (
        # Code, on one line or opening several. Words after the bracket make it a sentence.
        r"(?:print\()?(?:functions\.|default_api\.)?([\w.-]+)\((?![^()\n]*\)[ `:]+\w)"
        r"(?:.*\)[ \t`\];]*)?\r?$",
        r'([\w.-]+) ?\{\s*"',
        r"<([\w.-]+)>\s*<\w",
        r"Action: *([\w.-]+)\s+Action Input:",
    )
]


@dataclass(frozen=True, slots=True)
class Checked:
    call: ReadCall
    schema: Json
    """What validity is judged by; empty for a tool that was not offered."""
    violations: tuple[Violation, ...] = ()
    valid_as_shown: bool = False

    @property
    def valid(self) -> bool:
        return self.call.offered and self.call.arguments is not None and not self.violations


def parse_arguments(raw: str) -> Json | None:
    """The arguments, or None unless they are one JSON object. No text at all means `{}`."""
    try:
        value = json.loads(raw.strip() or "{}", parse_constant=_finite, parse_float=_finite)
        if "\\ud" in raw.lower():  # half a surrogate pair could not be stored or shown
            value = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not _too_deep(value) else None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        nested = (v.values() if isinstance(v, dict) else v for v in level)
        level = [v for values in nested for v in values if isinstance(v, dict | list)]
        if not level:
            return False
    return True


def check_call(call: Call, written: Sequence[Tool], view: View) -> Checked:
    arguments = parse_arguments(call.arguments)
    shown = next((tool for tool in view.tools if tool.name == call.name), None)
    if shown is None:
        return Checked(ReadCall(call.name or "", arguments, call.arguments, offered=False), {})
    name = view.written_name(shown.name)
    judged_by = (*(written if view.version is None else view.version), *view.distractors)
    schema = next(tool.parameters for tool in judged_by if tool.name == name)
    if arguments is None:
        return Checked(ReadCall(name, None, call.arguments), schema)
    as_shown = violations(shown.parameters, arguments)
    if name in view.params:
        arguments = rename_value(arguments, shown.parameters, shown.parameters, view.params[name])
    as_written = as_shown if schema == shown.parameters else violations(schema, arguments)
    return Checked(
        ReadCall(name, arguments, call.arguments), schema, tuple(as_written), not as_shown
    )


def call_in_text(text: str, offered: Iterable[str]) -> bool:
    """Whether the model tried to call a tool by writing the call out. Naming one is not that."""
    if _MARKUP.search(_NO_CALLS.sub("", text)):
        return True
    names, named = set(offered), _NAMED.findall(text)
    is_data = text.lstrip().startswith(("{", "[", "```"))
    if named and _ARGUMENTS.search(text) and (is_data or names.intersection(named)):
        return True
    if is_data and names.intersection(named):
        return True
    return any(names.intersection(form.findall(text)) for form in _CALL_LINES)
