"""Finding the file and line where a description is written.

Only letters and digits are compared, so quotes, escapes, comment marks and line breaks make no
difference, in any language. Where the text stands several times, the place that is nearest to the
tool's definition wins.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from whichtool.features.explain.sources import SourceFile
from whichtool.types.tool import OWN_NAME_KEY, Tool

_ESCAPED_CHARACTER = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))")
_NOT_TEXT = re.compile(r"""\\[nrt]|(?<![\w'])[fru](?=["'])|[\W_]""")
"""Escaped white space, the prefix of a Python string, and whatever is no letter or digit."""
_STRING_EDGE = re.compile(r"""(?<=["'`:,{}])""")
_DEFINITION = re.compile(
    r"""(?:\b(?:def|function|func|fn|const|class)\s+|\b(?:name|operationId)["']?\s*[:=]\s*["'`]?"""
    r"""|[tT]ool\(\s*["'`])([\w.-]+)"""
)
_DISTINCTIVE = 40
"""A text with this many letters is taken to be the description wherever it stands."""
_FAR = 10**6


class Location(NamedTuple):
    path: Path
    line: int
    found: Literal["text", "definition"]


def _letters(text: str) -> str:
    text = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1] or match[2], 16)), text)
    return _NOT_TEXT.sub("", text)


def _name_key(name: str) -> str:
    """The same for `get_order`, `getOrder` and `get-order`."""
    return re.sub(r"[\W_]", "", name).lower()


class _Index:
    """One file's letters, with the offsets at which its lines and strings start."""

    def __init__(self, source: SourceFile, tool_keys: Collection[str]) -> None:
        self.lines = source.text.split("\n")
        pieces = [list(map(_letters, _STRING_EDGE.split(line))) for line in self.lines]
        self.letters = "".join(piece for line in pieces for piece in line)
        self.line_starts = [0, *accumulate(sum(map(len, line)) for line in pieces)]
        self.edges = {0, *accumulate(len(piece) for line in pieces for piece in line)}
        self.definitions: dict[str, list[int]] = defaultdict(list)
        for match in () if source.is_prose else _DEFINITION.finditer(source.text):
            if (key := _name_key(match[1])) in tool_keys:
                self.definitions[key].append(source.text.count("\n", 0, match.start(1)) + 1)

    def occurrences(self, letters: str) -> Iterator[tuple[int, bool]]:
        """The line of each, and whether it is a whole string and not a part of a longer one."""
        for match in re.finditer(re.escape(letters), self.letters):
            yield bisect_right(self.line_starts, match.start()), self.edges.issuperset(match.span())

    def distance(self, line: int, keys: Collection[str], is_parameter: bool) -> float:
        """How far a line is from a tool's definition. Text tends to follow the definition."""
        own = [start for key in keys for start in self.definitions.get(key, ())]
        nearest = min((abs(line - start) + (line < start) / 2 for start in own), default=_FAR)
        if not is_parameter or not own:
            return nearest
        # The last parameter of one tool is nearer to the next tool's name than that tool's own are.
        above = [start for starts in self.definitions.values() for start in starts if start <= line]
        return line - max(above) if above and max(above) in own else nearest + _FAR / 2


class Locator:
    def __init__(self, files: Sequence[SourceFile], tools: Collection[Tool]) -> None:
        self._files = files
        self._tool_keys = {key for tool in tools for key in self._keys(tool)}
        self._indexes: dict[Path, _Index] = {}

    def locate(self, tool: Tool, text: str, parameter: str | None = None) -> Location | None:
        """Where `text` is written, or else where the tool or its parameter is defined."""
        # A source may join paragraphs that are written apart, as OpenAPI's summary and description.
        paragraphs = sorted(text.split("\n\n"), key=len, reverse=True)
        found = (
            self._find_text(tool, part, parameter)
            for part in dict.fromkeys((text, *paragraphs[:2]))
        )
        return next(filter(None, found), None) or self._find_definition(tool, parameter)

    @staticmethod
    def _keys(tool: Tool) -> set[str]:
        return {_name_key(tool.name), _name_key(str(tool.metadata.get(OWN_NAME_KEY, tool.name)))}

    def _files_with(self, words: Sequence[str]) -> Iterator[tuple[SourceFile, _Index]]:
        """Indexing is slow, so it is done only for the files that have all of these words."""
        for source in self._files:
            if all(word in source.text for word in words):
                if source.path not in self._indexes:
                    self._indexes[source.path] = _Index(source, self._tool_keys)
                yield source, self._indexes[source.path]

    def _find_text(self, tool: Tool, text: str, parameter: str | None) -> Location | None:
        if not (letters := _letters(text)):
            return None
        keys, opening, places = self._keys(tool), letters[:_DISTINCTIVE], []
        for source, index in self._files_with(re.findall(r"[A-Za-z]{2,}", text[:_DISTINCTIVE])):
            names_tool = any(key in index.letters.lower() for key in keys)
            found = [
                (line, is_whole)
                for line, is_whole in index.occurrences(letters)
                if len(letters) >= _DISTINCTIVE or (is_whole and names_tool)
            ]
            # A description that is put together at run time is known by its opening.
            if not found and names_tool and letters != opening:
                found = [(line, False) for line, _ in index.occurrences(opening)]
            for line, is_whole in found:
                distance = index.distance(line, keys, parameter is not None)
                is_comment = index.lines[line - 1].lstrip().startswith(("#", "//"))
                order = (source.rank == 3, is_comment, not is_whole, source.rank, distance)
                places.append((order, source, line))
        if not places:
            return None
        _, source, line = min(places, key=lambda place: place[0])
        if source.rank == 3 and self._is_outdated_copy(source, tool):
            return None
        return Location(source.path, line, "text")

    def _is_outdated_copy(self, source: SourceFile, tool: Tool) -> bool:
        """A test or a README may keep wording that the source no longer has.

        A prose file that is named after the tool is another matter: the code probably reads it.
        """
        if any(key in _name_key(source.path.stem) for key in self._keys(tool)) and source.is_prose:
            return False
        return source.is_prose or any(other.rank < 3 for other, _, _ in self._definitions(tool))

    def _definitions(self, tool: Tool) -> Iterator[tuple[SourceFile, _Index, int]]:
        name = str(tool.metadata.get(OWN_NAME_KEY, tool.name))
        for source, index in self._files_with(re.findall(r"(?<=[A-Za-z])[a-z]+", name)):
            for key in self._keys(tool):
                yield from ((source, index, line) for line in index.definitions.get(key, ()))

    def _find_definition(self, tool: Tool, parameter: str | None) -> Location | None:
        if not (found := list(self._definitions(tool))):
            return None
        source, index, start = min(found, key=lambda place: place[0].rank)
        line = start
        if parameter is not None:
            later = (n for starts in index.definitions.values() for n in starts if n > start + 3)
            word = re.compile(rf"""(?<![\w-]){re.escape(parameter)}["']?\??\s*[:=,)]""")
            own_lines = range(start, min(later, default=len(index.lines) + 1))
            line = next((n for n in own_lines if word.search(index.lines[n - 1])), start)
        return Location(source.path, line, "definition")
