"""Each real framework sends a request to the scripted server, and we must find the same in it."""

import os
import runpy
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import whichtool
from scripted import http
from whichtool.loading.tools import load_tools, tools_from_objects
from whichtool.usercode.worker.frameworks import NO_TELEMETRY
from whichtool.util.errors import InputError

pytestmark = pytest.mark.frameworks
HERE = Path(__file__).parent
APPS = ["pydantic_app", "openai_app", "langchain_app"]
SUITE = {"cases": [{"question": "Hello", "expect": []}]}


@pytest.fixture
def app(server):
    os.environ.update(NO_TELEMETRY, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="scripted")
    return lambda name: runpy.run_path(str(HERE / f"{name}.py"))


def shown(request):
    turns = request.body.get("messages") or request.body["input"]
    prompts = [turn["content"] for turn in turns if turn.get("role") in ("system", "developer")]
    prompts = [p if isinstance(p, str) else "".join(b["text"] for b in p) for p in prompts]
    return request.tools, "\n\n".join(filter(None, [*prompts, request.body.get("instructions")]))


def names(toolset):
    return [tool.name for tool in toolset.tools]


@pytest.mark.parametrize(
    ("file", "name", "tools"),
    [
        ("pydantic_app", "agent", "refund post_track"),
        ("pydantic_app", "typed", "track final_result"),
        ("pydantic_app", "fallback", "refund"),
        ("pydantic_app", "streaming", "track"),
        ("pydantic_app", "with_server", "dig"),
        ("pydantic_app", "personal", "refund"),
        ("openai_app", "agent", "refund ask_billing transfer_to_billing_agent transfer_to_manager"),
        ("openai_app", "with_server", "dig refund"),
        ("openai_app", "personal", "refund"),
        ("langchain_app", "agent", "write_todos refund track"),
        ("langchain_app", "by_hand", "track"),
        ("langchain_app", "personal", "refund"),
    ],
)
def test_we_send_the_tools_and_prompt_that_the_framework_sends(app, server, file, name, tools):
    found = app(file)
    more = {"context": found["context"]} if name == "personal" else {}
    suite = whichtool.load_suite(SUITE, tools={"agent": found[name], **more})
    assert not server.requests
    assert not Path("ran").exists()
    assert "saver" not in found or not found["saver"].storage

    whichtool.run(suite, whichtool.Options(models=["direct/x"], api_base=server.url))
    if name in ("typed", "streaming"):  # they want more of a reply than the script gives
        server.script = lambda request: http(400)
    with suppress(Exception):
        found["send"](found[name], **more)
    ours, theirs, *_ = server.requests
    assert shown(ours) == shown(theirs)
    assert [tool["name"] for tool in ours.tools] == tools.split()


@pytest.mark.parametrize("file", APPS)
def test_a_file_loads_without_a_key(file, cli):
    done = cli("import", f"python:{HERE / file}.py:agent", "--out", "t.yaml", "--json")
    assert (done.code, "refund" in names(copy := load_tools(["t.yaml"]))) == (0, True)
    assert copy.instructions.startswith("You work in a shop.")
    assert "OPENAI_API_KEY" not in os.environ


@pytest.mark.parametrize(
    ("file", "name"), [*((file, "personal") for file in APPS), ("langchain_app", "undeclared")]
)
def test_a_prompt_that_needs_context_says_how_to_supply_it(app, file, name):
    agent = app(file)[name]
    with pytest.raises(InputError, match=r'need run-time context.*"context": YOUR_CONTEXT'):
        tools_from_objects(agent)
    assert tools_from_objects({"agent": agent, "context": None}).instructions == "You serve None."


@pytest.mark.parametrize(
    ("file", "name", "tools", "instructions"),
    [
        ("pydantic_app", "parts", ["post_track", "refund"], "Track before you refund."),
        ("openai_app", "parts", ["refund", "transfer_to_manager"], ""),
        ("openai_app", "by_name", ["pay_back"], ""),
        ("langchain_app", "parts", ["track", "refund"], ""),
        ("langchain_app", "unbuilt", ["track", "refund"], "Track it."),
        ("langchain_app", "homemade", ["track"], "Track it."),
        ("fastmcp_app", "tool", ["track"], ""),
    ],
)
def test_the_parts_of_an_agent(app, file, name, tools, instructions):
    toolset = tools_from_objects(app(file)[name])
    assert (names(toolset), toolset.instructions) == (tools, instructions)


@pytest.mark.parametrize(
    ("file", "name", "cause"),
    [
        ("langchain_app", "routed", "offers no tools"),
        ("langchain_app", "tool_first", "starts a tool before"),
        ("langchain_app", "raw_client", "opens a connection before"),
        ("openai_app", "searching", "web_search.*built into its provider.*--exclude"),
    ],
)
def test_what_cannot_be_read_is_refused_and_nothing_is_run(app, server, file, name, cause):
    with pytest.raises(InputError, match=cause):
        tools_from_objects(app(file)[name])
    assert (server.requests, Path("ran").exists()) == ([], False)


@pytest.mark.parametrize(
    ("file", "name", "warning"),
    [
        ("pydantic_app", "typed", "forces a tool call"),
        ("langchain_app", "by_hand", "not tested: refund"),
    ],
)
def test_what_we_cannot_send_alike_is_said(app, file, name, warning):
    assert warning in " ".join(map(str, tools_from_objects(app(file)[name]).warnings))


def test_a_fastmcp_object_lists_what_it_lists_as_a_server(app):
    served = load_tools([f"mcp:{shlex.join([sys.executable, str(HERE / 'fastmcp_app.py')])}"])
    ours = tools_from_objects(app("fastmcp_app")["server"])
    assert (ours.tools, ours.instructions) == (served.tools, served.instructions)
    assert (names(ours), ours.instructions) == (
        ["refund", "post_track"],
        "Track before you refund.",
    )


def test_a_plain_function_is_read_without_what_its_framework_passes_in():
    from agents import RunContextWrapper
    from agents.tool_context import ToolContext
    from fastmcp import Context
    from fastmcp.dependencies import Depends
    from langchain.tools import ToolRuntime
    from pydantic_ai import RunContext

    def dig(
        a: RunContext[int],
        b: RunContextWrapper[int],
        c: ToolContext,
        d: ToolRuntime[int, dict],
        depth: int,
        e: Context | None = None,
        f: str = Depends(str),
    ): ...

    assert list(tools_from_objects(dig).tools[0].parameters["properties"]) == ["depth"]


COMPARING = {
    "pydantic_ai": """
from pydantic_ai import Agent
agent = Agent(tools=[track])
agent.instructions(lambda ctx: prompt(ctx.deps))
""",
    "agents": """
from agents import Agent, function_tool
agent = Agent(name="a", instructions=lambda c, _: prompt(c.context), tools=[function_tool(track)])
""",
    "langchain": """
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
by_role = dynamic_prompt(lambda request: prompt(request.runtime.context))
agent = create_agent("openai:x", [track], middleware=[by_role])
""",
}


@pytest.mark.parametrize("framework", COMPARING)
@pytest.mark.parametrize("test", ["role == 'admin'", "role is not None", "isinstance(role, str)"])
def test_a_prompt_that_only_compares_the_context_needs_it_too(app, write, framework, test):
    code = f"def track(): 'Track.'\ndef prompt(role): return 'Admin.' if {test} else 'Guest.'"
    agent = runpy.run_path(str(write("app.py", code + COMPARING[framework])))["agent"]
    with pytest.raises(InputError, match="its prompt or tools need run-time context"):
        tools_from_objects(agent)
    for context, prompt in (("admin", "Admin."), (None, "Guest.")):
        assert tools_from_objects({"agent": agent, "context": context}).instructions == prompt


@pytest.mark.parametrize("model", ["openai-chat:gpt-4.1", "openai:gpt-5.4"])
def test_a_deferred_tool_is_offered_in_place_of_the_search(app, model):
    found = app("pydantic_app")
    tools = [found["refund"], found["Tool"](found["track"], defer_loading=True)]
    toolset = tools_from_objects(found["Agent"](model, tools=tools))
    assert sorted(names(toolset)) == ["refund", "track"]
    assert "loads track on demand" in str(toolset.warnings)
