"""The real command against a real Ollama, which .ci/ollama starts."""

import json
import os
from pathlib import Path

import pytest

from whichtool.engine.results import open_run

URL = os.environ.get("WHICHTOOL_TEST_OLLAMA")

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not URL, reason="WHICHTOOL_TEST_OLLAMA is not set; run .ci/ollama"),
]


@pytest.mark.parametrize(("prefix", "path"), [("ollama_chat", ""), ("direct", "/v1")])
def test_native_tool_calls_arrive_and_are_scored(cli, root, prefix, path):
    model = ("-m", f"{prefix}/smollm2", "--api-base", URL + path)
    patient = ("--concurrency", 1, "--timeout", 600, "--no-cache")
    outcome = cli(
        "run", root / "tests/backends/local/weather.yaml", *model, *patient, "--out", "run"
    )
    assert outcome.code == 0, outcome.err
    results = open_run(Path("run")).results
    assert len(results) == 2
    for result in results:
        (reply,) = result.trial.replies
        assert result.score.name_ok, reply
        assert isinstance(json.loads(reply.calls[0].arguments), dict)
        assert "<tool_call>" not in reply.text
        assert reply.prompt_tokens > reply.completion_tokens > 0
