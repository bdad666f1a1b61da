"""Writes YAML that `document.py` reads back as the same data."""

from typing import Any

import yaml

from whichtool.util.document import plain_scalar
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
