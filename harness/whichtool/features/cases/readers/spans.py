"""Reads the model call in an OpenTelemetry span, whichever store exported it.

Each store keeps a span's attributes under its own key and in its own form, so they are recognized
by their names. `_CONVENTIONS` has one function for each way in which libraries record messages.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.features.cases.readers.exchanges import exchange, parse_if_json
from whichtool.types.base import Json
from whichtool.wire.untyped import as_dict, as_list, find, first_dict

_NAMESPACES = ("gen_ai.", "llm.", "ai.", "openinference.", "langfuse.")
_NESTED_NAMES = {
    "gen_ai": {"input", "prompt", "operation"},
    "llm": {"input_messages"},
    "ai": {"operationId"},
    "openinference": {"span"},
}
_COLUMN_PREFIX = re.compile(r"(span[._]?)?(attributes|tags)\.", re.IGNORECASE)
# Other spans, such as an agent's, repeat the messages of the model's spans inside them.
_MODEL_KINDS = {
    "langfuse.observation.type": "generation",
    "openinference.span.kind": "llm",
    "ai.operationId": r".*\.do(generate|stream)",
    "gen_ai.operation.name": "chat|generate_content|text_completion|completion",
    "llm.request.type": "chat|completion",
}
_SESSION_IDS = ("gen_ai.conversation.id", "session.id", "ai.telemetry.metadata.sessionId")
_REDACTED = "__REDACTED__"
_DEFAULT_ATTRIBUTE_LIMIT = 128
_TRUNCATED = (
    "its span reached OpenTelemetry's limit on attributes, so messages, tools or calls may be "
    "missing. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT where it is recorded."
)


@dataclass(frozen=True)
class Span:
    fields: Json
    """The span as it was exported."""
    attributes: Json
    attribute_keys: frozenset[str] = frozenset()
    """The keys of `fields` under which the attributes were found."""

    @cached_property
    def _tree(self) -> Json:
        events = (_attributes(as_dict(e).get("attributes")) for e in self._events)
        return _nested({key: value for e in events for key, value in e.items()} | self.attributes)

    @property
    def _events(self) -> list[Any]:
        return as_list(self.fields.get("events"))

    def get(self, name: str) -> Any:
        """Return an attribute, or all those under a prefix, with any JSON text parsed."""
        return parse_if_json(self.raw(name))

    def raw(self, name: str) -> Any:
        first, *rest = name.split(".")
        value = self._tree.get(first)
        for step in rest:
            value = _nested(as_dict(value)).get(step)
        return value

    @property
    def is_model_call(self) -> bool | None:
        """None if the span does not say what kind it is."""
        for name, pattern in _MODEL_KINDS.items():
            if kind := self.get(name):
                return bool(re.fullmatch(pattern, str(kind), re.IGNORECASE))
        return None

    @property
    def session(self) -> Any:
        return next(filter(None, map(self.raw, _SESSION_IDS)), None)

    @property
    def finish_reason(self) -> Any:
        reasons = self.get("gen_ai.response.finish_reasons")
        reason = next(iter(reasons), None) if isinstance(reasons, list) else reasons
        return self.get("ai.response.finishReason") or self.get("llm.finish_reason") or reason

    @property
    def settings(self) -> Json:
        """The fields of the request that any convention keeps apart from the messages."""
        tools = (
            self.get("gen_ai.tool.definitions")
            or self.get("ai.prompt.tools")
            or [
                _nested(tool).get("json_schema")
                for tool in _numbered(self.get("llm.tools"), "tool")
            ]
            or [
                tool
                | {"parameters": parse_if_json(tool.get("parameters", tool.get("input_schema")))}
                | {"input_schema": None}
                for tool in _numbered(self.get("llm.request.functions"))
            ]
            or as_dict(self.get("model_request_parameters")).get("function_tools")
        )
        # The conventions have no attribute for the tool choice, so libraries name their own.
        choices = (value for key, value in self.attributes.items() if key.endswith(".tool_choice"))
        found = {
            "tools": tools,
            "tool_choice": self.get("ai.prompt.toolChoice") or next(choices, None),
            "previous_response_id": self.get("gen_ai.request.previous_response")
            or self.get("gen_ai.request.previous_response_id"),
            "system": _system_text(self.get("gen_ai.system_instructions"))
            or self.raw("gen_ai.system_instructions"),
        }
        parameters = as_dict(self.get("llm.invocation_parameters"))
        return parameters | {key: value for key, value in found.items() if value}


def as_span(record: Json) -> Span | None:
    """Return the record as a span, if it or one of its values holds a model's attributes."""
    columns = {
        key[prefix.end() :]: value
        for key, value in record.items()
        if value is not None and (prefix := _COLUMN_PREFIX.match(key))
    }
    for own in (columns, record):
        if _are_model_attributes(own):
            return Span(record, own, frozenset(key for key in record if "." in key))
    holders = {key: _attributes(value) for key, value in record.items()}
    holders = {key: found for key, found in holders.items() if _are_model_attributes(found)}
    merged = {name: value for found in holders.values() for name, value in found.items()}
    # Values that share a name are separate spans. Otherwise the store split one span's attributes.
    if not holders or len(merged) < sum(map(len, holders.values())):
        return None
    return Span(record, merged, frozenset({*holders, "events"}))


def _are_model_attributes(attributes: Json) -> bool:
    return any(
        key.startswith(_NAMESPACES) or as_dict(value).keys() & _NESTED_NAMES.get(key, ())
        for key, value in attributes.items()
    )


def read_span(span: Span) -> Json | None:
    """Return the request and response of a span, or None if it has no messages."""
    if span.is_model_call is False:
        return None
    if _is_truncated(span) and (span.is_model_call or span.get("llm")):
        if entry := _from_bodies(span):
            return entry | {"error": _error(span)}
        raise UnusableEntry(_TRUNCATED)
    entry = next(filter(None, (convention(span) for convention in _CONVENTIONS)), None)
    return entry and entry | {"error": _error(span)}


def _error(span: Span) -> str | None:
    fields = span.attributes | span.fields
    status = as_dict(fields.get("status"))
    keys = ("status", "status_code", "statusCode", "StatusCode", "status.code", "otel.status_code")
    codes = [status.get("code"), status.get("status_code"), *map(fields.get, keys)]
    codes.append(span.get("langfuse.observation.level"))
    failed = any(re.fullmatch("2|(status_code_)?error", str(code).lower()) for code in codes)
    if not (failed or span.get("error") not in (None, False, "false", 0, "")):
        return None
    return find([status, fields], str, "message", "description", "status_message") or "it failed"


def _is_truncated(span: Span) -> bool:
    """Whether the span lost attributes to OpenTelemetry's limit.

    Most exports do not say what was dropped, so a span at the limit counts as truncated.
    """
    for key, count in (span.attributes | span.fields).items():
        if key.lower().replace("_", "").endswith("droppedattributescount"):
            return str(count) not in ("0", "None")
    is_otlp = "key" in first_dict(span.fields.get("attributes"))
    return not is_otlp and _count(span.attributes) == _DEFAULT_ATTRIBUTE_LIMIT


def _count(value: Any, name: str = "") -> int:
    """Count the attributes that a span had before a store nested them."""
    if isinstance(value, dict) and not name.endswith(("json_schema", "parameters", "metadata")):
        return sum(_count(item, key) for key, item in value.items())
    return sum(map(_count, value)) if first_dict(value) else 1


def _attributes(value: Any) -> Json:
    """Read attributes from a mapping, or from a list of keys and values as in OTLP and Jaeger."""
    value = parse_if_json(value)
    if "key" not in first_dict(value):
        return as_dict(value)
    return {str(pair.get("key")): _untyped(pair.get("value")) for pair in map(as_dict, value)}


def _untyped(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if kind.startswith("array"):
        return [_untyped(item) for item in as_list(as_dict(value).get("values"))]
    if kind.startswith("kvlist"):
        return _attributes(as_dict(value).get("values"))
    return int(str(value)) if kind.startswith("int") and str(value).isdecimal() else value


def _nested(attributes: Json) -> Json:
    """Group dotted names by their first part: `{"a.b.c": 1}` becomes `{"a": {"b.c": 1}}`."""
    groups: dict[str, Json] = {}
    for name, value in attributes.items():
        first, dot, rest = name.partition(".")
        if dot:
            groups.setdefault(first, dict(as_dict(attributes.get(first))))[rest] = value
    return {name: value for name, value in attributes.items() if "." not in name} | groups


def _numbered(value: Any, key: str = "") -> list[Json]:
    """Return the items of a list that may be stored as `0.a`, `1.a`, or what each has at `key`."""
    if isinstance(value, dict):
        items = _nested(value)
        value = [items[index] for index in sorted(filter(str.isdecimal, items), key=int)]
    found = (_nested(as_dict(item)) for item in as_list(value))
    return [_nested(as_dict(item.get(key, item))) for item in found if item]


def _system_text(instructions: Any) -> str:
    parts = map(as_dict, as_list(instructions))
    return "\n".join(str(part.get("content", part.get("text", ""))) for part in parts)


def _from_bodies(span: Span) -> Json | None:
    """OpenInference also keeps a provider's whole request and response, in one attribute each."""
    request, response = as_dict(span.get("input.value")), as_dict(span.get("output.value"))
    has_tools = not span.get("llm.tools") or request.keys() & {"tools", "functions"}
    if "model" in request and has_tools and response.keys() & {"choices", "output", "content"}:
        return {"request": request, "response": response}
    return None


def _from_gen_ai(span: Span) -> Json | None:
    messages, output = span.get("gen_ai.input.messages"), span.get("gen_ai.output.messages")
    if isinstance(messages, str) or isinstance(output, str):
        raise UnusableEntry("its messages are not JSON. The exporter may have truncated them.")
    if span.get("gen_ai.request.choice.count") not in (None, 1, "1"):
        output = as_list(output)[:1]
    return exchange(messages, output, [span.settings], span.finish_reason)


def _from_openinference(span: Span) -> Json | None:
    messages, output = (
        list(map(_openinference_message, _numbered(span.get(f"llm.{side}_messages"), "message")))
        for side in ("input", "output")
    )
    if any(_REDACTED in str(message["content"]) for message in (*messages, *output)):
        return None
    settings = span.settings
    output = [message | {"role": "assistant"} for message in output]
    output = output if settings.get("n", 1) == 1 else output[:1]
    return exchange(messages, output, [settings], span.finish_reason)


def _openinference_message(message: Json) -> Json:
    parts = _numbered(message.get("contents"), "message_content")
    calls = _numbered(message.get("tool_calls"), "tool_call")
    if calls:  # A `tool_use` part repeats one of them.
        parts = [part for part in parts if part.get("type") != "tool_use"]
    if message.get("content") is not None:
        parts = [{"type": "text", "text": message["content"]}]
    if name := message.get("function_call_name"):
        calls = [{"name": name, "arguments": message.get("function_call_arguments_json")}]
    return {
        "role": "tool" if message.get("tool_call_id") else message.get("role"),
        "content": parts or ("" if message.get("tool_call_id") else []),
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
    }


def _from_openllmetry(span: Span) -> Json | None:
    messages = list(map(_openllmetry_message, _numbered(span.raw("gen_ai.prompt"))))
    output = [
        _openllmetry_message(message) | {"role": "assistant"}
        for message in _numbered(span.raw("gen_ai.completion"))
    ]
    return exchange(messages, output, [span.settings], span.finish_reason)


def _openllmetry_message(message: Json) -> Json:
    blocks = parse_if_json(message.get("content"))  # Content that is not text is stored as JSON.
    has_blocks = "type" in first_dict(blocks) and message.get("role") != "tool"
    return message | {
        "content": blocks if has_blocks else message.get("content"),
        "tool_calls": _numbered(message.get("tool_calls")),
    }


def _from_vercel(span: Span) -> Json | None:
    calls = span.get("ai.response.toolCalls")
    if isinstance(calls, str):
        raise UnusableEntry("its calls are not JSON. The exporter may have truncated them.")
    content = [{"type": "tool-call"} | as_dict(call) for call in as_list(calls)]
    if text := span.raw("ai.response.text"):
        content.insert(0, {"type": "text", "text": text})
    output = content and {"role": "assistant", "content": content}
    return exchange(span.get("ai.prompt.messages"), output, [span.settings], span.finish_reason)


def _from_input_and_output(sent: str, received: str) -> Callable[[Span], Json | None]:
    """A convention that has the call's whole input in one attribute, and its output in another."""

    def read(span: Span) -> Json | None:
        parameters = as_dict(span.get("langfuse.observation.model.parameters"))
        settings = [span.settings, parameters]
        return exchange(span.raw(sent), span.raw(received), settings, span.finish_reason)

    return read


_CONVENTIONS: tuple[Callable[[Span], Json | None], ...] = (
    _from_openinference,
    _from_gen_ai,
    _from_openllmetry,
    _from_vercel,
    _from_input_and_output("langfuse.observation.input", "langfuse.observation.output"),
    _from_input_and_output("gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response"),
)
