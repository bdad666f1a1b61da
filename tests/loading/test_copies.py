"""A copy of tools is never tested in place of its source, however the copy was made or edited."""

import pytest

import whichtool

CASES = "cases: [{question: Hello., expect: []}]\n"


@pytest.mark.parametrize("extra", ["", ", annotations: {destructiveHint: true}"])
def test_a_copy_is_refused_whatever_the_format_of_its_tools(cli, write, extra):
    write("copy.yaml", f"copy_of: mcp:python server.py\ntools: [{{name: refund{extra}}}]\n")
    write("suite.yaml", f"tools: copy.yaml\n{CASES}")
    done = cli("run", "suite.yaml", "-m", "local/granite-350m", "--dry-run")
    assert done.code == 2
    assert "a copy of mcp:python server.py" in done.err


def test_tools_that_import_takes_from_another_suite_are_marked_as_a_copy(cli, write):
    write("tools.yaml", "tools: [{name: refund}]\n")
    write("first.yaml", f"tools: tools.yaml\n{CASES}")
    write("cases.csv", "question,tool\nRefund it.,refund\n")
    assert cli("import", "cases.csv", "--out", "second.yaml", "--tools", "first.yaml").code == 0
    assert whichtool.load_suite("second.yaml").origin.copy_of == "first.yaml"
