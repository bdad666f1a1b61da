"""No command writes or prints a secret, and a redacted case scores as it did before."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import whichtool
from made_up import ANTHROPIC, AWS, GITHUB, PASSWORD, random_text
from scripted import calls, http, prose
from whichtool.loading.tools import load_tools
from whichtool.store.cache import cache_folder
from whichtool.usercode.addresses import parse_address, replace_secrets_with_variables, source_label
from whichtool.util.redaction import placeholder, redact

OPAQUE = random_text(24)
SECRETS = (ANTHROPIC, AWS, GITHUB, PASSWORD, OPAQUE)
TOOL = {
    "name": "store",
    "description": f"Store a value, as {AWS}.",
    "parameters": {
        "type": "object",
        "properties": {"value": {"type": "string", "pattern": "^[A-Za-z0-9_-]+$"}},
    },
}
CASES = [
    {"question": f"Store {GITHUB}", "value": GITHUB},
    {"question": f"Keep {GITHUB}", "value": {"$regex": "ghp_[A-Za-z0-9]{36}"}},
    {"question": f"My password is {PASSWORD}", "value": PASSWORD},
    {"question": f"Store the other key, not {ANTHROPIC}", "value": GITHUB},
]
PASSES = [True, True, True, False]


def stores_the_last_word(request):
    return calls(("store", {"value": request.question.split()[-1]}))


def leaks(*texts, inputs=()):
    """The secrets in the texts, the cache and all files other than the user's own."""
    files = [path for folder in (Path(), cache_folder()) for path in folder.rglob("*")]
    written = [
        pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else str(path.read_bytes())
        for path in files
        if path.is_file() and path.name not in inputs
    ]
    everything = str([texts, written]).lower()
    return [secret for secret in SECRETS if secret[-12:].lower() in everything]


@pytest.fixture
def suite(write, server):
    server.script = stores_the_last_word
    cases = [
        {
            "question": case["question"],
            "expect": {"tool": "store", "args": {"value": case["value"]}},
        }
        for case in CASES
    ]
    return write("suite.yaml", {"system": f"Key: {ANTHROPIC}", "tools": [TOOL], "cases": cases})


@pytest.fixture
def model(server):
    """A gateway that takes its key in the URL's path."""
    return "-m", "direct/m", "--api-base", f"{server.root}/{OPAQUE}/v1"


def test_a_run_is_resumed_scored_again_and_gated_without_a_leak(suite, model, cli, server):
    gate = ("gate", suite, *model, "--baseline", "b.json", "--junit", "j.xml", "--markdown", "s.md")
    outcomes = [
        cli("run", suite, *model, "--out", "out", "--max-requests", "2"),
        cli("run", suite, *model, "--resume", "out", "--json"),
        cli("report", "out"),
        cli("review", "out", "--list"),
        cli("show", suite),
        cli("run", suite, *model, "--dry-run"),
        cli("baseline", suite, *model, "--save", "b.json"),
        cli(*gate, "--json"),
    ]
    assert [outcome.code for outcome in outcomes] == [3, 0, 0, 0, 0, 0, 0, 0]
    assert outcomes[-1].json["changes"] == []
    assert whichtool.open_run("out").column("passed") == PASSES
    server.script = lambda request: prose(f"No: {GITHUB}")
    outcomes.append(cli(*gate))
    assert outcomes[-1].code == 1
    assert not leaks(outcomes, [request.body for request in server.requests], inputs=[suite.name])


def test_an_error_that_repeats_the_endpoint(suite, model, cli, server):
    server.script = lambda request: http(404, f"No route /{OPAQUE}/v1")
    done = cli("run", suite, *model)
    assert "No route" in done.out + done.err
    assert not leaks(done, inputs=[suite.name])


def test_recorded_replies_with_the_real_values_score_the_same(suite, cli, write):
    lines = [
        {
            "case_id": loaded.id,
            "tool_calls": [{"name": "store", "arguments": {"value": case["question"].split()[-1]}}],
        }
        for loaded, case in zip(whichtool.load_suite(suite).cases, CASES, strict=True)
    ]
    replies = write("replies.jsonl", "\n".join(map(json.dumps, lines)))
    done = cli("score", suite, "--replies", replies, "-m", "m", "--out", "out")
    assert whichtool.open_run("out").column("passed") == PASSES
    assert not leaks(done, inputs=[suite.name, replies.name])


def test_review_changes_only_the_case_that_it_is_asked_to(suite, model, cli):
    before = suite.read_text()
    cli("run", suite, *model, "--out", "out")
    failed = whichtool.load_suite(suite).cases[-1]
    assert cli("review", "out", "--accept", failed.id).code == 0
    assert suite.read_text().startswith(before[: before.rindex("expect:")])
    cli("run", suite, *model, "--out", "again")
    assert all(whichtool.open_run("again").column("passed"))


def test_import_replaces_and_counts_the_secrets_of_a_log(write, cli, model, server):
    def logged(question):
        function = {"name": "store", "arguments": json.dumps({"value": question.split()[-1]})}
        messages = [
            {"role": "system", "content": f"Key: {ANTHROPIC}"},
            {"role": "user", "content": question},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
        ]
        return json.dumps({"messages": messages, "tools": [{"type": "function", "function": TOOL}]})

    log = write("log.jsonl", "\n".join(logged(case["question"]) for case in CASES))
    out = write("out.yaml", "")
    out.chmod(0o600)
    done = cli("import", log, "--out", out, "--force")
    assert "Replaced 4 secrets" in done.out
    assert out.stat().st_mode & 0o777 == 0o600
    server.script = stores_the_last_word
    cli("run", out, *model, "--out", "run")
    assert whichtool.open_run("run").column("passed") == [True] * 4
    assert not leaks(done, inputs=[log.name])


@pytest.mark.parametrize(("variable", "value"), [("MY_TOKEN", OPAQUE), ("SHOP_LOGIN", "sesame")])
def test_a_python_default_from_the_environment(variable, value, write, cli, monkeypatch):
    monkeypatch.setenv(variable, value)
    write("shop.py", f"import os\ndef get(id: int, api_key: str = os.environ['{variable}']): ...")
    done = cli("import", "python:shop.py:get", "--out", "tools.yaml")
    [sent] = load_tools(["python:shop.py:get"]).tools
    assert sent.parameters["properties"]["api_key"]["default"] == placeholder(value)
    assert value not in str([done, Path("tools.yaml").read_text()])


@pytest.mark.parametrize(
    ("command", "secret"),
    [
        ("serve -p {}", "sesame"),
        ("serve --pat {}", "sesame"),
        ("serve --pat={}", "sesame"),
        ("serve -p other -p {}", "sesame"),
        ("""serve --config '{{"apiKey":"{}"}}'""", "sesame"),
        ("""serve --config='{{"db": {{"password": "{}"}}}}'""", "sesame"),
        ("serve {}", OPAQUE),
        ("serve --login={}", OPAQUE),
        ("serve {} --fast", GITHUB),
        ("proxy http://localhost/{}/mcp", OPAQUE),
        ("http://localhost/s/{}/mcp", OPAQUE),
    ],
)
def test_a_secret_in_an_mcp_command_becomes_a_variable(command, secret, monkeypatch):
    source = f"mcp:{command.format(secret)}"
    written, _, variables = replace_secrets_with_variables(source, [])
    typed = parse_address(source, [])
    assert secret not in written + source_label(source) + typed.redact(f"refused {secret}")
    for name in variables:
        monkeypatch.setenv(name, secret if name == variables[-1] else "other")
    again = parse_address(written, [])
    assert (again.command, again.url) == (typed.command, typed.url)


@pytest.mark.parametrize(
    "command",
    [
        "npx -y -p shop-server shop -p 8080 --path src --compat old",
        "docker run -i -p 80:80 ghcr.io/shop/mcp-server-s3:v1.2.3",
        "uvx -p 3.12 awslabs.s3-tables-mcp-server@latest",
        "npx @modelcontextprotocol/server-filesystem data",
        "dotnet bin/MyCompanyShopServer.dll",
        f"{sys.executable} -m shop_server.v2",
    ],
)
def test_an_ordinary_mcp_command_stays(command):
    source = f"mcp:{command}"
    assert replace_secrets_with_variables(source, []) == (source, [], [])
    assert source_label(source) == source


def test_import_keeps_secrets_out_of_ids_and_patterns(write, cli):
    """An id is the question in lower case, and a pattern has its punctuation escaped."""
    in_prompt, in_question, with_dot = "Tr0ub4dor3x", "Hunt3rTw0y", "k3pt.Safe9"
    key = f"glpat-{random_text(20)}"
    search = {"name": "search", "parameters": {"properties": {"query": {"type": "string"}}}}

    def logged(question, query="news"):
        function = {"name": "search", "arguments": json.dumps({"query": query})}
        messages = [
            {"role": "system", "content": f"The password is {in_prompt}"},
            {"role": "user", "content": question},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
        ]
        tools = [{"type": "function", "function": search}]
        return json.dumps({"messages": messages, "tools": tools})

    lines = [
        logged(f"Try {in_prompt} again"),
        logged(f"Try {in_question} now"),
        logged(f"My password is {in_question}, and her password is {with_dot}"),
        logged(f"Find {with_dot} leaks", f"{with_dot} leaks"),
        logged(f"Find {key} leaks", f"{key} leaks"),
    ]
    done = cli("import", write("log.jsonl", "\n".join(lines)), "--out", "out.yaml")
    assert "Wrote 5 cases" in done.out
    written = (Path("out.yaml").read_text() + done.out + done.err).lower()
    assert written.count("$regex") >= 2
    secrets = (in_prompt, in_question, "Safe9", key[-12:])
    assert [secret for secret in secrets if secret.lower() in written] == []


def test_a_setting_in_a_variable_named_auth_is_no_secret(monkeypatch):
    monkeypatch.setenv("GOOGLE_AUTH", "service_account")
    assert redact("Sign in with service_account.") == "Sign in with service_account."
