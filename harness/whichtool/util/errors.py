"""Errors that are the user's to fix. Anything else that is raised is a bug of ours."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches


@dataclass(frozen=True)
class Problem:
    """What is wrong and what to do, with the place where it is known."""

    message: str
    file: str | None = None
    line: int | None = None
    code: str | None = field(default=None, compare=False)
    """The lint rule that reports it, where one in particular does."""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class WhichtoolError(Exception):
    """The base of every error that whichtool raises on purpose."""

    exit_code = 2


class InputError(WhichtoolError):
    """Bad files or options. It carries every problem found, not only the first."""

    def __init__(self, *problems: Problem | str) -> None:
        found = (Problem(p) if isinstance(p, str) else p for p in problems)
        self.problems = tuple(dict.fromkeys(found))
        super().__init__("\n".join(map(str, self.problems)))


class SetupError(WhichtoolError):
    """Something is missing from the machine: a key, an extra, a download."""


class IncompleteError(WhichtoolError):
    """Work was started and could not be finished: an outage, the budget, a full disk."""

    exit_code = 3


class CheckError(WhichtoolError):
    """A user's check gave no answer. It leaves one trial unscored."""


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest choice, else the choices."""
    known = list(dict.fromkeys(choices))
    folded = {choice.casefold(): choice for choice in known}
    if close := get_close_matches(str(word)[:200].casefold(), folded, n=1):
        return f'Did you mean "{folded[close[0]]}"?'
    if not known:
        return "There are none to choose from."
    more = f" and {len(known) - 20} more" if len(known) > 20 else ""
    return f"Choose from: {', '.join(known[:20])}{more}."
