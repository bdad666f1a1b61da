"""Regular expressions from a suite, which may be a stranger's, within limits of time and size."""

import re

MAX_SECONDS = 2
MAX_SIZE = 100_000
"""`regex` writes out every required repeat when it compiles, at some 300 bytes each."""

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*+\]|\{(\d[\d ]*)(?:,[\d ]*)?\}|\S", re.DOTALL)


def full_match(pattern: str, text: str) -> bool:
    import regex

    try:
        return regex.fullmatch(pattern, text, regex.DOTALL, timeout=MAX_SECONDS) is not None
    except (TimeoutError, MemoryError):
        return False


def pattern_fault(pattern: str) -> str | None:
    import regex

    if _is_too_large(pattern):
        return f"is over {MAX_SIZE:,} characters with its repeats written out. Use + or * for them"
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        return f"is not a regular expression: {error}"
    return None


def _is_too_large(pattern: str) -> bool:
    size, last = 0, 0
    group_starts: list[int] = []
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            times = max(int(token[1].replace(" ", "").lstrip("0")[:9] or 0), 1)
            size, last = size + last * (times - 1), last * times
        elif token[0] == "(":
            group_starts.append(size)
        elif token[0] == ")" and group_starts:
            last = size - group_starts.pop()
        else:
            size, last = size + 1, 1
        if size > MAX_SIZE:
            return True
    return False
