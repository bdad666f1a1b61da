"""YAML and JSON files as plain data that remembers its lines.

Only `true`, `false`, `null` and numbers written as in JSON are anything but text, so `NO`,
`on`, `12:30`, `02134` and `2027-03-02` stay what was typed. Keys are always text.
The tree is built from parser events, so limits apply before any work that they bound.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import read_text
from whichtool.util.text import shorten

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MAX_CHARACTERS = 200_000_000

Where = Sequence[str | int]

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."
_WORDS = {"true": True, "false": False, "null": None}
_CONSTANTS = {
    **{spell(w): v for w, v in _WORDS.items() for spell in (str.lower, str.title, str.upper)},
    "~": None,
    "": None,
}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,300})")
_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_COMMENT = re.compile(rf"{_JSON_STRING.pattern}|((?<!\w:)//[^\n]*|/\*[\s\S]*?(?:\*/|\Z))")
_LAST_COMMA = re.compile(rf"{_JSON_STRING.pattern}|(,)(?=\s*+[\]}}])")
_JSON_NAME = re.compile(r"\.json[c5]?(@|$)", re.IGNORECASE)
_NOT_PLAIN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_CUT = re.compile(r" (#[^\s#]+)")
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
    """Faults that did not stop the reading, such as a repeated key. Callers must report them."""
    _root: _Node | None = None
    warnings: list[Problem] = field(default_factory=list)

    def part(self, where: Where) -> "Document":
        """One value as a document of its own, with the same lines."""
        node = self._find(where)[0]
        return Document(self.file, _plain(node) if node else None, [], node)

    def line(self, where: Where) -> int | None:
        """The line of a value, or of the nearest thing around it that exists."""
        return self._find(where)[1]

    def typed(self, where: Where) -> str | None:
        """An unquoted scalar as it was typed: `1.10` where the data holds 1.1."""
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
            elif step != 0:  # a lone value may stand for a list of one
                return None, line
        return node, line


def read_document(path: Path | str) -> Document:
    return parse_document(read_text(path), str(path))


def parse_document(text: str, file: str) -> Document:
    is_json = _JSON_NAME.search(file) and text.lstrip().startswith(("{", "[", "/"))
    if is_json and _json_fault(text):
        text = _blanked(_LAST_COMMA, _blanked(_COMMENT, text))
    builder = _Builder(file, _as_yaml(text))
    try:
        root = builder.document()
    except yaml.MarkedYAMLError as error:
        fault = _json_fault(text) if is_json else None
        if isinstance(fault, json.JSONDecodeError) and fault.msg != "Extra data":
            message = f"not valid JSON. {fault.msg.removesuffix(' at')} at column {fault.colno}."
            raise InputError(Problem(message, file, fault.lineno)) from None
        raise InputError(_syntax_problem(error, text, file)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError(
            Problem("a control character is in the text. Remove it.", file, line)
        ) from None
    return Document(file, _plain(root), builder.problems, root, builder.warnings)


def _json_fault(text: str) -> Exception | None:
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        return error
    return None


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Editors allow comments and a last comma in JSON. As spaces, they leave each line in place."""
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _as_yaml(text: str) -> str:
    """JSON is YAML but for its strings' surrogate pairs and raw controls, so respell those."""
    if _json_fault(text):
        return text

    def respell(found: re.Match[str]) -> str:
        if found[0].isascii() and found[0].isprintable() and "\\" not in found[0]:
            return found[0]
        string = json.dumps(json.loads(found[0]), ensure_ascii=False)
        string = string.encode("utf-8", "replace").decode()
        return _NOT_PLAIN_YAML.sub(lambda odd: f"\\u{ord(odd[0]):04x}", string)

    return _JSON_STRING.sub(respell, text).replace("\t", " ")


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    source = "".join(text.split("\n")[line - 1 : line])
    indent = source[: len(source) - len(source.lstrip())]
    if "nesting depth" in str(error.problem):  # the scanner looks ahead, and gets there first
        return Problem(_TOO_DEEP, file, line)
    if text.startswith("{") and source.startswith("{") and line > 1:
        advice = "Cases go to `whichtool import`, and replies go to `score --replies`."
        return Problem(f"this is JSON Lines, not one YAML or JSON document. {advice}", file, line)
    advice = "Check the indentation, and put quotes around text that holds : # { [ or a quote."
    if "\t" in indent:
        advice = "Indent with spaces, not tabs."
    elif indent.strip(" "):
        advice = "Indent with plain spaces; this line has no-break or wide ones."
    elif source.startswith("```"):
        advice = "Remove the Markdown fence (```) around the text."
    elif odd := re.search(r"^[ -]*\w+:[\xa0\u3000]", text, re.MULTILINE):
        at = text.count("\n", 0, odd.start()) + 1
        advice = f"Line {at} has a no-break or wide space after its colon. Use a plain one."
    elif "escape" in str(error.problem):
        advice = "Use single quotes around text that holds a backslash."
    start = error.context_mark.line + 1 if error.context_mark else line
    since = f" ({error.context} from line {start})" if start != line else ""
    return Problem(f"not valid YAML: {error.problem}{since}. {advice}", file, line)


def _plain(node: _Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_plain(child) for child in node.value]
    return node.value


def plain_scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return text


class _Builder:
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
            raise self.refuse(roots[1].line, "a second document starts here. Remove the `---`.")
        return roots[0] if roots else _Node(1, None)

    def refuse(self, line: int, message: str) -> InputError:
        return InputError(*self.problems, Problem(message, self.file, line))

    def node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor not in self.anchors:
            raise self.refuse(line, f"*{event.anchor} has no finished &{event.anchor} before it.")
        if depth + (self.anchors[event.anchor].depth if is_alias else 0) > MAX_DEPTH:
            raise self.refuse(line, _TOO_DEEP)
        if is_alias:
            return self.anchors[event.anchor]
        if event.tag and event.tag not in _TEXT_TAGS and event.tag not in _CORE_TAGS:
            message = f"the YAML tag {event.tag} is not supported. Remove it, or quote the text."
            self.problems.append(Problem(message, self.file, line))
        if isinstance(event, yaml.ScalarEvent):
            text = event.value
            is_text = (event.style or event.tag in _TEXT_TAGS) and event.tag not in _CORE_TAGS
            node = _Node(line, text) if is_text else _Node(line, plain_scalar(text), text)
            node.characters = len(text)
            if not event.style:
                self.check_comment(event.end_mark, text)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = _Node(line, [])
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                node.value.append(self.child(node, item, depth))
        else:
            node = self.mapping(line, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def check_comment(self, end: Any, text: str) -> None:
        """`Close ticket #12` loses its number to a comment, without a word from YAML."""
        if end.line < len(self.lines) and (cut := _CUT.match(self.lines[end.line], end.column)):
            message = (
                f'"{shorten(text, 40)}" ends here, because {shorten(cut[1], 40)} starts a comment. '
                "Put quotes around the whole text, or a space after the #."
            )
            self.warnings.append(Problem(message, self.file, end.line + 1))

    def check_colon(self, end: Any, key: str) -> None:
        """`{note: Hello, world}` is a note of "Hello" and a key `world`, as quietly."""
        rest = "".join(self.lines[end.line : end.line + 1])[end.column : end.column + 80]
        if rest.lstrip().startswith((",", "}")):
            message = (
                f'"{shorten(key, 40)}" is read as a key with no value. Put a space after its '
                "colon, or quotes around the text that a comma cut it from."
            )
            self.warnings.append(Problem(message, self.file, end.line + 1))

    def child(self, parent: _Node, event: Any, depth: int) -> _Node:
        node = self.node(event, depth + 1)
        parent.values += node.values
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        if parent.values > MAX_VALUES or parent.characters > MAX_CHARACTERS:
            raise self.refuse(
                event.start_mark.line + 1,
                f"with its aliases expanded the file holds more than {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS:,} characters. Split it, or use fewer aliases.",
            )
        return node

    def mapping(self, line: int, depth: int) -> _Node:
        lines: dict[str, int] = {}
        node, own = _Node(line, {}, key_lines=lines), set()
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, at = self.child(node, event, depth), event.start_mark.line + 1
            value = self.child(node, next(self.events), depth)
            name = key.value if key.typed is None else key.typed
            if not isinstance(name, str):
                raise self.refuse(at, "a key must be text. Quote text that starts with { or [.")
            if value.typed == "":
                self.check_colon(event.end_mark, name)
            if key.typed == "<<":
                for source in value.value if isinstance(value.value, list) else [value]:
                    if source.key_lines is None:
                        raise self.refuse(at, "`<<` merges mappings only.")
                    for merged, child in source.value.items():
                        node.value.setdefault(merged, child)
                        lines.setdefault(merged, source.key_lines[merged])
            elif name in own:
                message = f'"{name}" is already set on line {lines[name]}. Keep one of them.'
                self.problems.append(Problem(message, self.file, at))
            else:
                own.add(name)
                node.value[name], lines[name] = value, at
        return node
