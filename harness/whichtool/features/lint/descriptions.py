"""Rules on names and descriptions: missing, vague, out of date, or too like another tool's."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from whichtool.features.lint.rules import Flaw
from whichtool.types.tool import Tool
from whichtool.util.text import literal, name_in_words
from whichtool.util.words import name_words, stem, terms

_VAGUE_WORDS = (
    "get do does handle manage process perform run execute call invoke help helper helps utility "
    "util wrapper func fn f api data info stuff thing things something various action operation "
    "input request task main my generic custom default misc todo tbd description up"
)
_BARE_VERBS = "search create update delete list set send write check submit"
# The words of "a tool that handles data" and the like, in Chinese, Korean and Japanese.
_VAGUE_PHRASES = re.compile(
    "工具|函数|功能|处理|获取|执行|数据|信息|用于|一个|这个|的|"
    "도구|함수|기능|처리|실행|데이터|정보|입니다|합니다|하는|ツール|関数|処理|データ|情報"
)
_MIN_CHARACTERS = 3
_NAME = r"[`'\"]?([a-z][a-z0-9]*(?:_[a-z0-9]+)+)[`'\"]?"
_MENTION = re.compile(
    rf"\b(?:use|call|see|prefer|try)\s+(?:the\s+)?{_NAME}\s+(?:tool|instead|first)\b"
    rf"|\bcall\s+{_NAME}\s+(?:before|after|to|when|with)\b",
    re.IGNORECASE,
)


def description_flaws(tool: Tool, offered: Collection[str] | None) -> Iterator[Flaw]:
    text = tool.description.strip()
    if not text:
        yield Flaw("no-description", "it has no description")
    elif _says_nothing(text, tool.name):
        yield Flaw(
            "weak-description", f"its description, {literal(text, 80)}, only repeats its name"
        )
    if _is_generic(tool.name):
        yield Flaw("generic-name", "its name does not say what the tool acts on")
    if offered is not None:
        for name in stale_names(text, offered, literal(tool.parameters, 10**7)):
            yield Flaw(
                "stale-reference",
                f'its description mentions "{name}", which is not among the tools',
            )


def stale_names(text: str, offered: Collection[str], schemas: str) -> Iterator[str]:
    """Names that the text says to use, but that are neither a tool nor a string in `schemas`."""
    for name in dict.fromkeys("".join(found) for found in _MENTION.findall(text)):
        # A server or framework may put its own prefix before every name.
        if not any(other.endswith(name) for other in offered) and f'"{name}"' not in schemas:
            yield name


def _says_nothing(text: str, name: str) -> bool:
    text = _VAGUE_PHRASES.sub(" ", re.sub(rf"\b{re.escape(name)}\b", " ", text))
    if not text.isascii() and sum(map(str.isalnum, text)) < _MIN_CHARACTERS:
        return True
    return stems(text) <= name_stems(name) | stems(_VAGUE_WORDS)


def _is_generic(name: str) -> bool:
    parts = name_stems(" ".join(part.rstrip("0123456789") for part in name_words(name)))
    if "actions" in name_words(name):  # in the plural it is a thing, as in GitHub Actions
        return False
    return parts <= stems(_VAGUE_WORDS) or (len(parts) == 1 and parts <= stems(_BARE_VERBS))


# Fewer than the usual stop words: "all", "my" or "not" may be all that distinguishes two tools.
_FILLER = (
    "a an the of to for in on at by from with and or as is are be it its s this that about you "
    "your can will use used uses useful tool tools function given specific specified new"
)
_STOP_WORDS = frozenset(_FILLER.split())
_SYNONYMS = (
    "get fetch retrieve return show read obtain",
    "search find lookup look query",
    "create add make",
    "delete remove",
    "update edit modify change",
    "doc document",
    "info information detail",
)


@cache
def _canonical_stems() -> dict[str, str]:
    return {stem(word): stem(group.split()[0]) for group in _SYNONYMS for word in group.split()}


@lru_cache
def stems(text: str) -> frozenset[str]:
    """The stems of a text's words, without stop words and with common synonyms merged."""
    return frozenset(_canonical_stems().get(term, term) for term in terms(text, _STOP_WORDS))


def name_stems(name: str) -> frozenset[str]:
    return stems(name_in_words(name))


_SIMILARITY = 0.6
"""The Jaccard similarity from which two descriptions count as nearly the same."""
_SIMILARITY_WITHOUT_NAMES = 0.8
"""The threshold when the names share no word with the descriptions, as in another language."""


class _ToolStems(NamedTuple):
    tool: Tool
    name: frozenset[str]
    description: frozenset[str]


def similar_pairs(tools: Sequence[Tool]) -> Iterator[tuple[Tool, Tool]]:
    """Each tool that can be confused with an earlier one, paired with the first such tool.

    Tools with nearly the same description can still be told apart when one mentions the other, when
    one undoes the other (star, unstar), or when each description repeats a word of its own name
    that the other tool never uses (list_tags, list_branches). If they require different arguments,
    one such word is enough.
    """
    texts = [_ToolStems(tool, name_stems(tool.name), stems(tool.description)) for tool in tools]
    counts = Counter(word for text in texts for word in text.description)
    by_word: dict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        # Prefix filtering: similar sets share one of their rarest words, so few pairs are tried.
        by_rarity = sorted(text.description, key=lambda word: (counts[word], word))
        rarest = by_rarity[: len(by_rarity) - math.floor(_SIMILARITY * len(by_rarity)) + 1]
        for earlier in sorted({other for word in rarest for other in by_word[word]}):
            if _confusable(text, texts[earlier]):
                yield text.tool, texts[earlier].tool
                break
        for word in rarest:
            by_word[word].append(index)


def _confusable(a: _ToolStems, b: _ToolStems) -> bool:
    similarity = len(a.description & b.description) / len(a.description | b.description)
    names_help = a.name & a.description or b.name & b.description
    if (
        similarity < (_SIMILARITY if names_help else _SIMILARITY_WITHOUT_NAMES)
        or a.tool.name == b.tool.name
    ):
        return False
    distinctions = _has_own_word(a, b) + _has_own_word(b, a)
    other_inputs = a.tool.parameters.get("required") != b.tool.parameters.get("required")
    if distinctions + other_inputs > 1 or (similarity < 1 and (_undoes(a, b) or _undoes(b, a))):
        return False
    return similarity == 1 or not (mentions(a.tool, b.tool) or mentions(b.tool, a.tool))


def _has_own_word(text: _ToolStems, other: _ToolStems) -> bool:
    return bool((text.name & text.description) - other.name - other.description)


def _undoes(text: _ToolStems, other: _ToolStems) -> bool:
    return any(prefix + word in text.name for word in other.name for prefix in ("un", "de", "dis"))


def mentions(tool: Tool, other: Tool) -> bool:
    # A name of one plain word, such as "search", turns up in prose without meaning the tool.
    edge = "[`'\"]" if other.name.isalpha() and other.name.islower() else ""
    name = rf"(?<![\w-]){edge}{re.escape(other.name)}{edge}(?![\w-])"
    return re.search(name, tool.description, re.ASCII) is not None
