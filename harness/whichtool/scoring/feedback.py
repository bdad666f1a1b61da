"""The error that an invalid call gets back, as an agent framework would send it.

It comes from the tools as written and never from the expectation, so it gives no answer away.
Names are those that the model was shown.
"""

from whichtool.schemas.validate import Violation
from whichtool.schemas.walk import MISSING, path_text, properties
from whichtool.scoring.calls import Checked
from whichtool.types.view import View
from whichtool.util.text import literal, shorten

NOT_A_CALL = "Error: that was not a well-formed tool call. Make the call again."


def error_result(checked: Checked, view: View) -> str:
    call = checked.call
    if not call.offered:
        names = ", ".join(tool.name for tool in view.tools)
        return f"Error: there is no tool {literal(call.name)}. The tools are: {names}."
    if call.arguments is None:
        return f"Error: the arguments are not a JSON object: {shorten(call.raw)}. Call it again."
    shown = {written: name for name, written in view.params.get(call.name, {}).items()}
    declared = [shown.get(name, name) for name in properties(checked.schema, checked.schema)]
    faults = " ".join(_sentence(v, shown, declared) for v in checked.violations[:20])
    return f"Error: invalid arguments. {faults} Correct them and call the tool again."


def _sentence(violation: Violation, shown: dict[str, str], declared: list[str]) -> str:
    path = tuple(
        shown.get(step, step) if isinstance(step, str) else step for step in violation.path
    )
    place = path_text(path) or "arguments"
    if violation.value is MISSING:
        return f"{place} is required."
    if violation.code == "unknown_argument":
        known = f" The parameters are: {', '.join(declared) or 'none'}." if len(path) == 1 else ""
        return f"{place} is not a parameter.{known}"
    if violation.allowed:
        options = literal(list(violation.allowed), 2000)
        return f"{place}: {literal(violation.value)} is not one of {options}."
    value = "the value" if isinstance(violation.value, dict | list) else literal(violation.value)
    return f"{place}: {value} {violation.clause}."
