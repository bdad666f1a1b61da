"""Rules on the instructions that come with tools."""

import json

from whichtool.features.lint.api import lint_source

TOOL = {"name": "find_order", "description": "Look up a purchase by the receipt's number."}


def test_a_tool_that_is_not_offered_is_found_in_a_file_and_through_its_suite(write):
    text = "Call find_order before you answer. Call get_invoice when asked for a bill."
    write("t.yaml", {"tools": [TOOL], "instructions": text})
    cases = [{"question": "A1?", "expect": "find_order"}, {"question": "Hi", "expect": []}]
    for source in ("t.yaml", write("s.yaml", {"tools": "t.yaml", "cases": cases})):
        (finding,) = lint_source(source)
        assert (finding.code, finding.file, finding.line) == ("stale-reference", "t.yaml", 4)
        assert '"get_invoice"' in finding.message


def test_only_a_servers_instructions_pass_through_a_host(write):
    text = "Be kind. " * 300
    listing = {"result": {"instructions": text, "tools": [TOOL | {"inputSchema": {}}]}}
    (finding,) = lint_source(write("server.json", json.dumps(listing)))
    assert (finding.code, "2,699 to 2,048" in finding.message) == ("cut-by-host", True)
    assert lint_source(write("agent.yaml", {"tools": [TOOL], "instructions": text})) == []
