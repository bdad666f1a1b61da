"""Which provider serves a model, and which tools each provider refuses.

`lint` reports these rules for every provider, and a run for the providers of its models. They come
from the providers' guides and from reported errors. The rules of strict mode are in `strict.py`.
"""

import re
import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

from whichtool.schemas.walk import COMBINATORS, SchemaPath, nodes
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.util.text import listed, shorten

Provider = Literal["OpenAI", "Anthropic", "Gemini on Vertex"]

OPENAI_MAX_TOOLS = 128

_PARAMETER_NAMES: dict[Provider, re.Pattern[str]] = {
    "Anthropic": re.compile(r"[A-Za-z0-9_.-]{1,64}"),
    "Gemini on Vertex": re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}"),
}
_OPENAI_MODEL = re.compile(r"(^|/)(gpt-\d|o\d+(-|$))")
_GEMINI_3_OR_LATER = re.compile(r"\bgemini-([3-9]|[1-9]\d)\b|\bgemini-[a-z-]+-latest\b")


class Refusal(NamedTuple):
    """A part of a schema for which providers reject the whole request."""

    providers: tuple[Provider, ...]
    part: Literal["name", "schema"]
    fault: str
    path: SchemaPath
    label: str
    """The parameter, such as `items[].sku`. It is empty for the schema as a whole."""

    @property
    def message(self) -> str:
        verb = "refuses" if len(self.providers) == 1 else "refuse"
        return f"{self.label or 'the schema'} {self.fault} {listed(self.providers)} {verb}"


def is_claude(model: Model) -> bool:
    return model.model.startswith("anthropic/") or "claude" in model.model.lower()


def is_gemini_3_or_later(model: Model) -> bool:
    return _GEMINI_3_OR_LATER.search(model.model.lower()) is not None


def provider_of(model: Model) -> Provider | None:
    """The provider whose rules hold for a model, also behind a gateway, if we know any."""
    name = model.model.lower()
    if name.startswith("python:"):  # the function may convert the tools as it likes
        return None
    if is_claude(model):
        return "Anthropic"
    if name.startswith("vertex_ai") and "gemini" in name:
        return "Gemini on Vertex"
    at_openai = name.startswith("azure/") or (name.startswith("openai/") and not model.api_base)
    return "OpenAI" if at_openai or _OPENAI_MODEL.search(name) else None


def refusals(parameters: Json) -> Iterator[Refusal]:
    """Everything in a tool's schema that some provider refuses."""
    for keyword in COMBINATORS:
        if keyword in parameters:
            fault = f"has {keyword} at its root, which"
            yield Refusal(("OpenAI", "Anthropic"), "schema", fault, (), "")
    for path, label, schema, _ in nodes(parameters):
        if path[-2:-1] == ("properties",) and (providers := _refusing_name(str(path[-1]))):
            yield Refusal(providers, "name", "is a name that", path, label)
        for fault in _openai_faults(schema):
            yield Refusal(("OpenAI",), "schema", fault, path, label)


def _refusing_name(name: str) -> tuple[Provider, ...]:
    return tuple(
        provider for provider, legal in _PARAMETER_NAMES.items() if not legal.fullmatch(name)
    )


def _openai_faults(schema: Json) -> Iterator[str]:
    kind = schema.get("type")
    if "array" in (kind if isinstance(kind, list) else [kind]) and "items" not in schema:
        yield "is an array without `items`, which"
    for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
        if not compiles_in_python(str(pattern)):
            yield f"has the pattern {shorten(pattern, 60)}, whose syntax"


def compiles_in_python(pattern: str) -> bool:
    """OpenAI is reported to compile patterns with Python, whose syntax is not JSON Schema's."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return True
