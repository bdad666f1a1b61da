"""Errors that the user can fix. Any other exception is a bug in whichtool."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches


@dataclass(frozen=True)
class Problem:
    """A message that says what is wrong and what to do, with its file and line if known."""

    message: str
    file: str | None = None
    line: int | None = None
    code: str | None = field(default=None, compare=False)
    """The code of the lint rule that reports this problem, if there is a specific one."""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class WhichtoolError(Exception):
    """The base of every error that whichtool raises on purpose."""

    exit_code = 2


class InputError(WhichtoolError):
    """Bad files or options. It carries every problem found, not only the first."""

    def __init__(self, *problems: Problem | str) -> None:
        converted = (
            Problem(problem) if isinstance(problem, str) else problem for problem in problems
        )
        self.problems = tuple(dict.fromkeys(converted))
        super().__init__("\n".join(map(str, self.problems)))


class SetupError(WhichtoolError):
    """Something is missing from the machine: a key, an extra, a download."""


class IncompleteError(WhichtoolError):
    """Work was started and could not be finished: an outage, the budget, a full disk."""

    exit_code = 3


class CheckError(WhichtoolError):
    """A user's check returned no verdict, which leaves one trial unscored."""


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, or else lists the choices."""
    known = list(dict.fromkeys(choices))
    folded = {choice.casefold(): choice for choice in known}
    if close := get_close_matches(str(word)[:200].casefold(), folded, n=1):
        return f'Did you mean "{folded[close[0]]}"?'
    if not known:
        return "There are none to choose from."
    more = f" and {len(known) - 20} more" if len(known) > 20 else ""
    return f"Choose from: {', '.join(known[:20])}{more}."
