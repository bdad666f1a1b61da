"""The reply cache, and asking identical requests once."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from scripted import calls
from whichtool.engine.engine import Engine
from whichtool.loading.experiments import load_experiment
from whichtool.store.cache import Cache, cache_folder
from whichtool.types.settings import Model, Options
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply, Request

A, B = Tool(name="a", description="One."), Tool(name="b")
REQUEST = Request(({"role": "user", "content": "Hi"},), (A, B))


@pytest.fixture
def cache_file():
    cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() / "replies.sqlite"


def test_a_second_run_gets_the_same_reply_free(server, model, ask):
    server.script = lambda request: calls(("a", {"é": 1}), text="Hi")
    first, second = ask(model()), ask(model(name="other", concurrency=2))
    assert second == replace(first, cached=True) != first
    assert (len(server.requests), ask.dispatcher.budget.requests) == (1, 0)


def test_whatever_can_change_a_reply_is_in_the_key(server, model, ask):
    requests = [
        REQUEST,
        replace(REQUEST, repeat=1),
        replace(REQUEST, tools=(B, A)),
        replace(REQUEST, tools=(Tool(name="a", description="Two."), B)),
        replace(REQUEST, messages=({"role": "system", "content": "Hi"},)),
    ]
    ask.many(model(), requests)
    others = [
        model(model="direct/y"),
        model(params={"seed": 1}),
        model(params={"temperature": None}),
        model(api_base=server.root),
    ]
    ask.many(others, [REQUEST] * 4)
    assert len(server.requests) == 9


def test_an_endpoint_set_by_the_environment_is_in_the_key(server, ask, monkeypatch):
    for path in ("/one", "/two", "/one"):
        monkeypatch.setenv("OPENAI_BASE_URL", server.root + path)
        assert ask(Model(model="openai/x")).text
    assert [request.path[:4] for request in server.requests] == ["/one", "/two"]


def test_identical_requests_are_sent_once_with_the_cache_off(server, model, ask, cache_file):
    replies = ask.many(model(), [REQUEST] * 5, cache=False)
    assert [reply.cached for reply in replies] == [False, True, True, True, True]
    assert len(server.requests) == 1
    assert not cache_file.exists()


@pytest.mark.parametrize("fault", ["garbage", "folder", "newer"])
def test_a_broken_cache_loses_nothing(fault, cache_file, caplog):
    if fault == "garbage":
        cache_file.write_bytes(b"not a database" * 100)
    elif fault == "folder":
        cache_file.mkdir()
    else:
        with closing(sqlite3.connect(cache_file)) as database:
            database.execute("PRAGMA user_version = 99")
    with closing(Cache()) as cache:
        cache.put_reply(b"key", Reply(text="Hi"))
        assert cache.get_reply(b"key").text == "Hi"
    assert caplog.text.count("WHICHTOOL_CACHE") == 1
    assert ("newer whichtool" in caplog.text) == (fault == "newer")


def test_a_full_cache_loses_nothing(caplog):
    with closing(Cache()) as cache:
        cache._shared.execute("PRAGMA max_page_count = 5")
        for n in range(50):
            cache.put_reply(bytes([n]), Reply(text="x" * 2000))
        assert all(cache.get_reply(bytes([n])) for n in range(50))
    assert caplog.text.count("is full") == 1


def test_a_damaged_entry_is_asked_again(server, model, ask, cache_file):
    ask(model())
    with closing(sqlite3.connect(cache_file)) as database, database:
        database.execute("UPDATE entries SET value = '[1'")
    assert [ask(model()).cached, ask(model()).cached] == [False, True]


def test_processes_share_the_cache():
    program = (
        "import sys; from whichtool.store.cache import Cache; cache = Cache()\n"
        "for n in range(200): cache.put(f'{sys.argv[1]}{n}'.encode(), 'x')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", program, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with closing(Cache()) as cache:
        assert all(cache.get(f"{name}{n}".encode()) for name in "abc" for n in range(200))


def test_a_version_1_cache_opens(cache_file):
    with closing(sqlite3.connect(cache_file)) as database:
        database.executescript((Path(__file__).parents[1] / "samples/cache-v1.sql").read_text())
    with closing(Cache()) as cache:
        reply = cache.get_reply(b"\x01")
    assert (reply.calls, reply.prompt_tokens) == ((Call("find_trains", "{}"),), 62)


def test_trials_asked_afresh_replace_every_cached_step(server, model, write):
    tools = [{"name": "clock"}, {"name": "find"}]
    cases = [{"question": question, "expect": "find"} for question in "ab"]
    suite = write("s.yaml", {"tools": tools, "allow": {"clock": "noon"}, "cases": cases})
    options = Options(models=[model()])
    experiment = load_experiment(suite, options)
    keys = list(experiment.trial_keys())
    server.script = lambda r: calls(("find" if r.body["messages"][1:] else "clock", {}))
    with Engine(options) as engine:
        engine.run_trials(experiment, keys)
        before = engine.cached_times(experiment, keys, 0)
        engine.invalidate_cached(experiment, keys[:1])
        assert engine.estimate(experiment).cached == 1
        for _ in range(2):
            engine.run_trials(experiment, keys)
        after = engine.cached_times(experiment, keys, 0)
    assert [request.question for request in server.requests[4:]] == ["a", "a"]
    assert [after[key] > before[key] for key in keys] == [True, False]
