import json
from pathlib import Path

import pytest

from whichtool.loading.experiments import load_experiment
from whichtool.loading.tools import load_tools
from whichtool.schemas.validate import schema_faults
from whichtool.types.settings import Options
from whichtool.usercode.addresses import parse_address, source_label

TOOLS = [{"name": "dig", "input_schema": {"type": "object"}}, {"type": "web_search"}]
COUNTS = {
    "anthropic_patchworks.json": 15,
    "bedrock_toolconfig.json": 2,
    "docker_registry_buildkite.json": 24,
    "gemini_declarations.json": 2,
    "mcp_chart.json": 25,
    "mcp_everything.json": 12,
    "mcp_filesystem.json": 12,
    "mcp_git.json": 13,
    "mcp_github_new_2026-08.json": 116,  # It has one more, which only an app may call.
    "mcp_github_old_2025-06.json": 49,
    "mcp_live_all_servers.json": None,
    "openai_functionchat.json": 25,
    "openapi_museum.yaml": 8,
    "openapi_petstore.yaml": 19,
}
STEPS = [
    *("vague", "first-sentence", "no-descriptions", "no-param-descriptions", "no-enums"),
    *("enums-in-prose", "no-formats", "untyped", "opaque-names", "opaque-params", "shuffle"),
    "distractors:1",
]


def test_a_faulty_tool_is_named_and_can_be_left_out(cli, write):
    write("api.json", json.dumps(TOOLS))
    refused = cli("import", "api.json", "--out", "t.yaml")
    assert refused.code == 2
    assert "web_search" in refused.err
    assert "--exclude" in refused.err
    assert not Path("t.yaml").exists()
    done = cli("import", "api.json", "--out", "t.yaml", "--exclude", "web_*", "--json")
    assert (done.code, json.loads(done.out)["count"]) == (0, 1)


def test_nothing_is_overwritten_without_force_and_never_the_source(cli, write):
    write("api.yaml", json.dumps(TOOLS[:1]))
    mine = write("t.yaml", "mine")
    assert "--force" in cli("import", "api.yaml", "--out", "t.yaml").err
    assert cli("import", "gone.json", "--out", "t.yaml", "--force").code == 2
    assert mine.read_text() == "mine"
    assert cli("import", "api.yaml", "--out", "./api.yaml", "--force").code == 2
    assert cli("import", "api.yaml", "--out", "t.yaml", "--force").code == 0
    assert load_tools(["t.yaml"]).tools[0].name == "dig"


def test_rewrites_come_along(cli, write):
    rewrites = {"terse": {"dig": {"description": "Dig."}}}
    write("a.yaml", {"tools": TOOLS[:1], "rewrites": rewrites})
    assert cli("import", "a.yaml", "--out", "t.yaml").code == 0
    assert load_tools(["t.yaml"]).rewrites == rewrites


def test_every_shared_file_is_accounted_for(shared, cli):
    folder = shared / "data/tools"
    assert {p.name for p in folder.glob("*.[jy]*")} == {*COUNTS, "rewrites_github_pairs.json"}
    pairs = cli("import", str(folder / "rewrites_github_pairs.json"), "--out", "t.yaml")
    assert pairs.code == 2
    assert "tools" in pairs.err
    crowd = cli("import", str(folder / "mcp_live_all_servers.json"), "--out", "t.yaml")
    assert crowd.code == 2
    assert all(word in crowd.err for word in ("read_pdf", "read_file", "--exclude"))


@pytest.mark.parametrize("name", COUNTS)
def test_a_shared_file_round_trips_and_survives_every_variant(name, shared, cli, write):
    source = shared / "data/tools" / name
    listed = json.loads(source.read_text())["tools"] if name.startswith("mcp_") else []
    names = [entry["name"] for entry in listed]
    exclude = [] if COUNTS[name] else ["read_pdf", *{n for n in names if names.count(n) > 1}]
    flags = [word for pattern in exclude for word in ("--exclude", pattern)]
    assert cli("import", str(source), "--out", "t.yaml", *flags).code == 0

    tools = load_tools(["t.yaml"]).tools
    assert tools == load_tools([str(source)], Options(exclude=exclude)).tools
    kept = [
        entry
        for entry in listed
        if entry["name"] not in exclude
        and "model" in entry.get("_meta", {}).get("ui", {}).get("visibility", ["model"])
    ]
    assert len(tools) == (COUNTS[name] or len(kept))
    for entry, tool in zip(kept, tools, strict=bool(kept)):
        back = {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
        assert all((back | tool.metadata)[key] == value for key, value in entry.items() if value)

    write("more.yaml", [{"name": "extra_tool"}])
    write("s.yaml", {"tools": "t.yaml", "cases": [{"question": "Hi.", "expect": []}]})
    experiment = load_experiment("s.yaml", Options(variants=STEPS, distractors=["more.yaml"]))
    assert len(experiment.views) == len(STEPS)
    for view in experiment.views:
        assert {view.written_name(t.name) for t in view.tools} >= {t.name for t in tools}
        assert not [fault for t in view.tools for fault in schema_faults(t.parameters)]


def test_a_tool_that_is_left_out_takes_its_rewrites_along(cli, write):
    patch = {"description": "Other."}
    rewrites = {"both": {"dig": patch, "sow": patch}, "one": {"sow": patch}}
    write("t.yaml", {"tools": [{"name": "dig"}, {"name": "sow"}], "rewrites": rewrites})
    assert cli("import", "t.yaml", "--out", "out.yaml", "--only", "dig").code == 0
    assert load_tools(["out.yaml"]).rewrites == {"both": {"dig": patch}}

    assert cli("init", "t.yaml", "--only", "dig").code == 0
    [view] = load_experiment("evals/starter.yaml", Options(variants=["both"])).views
    assert [(tool.name, tool.description) for tool in view.tools] == [("dig", "Other.")]


def test_force_does_not_write_over_the_code_that_is_imported(cli, write):
    code = write("garden.py", "def dig(depth: int): ...")
    assert cli("import", "python:garden.py:dig", "--out", code, "--force").code == 2
    assert code.read_text() == "def dig(depth: int): ..."


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("db postgresql://me:p@ss@localhost/shop", "db postgresql://***@localhost/shop"),
        ("serve --api-key 'a b' --port 80", "serve --api-key *** --port 80"),
        ("proxy http://localhost/mcp?key=abc&v=2", "proxy http://localhost/mcp?key=***&v=***"),
        (
            "TOKEN=abc npx -y @shop/server --no-auth -v",
            "TOKEN=*** npx -y @shop/server --no-auth -v",
        ),
    ],
)
def test_the_origin_that_is_written_holds_no_secret(command, label):
    assert source_label(f"mcp:{command}") == f"mcp:{label}"


def test_a_server_that_repeats_its_command_gives_no_secret_away():
    address = parse_address("mcp:db postgresql://me:sesame@localhost/shop --token 'open up'", [])
    assert address.redact("me:sesame@localhost refused open up") == "***@localhost refused ***"
