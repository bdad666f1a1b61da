"""Spans by the conventions of OpenTelemetry GenAI and OpenInference, as requests and responses."""

from collections.abc import Iterator
from typing import Any

from whichtool.features.cases.readers.found import Unusable
from whichtool.types.base import Json
from whichtool.wire.untyped import find, first, mapping, parse_json, sequence

# Other spans, such as an agent's, repeat the messages of the model's spans inside them.
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_HIDDEN = "__REDACTED__"
_USUAL_LIMIT = 128
_CUT = (
    "its span reached OpenTelemetry's limit on attributes, so messages, tools or calls may be "
    "missing. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT where it is recorded."
)


def is_trace(record: Any) -> bool:
    keys = mapping(record).keys()
    is_span = "attributes" in keys and keys & {"context", "traceId", "trace_id", "spanId"}
    return bool(is_span or keys & {"resourceSpans", "resource_spans", "batches"})


def model_calls(record: Json) -> Iterator[Json | Unusable | None]:
    """A log's line for each span of a model, or why it has none. None for lack of messages."""
    for span in _spans(record):
        attributes: Json = {}
        for holder in (*map(mapping, sequence(span.get("events"))), span):
            attributes |= _attributes(holder.get("attributes"))
        kind = attributes.get("openinference.span.kind")
        if kind not in ("LLM", None):
            continue
        inference = _nested({k: v for k, v in attributes.items() if k.split(".")[0] == "llm"})
        llm = mapping(inference.get("llm"))
        line = _from_openinference(llm)
        operation = attributes.get("gen_ai.operation.name")
        if not line and operation in (*_MODEL_OPERATIONS, None):
            line = _from_gen_ai(attributes)
        of_model = line or kind or operation in _MODEL_OPERATIONS
        status = mapping(span.get("status"))
        if line and str(status.get("code", status.get("status_code"))).endswith(("2", "ERROR")):
            yield {"error": find([status], str, "message", "description") or "the span failed"}
        elif (of_model or llm) and _is_cut(span):
            yield _from_bodies(attributes, llm) or Unusable(_CUT)
        elif of_model:
            yield line


def _is_cut(span: Json) -> bool:
    """An SDK's console export does not say what it dropped, so a full span counts as cut."""
    for key in ("droppedAttributesCount", "dropped_attributes_count"):
        if key in span:
            return bool(_data(span[key]))
    return len(mapping(span.get("attributes"))) == _USUAL_LIMIT


def _from_bodies(attributes: Json, llm: Json) -> Json | None:
    """OpenInference also keeps a provider's whole request and response, in one attribute each."""
    request, response = (mapping(_data(attributes.get(f"{k}.value"))) for k in ("input", "output"))
    has_tools = "tools" not in llm or request.keys() & {"tools", "functions"}
    if "model" in request and has_tools and response.keys() & {"choices", "output", "content"}:
        return {"request": request, "response": response}
    return None


def _spans(record: Json) -> list[Json]:
    if "attributes" in record:
        return [record]
    level = [record]
    for keys in (
        ("resourceSpans", "resource_spans", "batches"),
        ("scopeSpans", "scope_spans"),
        ("spans",),
    ):
        level = [mapping(each) for outer in level for each in find([outer], list, *keys) or ()]
    return level


def _attributes(given: Any) -> Json:
    """OTLP lists keys beside typed values. An SDK's export has a plain mapping."""
    if not isinstance(given, list):
        return mapping(given)
    return {str(each.get("key")): _value(each.get("value")) for each in map(mapping, given)}


def _value(typed: Any) -> Any:
    kind, value = next(iter(mapping(typed).items()), ("", None))
    if kind.startswith("array"):
        return [_value(each) for each in sequence(mapping(value).get("values"))]
    if kind.startswith("kvlist"):
        return _attributes(sequence(mapping(value).get("values")))
    return _data(value) if kind.startswith("int") else value


def _data(value: Any) -> Any:
    """A value may be structured, or JSON text."""
    parsed = parse_json(value) if isinstance(value, str) else None
    return value if parsed is None else parsed


def _from_gen_ai(attributes: Json) -> Json | None:
    messages = _data(attributes.get("gen_ai.input.messages"))
    if messages is None:
        return None
    system = _data(attributes.get("gen_ai.system_instructions"))
    tools = _data(attributes.get("gen_ai.tool.definitions"))
    output = _data(attributes.get("gen_ai.output.messages"))
    prompt = {"role": "system", "parts" if isinstance(system, list) else "content": system}
    if any(isinstance(each, str) for each in (messages, tools, output)):
        return {"error": "an attribute is not JSON. The exporter may have cut it short"}
    request = {"messages": [prompt, *sequence(messages)], "tools": tools}
    # The conventions have no attribute for it, so an instrumentation names its own.
    choices = (value for key, value in attributes.items() if key.endswith(".tool_choice"))
    request["tool_choice"] = _data(next(choices, None))
    return {"request": request, "response": sequence(output)[:1]}


def _nested(value: Any) -> Any:
    """`a.0.b` as `{"a": {"0": {"b": ...}}}`."""
    if isinstance(value, list):
        return {str(index): _nested(each) for index, each in enumerate(value)}
    if not isinstance(value, dict):
        return value
    tree: Json = {}
    for key, each in value.items():
        *path, last = key.split(".")
        node = tree
        for step in path:
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        node[last] = each if last in ("arguments", "json_schema") else _nested(each)
    return tree


def _listed(numbered: Any, key: str) -> list[Json]:
    steps = sorted(filter(str.isdecimal, mapping(numbered)), key=int)
    return [found for step in steps if (found := mapping(mapping(numbered[step]).get(key)))]


def _from_openinference(llm: Json) -> Json | None:
    messages = list(map(_message, _listed(llm.get("input_messages"), "message")))
    if not messages or any(_HIDDEN in str(message["content"]) for message in messages):
        return None
    output = list(map(_message, _listed(llm.get("output_messages"), "message")))
    settings = mapping(_data(llm.get("invocation_parameters")))
    tools = [_data(tool.get("json_schema")) for tool in _listed(llm.get("tools"), "tool")]
    request = settings | {"messages": messages} | ({"tools": tools} if tools else {})
    if output and settings.get("n", 1) == 1:  # the items of one reply, and not several choices
        parts = {key: [x for m in output for x in m[key]] for key in ("content", "tool_calls")}
        output = [{"role": "assistant", "finish_reason": llm.get("finish_reason"), **parts}]
    return {"request": request, "response": [first(output)] if output else []}


def _message(message: Json) -> Json:
    parts = _listed(message.get("contents"), "message_content")
    parts = [part for part in parts if part.get("type") != "tool_use"]  # also under `tool_calls`
    if message.get("content") is not None:
        parts = [{"type": "text", "text": message["content"]}]
    calls = _listed(message.get("tool_calls"), "tool_call")
    if name := message.get("function_call_name"):
        calls = [{"name": name, "arguments": message.get("function_call_arguments_json")}]
    return {
        "role": "tool" if message.get("tool_call_id") else message.get("role"),
        "content": parts or ("" if message.get("tool_call_id") else []),
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
    }
