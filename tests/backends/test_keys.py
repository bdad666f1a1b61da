"""Which key goes where, and that none comes back."""

import pytest

from scripted import calls, http
from whichtool.backends.validation import model_faults
from whichtool.store.cache import cache_folder
from whichtool.types.settings import Model
from whichtool.util.redaction import placeholder

KEY = "sk-test/0123456789abcdef"
FORMATS = ["direct", "chat", "responses", "anthropic", "gemini", "ollama", "groq"]


@pytest.mark.parametrize("route", FORMATS)
def test_a_custom_endpoint_gets_only_its_named_key(route, server, model, ask, monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "GROQ", "OLLAMA"):
        monkeypatch.setenv(f"{name}_API_KEY", "sk-not-for-this-server")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "sk-not-for-this-server")
    monkeypatch.setenv("MINE", f"{KEY}\n")
    ask.many([model(route), model(route, api_key_env="MINE")], ["without", "with"])
    sent = {request.question: repr(request) for request in server.requests}
    assert "not-for-this" not in sent["without"] + sent["with"]
    assert (KEY in sent["without"], KEY in sent["with"]) == (False, True)


@pytest.mark.parametrize("route", ["direct", "chat", "anthropic", "gemini"])
def test_an_echoed_key_goes_no_further(route, server, model, ask, monkeypatch, caplog, capfd):
    monkeypatch.setenv("MINE", KEY)
    answers = {
        "reply": calls(("f", {"key": KEY}), text=KEY),
        "error": http(400, f"Bad {KEY}"),
        "cut": http(400, "x" * 385 + KEY),
        "page": http(200, f"<html>{KEY}"),
    }
    server.script = lambda request: answers[request.question]
    outcomes = ask.many(model(route, api_key_env="MINE"), list(answers), retries=0)
    stored = b"".join(path.read_bytes() for path in cache_folder().iterdir())
    assert outcomes[0].text == placeholder(KEY)
    assert KEY[:10] not in repr([outcomes, stored, caplog.text, capfd.readouterr()])


def test_a_stand_in_key_is_not_cut_out_of_replies(server, model, ask, monkeypatch):
    monkeypatch.setenv("MINE", "EMPTY")
    server.script = lambda request: calls(("f", {"state": "EMPTY"}))
    assert "EMPTY" in ask(model(api_key_env="MINE")).calls[0].arguments


def test_a_redirect_is_not_followed(server, model, ask):
    elsewhere = f"{server.root}/moved/chat/completions"
    server.script = lambda request: http(307, headers={"Location": elsewhere})
    assert "HTTP 307" in str(ask(model()))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"params": {"api_key": KEY}},
        {"params": {"aws_secret_access_key": KEY}},
        {"params": {"extra_headers": {"Authorization": KEY}}},
        {"params": {"extra_headers": {"X-Gate": f"Bearer {KEY}"}}},
        {"api_base": "http://me:0123456789@localhost/v1"},
        {"api_base": "http://localhost/v1?api-key=0123456789"},
        {"api_key_env": KEY},
    ],
)
def test_credentials_in_settings_are_refused_unquoted(fields):
    [fault] = model_faults(Model(model="openai/x", **fields))
    assert "api_key_env" in fault
    assert "0123456789" not in fault
