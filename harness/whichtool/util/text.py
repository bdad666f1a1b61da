"""Turns values into text for messages and keys."""

import hashlib
import json
import re
from collections.abc import Iterable

from whichtool.util.redaction import redact

# Control characters, bidirectional overrides, and code points that UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bapprox)(?<!\bincl)(?<!\b[A-Z]\.[A-Z])"
    r"(?<!\b[DM]r)(?<!\bSt)(?!(?<=\betc)\.\W*[a-z])[.!?][\"'”]?(?=\s)(?![^(]{0,200}\))"
    r"|[。！？।]|(?=\n[ \t]*(?:\n|[-*•] ))"
)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def printable(text: str) -> str:
    """Redact secrets, and escape what a terminal would act on or a file could not hold."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), redact(text))


def escape_surrogates(text: str) -> str:
    """Escape lone surrogates, which JSON can hold and UTF-8 cannot."""
    return text.encode("utf-8", "backslashreplace").decode()


def shorten(text: str, limit: int = 200) -> str:
    """Secrets are redacted before the cut, because half of one would not be recognized."""
    return text if len(text) <= limit else redact(text)[: limit - 1] + "…"


def literal(value: object, limit: int = 200) -> str:
    """Format a value as JSON, so that `"2"` and `2` look different in a message."""
    return shorten(escape_surrogates(_as_json(value)), limit)


def plural(count: int, noun: str, many: str = "") -> str:
    """Format a count with its noun. `many` is the plural, if it is irregular."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """Join up to `most` names with commas, as in `a, b and 3 more`."""
    all_names = list(names)
    rest = len(all_names) - most
    return ", ".join(all_names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def digest(value: object) -> str:
    """Return a stable hash of JSON data. Key order counts, because a model reads keys in order."""
    return hashlib.sha256(json.dumps(value, separators=(",", ":")).encode()).hexdigest()


def first_sentence(text: str) -> str:
    """Return the text up to the end of its first sentence or paragraph, or up to a list."""
    text = text.strip()
    end = _SENTENCE_END.search(text)
    return text[: end.end()].strip() if end else text


def name_in_words(name: str) -> str:
    """`getHTTPStatus` and `get_http_status` both give `get http status`."""
    import regex

    spaced = regex.sub(r"(?<=[\p{Ll}0-9])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})", " ", name)
    return " ".join(re.split(r"[\s_./:-]+", spaced)).strip().lower()
