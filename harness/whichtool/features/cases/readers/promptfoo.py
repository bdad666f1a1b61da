"""Reads a promptfoo config as cases.

Anything that is not carried over is reported with its line. No code that the config names is run.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice, product
from pathlib import Path
from typing import Any

from whichtool.features.cases.readers.base import (
    YAML_SUFFIXES,
    Candidate,
    CaseReader,
    FilePreview,
    ImportLog,
    ReadContext,
    UnusableEntry,
)
from whichtool.features.cases.readers.promptfoo_assertions import ExpectationBuilder
from whichtool.schemas.walk import resolve
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text, resolve_from
from whichtool.util.records import read_records
from whichtool.util.text import listed, literal
from whichtool.wire.conversation import case_fields_from
from whichtool.wire.errors import ProviderError
from whichtool.wire.recorded import UnknownFormatError
from whichtool.wire.untyped import as_dict, as_list, find, parse_json

_FILE_PREFIX = "file://"
_MAX_EXPANSIONS = 1000
_SUPPORTED_KEYS = {"prompts", "providers", "targets", "tests", "defaultTest", "assertionTemplates"}
_SUPPORTED_TEST_KEYS = {"vars", "assert", "description", "options"}
_TESTS_OR_PROMPTS = re.compile(r"""^\W*(tests|prompts)["']?\s*:""", re.MULTILINE)


def _recognizes(preview: FilePreview) -> bool:
    if preview.suffix in YAML_SUFFIXES:
        # The search avoids parsing a large file of tools twice.
        if not _TESTS_OR_PROMPTS.search(read_text(preview.file)):
            return False
        return _is_config(read_document(preview.file).data)
    if preview.columns or not preview.is_single_document:
        return False
    return any(map(_is_config, preview.values))


def _is_config(data: Any) -> bool:
    return len(as_dict(data).keys() & {"tests", "prompts", "providers", "targets"}) > 1


def _read(file: str, context: ReadContext) -> Iterator[Candidate]:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    # promptfoo's templates are Nunjucks, which is a port of Jinja.
    templates = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    templates.filters["dump"] = lambda value: literal(value, 10**9)
    return _Config(read_document(file), context.log, templates).candidates(context.tools)


READER = CaseReader(_recognizes, _read)


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


class _Config:
    """A promptfoo config, and the files that it refers to."""

    def __init__(self, doc: Document, log: ImportLog, templates: Any) -> None:
        self.doc, self.log, self.templates = doc, log, templates
        self.base = Path(doc.file).parent

    def warn_dropped(self, what: str, reason: str, location: Problem) -> None:
        """Warn that something is not carried over. Only the file and line of `location` count."""
        self.log.warn(f"not imported: {what}: {reason}.", location.file, location.line)

    def candidates(self, given_tools: Sequence[Tool]) -> Iterator[Candidate]:
        doc = self.doc
        for key in doc.data:
            if key not in (*_SUPPORTED_KEYS, "description", "$schema"):
                self.warn_dropped(
                    f"`{key}`", "a whichtool suite has no such setting", doc.problem([key], "")
                )
        tools, prompt = self.tools(), self.prompt()
        own_names = (find([as_dict(tool.get("function")), tool], str, "name") for tool in tools)
        tool_names = {tool.name for tool in given_tools} or set(own_names)
        default_test = doc.part(["defaultTest"])
        if isinstance(default_test.data, str):
            default_test = read_document(self.resolve_path(default_test.data))
        for test in self.tests(doc.part(["tests"])):
            location = test.problem([], "")
            try:
                for variables in self.variable_sets(default_test, test):
                    inputs, system = self.inputs_and_system(prompt, variables)
                    answer = self.answer(default_test, test, variables, tool_names)
                    if isinstance(label := test.data.get("description"), str) and label.strip():
                        inputs = {"id": label.strip()} | inputs
                    yield Candidate(test.file, location.line, inputs, answer, [], system, tools)
            except (UnusableEntry, UnknownFormatError, ProviderError, InputError) as error:
                self.log.skip(error, test.file, location.line)

    def resolve_path(self, reference: str) -> Path:
        path = resolve_from(self.base, reference.removeprefix(_FILE_PREFIX))
        if path.suffix.partition(":")[0] in (".py", ".js", ".mjs", ".cjs", ".ts"):
            message = (
                f"{literal(reference)} is code, which whichtool does not run. Write its result "
                "into the config."
            )
            raise InputError(message)
        return path

    def dereference(self, value: Any) -> Any:
        """Return the contents of a `file://` reference, or any other value as it is."""
        if not isinstance(value, str) or not value.startswith(_FILE_PREFIX):
            return value
        path = self.resolve_path(value)
        is_data = path.suffix in (".yaml", ".yml", ".json")
        return read_document(path).data if is_data else read_text(path).strip()

    def tools(self) -> list[Json]:
        """Return the tools of the first provider that has any."""
        key = "providers" if "providers" in self.doc.data else "targets"
        first_tools: list[Json] = []
        for index, entry in enumerate(_as_list(self.doc.data.get(key))):
            location = self.doc.problem([key, index], "")
            self.warn_dropped(
                "a provider and its settings", "name the model with `run -m`", location
            )
            try:
                provider = as_dict(self.dereference(entry))
                config = find([provider, *map(as_dict, provider.values())], dict, "config") or {}
                listing = _as_list(config.get("tools", config.get("functions")))
                files = (
                    as_dict(loaded).get("tools", loaded)
                    for loaded in map(self.dereference, listing)
                )
                tools = [as_dict(tool) for contents in files for tool in _as_list(contents)]
            except InputError as error:
                self.warn_dropped("this provider's tools", str(error).rstrip("."), location)
                continue
            if first_tools and tools and tools != first_tools:
                self.warn_dropped(
                    "this provider's tools", "only the first provider's tools are used", location
                )
            first_tools = first_tools or tools
        return first_tools

    def prompt(self) -> Any:
        """Return the first prompt, as a template or a list of messages."""
        given = self.doc.data.get("prompts", "{{prompt}}")
        is_labelled = isinstance(given, dict) and not given.keys() & {"raw", "id"}
        prompts = list(given) if is_labelled else _as_list(given)
        for index in range(1, len(prompts)):
            location = self.doc.problem(["prompts", index], "")
            self.warn_dropped(
                "this prompt",
                "only the first prompt is used. To compare prompts, use the variant system:FILE",
                location,
            )
        prompt = next(iter(prompts), "{{prompt}}")
        if isinstance(prompt, dict):
            prompt = prompt.get("raw", prompt.get("id"))
        if not isinstance(prompt, str):
            return prompt
        is_path = prompt.startswith(_FILE_PREFIX) or prompt.endswith(
            (".txt", ".json", ".yaml", ".md")
        )
        if not is_path or (" " in prompt and not prompt.startswith(_FILE_PREFIX)):
            return prompt
        path = self.resolve_path(prompt)
        if path.suffix in (".yaml", ".yml"):
            return read_document(path).data
        text, *others = read_text(path).replace("\r\n", "\n").split("\n---\n")
        if others:
            self.warn_dropped(
                "the prompts after `---`", "only the first prompt is used", Problem("", str(path))
            )
        return text.strip()

    def tests(self, listing: Document) -> Iterator[Document]:
        for index, entry in enumerate(_as_list(listing.data)):
            if isinstance(entry, dict):
                yield listing.part([index])
                continue
            try:
                path = self.resolve_path(str(entry))
                matches = sorted(path.parent.glob(path.name)) if "*" in path.name else []
                for match in matches or [path]:
                    yield from self.tests_in(match)
            except InputError as error:
                self.log.skip(error, listing.file, listing.line([index]))

    def tests_in(self, path: Path) -> Iterator[Document]:
        if path.suffix == ".csv":
            for row in csv.DictReader(StringIO(read_text(path), newline="")):
                yield Document(str(path), _row_as_test(row))
        elif path.suffix == ".jsonl":
            for line, data, fault in read_records(path):
                if isinstance(data, dict):
                    yield Document(str(path), data)
                else:
                    self.log.skip(fault or "it is not a JSON object.", str(path), line)
        else:
            doc = read_document(path)
            for index, entry in enumerate(_as_list(doc.data)):
                if isinstance(entry, dict):
                    yield doc.part([index])
                else:
                    self.log.skip("it is not a test.", doc.file, doc.line([index]))

    def variable_sets(self, default_test: Document, test: Document) -> list[Json]:
        """Return each combination of a test's variables. A list of texts makes a test of each."""
        variables: Json = {}
        for source in (default_test, test):
            variables |= as_dict(self.dereference(as_dict(source.data).get("vars")))
            self.warn_of_unsupported_keys(source)
        choices = (
            map(
                self.dereference,
                value if as_list(value) and isinstance(value[0], str) else [value],
            )
            for value in variables.values()
        )
        combinations = list(islice(product(*choices), _MAX_EXPANSIONS + 1))
        if len(combinations) > _MAX_EXPANSIONS:
            raise UnusableEntry(
                f"its variables make more than {_MAX_EXPANSIONS:,} tests. Split it."
            )
        return [
            self.render_variables(dict(zip(variables, values, strict=True)))
            for values in combinations
        ]

    def warn_of_unsupported_keys(self, test: Document) -> None:
        options = as_dict(as_dict(test.data).get("options"))
        keys = [key for key in as_dict(test.data) if key not in _SUPPORTED_TEST_KEYS]
        keys += [f"options.{key}" for key in options if key != "transform"]
        if keys:
            names = listed(f"`{key}`" for key in keys)
            self.warn_dropped(names, "a whichtool case has no such setting", test.problem([], ""))

    def render_variables(self, variables: Json) -> Json:
        """Fill in variables that refer to others. Braces that name no variable stay as text."""
        for name, value in variables.items():
            with suppress(UnusableEntry):
                variables[name] = self.render(value, variables)
        return variables

    def render(self, value: Any, variables: Json) -> Any:
        if isinstance(value, list):
            return [self.render(item, variables) for item in value]
        if isinstance(value, dict):
            return {key: self.render(item, variables) for key, item in value.items()}
        if not isinstance(value, str) or not ("{{" in value or "{%" in value):
            return value
        try:
            return self.templates.from_string(value).render(variables)
        except Exception as error:  # A template can raise any exception.
            raise UnusableEntry(f"the template {literal(value, 60)} fails: {error}") from None

    def inputs_and_system(self, prompt: Any, variables: Json) -> tuple[Json, str]:
        """Render the prompt, and return its history and question, and its system prompt."""
        if isinstance(prompt, str):
            prompt = as_list(parse_json(prompt)) or prompt
        prompt = self.render(prompt, variables)
        if isinstance(prompt, str):
            prompt = as_list(parse_json(prompt)) or [{"role": "user", "content": prompt}]
        return case_fields_from(_as_list(prompt))

    def answer(
        self, default_test: Document, test: Document, variables: Json, tool_names: set[str]
    ) -> Json:
        builder = ExpectationBuilder(tool_names)
        options = [as_dict(as_dict(source.data).get("options")) for source in (test, default_test)]
        for source in (default_test, test):
            for index, entry in enumerate(as_list(as_dict(source.data).get("assert"))):
                assertion = as_dict(resolve(as_dict(entry).get("$ref"), self.doc.data) or entry)
                kind, location = str(assertion.get("type")), source.problem(["assert", index], "")
                transform = find([assertion, *options], str, "transform") or ""
                try:
                    if assertion.get("weight") == 0:
                        raise UnusableEntry("with `weight: 0` it does not affect the result")
                    value = self.render(assertion.get("value"), variables)
                    value = (
                        [*map(self.dereference, value)]
                        if as_list(value)
                        else self.dereference(value)
                    )
                    builder.add(kind, value, transform, assertion.get("threshold"))
                except (UnusableEntry, InputError) as error:
                    self.warn_dropped(f"the assertion `{kind}`", str(error).rstrip("."), location)
                while builder.losses:
                    self.warn_dropped(f"part of `{kind}`", builder.losses.pop(), location)
        answer = builder.answer()
        for loss in builder.losses:
            self.warn_dropped("part of the assertions", loss, test.problem([], ""))
        return answer


def _row_as_test(row: Json) -> Json:
    """Convert a CSV row. Each column is a variable, but `__expected` holds `TYPE:VALUE`."""
    test: Json = {"vars": {}, "assert": []}
    for key, value in row.items():
        if not str(key).startswith("__"):
            test["vars"][str(key)] = value
        elif value and key.startswith("__expected"):
            kind, colon, rest = value.partition(":")
            test["assert"].append({"type": kind, "value": rest.strip() if colon else None})
        elif value:
            test[key.removeprefix("__")] = value
    return test
