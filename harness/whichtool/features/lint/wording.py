"""Rules on a tool's name and description."""

import re
from collections.abc import Collection, Iterator

from whichtool.features.lint.meanings import meanings, name_meanings
from whichtool.features.lint.rules import Flaw
from whichtool.types.tool import Tool
from whichtool.util.text import literal
from whichtool.util.words import name_words

_EMPTY_WORDS = (
    "get do does handle manage process perform run execute call invoke help helper helps utility "
    "util wrapper func fn f api data info stuff thing things something various action operation "
    "input request task main my generic custom default misc todo tbd description up"
)
_BARE_VERBS = "search create update delete list set send write check submit"
# What is left of "a tool that handles data" in Chinese, Korean and Japanese.
_EMPTY_PHRASES = re.compile(
    "工具|函数|功能|处理|获取|执行|数据|信息|用于|一个|这个|的|"
    "도구|함수|기능|처리|실행|데이터|정보|입니다|합니다|하는|ツール|関数|処理|データ|情報"
)
_FEWEST_CHARACTERS = 3
_NAME = r"[`'\"]?([a-z][a-z0-9]*(?:_[a-z0-9]+)+)[`'\"]?"
_MENTION = re.compile(
    rf"\b(?:use|call|see|prefer|try)\s+(?:the\s+)?{_NAME}\s+(?:tool|instead|first)\b"
    rf"|\bcall\s+{_NAME}\s+(?:before|after|to|when|with)\b",
    re.IGNORECASE,
)


def wording_flaws(tool: Tool, offered: Collection[str] | None) -> Iterator[Flaw]:
    text = tool.description.strip()
    if not text:
        yield Flaw("no-description", "it has no description")
    elif _says_nothing(text, tool.name):
        yield Flaw("weak-description", f"{literal(text, 80)} says no more than the name")
    if _is_generic(tool.name):
        yield Flaw("generic-name", "the name does not say what it acts on")
    if offered is not None:
        for name in stale_names(text, offered, literal(tool.parameters, 10**7)):
            yield Flaw("stale-reference", f'it points to "{name}", which is not among the tools')


def stale_names(text: str, offered: Collection[str], schemas: str) -> Iterator[str]:
    """What the text says to use, but is no tool, and no parameter or value in `schemas`."""
    for name in dict.fromkeys("".join(found) for found in _MENTION.findall(text)):
        # A server or framework may put its own prefix before every name.
        if not any(other.endswith(name) for other in offered) and f'"{name}"' not in schemas:
            yield name


def _says_nothing(text: str, name: str) -> bool:
    text = _EMPTY_PHRASES.sub(" ", re.sub(rf"\b{re.escape(name)}\b", " ", text))
    if not text.isascii() and sum(map(str.isalnum, text)) < _FEWEST_CHARACTERS:
        return True
    return meanings(text) <= name_meanings(name) | meanings(_EMPTY_WORDS)


def _is_generic(name: str) -> bool:
    parts = name_meanings(" ".join(part.rstrip("0123456789") for part in name_words(name)))
    if "actions" in name_words(name):  # in the plural it is a thing, as in GitHub Actions
        return False
    return parts <= meanings(_EMPTY_WORDS) or (len(parts) == 1 and parts <= meanings(_BARE_VERBS))
