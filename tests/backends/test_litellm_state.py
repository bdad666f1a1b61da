"""A run inside a program that uses litellm itself."""

import gc
import logging
import os
import warnings

import pytest

import whichtool
from scripted import calls
from whichtool.backends.litellm.state import using_litellm

SUITE = {"tools": [{"name": "find"}], "cases": [{"question": "Go.", "expect": "find"}]}


@pytest.fixture
def litellm(monkeypatch):
    """litellm as a program has set it up."""
    with using_litellm() as module:
        pass
    for name in ("drop_params", "modify_params"):
        monkeypatch.setattr(module, name, True)
    monkeypatch.setattr(module, "cache", module.Cache())
    return module


def state(litellm):
    names = ("drop_params", "modify_params", "suppress_debug_info", "in_memory_llm_clients_cache")
    return (
        [getattr(litellm, name) for name in names],
        [list(litellm.input_callback), list(litellm.custom_provider_map)],
        [name for name in litellm.model_cost if name.startswith("ollama_chat/")],
        [name for name in os.environ if name.startswith("LITELLM_")],
        [entry for entry in warnings.filters if "Pydantic serializer" in str(entry)],
        logging.getLogger("LiteLLM").level,
        gc.get_freeze_count(),
    )


@pytest.mark.parametrize("route", ["chat", "responses", "anthropic", "ollama"])
def test_a_run_leaves_litellm_as_it_was_and_bypasses_its_cache(
    route, litellm, server, model, write
):
    server.script = lambda request: calls(("find", {}))
    settings = model(route).model_dump(exclude_defaults=True)
    write("s.yaml", SUITE)
    path = write("e.yaml", {"suites": ["s.yaml"], "models": [settings], "repeats": 2})
    before = state(litellm)
    assert whichtool.run(path).column("passed") == [True, True]
    assert state(litellm) == before
    assert (len(server.requests), litellm.cache.cache.cache_dict) == (2, {})


def test_the_settings_hold_until_the_last_of_overlapping_uses_ends(litellm):
    first, second = using_litellm(), using_litellm()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert litellm.drop_params is False
    assert litellm.drop_params is True
