"""What is really sent, and what the user is told about it before anything is spent."""

import pytest

import whichtool
from scripted import calls, prose
from whichtool.backends.litellm.backend import key_for
from whichtool.backends.litellm.state import using_litellm
from whichtool.types.settings import Model
from whichtool.types.trial import Request
from whichtool.util.errors import SetupError

WARM = {"temperature": 1}  # without it, Gemini 3 has a notice about its temperature
STRING = {"type": "string"}
DATE = {"type": "string", "format": "date"}


def tool(properties, name="find", **more):
    schema = {"type": "object", "properties": properties, **more}
    return {"name": name, "description": "Find it.", "parameters": schema}


@pytest.fixture
def litellm():
    with using_litellm() as module:
        yield module


@pytest.fixture
def run(cli, write):
    """Runs one case against one model."""

    def call(model, tools, *flags):
        write("s.yaml", {"tools": tools, "cases": [{"question": "Go.", "expect": "find"}]})
        settings = model.model_dump(exclude_defaults=True)
        return cli("run", write("e.yaml", {"suites": ["s.yaml"], "models": [settings]}), *flags)

    return call


@pytest.fixture
def notices(run):
    def call(model, tools, *flags):
        found = run(model, tools, "--dry-run", "--json", *flags).json["notices"]
        return {(notice["code"], notice["variant"]): notice["message"] for notice in found}

    return call


@pytest.mark.parametrize("route", ["direct", "chat", "responses", "anthropic"])
def test_the_schema_arrives_untouched_and_never_strict(route, server, model, run):
    written = tool({"day": DATE, "n": {"enum": [1, 2]}, "any": {}}, additionalProperties=False)
    outcome = run(model(route), [written])
    [request] = server.requests
    [sent] = request.body["tools"]
    assert request.tools == [written]
    assert sent.get("function", sent).get("strict") is (None if route == "anthropic" else False)
    assert request.body["temperature"] == 0
    assert request.body.get("max_tokens", request.body.get("max_output_tokens")) <= 16_384
    assert "as written" not in outcome.out + outcome.err


def test_geminis_changes_are_named_before_any_request(server, model, notices):
    variants = ["-v", "original", "-v", "no-formats", "-v", "untyped"]
    found = notices(model("gemini", params=WARM), [tool({"day": DATE})], *variants)
    assert "removes `format` (find.day)" in found.pop(("schema_altered", "original"))
    assert 'adds `type: "object"` (find.day)' in found.pop(("schema_altered", "untyped"))
    assert '"original" and "no-formats"' in found.pop(("identical_variants", "no-formats"))
    assert (found, server.requests) == ({}, [])


def test_an_equivalent_form_of_a_schema_is_no_change(server, model, run):
    properties = {
        "where": {"$ref": "#/$defs/Place", "description": "Where to."},
        "note": {"anyOf": [STRING, {"type": "null"}]},
        "format": {"type": ["string", "null"]},
    }
    tools = [tool(properties, **{"$defs": {"Place": STRING}}), tool({}, "ping", required=[])]
    assert run(model("gemini", params=WARM), tools, "--dry-run", "--json").json["notices"] == []
    run(model("gemini", params=WARM), tools)
    sent = server.requests[0].tools[0]["parameters"]["properties"]
    assert sent["where"] == STRING | {"description": "Where to."}


@pytest.mark.parametrize("together", [True, False])
def test_a_tool_is_previewed_with_the_tools_that_it_is_sent_with(
    together, server, model, cli, write
):
    pinned = tool({"kind": STRING | {"const": "train"}})
    wordy = tool({"city": STRING | {"enum": [f"city-{n}" for n in range(400)]}}, "wordy")
    cases = [
        {"question": "A", "expect": "find", "tools": [pinned, wordy] if together else [pinned]},
        {"question": "B", "expect": "wordy", "tools": [wordy]},
    ]
    flags = ["-m", model("gemini", params=WARM).model, "--api-base", server.root]
    outcome = cli("run", write("s.json", {"cases": cases}), *flags)
    [request] = [request for request in server.requests if request.question == "A"]
    lost = "train" not in str(request.tools[0])
    assert lost == ("find.kind" in outcome.err)
    assert lost or not together  # some versions of litellm drop `const` from every request


def test_a_parameter_that_litellm_deletes_is_named(model, notices):
    found = notices(model("groq"), [tool({"cache_control": STRING})])
    assert "removes a parameter (find.cache_control)" in found["schema_altered", "original"]


def test_a_tool_that_cannot_be_translated_is_singled_out(model, notices):
    found = notices(model("gemini", params=WARM), [tool({"a": STRING}), tool({"a": True}, "odd")])
    assert "cannot translate odd for" in found["schema_refused", "original"]


def test_what_ollama_drops_and_cuts_is_warned_of(model, notices):
    small = model("ollama", params={"num_ctx": 32})
    found = notices(small, [tool({"day": DATE})], "-v", "original", "-v", "no-formats")
    assert "Ollama removes `format`" in found["schema_altered", "original"]
    assert "num_ctx" in found["context", "original"]
    assert ("identical_variants", "no-formats") in found


def test_ollama_is_sent_nothing_but_the_call(server, model, run, monkeypatch, litellm):
    posts = []
    monkeypatch.setattr(litellm.module_level_client, "post", lambda **to: posts.append(to))
    run(model("ollama", model="ollama_chat/unlisted:1b"), [tool({})])
    assert (posts, len(server.requests[0].tools)) == ([], 1)


def test_a_preview_that_fails_as_a_whole_is_not_kept(model, notices, monkeypatch, litellm):
    notices(model("gemini", params=WARM), [tool({})])
    with monkeypatch.context() as patch:
        patch.setattr(litellm.utils, "return_raw_request", lambda *a: {"error": "expired"})
        assert list(notices(model("gemini", params=WARM), [tool({"day": DATE})])) == [
            ("no_preview", None)
        ]
    assert list(notices(model("gemini", params=WARM), [tool({"day": DATE})])) == [
        ("schema_altered", "original")
    ]


def test_tools_that_cases_bring_are_previewed_in_batches(model, cli, write, monkeypatch, litellm):
    utils, runs = litellm.utils, []
    real = utils.return_raw_request
    monkeypatch.setattr(utils, "return_raw_request", lambda *a: runs.append(1) or real(*a))
    cases = [
        {"question": f"Go {n}.", "expect": "find", "tools": [tool({f"p{n}": DATE})]}
        for n in range(300)
    ]
    gemini = model("gemini", params=WARM)
    flags = ["-m", gemini.model, "--api-base", gemini.api_base, "--dry-run", "--json"]
    found = cli("run", write("s.json", {"cases": cases}), *flags).json["notices"]
    [notice] = [notice for notice in found if notice["code"] == "schema_altered"]
    assert "find.p0, find.p1 and 298 more" in notice["message"]
    assert len(runs) < 10


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("chat", {"model": "openai/gpt-5"}),
        ("anthropic", {"params": {"reasoning_effort": "low"}}),
    ],
)
def test_temperature_is_left_out_where_it_is_not_taken(route, fields, server, model, run):
    outcome = run(model(route, **fields), [tool({})])
    assert "temperature" not in server.requests[0].body
    assert "does not accept temperature 0" in outcome.err


@pytest.mark.parametrize("route", ["gemini", "direct"])
@pytest.mark.parametrize(
    ("name", "params", "at_zero"),
    [
        ("gemini-3.5-flash", {}, False),
        ("gemini-3.5-flash", {"temperature": 0}, True),
        ("gemini-2.5-flash", {}, True),
    ],
)
def test_gemini_3_keeps_its_default_temperature(route, name, params, at_zero, server, model, run):
    outcome = run(model(route, model=f"{route}/{name}", params=params), [tool({})])
    body = server.requests[0].body
    assert (body.get("generationConfig", body).get("temperature") == 0) == at_zero
    assert ("default temperature" in " ".join(outcome.err.split())) != at_zero


@pytest.mark.parametrize("route", ["direct", "chat", "responses", "anthropic"])
def test_strict_reaches_a_provider_that_has_it(route, server, model, run):
    server.script = lambda request: calls(("find", {"day": "2026-01-01"}))
    outcome = run(model(route), [tool({"day": DATE})], "-v", "strict", "--min-pass", 1)
    [sent] = server.requests[0].body["tools"]
    assert (outcome.code, sent.get("function", sent)["strict"]) == (0, True)
    [seen] = server.requests[0].tools
    assert (seen["description"], seen["parameters"]["additionalProperties"]) == ("Find it.", False)


@pytest.mark.parametrize("route", ["gemini", "ollama"])
def test_strict_is_refused_where_it_would_not_arrive(route, server, model, run):
    outcome = run(model(route), [tool({"day": DATE})], "-v", "original", "-v", "strict")
    assert (outcome.code, server.requests) == (2, [])
    assert "`strict: true` cannot be sent" in outcome.err


@pytest.mark.parametrize(
    ("route", "name", "named"),
    [
        ("chat", "openai/gpt-4o-mini", "in find, tags is an array without `items`, which OpenAI"),
        ("direct", "direct/gpt-4o-mini", "in find, tags is an array without `items`, which OpenAI"),
        (
            "anthropic",
            "anthropic/claude-haiku-4-5",
            "in find, filter[name] is a name that Anthropic",
        ),
        ("direct", "direct/qwen", None),
    ],
)
def test_a_tool_that_the_provider_refuses_is_named_as_lint_names_it(
    route, name, named, server, model, notices
):
    tools = [tool({"tags": {"type": "array"}, "filter[name]": STRING})]
    message = notices(model(route, model=name), tools).get(("schema_refused", "original"))
    assert server.requests == []
    if named is None:
        assert message is None
    else:
        assert named in message
        assert message.count("in find") == 1
        linted = [finding.message for finding in whichtool.lint_source("s.yaml")]
        assert any(named.removeprefix("in find, ") in text for text in linted)


@pytest.mark.parametrize(("name", "signed"), [("gemini-3.5-flash", True), ("qwen", False)])
def test_a_written_call_has_a_thought_signature_for_gemini_3(name, signed, server, model, ask):
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    own = call | {"extra_content": {"google": {"thought_signature": "real"}}}
    turns = [{"role": "assistant", "tool_calls": made} for made in ([call, call], [own])]
    ask(model(model=f"direct/{name}"), Request(tuple(turns), ()))
    placeholder = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    first = call | {"extra_content": placeholder} if signed else call
    sent = server.requests[0].body["messages"]
    assert [turn["tool_calls"] for turn in sent] == [[first, call], [own]]


def test_a_dropped_parameter_is_named_and_not_recorded_as_sent(server, model, run):
    params = {"seed": 1, "top_p": 0.5, "max_tokens": None}
    shown = run(model("responses", name="m", params=params), [tool({})], "--dry-run", "--json").json
    assert [notice["code"] for notice in shown["notices"]] == ["dropped_param"]
    sent = {"params": {"temperature": 0, "top_p": 0.5}, "endpoint": f"{server.url}/responses"}
    assert shown["sent"]["m"].items() >= sent.items()


@pytest.mark.parametrize(
    ("route", "fields", "message"),
    [
        ("ollama", {"model": "ollama/x"}, "Use ollama_chat/x"),
        ("chat", {"model": "perplexity/sonar"}, "cannot send tools"),
        ("chat", {"model": "antropic/x"}, 'Did you mean "anthropic"?'),
        ("chat", {"model": "openai/gpt-5", "params": {"temperature": 0}}, "temperature=0"),
        ("anthropic", {"params": {"seed": 1}}, "seed"),
        ("direct", {"params": {"temprature": 0}}, 'Did you mean "temperature"?'),
        ("direct", {"params": {"drop_params": True}}, "set by whichtool"),
        ("direct", {"api_base": None}, "--api-base"),
        ("direct", {"api_key_env": "UNSET_KEY"}, "UNSET_KEY is not set"),
    ],
)
def test_bad_settings_are_refused_before_any_request(route, fields, message, server, model, run):
    outcome = run(model(route, **fields), [tool({})])
    assert (outcome.code, server.requests) == (2, [])
    assert message in " ".join(outcome.err.split())


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "groq"])
def test_a_providers_key_must_be_there_and_is_stripped(provider, monkeypatch):
    variable, hosted = f"{provider.upper()}_API_KEY", Model(model=f"{provider}/x")
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    with pytest.raises(SetupError, match=variable):
        key_for(hosted, provider)
    monkeypatch.setenv(variable, "")
    with pytest.raises(SetupError, match=variable):
        key_for(hosted, provider)
    monkeypatch.setenv(variable, "sk-1\n")
    assert key_for(hosted, provider) == "sk-1"


@pytest.mark.parametrize(("tokens", "warned"), [(9, True), (500, False)])
def test_a_prompt_too_short_for_the_tools_is_warned_of(tokens, warned, server, model, run):
    server.script = lambda request: prose("Gladly.", prompt_tokens=tokens)
    outcome = run(model(), [tool({"day": DATE, "origin": STRING})])
    assert ("ignored the tools" in " ".join(outcome.err.split())) == warned


def test_a_retired_model_is_warned_of(model, notices):
    found = notices(model("chat", model="openai/gpt-5-chat-latest"), [tool({})])
    assert "2026-07-23" in found["retired", None]
