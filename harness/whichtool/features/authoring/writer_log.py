"""How a writer model fared, in sentences."""

from whichtool.features.authoring.types import WriterLog
from whichtool.util.text import plural, shorten


def writer_lines(log: WriterLog) -> list[str]:
    line = f"The writer, {log.model}, gave {plural(log.answers, 'answer')}."
    if log.rejected:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in log.reasons.items())
        line += f" Dropped {len(log.rejected):,}: {reasons}."
    return [line, *error_lines(log.errors, "writer request")]


def error_lines(errors: dict[str, int], noun: str) -> list[str]:
    commonest = sorted(errors.items(), key=lambda error: -error[1])
    lines = [f"{plural(n, noun)} got no answer: {shorten(why, 300)}" for why, n in commonest[:3]]
    if rest := sum(count for _, count in commonest[3:]):
        lines.append(f"{plural(rest, noun)} got no answer for other reasons.")
    return lines
