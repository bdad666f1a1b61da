"""What the readers of cases hand on: candidates, and an account of everything else."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from whichtool.types.base import Json
from whichtool.util.errors import Problem
from whichtool.util.text import plural, shorten

MOST_NAMED = 5000
_EXAMPLES = 3


@dataclass(slots=True)
class Candidate:
    """A case as its source has it, before it is checked."""

    file: str
    line: int | None
    asked: Json
    """Its `id`, `history` and `question`, as a suite writes them."""
    answer: Json
    """Its `expect`, `expect_any` or `steps`, and whatever else judges it."""
    tags: list[str] = field(default_factory=list)
    system: str = ""
    tools: list[Json] = field(default_factory=list)
    """In any provider's form."""
    logged: bool = False
    """The answer is what a model did. Its arguments are values, and never matchers."""
    words: list[str] = field(default_factory=list)
    """What that model said where it made no call."""
    replies: list[Json] = field(default_factory=list)
    """Its reply at each step but the last, as a `history` writes it."""


class Unusable(Exception):
    """Why one entry of a source cannot be a case."""


class ImportLog:
    """What was left out or read in a particular way. Its size does not grow with the source."""

    def __init__(self) -> None:
        self.left_out = 0
        self.skipped: list[Problem] = []
        self._warnings: dict[Problem, None] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def skip(self, why: object, file: str, line: int | None) -> None:
        self.left_out += 1
        if self.left_out <= MOST_NAMED:
            self.skipped.append(Problem(shorten(f"left out: {why}", 1000), file, line))

    def warn(self, message: str, file: str | None = None, line: int | None = None) -> None:
        if len(self._warnings) < MOST_NAMED:
            self._warnings[Problem(message, file, line)] = None

    def count(self, noun: str, what: str, file: str, line: int | None) -> None:
        """For a thing that is said once, as "3 rows `what`"."""
        self._counts[noun, what] += 1
        if self._counts[noun, what] <= _EXAMPLES:
            self._places[noun, what][f"{file}:{line}" if line else file] = None

    @property
    def warnings(self) -> list[Problem]:
        counted = (
            f"{plural(count, noun)} {what} ({', '.join(self._places[noun, what])}"
            f"{', ...' if count > _EXAMPLES else ''})."
            for (noun, what), count in self._counts.items()
        )
        return [*map(Problem, counted), *self._warnings]
