"""Parsing a variant as it is typed: steps joined by `+`."""

import re
from collections.abc import Container
from dataclasses import dataclass

from whichtool.variants.steps import STEPS, Change, StepKind

# A `+` inside quotes or brackets belongs to a parameter's value.
_STEP_TEXT = re.compile(
    r"""(?:="[^"]*"|='[^']*'|=\[.*?\](?=\s*(?:\+|$))|=\{.*?\}(?=\s*(?:\+|$))|[^+])*"""
)


@dataclass(frozen=True)
class Step:
    text: str
    name: str
    argument: str = ""
    kind: StepKind | None = None
    """None for a rewrite, or for another version of the tools."""

    @property
    def changes(self) -> frozenset[Change]:
        return frozenset({self.kind.changes if self.kind else "unknown"})

    @property
    def undone_by(self) -> frozenset[Change]:
        return self.kind.undone_by if self.kind else frozenset()

    @property
    def meaning(self) -> str:
        if self.kind:
            return self.kind.meaning.format(self.argument)
        if self.name == "git":
            return f"the tools and prompt as at {self.argument}"
        return f"the tools in {self.text}" if self.names_a_file else f"the rewrite {self.text}"

    @property
    def names_a_file(self) -> bool:
        return self.kind is None and self.text.lower().endswith((".yaml", ".yml", ".json"))


@dataclass(frozen=True)
class Variant:
    steps: tuple[Step, ...]
    """In order, and without `original`."""


def parse_variant(text: str, rewrites: Container[str] = ()) -> Variant:
    """Split `text` into its steps, leaving out `original`.

    A rewrite takes precedence over a built-in step of the same name.
    """
    parts, position = [], 0
    while (
        text not in rewrites
        and position <= len(text)
        and (found := _STEP_TEXT.match(text, position))
    ):
        parts.append(found[0].strip())
        position = found.end() + 1
    kept = (part for part in parts or [text] if part != "original" or part in rewrites)
    return Variant(tuple(_parse_step(part, rewrites) for part in kept))


def _parse_step(text: str, rewrites: Container[str]) -> Step:
    if text in rewrites:
        return Step(text, text)
    name, colon, argument = text.partition(":")
    kind = STEPS.get(name)
    return Step(text, name, argument, kind if kind and (kind.argument or not colon) else None)
