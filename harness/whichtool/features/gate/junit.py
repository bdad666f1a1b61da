"""The gate's result as JUnit XML.

A test fails only where the gate does, so a case that failed by chance, or has always failed, is
a pass with a note. A provider error is an error, and a case that is not compared is skipped.
"""

from xml.etree import ElementTree as ET

from whichtool.comparison.gate_result import GateCell, GateResult
from whichtool.features.gate import wording
from whichtool.util.text import printable

_SKIP_REASONS = {
    "new": "new, so there is nothing to compare with",
    "edited": "edited, so there is nothing to compare with",
    "unreached": "not affected by any change",
    "unfit": "its expectation does not fit this variant's tools",
}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error"}
"""Each attribute that holds a total, with the tag that it counts."""


def gate_junit(gate: GateResult) -> str:
    root = ET.Element("testsuites", name=printable(f"whichtool gate: {gate.name}"))
    _add_failed_tools(root, gate)
    if not gate.cells:
        suite = _add_element(root, "testsuite", name="changes")
        _add_element(
            suite, "testcase", classname=gate.name, name="no case is affected by any change"
        )
    for cell in gate.cells:
        _add_cell(root, gate, cell)
    if gate.missed:
        suite = _add_element(root, "testsuite", name="requirements")
        test = _add_element(
            suite, "testcase", classname=gate.name, name="floors and forbidden calls"
        )
        _add_element(test, "failure", "\n".join(gate.missed), message=gate.missed[0], type="missed")
    _set_totals(root, _TOTALS)
    for suite in root:
        _set_totals(suite, _TOTALS | {"skipped": "skipped"})
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, encoding="unicode")}\n'


def _add_failed_tools(root: ET.Element, gate: GateResult) -> None:
    failed = [suspect for suspect in gate.suspects if suspect.role in ("gone", "unchosen")]
    if not failed:
        return
    suite = _add_element(root, "testsuite", name="tools")
    for suspect in failed:
        claim = "is offered" if suspect.role == "gone" else f"is chosen by {suspect.model}"
        message = wording.suspect_sentence(suspect)
        test = _add_element(suite, "testcase", classname=gate.name, name=f"{suspect.tool} {claim}")
        _add_element(test, "failure", "\n".join(suspect.cases), message=message, type=suspect.role)


def _add_cell(root: ET.Element, gate: GateResult, cell: GateCell) -> None:
    name = wording.cell_name(cell)
    suite = _add_element(root, "testsuite", name=name, timestamp=gate.created[:19])
    test = _add_element(suite, "testcase", classname=f"{gate.name} [{name}]", name="no broad drop")
    if cell.dropped:
        fell = (case for case in cell.cases if case.status in ("regressed", "recovered", "lower"))
        names = "\n".join(f"{case.suite}/{case.case_id}" for case in fell)
        _add_element(test, "failure", names, message=wording.drop_sentence(cell), type="drop")
    elif cell.p_value is None:
        _add_element(test, "skipped", message="no case was compared")
    for case in cell.cases:
        test = _add_element(
            suite, "testcase", classname=f"{case.suite} [{name}]", name=case.case_id
        )
        details = "\n".join(f"{label}: {text}" for label, text in wording.case_details(gate, case))
        if case.status == "regressed":
            kind = "risky" if case.risky else "regressed"
            _add_element(test, "failure", details, message=case.reason or kind, type=kind)
        elif case.error:
            _add_element(test, "error", details, message=case.error, type="provider")
        elif case.status == "xfailed":
            _add_element(test, "skipped", details, message=f"xfail: {case.xfail}")
        elif case.status in _SKIP_REASONS and case.passed_then is None:
            _add_element(test, "skipped", details, message=_SKIP_REASONS[case.status])
        elif case.reason:
            _add_element(test, "system-out", details)
    if gate.notices:
        _add_element(suite, "system-out", "\n".join(gate.notices))


def _add_element(parent: ET.Element, tag: str, text: str = "", **attributes: str) -> ET.Element:
    element = ET.SubElement(
        parent, tag, {key: printable(value) for key, value in attributes.items()}
    )
    element.text = printable(text) or None
    return element


def _set_totals(element: ET.Element, tags: dict[str, str]) -> None:
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
