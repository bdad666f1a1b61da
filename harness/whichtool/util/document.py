"""Reads YAML and JSON files as plain data that keeps the line number of each value.

Only `true`, `false`, `null` and numbers written as in JSON are read as anything other than text, so
`NO`, `on`, `12:30`, `02134` and `2027-03-02` stay as they were typed. Keys are always text.

The tree is built from parser events, so a file that exceeds a limit is refused before the work that
the limit guards against is done.
"""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text
from whichtool.util.redaction import Redactor, labelled_secrets
from whichtool.util.text import shorten

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MAX_CHARACTERS = 200_000_000

Where = Sequence[str | int]
"""The keys and indexes that lead from the top of a document to a value."""

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."
_WORDS = {"true": True, "false": False, "null": None}
_CONSTANTS = {
    **{
        spell(word): value
        for word, value in _WORDS.items()
        for spell in (str.lower, str.title, str.upper)
    },
    "~": None,
    "": None,
}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,300})")
_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_COMMENT = re.compile(rf"{_JSON_STRING.pattern}|((?<!\w:)//[^\n]*|/\*[\s\S]*?(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_JSON_STRING.pattern}|(,)(?=\s*+[\]}}])")
_SOURCE_FOR_CODE = {
    ".py": "python:FILE:NAME, where NAME is its list of tools, or 'mcp:python FILE' for a server",
    **dict.fromkeys((".js", ".mjs", ".ts"), "'mcp:COMMAND', with the command that starts it"),
}
_JSON_NAME = re.compile(r"\.json[c5]?(@|$)", re.IGNORECASE)
_NOT_PLAIN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ACCIDENTAL_COMMENT = re.compile(r" (#[^\s#]+)")
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_CORE_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq")
}


@dataclass(slots=True)
class _Node:
    line: int
    value: Any
    """A scalar, a list of nodes, or a dict of nodes."""
    typed: str | None = None
    """The text of an unquoted scalar."""
    key_lines: dict[str, int] | None = None
    values: int = 1
    characters: int = 0
    depth: int = 0


@dataclass
class Document:
    file: str
    data: Any
    problems: list[Problem] = field(default_factory=list)
    """Errors that did not stop the parsing, such as a repeated key. Callers must report them."""
    _root: _Node | None = None
    warnings: list[Problem] = field(default_factory=list)

    def part(self, where: Where) -> "Document":
        """Return one value as a document of its own, which keeps the file's line numbers."""
        node = self._find(where)[0]
        return Document(self.file, _to_data(node) if node else None, [], node)

    def with_items_of(self, other: "Document", key: str) -> "Document":
        """Return the document with the other's list under `key` appended to its own."""
        own, added = self._find([key])[0], other._find([key])[0]
        if not (self._root and own and added and isinstance(own.value, list)):
            return self
        joined = replace(own, value=[*own.value, *added.value])
        root = replace(self._root, value=self._root.value | {key: joined})
        return replace(self, data=self.data | {key: _to_data(joined)}, _root=root)

    def redacted(self) -> "Document":
        """Return the document with a placeholder for each secret, and the same line numbers."""
        redactor = Redactor(labelled_secrets(self.data))
        if (data := redactor.data(self.data)) == self.data:
            return self
        return replace(self, data=data, _root=self._root and _map_text(self._root, redactor.text))

    def line(self, where: Where) -> int | None:
        """Return the line of a value or, if it does not exist, of its nearest existing parent."""
        return self._find(where)[1]

    def typed(self, where: Where) -> str | None:
        """Return an unquoted scalar as it was typed, such as `1.10` where the data holds 1.1."""
        node = self._find(where)[0]
        return node.typed if node else None

    def problem(self, where: Where, message: str) -> Problem:
        return Problem(message, self.file, self.line(where))

    def _find(self, where: Where) -> tuple[_Node | None, int | None]:
        node, line = self._root, self._root.line if self._root else None
        for step in where:
            if node and node.key_lines is not None and step in node.key_lines:
                node, line = node.value[step], node.key_lines[str(step)]
            elif node and isinstance(node.value, list) and step in range(len(node.value)):
                node = node.value[int(step)]
                line = node.line
            elif step != 0:  # Index 0 is allowed, as a single value may stand for a list of one.
                return None, line
        return node, line


def read_document(path: Path | str) -> Document:
    if source := _SOURCE_FOR_CODE.get(Path(path).suffix):
        message = f"is code, not YAML or JSON. To take the tools from it, write {source}."
        raise InputError(Problem(message.replace("FILE", str(path)), str(path)))
    return parse_document(read_text(path), str(path))


def parse_document(text: str, file: str) -> Document:
    is_json = _JSON_NAME.search(file) and text.lstrip().startswith(("{", "[", "/"))
    if is_json and _json_error(text):
        text = _blank_out(_TRAILING_COMMA, _blank_out(_COMMENT, text))
    builder = _TreeBuilder(file, _json_as_yaml(text))
    try:
        root = builder.document()
    except yaml.MarkedYAMLError as error:
        fault = _json_error(text) if is_json else None
        if isinstance(fault, json.JSONDecodeError) and fault.msg != "Extra data":
            message = f"not valid JSON. {fault.msg.removesuffix(' at')} at column {fault.colno}."
            raise InputError(Problem(message, file, fault.lineno)) from None
        raise InputError(_syntax_problem(error, text, file)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError(
            Problem("the text contains a control character. Remove it.", file, line)
        ) from None
    return Document(file, _to_data(root), builder.problems, root, builder.warnings)


def redact_yaml(text: str) -> str:
    """Redact a whole file that we wrote, so that its cases and its prompt change together."""
    # One case is parsed at a time, because a whole suite's tree would take far more memory.
    parts = (parse_document(part, "").data for part in re.split(r"(?m)^(?=  - id: )", text))
    return Redactor(secret for part in parts for secret in labelled_secrets(part)).text(text)


def _json_error(text: str) -> Exception | None:
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        return error
    return None


def _blank_out(pattern: re.Pattern[str], text: str) -> str:
    """Replace the pattern's first group with spaces, which keeps every line and column.

    This removes the comments and trailing commas that editors allow in JSON.
    """
    return pattern.sub(lambda match: re.sub(".", " ", match[0]) if match[1] else match[0], text)


def _json_as_yaml(text: str) -> str:
    """If the text is JSON, rewrite the surrogate pairs and control characters that YAML rejects."""
    if _json_error(text):
        return text

    def reencode(match: re.Match[str]) -> str:
        if match[0].isascii() and match[0].isprintable() and "\\" not in match[0]:
            return match[0]
        string = json.dumps(json.loads(match[0]), ensure_ascii=False)
        string = string.encode("utf-8", "replace").decode()
        return _NOT_PLAIN_YAML.sub(lambda character: f"\\u{ord(character[0]):04x}", string)

    return _JSON_STRING.sub(reencode, text).replace("\t", " ")


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    source = "".join(text.split("\n")[line - 1 : line])
    # The scanner looks ahead, so it can reach its own depth limit before we reach ours.
    if "nesting depth" in str(error.problem):
        return Problem(_TOO_DEEP, file, line)
    if text.startswith("{") and source.startswith("{") and line > 1:
        advice = "Use `whichtool import` for cases, or `score --replies` for replies."
        return Problem(f"this is JSON Lines, not one YAML or JSON document. {advice}", file, line)
    start = error.context_mark.line + 1 if error.context_mark else line
    since = f" ({error.context} from line {start})" if start != line else ""
    advice = _syntax_advice(str(error.problem), source, text)
    return Problem(f"not valid YAML: {error.problem}{since}. {advice}", file, line)


def _syntax_advice(cause: str, source_line: str, text: str) -> str:
    indent = source_line[: len(source_line) - len(source_line.lstrip())]
    if "\t" in indent:
        return "Indent with spaces, not tabs."
    if indent.strip(" "):
        return "Indent with plain spaces; this line has no-break or wide ones."
    if source_line.startswith("```"):
        return "Remove the Markdown fence (```) around the text."
    if match := re.search(r"^[ -]*\w+:[\xa0\u3000]", text, re.MULTILINE):
        line = text.count("\n", 0, match.start()) + 1
        return f"Line {line} has a no-break or wide space after its colon. Use a plain one."
    if "escape" in cause:
        return "Use single quotes around text that holds a backslash."
    return "Check the indentation, and put quotes around text that holds : # { [ or a quote."


def _to_data(node: _Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _to_data(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_to_data(child) for child in node.value]
    return node.value


def _map_text(node: _Node, change: Callable[[str], str]) -> _Node:
    if node.key_lines is not None:
        members = {change(key): _map_text(child, change) for key, child in node.value.items()}
        lines = {change(key): line for key, line in node.key_lines.items()}
        return replace(node, value=members, key_lines=lines)
    if isinstance(node.value, list):
        return replace(node, value=[_map_text(child, change) for child in node.value])
    if isinstance(node.value, str):
        return replace(node, value=change(node.value), typed=node.typed and change(node.typed))
    return node


def plain_scalar(text: str) -> Any:
    """Return the value of an unquoted scalar, by the rules at the top of this module."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return text


class _TreeBuilder:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.lines = file, text.split("\n")
        self.events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
        self.warnings: list[Problem] = []
        self.anchors: dict[str, _Node] = {}
        self.problems: list[Problem] = []

    def document(self) -> _Node:
        roots = [
            self.node(next(self.events), 0)
            for event in self.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        roots = [root for root in roots if root.value is not None]
        if len(roots) > 1:
            raise self.error(roots[1].line, "a second document starts here. Remove the `---`.")
        return roots[0] if roots else _Node(1, None)

    def error(self, line: int, message: str) -> InputError:
        return InputError(*self.problems, Problem(message, self.file, line))

    def node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor not in self.anchors:
            raise self.error(
                line,
                f"*{event.anchor} must come after the end of the value that has the anchor "
                f"&{event.anchor}.",
            )
        if depth + (self.anchors[event.anchor].depth if is_alias else 0) > MAX_DEPTH:
            raise self.error(line, _TOO_DEEP)
        if is_alias:
            return self.anchors[event.anchor]
        if event.tag and event.tag not in _TEXT_TAGS and event.tag not in _CORE_TAGS:
            message = f"the YAML tag {event.tag} is not supported. Remove it, or quote the text."
            self.problems.append(Problem(message, self.file, line))
        if isinstance(event, yaml.ScalarEvent):
            node = self.scalar(event, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = _Node(line, [])
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                node.value.append(self.child(node, item, depth))
        else:
            node = self.mapping(line, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def scalar(self, event: Any, line: int) -> _Node:
        text = event.value
        is_text = (event.style or event.tag in _TEXT_TAGS) and event.tag not in _CORE_TAGS
        node = _Node(line, text) if is_text else _Node(line, plain_scalar(text), text)
        node.characters = len(text)
        if not event.style:
            self.check_comment(event.end_mark, text)
        return node

    def check_comment(self, end: Any, text: str) -> None:
        """Warn about text such as `Close ticket #12`, where YAML silently drops the `#12`."""
        if end.line < len(self.lines) and (
            comment := _ACCIDENTAL_COMMENT.match(self.lines[end.line], end.column)
        ):
            message = (
                f'"{shorten(text, 40)}" ends here, because {shorten(comment[1], 40)} starts a '
                "comment. Put quotes around the whole text, or a space after the #."
            )
            self.warnings.append(Problem(message, self.file, end.line + 1))

    def check_colon(self, end: Any, key: str) -> None:
        """Warn about `{note: Hello, world}`, which YAML reads as "Hello" and a key `world`."""
        rest = "".join(self.lines[end.line : end.line + 1])[end.column : end.column + 80]
        if rest.lstrip().startswith((",", "}")):
            message = (
                f'"{shorten(key, 40)}" is read as a key with no value. Put a space after its '
                "colon, or, if it is part of a text that contains a comma, put quotes around that "
                "text."
            )
            self.warnings.append(Problem(message, self.file, end.line + 1))

    def child(self, parent: _Node, event: Any, depth: int) -> _Node:
        """Build a child node, and count its size, with aliases expanded, against the limits."""
        node = self.node(event, depth + 1)
        parent.values += node.values
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        if parent.values > MAX_VALUES or parent.characters > MAX_CHARACTERS:
            raise self.error(
                event.start_mark.line + 1,
                f"with its aliases expanded the file holds more than {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS:,} characters. Split it, or use fewer aliases.",
            )
        return node

    def mapping(self, line: int, depth: int) -> _Node:
        lines: dict[str, int] = {}
        node, own_keys = _Node(line, {}, key_lines=lines), set()
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, key_line = self.child(node, event, depth), event.start_mark.line + 1
            value = self.child(node, next(self.events), depth)
            name = key.value if key.typed is None else key.typed
            if not isinstance(name, str):
                raise self.error(
                    key_line, "a key must be text. Quote text that starts with { or [."
                )
            if value.typed == "":
                self.check_colon(event.end_mark, name)
            if key.typed == "<<":
                self.merge(value, node.value, lines, key_line)
            elif name in own_keys:
                message = f'"{name}" is already set on line {lines[name]}. Keep one of them.'
                self.problems.append(Problem(message, self.file, key_line))
            else:
                own_keys.add(name)
                node.value[name], lines[name] = value, key_line
        return node

    def merge(
        self, merged: _Node, members: dict[str, _Node], lines: dict[str, int], line: int
    ) -> None:
        """Apply a `<<` key: add to `members` and `lines` the keys that they do not have yet."""
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if source.key_lines is None:
                raise self.error(line, "`<<` merges mappings only.")
            for key, child in source.value.items():
                members.setdefault(key, child)
                lines.setdefault(key, source.key_lines[key])
