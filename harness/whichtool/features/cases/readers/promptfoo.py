"""A promptfoo config as cases. Whatever is not carried over is named, with its line."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice, product
from pathlib import Path
from typing import Any

from whichtool.features.cases.readers.assertions import Expectation
from whichtool.features.cases.readers.found import Candidate, ImportLog, Unusable
from whichtool.schemas.walk import resolve
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import read_text, resolve_from
from whichtool.util.records import read_records
from whichtool.util.text import listed, literal
from whichtool.wire.errors import ProviderError
from whichtool.wire.history import asked_in
from whichtool.wire.recorded import UnknownForm
from whichtool.wire.untyped import find, mapping, parse_json, sequence

_FILE = "file://"
_MOST_EXPANSIONS = 1000
_READ = {"prompts", "providers", "targets", "tests", "defaultTest", "assertionTemplates"}
_READ_IN_TEST = {"vars", "assert", "description", "options"}


def is_promptfoo(data: Any) -> bool:
    return len(mapping(data).keys() & {"tests", "prompts", "providers", "targets"}) > 1


def read_promptfoo(file: str, tools: Sequence[Tool], account: ImportLog) -> Iterator[Candidate]:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    # promptfoo's templates are Nunjucks, which is a port of Jinja.
    templates = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    templates.filters["dump"] = lambda value: literal(value, 10**9)
    return _Config(read_document(file), account, templates).candidates(tools)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class _Config:
    def __init__(self, doc: Document, account: ImportLog, templates: Any) -> None:
        self.doc, self.account, self.templates = doc, account, templates
        self.base = Path(doc.file).parent

    def drop(self, what: str, why: str, at: Problem) -> None:
        self.account.warn(f"not carried over: {what}: {why}.", at.file, at.line)

    def candidates(self, given: Sequence[Tool]) -> Iterator[Candidate]:
        doc = self.doc
        for key in doc.data:
            if key not in (*_READ, "description", "$schema"):
                self.drop(f"`{key}`", "a suite has nothing like it", doc.problem([key], ""))
        tools, prompt = self.tools(), self.prompt()
        named = (find([mapping(t.get("function")), t], str, "name") for t in tools)
        names = {tool.name for tool in given} or set(named)
        default = doc.part(["defaultTest"])
        if isinstance(default.data, str):
            default = read_document(self.path(default.data))
        for test in self.tests(doc.part(["tests"])):
            at = test.problem([], "")
            try:
                for values in self.expansions(default, test):
                    asked, system = self.asked(prompt, values)
                    answer = self.answer(default, test, values, names)
                    if isinstance(label := test.data.get("description"), str) and label.strip():
                        asked = {"id": label.strip()} | asked
                    yield Candidate(test.file, at.line, asked, answer, [], system, tools)
            except (Unusable, UnknownForm, ProviderError, InputError) as error:
                self.account.skip(error, test.file, at.line)

    def path(self, reference: str) -> Path:
        path = resolve_from(self.base, reference.removeprefix(_FILE))
        if path.suffix.partition(":")[0] in (".py", ".js", ".mjs", ".cjs", ".ts"):
            message = f"{literal(reference)} is code, which whichtool does not run. Inline it."
            raise InputError(message)
        return path

    def loaded(self, value: Any) -> Any:
        """What a `file://` reference holds. Any other value is itself."""
        if not isinstance(value, str) or not value.startswith(_FILE):
            return value
        path = self.path(value)
        is_data = path.suffix in (".yaml", ".yml", ".json")
        return read_document(path).data if is_data else read_text(path).strip()

    def tools(self) -> list[Json]:
        key = "providers" if "providers" in self.doc.data else "targets"
        found: list[Json] = []
        for index, entry in enumerate(_as_list(self.doc.data.get(key))):
            at = self.doc.problem([key, index], "")
            self.drop("a provider and its settings", "name the model with `run -m`", at)
            try:
                provider = mapping(self.loaded(entry))
                config = find([provider, *map(mapping, provider.values())], dict, "config") or {}
                listing = _as_list(config.get("tools", config.get("functions")))
                files = (mapping(x).get("tools", x) for x in map(self.loaded, listing))
                tools = [mapping(tool) for each in files for tool in _as_list(each)]
            except InputError as error:
                self.drop("this provider's tools", str(error).rstrip("."), at)
                continue
            if found and tools and tools != found:
                self.drop("this provider's tools", "the first provider's are used", at)
            found = found or tools
        return found

    def prompt(self) -> Any:
        given = self.doc.data.get("prompts", "{{prompt}}")
        is_labelled = isinstance(given, dict) and not given.keys() & {"raw", "id"}
        prompts = list(given) if is_labelled else _as_list(given)
        for index in range(1, len(prompts)):
            at = self.doc.problem(["prompts", index], "")
            self.drop("this prompt", "the first is used. Compare prompts with `system:FILE`", at)
        prompt = next(iter(prompts), "{{prompt}}")
        if isinstance(prompt, dict):
            prompt = prompt.get("raw", prompt.get("id"))
        if not isinstance(prompt, str):
            return prompt
        is_path = prompt.startswith(_FILE) or prompt.endswith((".txt", ".json", ".yaml", ".md"))
        if not is_path or (" " in prompt and not prompt.startswith(_FILE)):
            return prompt
        path = self.path(prompt)
        if path.suffix in (".yaml", ".yml"):
            return read_document(path).data
        text, *others = read_text(path).replace("\r\n", "\n").split("\n---\n")
        if others:
            self.drop("the prompts after `---`", "the first is used", Problem("", str(path)))
        return text.strip()

    def tests(self, listing: Document) -> Iterator[Document]:
        for index, entry in enumerate(_as_list(listing.data)):
            if isinstance(entry, dict):
                yield listing.part([index])
                continue
            try:
                path = self.path(str(entry))
                matches = sorted(path.parent.glob(path.name)) if "*" in path.name else []
                for each in matches or [path]:
                    yield from self.tests_in(each)
            except InputError as error:
                self.account.skip(error, listing.file, listing.line([index]))

    def tests_in(self, path: Path) -> Iterator[Document]:
        if path.suffix == ".csv":
            for row in csv.DictReader(StringIO(read_text(path), newline="")):
                yield Document(str(path), _row_as_test(row))
        elif path.suffix == ".jsonl":
            for line, data, fault in read_records(path):
                if isinstance(data, dict):
                    yield Document(str(path), data)
                else:
                    self.account.skip(fault or "it is not a JSON object.", str(path), line)
        else:
            doc = read_document(path)
            for index, entry in enumerate(_as_list(doc.data)):
                if isinstance(entry, dict):
                    yield doc.part([index])
                else:
                    self.account.skip("it is not a test.", doc.file, doc.line([index]))

    def expansions(self, default: Document, test: Document) -> list[Json]:
        """A variable with a list of texts makes a test for each."""
        values: Json = {}
        for each in (default, test):
            values |= mapping(self.loaded(mapping(each.data).get("vars")))
            options = mapping(mapping(each.data).get("options"))
            unread = [key for key in mapping(each.data) if key not in _READ_IN_TEST]
            unread += [f"options.{key}" for key in options if key != "transform"]
            if unread:
                self.drop(
                    listed(f"`{key}`" for key in unread),
                    "a case has nothing like it",
                    each.problem([], ""),
                )
        choices = (
            map(self.loaded, value if sequence(value) and isinstance(value[0], str) else [value])
            for value in values.values()
        )
        found = list(islice(product(*choices), _MOST_EXPANSIONS + 1))
        if len(found) > _MOST_EXPANSIONS:
            raise Unusable(f"its variables make more than {_MOST_EXPANSIONS:,} tests. Split it.")
        return [self.filled(dict(zip(values, each, strict=True))) for each in found]

    def filled(self, values: Json) -> Json:
        """A variable may name others. Braces that name none are the user's own text."""
        for name, value in values.items():
            with suppress(Unusable):
                values[name] = self.rendered(value, values)
        return values

    def rendered(self, value: Any, values: Json) -> Any:
        if isinstance(value, list):
            return [self.rendered(each, values) for each in value]
        if isinstance(value, dict):
            return {key: self.rendered(each, values) for key, each in value.items()}
        if not isinstance(value, str) or not ("{{" in value or "{%" in value):
            return value
        try:
            return self.templates.from_string(value).render(values)
        except Exception as error:  # a template can raise anything
            raise Unusable(f"the template {literal(value, 60)} fails: {error}") from None

    def asked(self, prompt: Any, values: Json) -> tuple[Json, str]:
        """The history and question, and the system prompt."""
        if isinstance(prompt, str):
            prompt = sequence(parse_json(prompt)) or prompt
        prompt = self.rendered(prompt, values)
        if isinstance(prompt, str):
            prompt = sequence(parse_json(prompt)) or [{"role": "user", "content": prompt}]
        return asked_in(_as_list(prompt))

    def answer(self, default: Document, test: Document, values: Json, names: set[str]) -> Json:
        expectation = Expectation(names)
        options = [mapping(mapping(each.data).get("options")) for each in (test, default)]
        for each in (default, test):
            for index, entry in enumerate(sequence(mapping(each.data).get("assert"))):
                check = mapping(resolve(mapping(entry).get("$ref"), self.doc.data) or entry)
                kind, at = str(check.get("type")), each.problem(["assert", index], "")
                transform = find([check, *options], str, "transform") or ""
                try:
                    if check.get("weight") == 0:
                        raise Unusable("with `weight: 0` it decides nothing")
                    value = self.rendered(check.get("value"), values)
                    value = [*map(self.loaded, value)] if sequence(value) else self.loaded(value)
                    expectation.add(kind, value, transform, check.get("threshold"))
                except (Unusable, InputError) as error:
                    self.drop(f"the assertion `{kind}`", str(error).rstrip("."), at)
                while expectation.losses:
                    self.drop(f"part of `{kind}`", expectation.losses.pop(), at)
        answer = expectation.answer()
        for loss in expectation.losses:
            self.drop("part of the assertions", loss, test.problem([], ""))
        return answer


def _row_as_test(row: Json) -> Json:
    """Columns are variables, but for `__expected`, which holds `TYPE:VALUE`."""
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
