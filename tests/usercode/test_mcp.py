import asyncio
import os
import runpy
import shlex
import socket
import sys
import threading
from pathlib import Path

import pytest
import uvicorn

from scripted import prose
from whichtool import load_suite
from whichtool.loading.tools import load_tools, tools_from_objects
from whichtool.types.settings import Options
from whichtool.usercode.live import read_live
from whichtool.util.errors import InputError, SetupError, WhichtoolError
from whichtool.util.redaction import placeholder

HERE = Path(__file__).parent
NAMES = ["dig", "sow", "water", "weed", "prune"]
SECRET = "hunter-2-secret"


def command(script, *arguments):
    return shlex.join([sys.executable, str(HERE / script), *arguments])


def read(source, **options):
    return read_live(f"mcp:{source}", Path(), Options(**options)).drafts


@pytest.fixture(scope="module")
def url():
    app = runpy.run_path(str(HERE / "sdk_server.py"))["make_server"]().streamable_http_app()

    async def guarded(scope, receive, send):
        token = (b"authorization", f"Bearer {SECRET}".encode())
        if scope["type"] != "http" or token in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


def test_stdio_gives_every_page_inside_a_running_loop_and_only_the_keys_handed_over(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-model")
    monkeypatch.setenv("MINE", SECRET)

    async def in_a_notebook():
        return read(f"GARDEN_TOKEN=$MINE {command('sdk_server.py')}")

    drafts = asyncio.run(in_a_notebook())
    assert [draft.tool.name for draft in drafts] == NAMES
    tool = drafts[0].tool
    # The server repeats the key that it was given, and only that very key would be blanked.
    assert tool.description == f"OPENAI_API_KEY=None GARDEN_TOKEN={placeholder(SECRET)}"
    assert tool.parameters["properties"]["pot"]["type"] == "string"
    assert tool.metadata == {"title": "Dig"}


def test_http_takes_headers_and_stores_no_secret(url, cli, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    header = "Authorization: Bearer ${TOKEN}"
    done = cli("import", f"mcp:{url}?key={SECRET}", "--header", header, "--out", "t.yaml")
    assert done.code == 0
    assert all(f"name: {name}" in Path("t.yaml").read_text() for name in NAMES)
    assert SECRET not in Path("t.yaml").read_text() + done.out + done.err


def test_http_faults_say_what_to_do(url):
    with pytest.raises(SetupError, match=r"HTTP 401.*--header") as caught:
        read(url, headers=["Authorization: Bearer stale-token"])
    assert "stale-token" not in str(caught.value)
    with pytest.raises(SetupError, match=r"HTTP 404.*/mcp"):
        read(url + "x", headers=[f"Authorization: Bearer {SECRET}"])


@pytest.mark.parametrize(
    ("header", "cause"),
    [(SECRET, "Name: value"), ("A: $NOT_SET_HERE", "NOT_SET_HERE"), (f"A: b\n{SECRET}", "break")],
)
def test_a_bad_header_is_refused_unprinted(url, header, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(url, headers=[header])
    assert SECRET not in str(caught.value)


def test_one_broken_tool_spoils_no_other_and_none_is_called():
    good, bad = read(command("odd_server.py", "broken"))
    assert (good.fault, bad.tool.name) == (None, "sow")
    assert "JSON Schema" in bad.fault
    handshake = {"server/discover", "initialize", "notifications/initialized"}
    assert set(Path("methods").read_text().split()) - handshake == {"tools/list"}


@pytest.mark.parametrize(
    ("mode", "cause"),
    [("circle", "circle"), ("endless", "more than 5 pages"), ("empty", "no tools")],
)
def test_a_listing_that_is_no_use_is_refused(mode, cause, monkeypatch):
    monkeypatch.setattr("whichtool.usercode.worker.mcp_servers.MAX_PAGES", 5)
    with pytest.raises(InputError, match=cause):
        read(command("odd_server.py", mode))


def test_a_run_on_a_live_server_keeps_its_token_out_of_the_folder(cli, write, server):
    write("s.yaml", {"cases": [{"question": "Dig.", "expect": "dig"}]})
    source = f"mcp:TOKEN={SECRET} {command('odd_server.py', 'broken')}"
    run = ("run", "s.yaml", "--tools", source, "-m", "direct/x", "--api-base", server.url)
    refused, done = cli(*run), cli(*run, "--exclude", "sow", "--out", "run")
    assert (refused.code, done.code) == (2, 0)
    assert [tool["name"] for tool in server.requests[0].tools] == ["dig"]
    assert SECRET not in refused.err + done.err + done.out
    assert not any(SECRET.encode() in file.read_bytes() for file in Path("run").iterdir())


def test_a_silent_server_times_out_and_is_ended():
    with pytest.raises(SetupError, match="within 2 s"):
        read(command("odd_server.py", "hang"), timeout=2)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_a_crash_shows_the_last_words_without_the_token():
    with pytest.raises(SetupError, match=r"bad token \*\*\*") as caught:
        read(f"TOKEN={SECRET} {command('odd_server.py', 'crash')}")
    assert SECRET not in str(caught.value)
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("./no-such-server", "could not start"),
        ("", "server is missing"),
        ("a 'b", "cannot be parsed"),
    ],
)
def test_a_bad_command_says_why(source, cause):
    with pytest.raises((InputError, SetupError), match=cause):
        read(source)


@pytest.mark.parametrize(
    ("mode", "names"),
    [
        ("blank-cursor", ["dig", "sow"]),
        ("blank-twice", ["dig", "sow"]),
        ("blank-end", ["dig"]),
        ("blank-refused", ["dig"]),
    ],
)
def test_an_empty_cursor_is_followed_once(mode, names):
    assert [draft.tool.name for draft in read(command("odd_server.py", mode))] == names


def test_instructions_are_sent_and_outlast_an_import(cli, write, server):
    source = f"mcp:{command('odd_server.py', 'good')}"
    write("s.yaml", {"system": "Be brief.", "cases": [{"question": "Dig.", "expect": "dig"}]})
    assert cli("import", source, "--out", "t.yaml").code == 0
    for tools in (source, "t.yaml"):
        flags = ("--tools", tools, "-m", "direct/x", "--api-base", server.url, "--no-cache")
        assert cli("run", "s.yaml", *flags).code == 0
    prompts = [request.body["messages"][0]["content"] for request in server.requests]
    assert prompts == ["Be brief.\n\nDig before you sow."] * 2


def test_a_server_object_of_the_sdk_gives_every_page_and_its_instructions():
    from mcp.server.mcpserver import Context, MCPServer

    def rake(bed: str, ctx: Context):
        """Rake a bed."""

    high = MCPServer("garden", instructions="Rake last.")
    high.add_tool(rake)
    low = runpy.run_path(str(HERE / "sdk_server.py"))["make_server"]()
    toolset = tools_from_objects([low, high, {"plain": rake}])
    assert [tool.name for tool in toolset.tools] == [*NAMES, "rake", "plain"]
    assert [list(tool.parameters["properties"]) for tool in toolset.tools[-2:]] == [["bed"]] * 2
    assert toolset.instructions == "Rake last."


def test_instructions_outlast_a_generated_suite(cli, server):
    server.script = lambda request: prose('{"kind": "no-call", "question": "Thank you."}')
    source = f"mcp:{command('odd_server.py', 'good')}"
    cli("generate", source, "--writer", "direct/x", "--api-base", server.url, "--out", "s.yaml")
    assert load_suite("s.yaml").instructions == "Dig before you sow."


NODE_ERROR = "\n".join(
    ["Error: Cannot find module 'zod'", *["    at load (node:internal/loader:1:2)"] * 12]
)


@pytest.mark.parametrize(
    ("output", "rest", "cause"),
    [
        ("", "&& node x.js", 'is not run in a shell, so "&&"'),
        (NODE_ERROR, "", r"(?s)no node_modules.*Cannot find module 'zod'"),
        ("ModuleNotFoundError: No module named 'mcp'", "", "cannot import a module.*--python"),
        ("The port is in use", "", "The port is in use"),
        ("KeyError: 'SHOP_TOKEN'", "", "only gets the environment variables"),
    ],
)
def test_a_server_that_does_not_start_shows_the_real_cause(write, output, rest, cause):
    write("package.json", {})
    write("s.py", f"raise SystemExit({output!r})")
    with pytest.raises(WhichtoolError, match=cause) as caught:
        load_tools([f"mcp:{shlex.quote(sys.executable)} s.py {rest}"])
    assert ("variables" in str(caught.value)) == ("TOKEN" in output)


def test_a_tool_that_only_an_app_may_call_is_left_out():
    script = shlex.join([sys.executable, str(Path(__file__).with_name("odd_server.py")), "app"])
    assert [tool.name for tool in load_tools([f"mcp:{script}"]).tools] == ["dig"]
