"""Plausible strings and numbers, guessed from a parameter's name, description and schema.

The order of the calls to the random generator decides what a seed draws. Keep it when editing.
"""

import math
import re
import uuid
import warnings
from datetime import date, timedelta
from random import Random
from typing import Any, Literal

from rstr.xeger import Xeger

from whichtool.schemas.validate import violations
from whichtool.types.base import Json
from whichtool.util.words import name_words

ValueKind = Literal[
    "choice", "code", "name", "prose", "date", "date-time", "time", "number", "flag"
]
"""How a value may be worded in a question, and so how strictly it can be expected."""

TODAY = date(2027, 3, 1)
"""Fixed, so that a seed gives the same suite on any day."""

# Each row holds words of a parameter's name, the kind of value, and the values to choose from.
# The first row that matches is used.
_BY_NAME: tuple[tuple[str, ValueKind, str], ...] = (
    ("email recipient cc bcc attendee", "name", "ana@example.com|raj@example.org|mei@example.net"),
    ("url uri link website href", "name", "https://example.com/pricing|https://example.org/faq"),
    ("phone mobile", "name", "202-555-0143|202-555-0178|202-555-0112"),
    ("currency", "name", "EUR|USD|JPY|GBP|CHF|CAD"),
    ("timezone tz", "name", "Europe/Oslo|Asia/Tokyo|America/Denver"),
    ("ticker symbol", "name", "AAPL|MSFT|NVDA|KO"),
    ("branch head base ref", "name", "develop|fix-login|release-2|staging|new-navbar"),
    ("sha commit revision hash", "name", "3f9a1c7|b82e04d|91cd5fa"),
    ("owner org organization organisation company", "name", "acme|globex|northwind|initech"),
    ("repo repository project pipeline", "name", "billing-api|web-shop|data-tools|mobile-app"),
    ("dir directory folder cwd", "name", "/srv/site|/home/ana/work|/data/exports|/opt/shop"),
    ("path file filename filepath", "name", "/docs/plan.md|/data/sales.csv|/home/ana/notes.txt"),
    ("username login user assignee reviewer handle", "name", "mgarcia|tokafor|lchen|pnovak"),
    ("country", "name", "Portugal|Kenya|Japan|Chile|Norway"),
    ("address street", "name", "12 Mill Lane|48 Harbour Road|7 Orchard Street"),
    ("airport", "name", "LHR|JFK|NRT|CDG|SYD"),
    ("city location origin destination station place town", "name", "Leeds|Porto|Lyon|Turin|Graz"),
    ("person customer contact friend guest author passenger receiver payee", "name",
     "Ana Silva|Tom Okafor|Mei Chen|Petra Novak"),
    ("language lang", "name", "French|German|Spanish|Korean"),
    ("color colour", "name", "red|green|navy|orange"),
    ("label tag category topic", "name", "billing|urgent|design|hardware|travel"),
    ("version", "name", "1.4.2|2.0.1|3.11.0"),
    ("package dependency library module", "name", "requests|lodash|numpy|express"),
    ("selector", "name", "#checkout|.price|#search-box"),
    ("host hostname domain server", "name", "example.com|shop.example.org|mail.example.net"),
    ("ip", "name", "192.0.2.14|198.51.100.7|203.0.113.25"),
    ("zip postcode postal", "name", "94110|10027|60614"),
    ("product item", "name", "desk lamp|rain jacket|coffee grinder"),
    ("query q search keyword term pattern", "prose", "solar panels|login timeout|spring recipes"),
    ("title subject summary heading", "prose", "Budget review|Broken login page|Spring launch"),
    ("reason", "prose", "ordered by mistake|no longer needed|plans have changed"),
    ("message body text content comment note memo description prompt question thought", "prose",
     "The meeting moved to noon|Looks good to me|Numbers are final|Fixed the typo"),
    ("name", "name", "Atlas|Juniper|Harbor|Falcon|Meridian"),
)  # fmt: skip
_CODE_NOTATION = r"(?:\biso\b|\bcodes?\b|letter|alpha.?[23]|bcp.?47)"
# If a parameter asks for a notation, a correct call would convert a plain name into it, so the
# value is drawn in that notation. Each row holds words of the parameter's name, a pattern to find
# in its name and description, and the values to choose from.
_BY_NOTATION = (
    ("country nationality", r"(three|3).letter|alpha.?3", "PRT|KEN|JPN|CHL|NOR"),
    ("country nationality", _CODE_NOTATION, "PT|KE|JP|CL|NO"),
    ("language lang locale", _CODE_NOTATION, "fr|de|es|ko"),
    ("state province", r"(two|2).letter|abbreviat", "TX|NY|CA|WA"),
    ("airport origin destination from to departure arrival", r"\biata\b|airport code",
     "LHR|JFK|NRT|CDG|SYD"),
    ("color colour", r"\bhex", "#1e90ff|#2e8b57|#ff8c00"),
    ("color colour", r"\brgb", "rgb(30,144,255)|rgb(46,139,87)|rgb(255,140,0)"),
)  # fmt: skip
_IDENTIFIER_WORDS = {"id", "code", "sku", "key", "token", "number", "identifier", "reference"}
_FORMATS = {"idn-email": "email", "iri": "uri", "uri-reference": "uri", "ipv4": "ip"}
_DATE_WORDS = {"date", "day", "since", "until", "deadline", "birthday", "fromdate", "todate"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "dob"}
_RANGE_END_WORDS = {
    "end",
    "to",
    "until",
    "before",
    "max",
    "maximum",
    "return",
    "out",
    "checkout",
    "todate",
}
_RANGES = (
    ("year", 2019, 2026),
    ("latitude lat", 10, 60),
    ("port", 3000, 9000),
    ("id number pid", 100, 999),
    ("amount price cost total budget salary width height", 40, 400),
    ("limit per percent percentage age minutes duration seconds timeout weight length", 10, 60),
)
_EXAMPLES = re.compile(
    r"(?:\be\.g\.?|\bsuch as|\bfor example|\bexamples?:|\blike(?= ['\"`])"
    r"|\bone of|\b(?:options|values)(?: are|:))[,:]?\s*"
    r"(.+?)(?:\)|;|\.\s|\.?$)",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(r"(?<!\w)['\"`](\w[^'\"`]{0,59})['\"`](?!\w)")
_EXTENSIONS = {
    **{kind: kind for kind in ("pdf", "csv", "json", "png", "docx", "pptx", "xlsx")},
    "excel": "xlsx",
    "powerpoint": "pptx",
    "presentation": "pptx",
    "word": "docx",
    "image": "png",
    "audio": "wav",
    "video": "mp4",
}


def draw_string(name: str, schema: Json, rng: Random) -> tuple[str, ValueKind]:
    value, kind = _plausible_string(name, schema, rng)
    if not isinstance(pattern := schema.get("pattern"), str):
        return value, kind
    if _violates({"pattern": pattern}, value):
        return string_matching(pattern, rng) or "", "code"
    return value, "code" if kind == "name" else kind


def string_matching(pattern: str, rng: Random) -> str | None:
    """Draw a short, readable match. Look-arounds are ignored, so the caller must validate it."""
    if len(re.findall(r"\\[1-9]|\(\?P=", pattern)) > 2:  # each back-reference can double the text
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            # rstr spells out a positive look-around, and skips a negative one.
            return Xeger(_ReadableRandom(rng.random())).xeger(re.sub(r"(\(\?<?)=", r"\1!", pattern))
    except (re.error, LookupError, OverflowError, RecursionError):
        return None


class _ReadableRandom(Random):
    """Steers rstr to letters and digits and to few repeats, and stops it on a huge pattern."""

    repeats = 0

    def randint(self, a: int, b: int) -> int:
        count = max(a, min(b, super().randint(2, 5)))
        self.repeats += count
        if self.repeats > 300:
            raise OverflowError
        return count

    def choice(self, seq: Any) -> Any:
        if seq and isinstance(seq[0], str):
            seq = sorted(seq)  # rstr takes some from a set, whose order differs between processes
            seq = [c for c in seq[:128] if c.isalnum()] or [c for c in seq if c >= " "] or seq
        return super().choice(seq)


def _violates(schema: Json, value: str) -> bool:
    rules = {k: schema[k] for k in ("pattern", "format", "minLength", "maxLength") if k in schema}
    return bool(violations({"properties": {"value": rules}}, {"value": value}))


def _plausible_string(name: str, schema: Json, rng: Random) -> tuple[str, ValueKind]:
    """Formats come first, then the schema's own examples, then guesses from the name."""
    parts, description = _singular_words(name), str(schema.get("description", ""))
    format_name = str(schema.get("format", ""))
    if dated := _draw_date_or_time(parts, format_name, description, rng):
        return dated
    if format_name == "uuid":
        return str(uuid.UUID(int=rng.getrandbits(128), version=4)), "code"
    if fixed := {"duration": "PT45M", "ipv6": "2001:db8::7"}.get(format_name):
        return fixed, "code"
    if examples := _valid(_examples(schema), schema):
        example = rng.choice(examples)
        # A model could copy an example's own id from the definition without reading the question.
        if parts and parts[-1] in _IDENTIFIER_WORDS:
            example = re.sub(r"\d", lambda _: str(rng.randint(1, 9)), example)
        return example, _guess_from_name(parts, rng)[1]
    if not format_name and (codes := _in_requested_notation(parts, description, schema)):
        return rng.choice(codes), "code"
    value, kind = _guess_from_name(
        [_FORMATS.get(format_name, format_name)] if format_name else parts, rng, description
    )
    value = _with_extension(value, [*parts, *_singular_words(description)])
    return _fit_length(value, schema), kind


def _valid(values: list[str], schema: Json) -> list[str]:
    return [value for value in values if not _violates(schema, value)]


def _in_requested_notation(parts: list[str], description: str, schema: Json) -> list[str]:
    """The valid values in a notation that the parameter asks for, such as ISO country codes."""
    text = f"{' '.join(parts)} {description}".lower()
    for keys, notation, values in _BY_NOTATION:
        is_requested = set(parts) & set(keys.split()) and re.search(notation, text)
        if is_requested and (valid := _valid(values.split("|"), schema)):
            return valid
    return []


def _with_extension(value: str, clues: list[str]) -> str:
    """If `value` is a file's path, give it the extension of the first file type in `clues`."""
    extensions = [_EXTENSIONS[word] for word in clues if word in _EXTENSIONS]
    if extensions and re.fullmatch(r"/.*\.\w+", value):
        return f"{value.rpartition('.')[0]}.{extensions[0]}"
    return value


def _fit_length(value: str, schema: Json) -> str:
    if isinstance(shortest := schema.get("minLength"), int) and len(value) < shortest <= 200:
        value = " ".join([value] * shortest)[: shortest - 1] + "s"
    if isinstance(longest := schema.get("maxLength"), int):
        value = value[:longest].strip()
    return value


def is_placeholder(name: str, value: object) -> bool:
    """Whether `value` is an arbitrary name, drawn because nothing said what the parameter holds."""
    return value in _BY_NAME[-1][2].split("|") and "name" not in name_words(name)


def draw_number(name: str, schema: Json, rng: Random, whole: bool) -> int | float:
    """Draw from a range that is plausible for the name, as far as the schema's bounds allow."""
    parts = set(_singular_words(name))
    ranges = ((low, high) for keys, low, high in _RANGES if parts & set(keys.split()))
    low, high = next(ranges, (2, 9))
    if parts & _RANGE_END_WORDS:
        low, high = high + 1, high * 2
    if isinstance(default := schema.get("default"), int | float) and abs(default) > high:
        low, high = sorted((math.floor(default / 2), math.ceil(default * 2)))
    minimum = _bound(schema, "minimum", "exclusiveMinimum", -math.inf)
    maximum = _bound(schema, "maximum", "exclusiveMaximum", math.inf)
    step = schema.get("multipleOf") or (1 if whole or maximum - minimum > 2 else 0.05)
    if low > maximum or high < minimum:
        start = minimum if math.isfinite(minimum) else maximum - 10 * step
        minimum, maximum = start, min(maximum, start + 20 * step)
    elif math.ceil(max(low, minimum) / step) <= min(high, maximum) / step:
        minimum, maximum = max(low, minimum), min(high, maximum)
    else:
        minimum, maximum = max(minimum, low - 10 * step), min(maximum, high + 10 * step)
    first = math.ceil(minimum / step)
    value = round(rng.randint(first, max(first, math.floor(maximum / step))) * step, 10)
    return int(value) if value == int(value) else float(value)


def _bound(schema: Json, inclusive: str, exclusive: str, otherwise: float) -> float:
    """An exclusive bound is taken as inclusive: validation rejects the rare draw that hits it."""
    found: list[float] = [schema[key] for key in (inclusive, exclusive) if key in schema]
    return next((bound for bound in found if not isinstance(bound, bool)), otherwise)


def _singular_words(name: str) -> list[str]:
    unchanged = ("address", "minutes", "seconds")
    return [word if word in unchanged else word.removesuffix("s") for word in name_words(name)]


def _draw_date_or_time(
    parts: list[str], format_name: str, description: str, rng: Random
) -> tuple[str, ValueKind] | None:
    day = TODAY + timedelta(rng.randint(2, 25) + (30 if _RANGE_END_WORDS & set(parts) else 0))
    if _BIRTH_WORDS & set(parts):
        day = day.replace(year=day.year - 35)
    elif "since" in parts:
        day -= timedelta(30)
    clock = (
        f"{rng.randint(8, 12) + (5 if _RANGE_END_WORDS & set(parts) else 0):02}:{rng.choice('03')}0"
    )
    if stated := _in_stated_format(day, clock, format_name, description):
        return stated
    if format_name:
        return None
    if re.search("YYYY-MM(?!-)", description, re.IGNORECASE) or parts[-1:] == ["month"]:
        return f"{TODAY.year - 1}-{rng.randint(1, 12):02}", "code"
    if re.search(r"\bHH:MM(?!:)", description) and "YYYY" not in description:
        return clock, "time"
    return None if _EXAMPLES.search(description) else _in_unstated_format(day, clock, parts)


def _in_stated_format(
    day: date, clock: str, format_name: str, description: str
) -> tuple[str, ValueKind] | None:
    if format_name == "date-time":
        return f"{day}T{clock}:00Z", "date-time"
    if format_name == "time":
        return f"{clock}:00Z", "code"
    if format_name == "date" or re.search("YYYY-MM-DD(?![T ]HH)", description, re.IGNORECASE):
        return str(day), "date"
    timestamp = "YYYY-MM-DDTHH|ISO.?8601 (timestamp|date.?time)|RFC.?3339"
    if not format_name and re.search(timestamp, description, re.IGNORECASE):
        return f"{day}T{clock}:00Z", "date-time"
    return None


def _in_unstated_format(day: date, clock: str, parts: list[str]) -> tuple[str, ValueKind] | None:
    """With no format stated, only the exact text of the question can be expected of a model."""
    if {"datetime", "timestamp"} & set(parts):
        return f"{day} {clock}", "code"
    if _DATE_WORDS & set(parts):
        return str(day), "code"
    return (clock, "code") if parts[-1:] == ["time"] else None


def _examples(schema: Json) -> list[str]:
    listed = schema.get("examples")
    given = [*(listed if isinstance(listed, list) else []), schema.get("example")]
    if found := [value for value in given if isinstance(value, str) and value.strip()]:
        return found
    description = str(schema.get("description", ""))[:2000]
    if not (match := _EXAMPLES.search(description)):
        # Several quoted words are nearly always the values that the tool takes.
        return quoted if len(quoted := _QUOTED.findall(description)) > 1 else []
    loose = (part.strip() for part in re.split(r",|\bor\b|\band\b", match[1]))
    return _QUOTED.findall(match[1]) or [
        part for part in loose if 0 < len(part.split()) <= 3 and part != "etc"
    ]


def _guess_from_name(parts: list[str], rng: Random, description: str = "") -> tuple[str, ValueKind]:
    if parts and parts[-1] in _IDENTIFIER_WORDS and not {"phone", "currency", "zip"} & set(parts):
        prefix = parts[0][:3].upper() if len(parts) > 1 else rng.choice(("AB", "KX", "TR"))
        if parts[-1] == "number":
            return str(rng.randint(1000, 9999)), "name"
        return f"{prefix}-{rng.randint(1000, 9999)}", "name"
    if parts[-2:] == ["repo", "path"]:
        parts = ["directory"]
    # The last word says what a thing is, but `name` says less than the word before it.
    clues = sorted(parts, key=lambda word: word != "name")[::-1]
    for clue in (*clues, *_singular_words(description)[:6]):
        for keys, kind, values in _BY_NAME:
            if clue in keys.split():
                return rng.choice(values.split("|")), kind
    return rng.choice(_BY_NAME[-1][2].split("|")), "name"
