"""Traces as their stores export them. The spans are those of tests/samples/logs, in other forms."""

import json
from functools import partial
from pathlib import Path

import pytest

import whichtool
from whichtool.features.cases.readers import base, logs
from whichtool.util import records

SAMPLES = Path(__file__).parents[3] / "samples/logs"
TOOL = {"name": "water", "parameters": {"type": "object", "properties": {"bed": {}}}}
ASKED = [{"role": "user", "content": "Water bed 3."}]
CALL = {"id": "c", "type": "function", "function": {"name": "water", "arguments": '{"bed": 3}'}}
CALLED = {"role": "assistant", "tool_calls": [CALL]}
SAID = {"role": "assistant", "content": "One moment."}


def plain(typed):
    ((kind, value),) = typed.items()
    return [plain(item) for item in value.get("values", ())] if kind == "arrayValue" else value


def spans_of(name):
    """Each span's trace and attributes."""
    scopes = json.loads((SAMPLES / name).read_text())["resourceSpans"][0]["scopeSpans"]
    return [
        (span["traceId"], {pair["key"]: plain(pair["value"]) for pair in span["attributes"]})
        for scope in scopes
        for span in scope["spans"]
    ]


def nested(attributes):
    tree = {}
    for name, value in attributes.items():
        *path, last = name.split(".")
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        node[last] = value
    return tree


def pairs(attributes):
    return [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]


STORES = {
    "Jaeger": lambda spans: {
        "data": [{"spans": [{"traceID": trace, "tags": pairs(found)} for trace, found in spans]}]
    },
    "Zipkin": lambda spans: [[{"traceId": trace, "tags": found} for trace, found in spans]],
    "Elasticsearch": lambda spans: {
        "hits": {"hits": [{"_source": {"attributes": nested(found)}} for _, found in spans]}
    },
    "a table": lambda spans: [
        {f"attributes.{key}": value for key, value in found.items()} for _, found in spans
    ],
    "JSON text": lambda spans: {
        "events": [{"message": json.dumps({"attributes": found})} for _, found in spans]
    },
    "by id": lambda spans: {"spans": {f"s{n}": found for n, (_, found) in enumerate(spans)}},
}


@pytest.fixture
def load(cli, write):
    def run(data, indent=None):
        log = write("trace.json", json.dumps(data, indent=indent))
        done = cli("import", log, "--out", "s.yaml", "--force", "--json")
        assert done.code == 0, done.err
        return whichtool.load_suite("s.yaml"), done.json

    return run


def contents(suite):
    return suite.tools, [case.model_copy(update={"line": None}) for case in suite.cases]


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("name", ["openllmetry-numbered", "vercel-ai", "openinference-responses"])
def test_spans_give_the_same_cases_from_every_store(name, store, load):
    whole, _ = load(json.loads((SAMPLES / f"{name}.otlp.jsonl").read_text()))
    found, summary = load(STORES[store](spans_of(f"{name}.otlp.jsonl")))
    assert (contents(found), summary["count"], summary["left_out"]) == (contents(whole), 5, 0)


@pytest.mark.parametrize("name", ["openai", "responses", "langchain"])
def test_langfuse_observations_give_the_same_cases_as_their_spans(name, load):
    sample = f"langfuse-{name}.otlp.jsonl"
    whole, _ = load(json.loads((SAMPLES / sample).read_text()))
    observations = [
        {key: found.get(f"langfuse.observation.{key}") for key in ("input", "output")}
        | {"traceId": trace, "type": found["langfuse.observation.type"].upper()}
        for trace, found in spans_of(sample)
    ]
    trace = {"input": {"messages": ASKED}, "output": SAID, "observations": observations}
    found, summary = load(trace)
    assert (contents(found), summary["left_out"]) == (contents(whole), 0)


@pytest.mark.parametrize("indent", [None, 2])
def test_one_object_that_is_too_long_to_parse_is_read_in_parts(indent, load, monkeypatch):
    export = {"total": 12345} | STORES["Jaeger"](spans_of("vercel-ai.otlp.jsonl")) | {"meta": {}}
    whole, _ = load(export)
    monkeypatch.setattr(records, "_CHUNK", 100)
    for module in (base, logs):
        monkeypatch.setattr(module, "read_records", partial(records.read_records, limit=6000))
    found, summary = load(export, indent)
    assert (contents(found), summary["left_out"]) == (contents(whole), 0)


def generation(output, sent=None, **fields):
    sent = json.dumps(sent or {"messages": ASKED, "tools": [TOOL]})
    return {"type": "GENERATION", "model": "m", "input": sent, "output": output} | fields


def gen_ai(*output, **attributes):
    found = {"input.messages": ASKED, "output.messages": output, "tool.definitions": [TOOL]}
    found = {f"gen_ai.{key}": json.dumps(value) for key, value in (found | attributes).items()}
    return {"attributes": found}


@pytest.mark.parametrize(
    "record",
    [
        generation(json.dumps(CALLED)),
        generation(SAID | {"additional_kwargs": {"tool_calls": [CALL]}}),
        generation(CALLED, [*ASKED, {"role": "tool", "content": TOOL}]),
        generation(
            [{"toolCallId": "c", "toolName": "water", "input": '{"bed": 3}'}],
            ASKED,
            metadata=json.dumps({"tools": [json.dumps(TOOL)]}),
            modelParameters={"system": "openai.responses", "toolChoice": '{"type":"auto"}'},
        ),
        generation(
            {"content": {"parts": [{"function_call": {"name": "water", "args": {"bed": 3}}}]}},
            {"contents": [{"parts": [{"text": "Water bed 3."}]}], "config": {"tools": [TOOL]}},
        ),
        gen_ai(SAID, CALLED),
        {
            "run_type": "chain",
            "inputs": {"messages": ASKED, "tools": [TOOL]},
            "outputs": {"messages": [*ASKED, CALLED]},
        },
        {"page": {"rows": [{"request": {"messages": ASKED, "tools": [TOOL]}, "response": CALLED}]}},
    ],
)
def test_the_question_and_the_call_are_read(record, load):
    suite, _ = load([record])
    (case,) = suite.cases
    assert (case.system, case.question) == ("", "Water bed 3.")
    assert [(call.tool, call.args) for call in case.expect[0]] == [("water", {"bed": 3})]


PRINTED = "[ResponseFunctionToolCall(arguments='{}', name='water')]"


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (gen_ai(SAID | {"content": PRINTED}), "object converted to text"),
        (gen_ai(SAID | {"content": json.dumps(CALLED)}), "object converted to text"),
        (gen_ai(SAID, **{"response.finish_reasons": ["length"]}), "truncated"),
        (gen_ai(SAID, **{"response.finish_reasons": ["tool-calls"]}), "not logged"),
        (gen_ai(SAID, **{"request.previous_response.id": "r"}), "stored by the provider"),
        (gen_ai(SAID) | {"status_code": "ERROR"}, "no reply"),
        (generation("One moment."), "only the text"),
        (generation(None), "not recorded"),
        (generation(SAID, level="ERROR"), "no reply"),
        (generation(SAID, toolCallNames=["water"]), "not logged"),
        (generation(SAID | {"extra": {"functionCalls": [CALL]}}), "does not read"),
        (generation(SAID, {"args": ["Water."]}), "no list of messages"),
        (generation(SAID, input='{"messages": [{"ro'), "truncated"),
        (generation(SAID, input="[HumanMessage(content='Water.')]"), "request converted to text"),
        (
            generation(SAID, [{"role": "user", "content": json.dumps(ASKED)}]),
            "request converted to text",
        ),
    ],
)
def test_what_is_not_certain_is_left_out_with_its_cause(record, cause, load):
    suite, summary = load([generation(CALLED), record])
    assert (len(suite.cases), summary["left_out"]) == (1, 1)
    assert cause in summary["skipped"][0]


def test_a_trace_that_opens_with_a_comment_is_still_a_trace(write):
    sample = SAMPLES / "vercel-ai.otlp.jsonl"
    write(
        "trace.json",
        f"// Exported on Monday.\n{json.dumps(json.loads(sample.read_text()), indent=2)}",
    )
    whichtool.import_source(sample, "clean.yaml")
    whichtool.import_source("trace.json", "commented.yaml")
    clean, commented = (
        whichtool.load_suite(name).cases for name in ("clean.yaml", "commented.yaml")
    )
    assert [case.fingerprint() for case in commented] == [case.fingerprint() for case in clean]
