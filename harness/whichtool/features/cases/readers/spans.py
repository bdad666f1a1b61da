"""Converts OpenTelemetry GenAI and OpenInference spans to the requests and responses of a log."""

from collections.abc import Iterator
from typing import Any

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.types.base import Json
from whichtool.wire.untyped import as_dict, as_list, find, first_dict, parse_json

# Other spans, such as an agent's, repeat the messages of the model's spans inside them.
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_REDACTED = "__REDACTED__"
_DEFAULT_ATTRIBUTE_LIMIT = 128
_TRUNCATED = (
    "its span reached OpenTelemetry's limit on attributes, so messages, tools or calls may be "
    "missing. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT where it is recorded."
)


def is_trace(record: Any) -> bool:
    keys = as_dict(record).keys()
    is_span = "attributes" in keys and keys & {"context", "traceId", "trace_id", "spanId"}
    return bool(is_span or keys & {"resourceSpans", "resource_spans", "batches"})


def model_calls(record: Json) -> Iterator[Json | UnusableEntry | None]:
    """Yield a log entry for each span of a model call, or the reason why it cannot be used.

    None stands for a model call whose messages were not recorded.
    """
    for span in _spans(record):
        attributes = _span_attributes(span)
        kind = attributes.get("openinference.span.kind")
        if kind not in ("LLM", None):
            continue
        flat = {key: value for key, value in attributes.items() if key.split(".")[0] == "llm"}
        llm = as_dict(_unflatten(flat).get("llm"))
        entry = _from_openinference(llm)
        operation = attributes.get("gen_ai.operation.name")
        if not entry and operation in (*_MODEL_OPERATIONS, None):
            entry = _from_gen_ai(attributes)
        is_model_call = entry or kind or operation in _MODEL_OPERATIONS
        if entry and (error := _span_error(span)):
            yield {"error": error}
        elif (is_model_call or llm) and _is_truncated(span):
            yield _from_bodies(attributes, llm) or UnusableEntry(_TRUNCATED)
        elif is_model_call:
            yield entry


def _span_attributes(span: Json) -> Json:
    """Merge the attributes of a span's events with its own, which take precedence."""
    attributes: Json = {}
    for holder in (*map(as_dict, as_list(span.get("events"))), span):
        attributes |= _attributes(holder.get("attributes"))
    return attributes


def _span_error(span: Json) -> str | None:
    status = as_dict(span.get("status"))
    if not str(status.get("code", status.get("status_code"))).endswith(("2", "ERROR")):
        return None
    return find([status], str, "message", "description") or "the span failed"


def _is_truncated(span: Json) -> bool:
    """Whether the span lost attributes to OpenTelemetry's limit.

    An SDK's console export does not say what it dropped, so a span at the limit counts as
    truncated.
    """
    for key in ("droppedAttributesCount", "dropped_attributes_count"):
        if key in span:
            return bool(_parse_attribute(span[key]))
    return len(as_dict(span.get("attributes"))) == _DEFAULT_ATTRIBUTE_LIMIT


def _from_bodies(attributes: Json, llm: Json) -> Json | None:
    """OpenInference also keeps a provider's whole request and response, in one attribute each."""
    request, response = (
        as_dict(_parse_attribute(attributes.get(f"{side}.value"))) for side in ("input", "output")
    )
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
        level = [as_dict(inner) for outer in level for inner in find([outer], list, *keys) or ()]
    return level


def _attributes(attributes: Any) -> Json:
    """Read attributes from OTLP's list of keys and typed values, or from an SDK's mapping."""
    if not isinstance(attributes, list):
        return as_dict(attributes)
    return {
        str(pair.get("key")): _otlp_value(pair.get("value")) for pair in map(as_dict, attributes)
    }


def _otlp_value(typed: Any) -> Any:
    kind, value = next(iter(as_dict(typed).items()), ("", None))
    if kind.startswith("array"):
        return [_otlp_value(item) for item in as_list(as_dict(value).get("values"))]
    if kind.startswith("kvlist"):
        return _attributes(as_list(as_dict(value).get("values")))
    return _parse_attribute(value) if kind.startswith("int") else value


def _parse_attribute(value: Any) -> Any:
    """Parse an attribute that is JSON text. Return any other value as it is."""
    parsed = parse_json(value) if isinstance(value, str) else None
    return value if parsed is None else parsed


def _from_gen_ai(attributes: Json) -> Json | None:
    messages = _parse_attribute(attributes.get("gen_ai.input.messages"))
    if messages is None:
        return None
    system = _parse_attribute(attributes.get("gen_ai.system_instructions"))
    tools = _parse_attribute(attributes.get("gen_ai.tool.definitions"))
    output = _parse_attribute(attributes.get("gen_ai.output.messages"))
    prompt = {"role": "system", "parts" if isinstance(system, list) else "content": system}
    if any(isinstance(attribute, str) for attribute in (messages, tools, output)):
        return {"error": "an attribute is not JSON. The exporter may have cut it short"}
    request = {"messages": [prompt, *as_list(messages)], "tools": tools}
    # The conventions have no attribute for the tool choice, so instrumentations name their own.
    choices = (value for key, value in attributes.items() if key.endswith(".tool_choice"))
    request["tool_choice"] = _parse_attribute(next(choices, None))
    return {"request": request, "response": as_list(output)[:1]}


def _unflatten(value: Any) -> Any:
    """Turn dotted keys such as `a.0.b` into nested mappings: `{"a": {"0": {"b": ...}}}`."""
    if isinstance(value, list):
        return {str(index): _unflatten(item) for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return value
    tree: Json = {}
    for key, item in value.items():
        *path, last = key.split(".")
        node = tree
        for step in path:
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        node[last] = item if last in ("arguments", "json_schema") else _unflatten(item)
    return tree


def _numbered_items(numbered: Any, key: str) -> list[Json]:
    """Turn `{"0": {key: a}, "1": {key: b}}` into `[a, b]`."""
    indexes = sorted(filter(str.isdecimal, as_dict(numbered)), key=int)
    return [item for index in indexes if (item := as_dict(as_dict(numbered[index]).get(key)))]


def _from_openinference(llm: Json) -> Json | None:
    messages = list(map(_message, _numbered_items(llm.get("input_messages"), "message")))
    if not messages or any(_REDACTED in str(message["content"]) for message in messages):
        return None
    output = list(map(_message, _numbered_items(llm.get("output_messages"), "message")))
    settings = as_dict(_parse_attribute(llm.get("invocation_parameters")))
    tools = [
        _parse_attribute(tool.get("json_schema"))
        for tool in _numbered_items(llm.get("tools"), "tool")
    ]
    request = settings | {"messages": messages} | ({"tools": tools} if tools else {})
    if output and settings.get("n", 1) == 1:  # These are parts of one reply, not choices.
        parts = {
            key: [part for message in output for part in message[key]]
            for key in ("content", "tool_calls")
        }
        output = [{"role": "assistant", "finish_reason": llm.get("finish_reason"), **parts}]
    return {"request": request, "response": [first_dict(output)] if output else []}


def _message(message: Json) -> Json:
    parts = _numbered_items(message.get("contents"), "message_content")
    # A `tool_use` part repeats a call that is also under `tool_calls`.
    parts = [part for part in parts if part.get("type") != "tool_use"]
    if message.get("content") is not None:
        parts = [{"type": "text", "text": message["content"]}]
    calls = _numbered_items(message.get("tool_calls"), "tool_call")
    if name := message.get("function_call_name"):
        calls = [{"name": name, "arguments": message.get("function_call_arguments_json")}]
    return {
        "role": "tool" if message.get("tool_call_id") else message.get("role"),
        "content": parts or ("" if message.get("tool_call_id") else []),
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
    }
