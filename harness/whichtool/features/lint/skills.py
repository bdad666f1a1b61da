"""Rules on Agent Skills: the limits of the format, and trigger phrases that two skills claim."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from whichtool.features.lint.descriptions import mentions
from whichtool.features.lint.rules import Flaw
from whichtool.sources.skills import SKILL_FILE
from whichtool.types.tool import Tool
from whichtool.util.text import literal

_MAX_NAME, _MAX_DESCRIPTION = 64, 1024
_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_QUOTED_PHRASE = re.compile(
    r"""(?<!\w)["'“‘](\w(?:[^"'“”‘’]|(?<=\w)['’](?=\w)){2,80})["'”’](?!\w)"""
)


def format_flaws(skill: Tool, file: str | None) -> Iterator[Flaw]:
    name = skill.name
    if len(name) > _MAX_NAME:
        yield Flaw("skill-format", f"the name has {len(name)} characters; the limit is {_MAX_NAME}")
    if not _NAME.fullmatch(name) or name != name.lower():
        message = (
            "the name may have only lower-case letters, digits and single hyphens between them"
        )
        yield Flaw("skill-format", message)
    path = Path(file or "").resolve()
    if path.name == SKILL_FILE and path.parent.name != name:
        yield Flaw(
            "skill-format",
            f"the name differs from the name of its folder, {literal(path.parent.name)}",
        )
    if (length := len(skill.description)) > _MAX_DESCRIPTION:
        message = f"the description has {length:,} characters; the limit is {_MAX_DESCRIPTION:,}"
        yield Flaw("skill-format", message)


def shared_phrases(tools: Sequence[Tool]) -> Iterator[tuple[Tool, Tool, str]]:
    """Each skill that quotes the same phrase as an earlier one, where neither names the other."""
    first_with: dict[str, Tool] = {}
    for skill in (tool for tool in tools if tool.is_skill):
        for quoted in _QUOTED_PHRASE.findall(skill.description):
            phrase = quoted.casefold().strip(" .,?!")
            earlier = first_with.setdefault(phrase, skill)
            if earlier is not skill and not (mentions(skill, earlier) or mentions(earlier, skill)):
                yield skill, earlier, phrase
