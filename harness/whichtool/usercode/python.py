"""Reading tools from a `python:` source, or from objects that are passed to the Python API.

A source is imported in a new worker process each time. There a module can hang, print or exit
without harm, an edit always shows, and two versions of the code never mix. The worker describes
the objects as JSON (see `worker.tools`), and this module turns the descriptions into tools.
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from whichtool.sources.entries import read_entries
from whichtool.sources.openapi_schemas import SchemaConverter, TooLargeToInline
from whichtool.types.base import Json
from whichtool.types.settings import SourceOptions
from whichtool.types.tool import SourceInstructions, Tool, ToolDraft, ToolListing
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.client import (
    WorkerClient,
    WorkerFailure,
    interpreter_for,
    parse_target,
    user_message,
)
from whichtool.usercode.worker.errors import UserCodeError, is_user_file
from whichtool.usercode.worker.frameworks import NO_TELEMETRY, PROBE_QUESTION
from whichtool.usercode.worker.tools import describe_object, describe_target
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed, printable, shorten

DEFAULT_SECONDS = 60.0
MIN_SECONDS = 20.0
"""A `--timeout` that suits a model's reply may be too short for importing a framework."""
_MAX_OUTPUT_BYTES = 100_000
_HEADING = re.compile(r"(?<=\S)\n(?=(Args|Arguments|Parameters|Attributes|Returns|Raises):\n)")
_PARAMETER_SECTIONS = ("parameters", "other parameters", "attributes")


def read_python(
    source: str, base: Path, options: SourceOptions, checkout: Checkout | None = None
) -> ToolListing:
    with _errors_of(source):
        target = parse_target(source, base)
        if not _exists_only_here(target.place):
            description = _describe_in_worker(source, base, options, checkout)
        elif checkout:
            raise UserCodeError(
                f"git:{checkout.ref} cannot get an earlier version of code that is not in a file. "
                "Move the code into a file, and commit it."
            )
        else:
            description = describe_target(target)
        listing = _to_listing(description, source)
    if checkout:
        listing.warnings += checkout.take_warnings(source)
    return listing


def read_objects(objects: Iterable[Any], source: str = "python") -> ToolListing:
    """Read agents, servers, functions, pydantic models, tools, definitions, and lists of them."""
    with _errors_of(source):
        return _to_listing(describe_object(list(objects)), source)


@contextmanager
def _errors_of(source: str) -> Iterator[None]:
    try:
        yield
    except UserCodeError as error:
        raise InputError(Problem(user_message(error), source)) from None


def _exists_only_here(module: str) -> bool:
    """Whether this is the running script or notebook, which another process cannot import."""
    return module in sys.modules and (module == "__main__" or not sys.modules[module].__spec__)


def _describe_in_worker(
    source: str, base: Path, options: SourceOptions, checkout: Checkout | None
) -> Any:
    target = parse_target(source, base, checkout)
    python = interpreter_for(source, base, options.python)
    seconds = max(options.timeout or DEFAULT_SECONDS, MIN_SECONDS)
    with tempfile.TemporaryFile() as output:
        worker = WorkerClient(python, checkout, NO_TELEMETRY, output, own_session=True)
        try:
            return worker.call("read_tools", target, seconds)
        except WorkerFailure as failure:
            raise UserCodeError(_load_failure(failure, seconds)) from None
        finally:
            worker.stop()
            _echo_output(output)


def _echo_output(output: IO[bytes]) -> None:
    """Copy the end of what the user's code printed to standard error, with controls escaped."""
    output.seek(max(0, output.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES))
    if text := output.read(_MAX_OUTPUT_BYTES).decode(errors="replace").rstrip():
        print(printable(text.replace("\r\n", "\n")), file=sys.stderr)


def _load_failure(failure: WorkerFailure, seconds: float) -> str:
    advice = 'Start a server or a chat only under `if __name__ == "__main__":`'
    if not failure.timed_out:
        return f"Python exited with code {failure.exit_code} while importing it. {advice}."
    location = _innermost_user_line(failure.stack)
    where = f", and was still running {location}" if location else ""
    return f"it had not loaded after {seconds:g} s{where}. {advice}, or raise --timeout."


def _innermost_user_line(stack: str) -> str | None:
    # faulthandler lists the main thread last, and each thread's innermost frame first.
    for thread in reversed(stack.split("\n\n")):
        for file, line in re.findall(r'"(.*)", line (\d+)', thread):
            if is_user_file(file):
                return f"{file}:{line}"
    return None


def _to_listing(description: Json, source: str, position: int = 0) -> ToolListing:
    """`position` is the number of tools before this one in its list, for naming a nameless one."""
    match description["kind"]:
        case "list":
            listing = ToolListing()
            for item in description["items"]:
                listing.add(_to_listing(item, source, len(listing.drafts)))
            return listing
        case "named":
            return _named_listing(description["items"], source)
        case "definition":
            doc = Document(source, None)
            return ToolListing(read_entries(doc, [position], description["definition"]))
        case "agent":
            return _agent_listing(description, source)
        case "server":
            text = description["instructions"]
            source_instructions = (
                [SourceInstructions(text, source, from_server=True)] if text else []
            )
            return ToolListing(_offered_tools(description, source), source_instructions)
        case _:
            return ToolListing([_to_draft(description, source)])


def _named_listing(items: list[tuple[str, Json]], source: str) -> ToolListing:
    """In a dict of tools, a key renames its value if that is a single tool."""
    listing = ToolListing()
    for name, item in items:
        part = _to_listing(item, source)
        if len(part.drafts) == 1 and not part.source_instructions:
            part.drafts = [part.drafts[0].named(name)]
        listing.add(part)
    return listing


def _agent_listing(request: Json, source: str) -> ToolListing:
    prompt, notes = request["prompt"], list(request["notes"])
    if later := request["later_tools"]:
        notes.append(
            "whichtool reads only the agent's first request, so these tools are not tested: "
            f"{listed(later)}."
        )
    if PROBE_QUESTION in prompt:
        notes.append(
            "the system prompt includes the user's message, so every case is also sent the "
            f'placeholder question "{PROBE_QUESTION}".'
        )
    return ToolListing(
        _offered_tools(request, source),
        [SourceInstructions(prompt, source)] if prompt else [],
        [Problem(note, source) for note in notes],
    )


def _offered_tools(description: Json, source: str) -> list[ToolDraft]:
    if not (drafts := read_entries(Document(source, None), [], description["tools"])):
        raise UserCodeError("it offers no tools. If other modules add them, import those first.")
    return drafts


def _to_draft(description: Json, source: str) -> ToolDraft:
    kind = description["kind"]
    if kind == "tool":
        try:
            return ToolDraft(Tool(**description["tool"]), source)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserCodeError(
                f"a Tool's `{first['loc'][0]}` is not valid. {first['msg']}."
            ) from None
    name = description["name"]
    if kind == "unsupported":
        fault = (
            "is not a named function, a pydantic model, a tool, agent or MCP server of a "
            "framework that whichtool knows, or a list of those."
        )
        return ToolDraft(Tool(name=name), source, fault=fault)
    if kind == "schema_error":
        return _without_schema(name, description["cause"], source)
    try:
        tool = Tool(**description["tool"]) if kind == "langchain" else _signature_tool(description)
        return ToolDraft(Tool(**json.loads(json.dumps(tool.model_dump(), allow_nan=False))), source)
    except Exception as error:  # The user's schema hooks can produce any schema.
        return _without_schema(name, str(error), source)


def _without_schema(name: str, error_text: str, source: str) -> ToolDraft:
    # pydantic's advice to set `arbitrary_types_allowed` would not help here.
    cause = shorten(error_text.partition("\n")[0].partition(". Set `arbitrary")[0], 300)
    fault = f"has parameters that cannot be converted to JSON Schema: {cause.rstrip('.')}."
    return ToolDraft(Tool(name=name or "unnamed"), source, fault=fault)


def _signature_tool(signature: Json) -> Tool:
    summary, descriptions = _parse_docstring(signature["docstring"])
    schema = _parameters_schema(signature["schema"], descriptions | signature["descriptions"])
    if signature["takes_kwargs"]:
        schema["additionalProperties"] = True
    return Tool(name=signature["name"], description=summary, parameters=schema)


def _parameters_schema(generated: Json, descriptions: dict[str, str]) -> Json:
    """Inline the references of pydantic's schema, and describe the fields that have no text."""
    top = {key: value for key, value in generated.items() if key != "$defs"}
    try:
        converter = SchemaConverter(generated, inline=True, keep_read_only=True)
        schema = converter.convert(top)
        if definitions := converter.definitions():
            schema["$defs"] = definitions
    except TooLargeToInline:
        schema = generated
    for name, field in schema.get("properties", {}).items():
        if name in descriptions and "description" not in top.get("properties", {}).get(name, {}):
            field["description"] = descriptions[name]
    rest = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return {"type": schema.get("type", "object")} | rest


def _parse_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The tool's description and each parameter's, from the Google, NumPy or Sphinx style."""
    import griffe

    # griffe needs a blank line before a section and an indent below it; people often have neither.
    text = _HEADING.sub("\n\n", text)
    if re.match(r"Args:\n\S", text):
        text = text.replace("\n", "\n    ")
    readings = [
        griffe.parse(griffe.Docstring(f"\n{text}"), style, warnings=False)
        for style in (griffe.Parser.google, griffe.Parser.numpy, griffe.Parser.sphinx)
    ]
    paragraphs = []
    descriptions: dict[str, str] = {}
    for section in max(readings, key=_structure_found):
        if section.kind.value == "text":
            paragraphs.append(section.value)
        elif section.kind.value == "admonition":
            paragraphs.append(f"{section.title}: {section.value.description}")
        elif section.kind.value in _PARAMETER_SECTIONS:
            described = (parameter for parameter in section.value if parameter.description)
            descriptions |= {parameter.name: parameter.description for parameter in described}
    return "\n\n".join(paragraphs).strip(), descriptions


def _structure_found(sections: list[Any]) -> tuple[int, int]:
    """How well a docstring style fits: the parameters, then the sections, that it recognised."""
    listing = [section for section in sections if section.kind.value in _PARAMETER_SECTIONS]
    return (
        sum(len(section.value) for section in listing),
        sum(section.kind.value not in ("text", "admonition") for section in sections),
    )
