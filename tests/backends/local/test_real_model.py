"""The real command on the real model. Its exact words vary by machine, so none is asserted."""

from pathlib import Path

import pytest

from whichtool.engine.results import open_run

pytestmark = pytest.mark.model

SUITE = Path(__file__).with_name("weather.yaml")


def test_it_calls_the_right_tools_and_a_long_prompt_fails_only_its_own_trial(cli, write):
    long = f"  - {{id: long, question: {'word ' * 33_000}, expect: {{tool: set_timer}}}}\n"
    suite = write("weather.yaml", SUITE.read_text() + long)
    outcome = cli("run", suite, "-m", "local/granite-350m", "--no-cache", "--out", "run")
    assert outcome.code == 3, outcome.err
    results = {result.trial.case_id: result for result in open_run(Path("run")).results}
    assert "context window is 32,768" in results.pop("long").trial.error
    assert len(results) == 2
    for result in results.values():
        (reply,) = result.trial.replies
        assert result.score.name_ok, reply
        assert result.score.valid, reply
        assert reply.model_version.startswith("granite-350m-bd8a1497")
        assert reply.prompt_tokens > reply.completion_tokens > 0
