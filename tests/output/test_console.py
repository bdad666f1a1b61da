"""Printed text is never a command to a CI runner."""

import json

import pytest

from whichtool.output.console import note, print_json, print_line, print_outline, terminal_text
from whichtool.output.outline import Item, Section, Table


@pytest.mark.parametrize(
    "command", ["::error::x", "  ::error file=a::x", "::stop-commands::t", "see ##[error]x"]
)
def test_a_runners_command_stays_text(capsys, command):
    text = f"A tool.\n{command}"
    print_line(text)
    note(text)
    print_outline([Section("Tools", [Item(text)]), Table([("name",), (text,)])])
    printed = "".join(capsys.readouterr())
    assert printed.count(terminal_text(command).strip()) == 4
    assert not any(line.strip().startswith("::") or "##[" in line for line in printed.split("\n"))


def test_other_colons_are_left_alone():
    text = "std::vector::size at ::1, and tests/a.yaml::c1"
    assert terminal_text(text) == text


def test_json_keeps_its_value_without_printing_a_command(capsys):
    print_json(["##[error]x"])
    printed = capsys.readouterr().out
    assert "##[" not in printed
    assert json.loads(printed) == ["##[error]x"]
