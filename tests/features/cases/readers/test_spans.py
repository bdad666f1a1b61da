"""Spans that lack a part. They are those of tests/samples/logs, with attributes taken away."""

import json
from pathlib import Path

import pytest

import whichtool

SAMPLES = Path(__file__).parents[3] / "samples/logs"


def model_spans(name):
    text = (SAMPLES / name).read_text()
    if name.endswith(".txt"):
        return json.loads("[" + text.replace("\n}\n{", "\n},\n{") + "]")
    scopes = json.loads(text)["resourceSpans"][0]["scopeSpans"]
    spans = (span for scope in scopes for span in scope["spans"])
    return [span for span in spans if "llm.input_messages" in str(span)]


def cut(span, *lost):
    """As the SDK leaves it: OTLP counts what was dropped, and a console export is just full."""
    given = span["attributes"]
    if isinstance(given, list):
        kept = [attribute for attribute in given if not attribute["key"].startswith(lost)]
        return span | {"attributes": kept, "droppedAttributesCount": len(given) - len(kept)}
    kept = {key: value for key, value in given.items() if not key.startswith(lost)}
    return span | {"attributes": kept | {f"app.{n}": n for n in range(128 - len(kept))}}


@pytest.fixture
def load(cli, write):
    def run(spans, *flags):
        log = write("spans.jsonl", "\n".join(map(json.dumps, spans)))
        return cli("import", log, "--out", "s.yaml", "--force", *flags)

    return run


@pytest.mark.parametrize(
    "name", ["openai.console.txt", "anthropic.otlp.jsonl", "responses.otlp.jsonl"]
)
@pytest.mark.parametrize(
    "lost",
    [
        ("llm.output_messages.0.message.tool_calls.1", "llm.output_messages.1", "llm.token"),
        ("llm.output_messages", "llm.input_messages.3", "llm.input_messages.4"),
        ("llm.output_messages", "llm.input_messages", "llm.tools.1"),
    ],
)
def test_a_cut_span_gives_the_case_that_the_whole_one_does(name, lost, load):
    spans = model_spans(f"openinference-{name}")
    assert "Wrote 5 cases" in load(spans).out
    whole = whichtool.load_suite("s.yaml")
    assert load(cut(span, *lost) for span in spans).code == 0
    found = whichtool.load_suite("s.yaml")
    assert (found.tools, found.cases) == (whole.tools, whole.cases)


@pytest.mark.parametrize(
    ("name", "lost"),
    [("openai.console.txt", "input.value"), ("langchain.otlp.jsonl", "llm.tools.1")],
)
def test_a_cut_span_without_the_providers_request_is_left_out(name, lost, load):
    first, *rest = model_spans(f"openinference-{name}")
    done = load([cut(first, lost), *rest], "--json").json
    assert (done["count"], done["left_out"]) == (4, 1)
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in done["skipped"][0]


def test_a_span_without_output_is_not_a_whole_conversation(load):
    first, *_, last = model_spans("openinference-openai.console.txt")
    lost = ("llm.output_messages", "llm.input_messages.5")
    last["attributes"] = {k: v for k, v in last["attributes"].items() if not k.startswith(lost)}
    done = load([first, last], "--json").json
    assert done["count"] == 1
    assert done["skipped"] == ["spans.jsonl:2: left out: its response was not recorded."]


def test_a_gen_ai_span_that_shows_a_named_tool_choice_is_left_out(load):
    span = model_spans("otel-openai.console.txt")[0]
    span["attributes"]["gen_ai.request.tool_choice"] = '{"type": "tool", "name": "find_trains"}'
    assert "did not let the model choose" in load([span]).err
