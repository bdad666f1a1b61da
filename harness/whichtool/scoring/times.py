"""Dates and times in ISO 8601, compared by what they mean and not by how they are written."""

import re
from datetime import datetime
from typing import Any, NamedTuple

_FORM = re.compile(
    r"(\d{4}-\d\d-\d\d)?(?:(?(1)[T ])(\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?))?"
)


class _Time(NamedTuple):
    value: datetime
    has_day: bool
    has_clock: bool


def _read(text: Any) -> _Time | None:
    if not (text and isinstance(text, str) and (found := _FORM.fullmatch(text.upper()))):
        return None
    day, clock = found.groups()
    try:
        value = datetime.fromisoformat(f"{day or '2000-01-01'}T{clock or '00:00'}")
    except ValueError:
        return None
    return _Time(value, bool(day), bool(clock))


def same_time(first: str, second: str) -> bool:
    """A time with an offset never equals one without."""
    return (read := _read(first)) is not None and read == _read(second)


def in_range(value: Any, low: Any, high: Any) -> bool:
    """Inclusive, with None for an open end. Ends that are not times compare as numbers or text."""
    first, last, time = _read(low), _read(high), _read(value)
    if (low is not None and not first) or (high is not None and not last):
        return bool((low is None or low <= value) and (high is None or value <= high))
    if time is None or any(end and end.has_day != time.has_day for end in (first, last)):
        return False
    return (not first or _seconds_after(time, first) >= 0) and (
        not last or _seconds_after(time, last) <= 0
    )


def _seconds_after(time: _Time, end: _Time) -> float:
    """An end that is a date is its whole day. Offsets count only where both give one."""
    if not end.has_clock:
        return (time.value.date() - end.value.date()).total_seconds()
    if time.value.tzinfo and end.value.tzinfo:
        return (time.value - end.value).total_seconds()
    return (time.value.replace(tzinfo=None) - end.value.replace(tzinfo=None)).total_seconds()
