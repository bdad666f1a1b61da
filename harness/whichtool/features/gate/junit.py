"""The gate's findings as JUnit XML.

A test fails only where the gate does, so a case that failed by chance, or has always failed, is
a pass with a note. A provider error is an error, and a case that is not compared is skipped.
"""

from xml.etree import ElementTree as ET

from whichtool.comparison.gate_result import Gate, GateCell
from whichtool.features.gate import wording as words
from whichtool.util.text import printable

_SKIPPED = {
    "new": "not in the baseline",
    "edited": "edited since the baseline",
    "unfit": "its expectation does not fit this variant's tools",
}


def gate_junit(gate: Gate) -> str:
    root = ET.Element("testsuites", name=printable(f"whichtool gate: {gate.name}"))
    if gone := [each for each in gate.suspects if each.role == "gone"]:
        suite = _add(root, "testsuite", name="tools")
        for each in gone:
            test = _add(suite, "testcase", classname=gate.name, name=f"{each.tool} is offered")
            message = words.suspect_sentence(each)
            _add(test, "failure", "\n".join(each.cases), message=message, type="gone")
    for cell in gate.cells:
        _add_cell(root, gate, cell)
    if gate.missed:
        suite = _add(root, "testsuite", name="requirements")
        test = _add(suite, "testcase", classname=gate.name, name="floors and forbidden calls")
        _add(test, "failure", "\n".join(gate.missed), message=gate.missed[0], type="missed")
    for group in (root, *root):
        counted = {"tests": "testcase", "failures": "failure", "errors": "error"}
        for name, tag in (counted if group is root else counted | {"skipped": "skipped"}).items():
            group.set(name, str(len(group.findall(f".//{tag}"))))
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, encoding="unicode")}\n'


def _add_cell(root: ET.Element, gate: Gate, cell: GateCell) -> None:
    name = words.cell_name(cell)
    suite = _add(root, "testsuite", name=name, timestamp=gate.created[:19])
    test = _add(suite, "testcase", classname=f"{gate.name} [{name}]", name="no broad drop")
    if cell.dropped:
        fell = (c for c in cell.cases if c.status in ("regressed", "recovered", "lower"))
        names = "\n".join(f"{case.suite}/{case.case_id}" for case in fell)
        _add(test, "failure", names, message=words.drop_sentence(cell), type="drop")
    elif cell.p_value is None:
        _add(test, "skipped", message="no case was compared")
    for case in cell.cases:
        test = _add(suite, "testcase", classname=f"{case.suite} [{name}]", name=case.case_id)
        story = "\n".join(f"{label}: {text}" for label, text in words.then_and_now(gate, case))
        if case.status == "regressed":
            _add(test, "failure", story, message=case.reason or "regressed", type="regressed")
        elif case.error:
            _add(test, "error", story, message=case.error, type="provider")
        elif case.status in _SKIPPED:
            _add(test, "skipped", message=_SKIPPED[case.status])
        elif case.reason:
            _add(test, "system-out", story)
    if gate.notices:
        _add(suite, "system-out", "\n".join(gate.notices))


def _add(parent: ET.Element, tag: str, text: str = "", **attributes: str) -> ET.Element:
    element = ET.SubElement(parent, tag, {key: printable(v) for key, v in attributes.items()})
    element.text = printable(text) or None
    return element
