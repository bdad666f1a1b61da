"""What MCP hosts are taken to do to tools."""

import pytest

import whichtool
from judging import reply, score, tool
from scripted import calls
from whichtool.loading.suites import load_suite
from whichtool.loading.views import build_views
from whichtool.types.tool import SERVER_KEY, SourceInstructions, Tool
from whichtool.util.errors import InputError
from whichtool.variants.apply import build_view
from whichtool.variants.draft import StepInputs
from whichtool.variants.steps import parse_variant

LONG = Tool(name="get_" + "x" * 56 + "_end", description="a" * 3000)
DAY = tool(
    "book", day={"type": "string", "format": "date"}, format={"type": "integer", "minimum": 1}
)


def shown(variant, *tools, **fields):
    return build_view(tools, suite="s", variant="v", steps=parse_variant(variant), **fields)


def test_truncate_cuts_descriptions_and_instructions_and_says_so():
    view = shown("truncate:5", LONG, Tool(name="b", description="Short"), instructions="Look first")
    assert ([tool.description for tool in view.tools], view.instructions) == (
        ["aaaaa", "Short"],
        "Look ",
    )
    assert {name: [*cuts] for name, cuts in view.cuts.items()} == {
        LONG.name: ["description"],
        "": ["instructions"],
    }


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("claude-code", "mcp__server__get_" + "x" * 47),
        ("codex:shop", "mcp__shop__get_" + "x" * 49),
        ("gemini-cli", "mcp_server_get_" + "x" * 15 + "___" + "x" * 26 + "_end"),
        ("vscode", "mcp_server_get_" + "x" * 49),
    ],
)
def test_a_host_renames_and_calls_are_mapped_back(host, name):
    assert shown(f"host:{host}", LONG).names == {name: LONG.name}


def test_codex_drops_keywords_and_not_parameters_of_those_names():
    [seen] = shown("host:codex", DAY).tools
    assert seen.parameters["properties"] == {
        "day": {"type": "string"},
        "format": {"type": "integer"},
    }
    [seen] = shown("host:codex", tool("f", a={"description": "é" * 2600})).tools
    assert seen.parameters["properties"] == {"a": {}}


def test_codex_keeps_only_the_keywords_that_it_knows_and_hides_tools():
    kind = {"title": "Kind", "const": "a", "examples": ["a"], "maxLength": 3, "x-own": 1}
    view = shown("host:codex", tool("f", kind=kind, tags={"type": "array", "minItems": 1}))
    assert view.tools[0].parameters["properties"] == {
        "kind": {"enum": ["a"]},
        "tags": {"type": "array", "minItems": 1, "items": {"type": "string"}},
    }
    assert (view.search, view.lists_names) == (8, False)


def test_vscode_shortens_the_names_of_servers_and_numbers_those_that_collide():
    servers = ("My-Company-GitHub", "My-Company-GitLab")
    tools = [Tool(name=f"t{n}", metadata={SERVER_KEY: name}) for n, name in enumerate(servers)]
    assert list(shown("host:vscode", *tools).names) == [
        "mcp_my-company-gi_t0",
        "mcp_my-company-g2_t1",
    ]


@pytest.mark.parametrize("steps", ["host:gemini-cli", "host:gemini-cli+strict"])
def test_gemini_cli_passes_schemas_on_and_its_own_parameter_is_not_scored(steps):
    closed = Tool(name="f", parameters={"type": "object", "additionalProperties": False})
    schema = shown(steps, closed).tools[0].parameters
    assert (schema["additionalProperties"], [*schema["properties"]]) == (
        False,
        ["wait_for_previous"],
    )
    answer = reply(("mcp_server_f", {"wait_for_previous": True}))
    assert score([closed], [("f", {})], answer, steps=steps.split("+")).passed


def test_what_a_host_cannot_take_is_refused():
    twin = Tool(name=LONG.name.replace("end", "two"))
    assert len(shown("host:gemini-cli", LONG, twin).tools) == 2
    with pytest.raises(InputError, match=r"_end and get_x+_two would both be named"):
        shown("host:vscode", LONG, twin)
    with pytest.raises(InputError, match="at most 128 tools"):
        shown("host:vscode", *(Tool(name=f"t{n}") for n in range(129)))


def test_claude_code_lists_names_and_its_figures_are_called_an_approximation(run, server):
    server.script = lambda request: calls(
        ("mcp__server__refund", {"ticket": "02134"})
        if request.tools[1:]
        else ("search_tools", {"query": "refund"})
    )
    done = run("-v", "host:claude-code", "--case", "refund", "--min-pass", 1, "--out", "out")
    assert "mcp__server__find_trains" in server.requests[0].tools[0]["description"]
    assert (done.code, "approximation of Claude Code" in done.err) == (0, True)
    assert (
        "approximation of Claude Code"
        in (whichtool.open_run("out").path / "report.html").read_text()
    )


def test_lint_warns_of_what_a_host_would_cut(write):
    path = write("t.yaml", {"tools": [LONG.model_dump(), DAY.model_dump()]})
    found = [finding for finding in whichtool.lint_source(path) if finding.code == "cut-by-host"]
    assert {finding.tool for finding in found} == {LONG.name}
    assert any(
        "Claude Code, the description is cut from 3,000 to 2,048" in f.message for f in found
    )
    assert any("VS Code" in f.message and "name is cut" in f.message for f in found)


@pytest.mark.parametrize("renaming", ["plain", "opaque-names"])
def test_a_prefix_stays_on_a_tool_that_is_renamed_later(renaming):
    tools = [Tool(name="get_order"), Tool(name="pay", description="After get_order.")]
    inputs = StepInputs({"plain": {"get_order": {"name": "find_order"}}})
    first, last = (
        shown(variant, *tools, inputs=inputs, instructions="Use get_order.")
        for variant in (f"prefix:x_+{renaming}", f"{renaming}+prefix:x_")
    )
    assert first == last
    assert all(tool.name.startswith("x_") for tool in first.tools)


def test_each_sources_instructions_are_cut_apart():
    texts = ["First rule.", "Short", "Second rule."]
    given = {
        "instructions": "\n\n".join(texts),
        "source_instructions": [SourceInstructions(t, "f") for t in texts],
    }
    assert shown("truncate:6", DAY, **given).instructions == "First \n\nShort\n\nSecond"
    assert shown("truncate:12", DAY, **given).cuts == {}
    assert shown("no-instructions", DAY, **given).instructions == ""


def test_codex_takes_no_hyphen():
    [only] = shown("host:codex:my-shop", Tool(name="get-order")).tools
    assert only.name == "mcp__my_shop__get_order"
    with pytest.raises(InputError, match="a-b and a_b would both be named"):
        shown("host:codex", Tool(name="a-b"), Tool(name="a_b"))


def test_a_suite_keeps_its_sources_instructions_apart(write):
    for name in ("north", "south"):
        write(f"{name}.yaml", {"instructions": f"{name} first", "tools": [{"name": name}]})
    cases = [{"question": "Sow.", "expect": "north"}]
    suite = load_suite({"tools": ["north.yaml", "south.yaml"], "cases": cases})
    [view] = build_views(suite, {"v": "truncate:5"})
    assert view.instructions == "north\n\nsouth"
