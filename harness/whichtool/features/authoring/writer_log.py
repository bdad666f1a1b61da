"""The record of a writer model's answers, and its summary for the terminal."""

from collections import Counter

from pydantic import Field

from whichtool.types.base import Frozen
from whichtool.util.text import escape_surrogates, plural, shorten


class Rejection(Frozen):
    """An answer of the writer that was not used."""

    subject: str
    """The tool or parameter that it was for. Empty for a no-call case."""
    reason: str
    text: str

    @classmethod
    def of(cls, subject: str, reason: str, text: str) -> "Rejection":
        return cls(subject=subject, reason=reason, text=shorten(escape_surrogates(text), 500))


class WriterLog(Frozen):
    model: str
    answers: int
    rejected: tuple[Rejection, ...] = ()
    errors: dict[str, int] = Field(default_factory=dict)
    """Requests that got no answer, by cause."""

    @property
    def reasons(self) -> dict[str, int]:
        """How many answers were rejected, by reason."""
        return dict(Counter(rejection.reason for rejection in self.rejected).most_common())


def writer_lines(log: WriterLog) -> list[str]:
    line = f"The writer, {log.model}, gave {plural(log.answers, 'answer')}."
    if log.rejected:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in log.reasons.items())
        line += f" Dropped {len(log.rejected):,}: {reasons}."
    return [line, *error_lines(log.errors, "writer request")]


def error_lines(errors: dict[str, int], noun: str) -> list[str]:
    """A line for each of the three most common causes, and one for the rest."""
    by_count = Counter(errors).most_common()
    lines = [
        f"{plural(count, noun)} got no answer: {shorten(cause, 300)}"
        for cause, count in by_count[:3]
    ]
    if rest := sum(count for _, count in by_count[3:]):
        lines.append(f"{plural(rest, noun)} got no answer for other reasons.")
    return lines
