"""Writing files for users: whole or not at all, and never over what they have."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from whichtool.util.document import plain_scalar
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import printable


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None if plain_scalar(text) == text else "'"
        if any(character in text for character in "\x85\u2028\u2029"):  # YAML's line breaks.
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


class Inline:
    """Marks data to be written on one line, the way a person writes tags or a matcher."""

    def __init__(self, data: Any) -> None:
        self.data = data


def _represent_inline(dumper: _Dumper, inline: Inline) -> yaml.Node:
    node = dumper.represent_data(inline.data)
    if isinstance(node, yaml.CollectionNode):
        node.flow_style = True
    return node


_Dumper.add_representer(Inline, _represent_inline)
_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def dump_comment(text: str) -> str:
    lines = (line if line.startswith("#") else f"# {line}" for line in text.splitlines())
    return "".join(f"{printable(line).rstrip()}\n" for line in lines)


def dump_yaml(data: Any, header: str = "", width: int = 100) -> str:
    """Return YAML that reads back as `data`, with `header` above it as a comment."""
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=width)
    return dump_comment(header) + text


def one_line_yaml(data: Any) -> str:
    """Return YAML on one line that is valid both inside brackets and outside them."""
    return dump_yaml(Inline([data]), width=10**9).strip()[1:-1]


def check_writable(path: Path | str, overwrite: bool = True) -> None:
    """Refuse a path that cannot be written. Call this before doing the work for it."""
    path = Path(path)
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if path.is_dir():
        raise InputError(Problem("is a folder. Name a file.", str(path)))
    if path.exists() and not overwrite:
        raise InputError(Problem("already exists. Name another file, or remove it.", str(path)))
    if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(Problem(f"cannot be written in {folder}. Name another.", str(path)))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file replaces `path` if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


def write_file(path: Path | str, text: str, overwrite: bool = False) -> None:
    path = Path(path)
    check_writable(path, overwrite)
    # A pipe or a device such as /dev/stdout must be written to, not replaced.
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        return
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
