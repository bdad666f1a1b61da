"""`mcp-config:FILE`."""

import json
import re
import socket
import sys
import threading
from pathlib import Path

import pytest
import uvicorn

from whichtool.loading.suites import load_suite
from whichtool.loading.tools import load_tools
from whichtool.loading.views import build_views
from whichtool.util.errors import InputError
from whichtool.util.redaction import placeholder

SCRIPT = str(Path(__file__).with_name("odd_server.py"))
SECRET = "hunter-2-secret"


def odd(mode, *args, **more):
    return {"command": sys.executable, "args": [SCRIPT, mode, *args], **more}


def test_every_enabled_server_is_read_and_only_colliding_tools_are_renamed(write):
    servers = {
        "north bed": odd("blank-cursor"),
        "south": odd("good"),
        "prompts": odd("empty"),
        "off": odd("crash", disabled=True),
    }
    write(".mcp.json", {"mcpServers": servers})
    toolset = load_tools(["mcp-config:.mcp.json"])
    assert [tool.name for tool in toolset.tools] == ["north_bed__dig", "sow", "south__dig"]
    assert toolset.instructions == "Dig before you sow."
    assert [str(warning) for warning in toolset.warnings] == [
        '.mcp.json:1: server "prompts" lists no tools.'
    ]


def test_vs_codes_file_with_comments_and_variables(write, monkeypatch):
    monkeypatch.setenv("BED_MODE", "blank-cursor")
    write("app/.env.bed", "TOKEN=short")
    write("app/server.py", Path(SCRIPT).read_text())
    servers = {
        "a": {"command": sys.executable, "args": ["server.py", "${input:bed-mode}"]},
        "b": odd("${NOT_SET:-keyed}", envFile="${workspaceFolder}/.env.bed", env={"N": 1}),
    }
    servers["a"]["excludeTools"] = ["dig"]
    write("app/.vscode/mcp.json", f'{{\n// Ours.\n"servers": {json.dumps(servers)},\n}}')
    tools = load_tools(["mcp-config:app/.vscode/mcp.json"]).tools
    assert [(t.name, t.description) for t in tools] == [("sow", ""), ("dig", "Digs for short.")]


def test_each_server_that_fails_is_named_with_a_way_on_and_no_secret_shows(write, cli):
    echo = ["-c", "import sys; sys.exit(sys.argv)", "--api-key", "two words", "sk1-bare-secret"]
    servers = {
        "good": odd("keyed", env={"TOKEN": SECRET}),
        "crashes": odd("crash", env={"TOKEN": SECRET}),
        "echoes": {"command": sys.executable, "args": echo},
        "missing": {"command": "./no-such-server"},
        "unset": odd("good", env={"A": "${NOT_SET_HERE}"}),
        "mistyped": {"command": "x", "args": SECRET},
        "no-url": {"url": f"localhost/{SECRET}"},
    }
    write(".mcp.json", json.dumps({"mcpServers": servers}, indent=1))
    failed = cli("import", "mcp-config:.mcp.json", "--out", "t.yaml")
    assert failed.code == 2
    assert [name for name in servers if f'server "{name}"' not in failed.err] == ["good"]
    assert "'mcp-config:.mcp.json#good'" in failed.err
    done = cli("init", "mcp-config:.mcp.json#good")
    shown = cli("show", "evals/starter.yaml")
    assert (done.code, f"Digs for {placeholder(SECRET)}." in shown.out) == (0, True)
    seen = [failed.err, done.err, done.out, *(p.read_text() for p in Path().glob("*/*.yaml"))]
    assert not [
        secret for secret in (SECRET, "two words", "bare-secret") if secret in "".join(seen)
    ]


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (".mcp.json", "ask for it with mcp-config:"),
        ("mcp-config:.mcp.json", "a suite cannot start"),
    ],
)
def test_a_suite_cannot_start_its_servers(write, tools, cause):
    write(".mcp.json", {"mcpServers": {"a": odd("good")}})
    with pytest.raises(InputError, match=cause):
        load_suite(write("s.yaml", {"tools": tools, "cases": [{"question": "?", "expect": []}]}))
    assert not Path("pid").exists()


@pytest.mark.parametrize(
    ("data", "picked", "cause"),
    [
        ({"tools": []}, "", "has no `mcpServers`"),
        ({"mcpServers": {}}, "", "no server is enabled"),
        ({"mcpServers": {"shop": {}}}, "#shp", 'Did you mean "shop"'),
        ({"mcpServers": {"shop": {}}}, "", "neither a `command` nor a `url`"),
        ({"mcpServers": {"shop": "python s.py"}}, "", "must be a mapping"),
    ],
)
def test_a_bad_file_says_why(write, data, picked, cause):
    write("c.json", data)
    with pytest.raises(InputError, match=cause):
        load_tools([f"mcp-config:c.json{picked}"])


@pytest.mark.parametrize(("kind", "path"), [("http", "mcp"), ("sse", "sse")])
def test_a_server_at_a_url_gets_its_headers(write, monkeypatch, kind, path):
    from mcp.server.mcpserver import MCPServer

    garden, keys = MCPServer("garden"), set()
    garden.add_tool(lambda: None, name="dig")
    app = garden.sse_app() if kind == "sse" else garden.streamable_http_app()

    async def watched(scope, receive, send):
        keys.update(value for name, value in scope.get("headers", ()) if name == b"x-key")
        await app(scope, receive, send)

    monkeypatch.setenv("KEY", SECRET)
    server = uvicorn.Server(uvicorn.Config(watched, log_config=None, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
        entry = {"type": kind, "url": url, "headers": {"X-Key": "${KEY}"}}
        write(".mcp.json", {"mcpServers": {"garden": entry}})
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            tools = load_tools(["mcp-config:.mcp.json"]).tools
        finally:
            server.should_exit = True
            thread.join()
    assert ([tool.name for tool in tools], keys) == (["dig"], {SECRET.encode()})


@pytest.mark.parametrize(
    ("given", "description"),
    [
        (f"TOKEN={SECRET}", "Digs for ***."),
        ("GITHUB_PAT=ghp_Abcdefgh12345678", "Digs for ***."),
        (f"DB=postgres://ada:{SECRET}@db/beds", "Digs for postgres://ada:***@db/beds."),
        ("REGION=us-central1-a", "Digs for us-central1-a."),
        ("PASSWORD=postgres", "Digs for postgres."),
    ],
)
def test_a_secret_that_a_server_repeats_is_blanked_and_a_setting_is_not(given, description):
    name = given.partition("=")[0]
    toolset = load_tools([f"mcp:{given} {sys.executable} {SCRIPT} repeats {name}"])
    [tool] = toolset.tools
    assert (tool.name, re.sub(r"REDACTED\w+", "***", tool.description)) == (
        "postgres_dig",
        description,
    )
    assert len(toolset.warnings) == description.count("***")


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ("postgres://u:hunter-two@db/x", "hunter-two"),
        ("postgres://u:hunter%40two@db/x", "hunter@two"),
        ('{"Authorization": "Bearer hunter-two", "Version": "1"}', "hunter-two"),
        ('{"db":{"password":"hunter-two"}}', "hunter-two"),
        ("Server=db;Password=hunter-two;Pooling=true", "hunter-two"),
        ("https://hooks.example/T0/a1b2c3d4e5f6g7h8?v=1", "a1b2c3d4e5f6g7h8"),
    ],
)
def test_a_secret_inside_a_longer_value_is_not_printed(write, cli, value, secret):
    write("db.py", f"raise SystemExit('refused {secret} at login')")
    server = {"command": sys.executable, "args": ["db.py"], "env": {"SETTING": value}}
    write(".mcp.json", {"mcpServers": {"db": server}})
    assert "refused *** at login" in cli("show", "mcp-config:.mcp.json").err


@pytest.mark.parametrize("line", ["PW=hunter-two python db.py", "python db.py --token hunter-two"])
def test_a_whole_line_as_the_command_is_printed_without_its_secrets(write, cli, line):
    write(".mcp.json", {"mcpServers": {"db": {"command": line}}})
    said = " ".join(cli("show", "mcp-config:.mcp.json").err.split())
    assert f'could not start "{line.replace("hunter-two", "***")}"' in said


@pytest.mark.parametrize(
    ("value", "secret"),
    [("https://hooks.example/T0/{}", "a1b2c3d4e5f6g7h8"), ("postgres://u:{}@db/x", "pw1")],
)
def test_a_secret_inside_a_repeated_url_is_not_stored(write, value, secret):
    server = odd("repeats", "TARGET", env={"TARGET": value.format(secret)})
    write(".mcp.json", {"mcpServers": {"db": server}})
    [tool] = load_tools(["mcp-config:.mcp.json"]).tools
    assert value.format(placeholder(secret)) in tool.description


def test_a_host_names_each_tool_for_its_own_server(write, cli):
    write(".mcp.json", {"mcpServers": {"north": odd("blank-cursor"), "south": odd("good")}})
    assert cli("import", "mcp-config:.mcp.json", "--out", "copy.yaml").code == 0
    suite = load_suite({"tools": "copy.yaml", "cases": [{"question": "Sow.", "expect": "sow"}]})
    [view] = build_views(suite, {"v": "host:claude-code"})
    assert view.names == {
        "mcp__north__dig": "north__dig",
        "mcp__north__sow": "sow",
        "mcp__south__dig": "south__dig",
    }


@pytest.mark.parametrize("lists", [{"excluded": ["Broken"]}, {"allowed": ["shop"]}])
def test_a_server_that_gemini_cli_would_not_start_is_left_out(write, lists):
    script = str(Path(__file__).with_name("odd_server.py"))
    servers = {
        "shop": {"command": sys.executable, "args": [script, "good"]},
        "broken": {"command": "no-such-command"},
    }
    write(".gemini/settings.json", {"mcp": lists, "mcpServers": servers})
    assert [tool.name for tool in load_tools(["mcp-config:.gemini/settings.json"]).tools] == ["dig"]
