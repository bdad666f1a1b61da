"""Plausible strings and numbers, guessed from what a parameter is called and says of itself."""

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

Kind = Literal["choice", "code", "name", "prose", "date", "date-time", "time", "number", "flag"]
"""How a value may be worded in a question, and so how strictly it can be expected."""

TODAY = date(2027, 3, 1)
"""Fixed, so that a seed gives the same suite on any day."""

# Words of a parameter's name, the kind of value, and values. The first row that fits wins.
_BY_NAME: tuple[tuple[str, Kind, str], ...] = (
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
_CODED = r"(?:\biso\b|\bcodes?\b|letter|alpha.?[23]|bcp.?47)"
# Where a notation is asked for, a right answer would turn a plain name into it. The subject is a
# word of the parameter's name, the notation a pattern for its name and description.
_BY_NOTATION = (
    ("country nationality", r"(three|3).letter|alpha.?3", "PRT|KEN|JPN|CHL|NOR"),
    ("country nationality", _CODED, "PT|KE|JP|CL|NO"),
    ("language lang locale", _CODED, "fr|de|es|ko"),
    ("state province", r"(two|2).letter|abbreviat", "TX|NY|CA|WA"),
    ("airport origin destination from to departure arrival", r"\biata\b|airport code",
     "LHR|JFK|NRT|CDG|SYD"),
    ("color colour", r"\bhex", "#1e90ff|#2e8b57|#ff8c00"),
    ("color colour", r"\brgb", "rgb(30,144,255)|rgb(46,139,87)|rgb(255,140,0)"),
)  # fmt: skip
_CODES = {"id", "code", "sku", "key", "token", "number", "identifier", "reference"}
_FORMATS = {"idn-email": "email", "iri": "uri", "uri-reference": "uri", "ipv4": "ip"}
_DAYS = {"date", "day", "since", "until", "deadline", "birthday", "fromdate", "todate"}
_BIRTH = {"birth", "birthday", "birthdate", "dob"}
_LATER = {"end", "to", "until", "before", "max", "maximum", "return", "out", "checkout", "todate"}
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


def string(name: str, schema: Json, rng: Random) -> tuple[str, Kind]:
    value, kind = _plausible(name, schema, rng)
    if not isinstance(pattern := schema.get("pattern"), str):
        return value, kind
    if _breaks({"pattern": pattern}, value):
        return matching(pattern, rng) or "", "code"
    return value, "code" if kind == "name" else kind


def matching(pattern: str, rng: Random) -> str | None:
    """A short, readable string for a pattern. Look-arounds are ignored, so validate it."""
    if len(re.findall(r"\\[1-9]|\(\?P=", pattern)) > 2:  # each back-reference can double the text
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            # rstr spells out a positive look-around, and skips a negative one.
            return Xeger(_Readable(rng.random())).xeger(re.sub(r"(\(\?<?)=", r"\1!", pattern))
    except (re.error, LookupError, OverflowError, RecursionError):
        return None


class _Readable(Random):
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


def _breaks(schema: Json, value: str) -> bool:
    rules = {k: schema[k] for k in ("pattern", "format", "minLength", "maxLength") if k in schema}
    return bool(violations({"properties": {"value": rules}}, {"value": value}))


def _plausible(name: str, schema: Json, rng: Random) -> tuple[str, Kind]:
    """Formats come first, then the schema's own examples, then guesses from the name."""
    parts, about = _singular(name), str(schema.get("description", ""))
    form = str(schema.get("format", ""))
    if dated := _dated(parts, form, about, rng):
        return dated
    if form == "uuid":
        return str(uuid.UUID(int=rng.getrandbits(128), version=4)), "code"
    if fixed := {"duration": "PT45M", "ipv6": "2001:db8::7"}.get(form):
        return fixed, "code"
    if shown := [each for each in _examples(schema) if not _breaks(schema, each)]:
        example = rng.choice(shown)
        # A model could copy an example's own id from the definition without reading the question.
        if parts and parts[-1] in _CODES:
            example = re.sub(r"\d", lambda _: str(rng.randint(1, 9)), example)
        return example, _guess(parts, rng)[1]
    told = f"{' '.join(parts)} {about}".lower()
    for keys, notation, listed in _BY_NOTATION:
        asked = not form and set(parts) & set(keys.split()) and re.search(notation, told)
        if asked and (fits := [each for each in listed.split("|") if not _breaks(schema, each)]):
            return rng.choice(fits), "code"
    value, kind = _guess([_FORMATS.get(form, form)] if form else parts, rng, about)
    named = (_EXTENSIONS[word] for word in (*parts, *_singular(about)) if word in _EXTENSIONS)
    if re.fullmatch(r"/.*\.\w+", value) and (extension := next(named, None)):
        value = f"{value.rpartition('.')[0]}.{extension}"
    if isinstance(shortest := schema.get("minLength"), int) and len(value) < shortest <= 200:
        value = " ".join([value] * shortest)[: shortest - 1] + "s"
    if isinstance(longest := schema.get("maxLength"), int):
        value = value[:longest].strip()
    return value, kind


def is_placeholder(name: str, value: object) -> bool:
    """Whether a string got a mere proper name because nothing said what it holds."""
    return value in _BY_NAME[-1][2].split("|") and "name" not in name_words(name)


def number(name: str, schema: Json, rng: Random, whole: bool) -> int | float:
    parts = set(_singular(name))
    low, high = next(((a, b) for keys, a, b in _RANGES if parts & set(keys.split())), (2, 9))
    if parts & _LATER:
        low, high = high + 1, high * 2
    if isinstance(usual := schema.get("default"), int | float) and abs(usual) > high:
        low, high = sorted((math.floor(usual / 2), math.ceil(usual * 2)))
    least = _bound(schema, "minimum", "exclusiveMinimum", -math.inf)
    most = _bound(schema, "maximum", "exclusiveMaximum", math.inf)
    step = schema.get("multipleOf") or (1 if whole or most - least > 2 else 0.05)
    if low > most or high < least:
        start = least if math.isfinite(least) else most - 10 * step
        least, most = start, min(most, start + 20 * step)
    elif math.ceil(max(low, least) / step) <= min(high, most) / step:
        least, most = max(low, least), min(high, most)
    else:
        least, most = max(least, low - 10 * step), min(most, high + 10 * step)
    first = math.ceil(least / step)
    value = round(rng.randint(first, max(first, math.floor(most / step))) * step, 10)
    return int(value) if value == int(value) else float(value)


def _bound(schema: Json, inclusive: str, exclusive: str, otherwise: float) -> float:
    """An exclusive bound is taken as inclusive: validation rejects the rare draw that hits it."""
    found: list[float] = [schema[key] for key in (inclusive, exclusive) if key in schema]
    return next((bound for bound in found if not isinstance(bound, bool)), otherwise)


def _singular(name: str) -> list[str]:
    return [w if w in ("address", "minutes", "seconds") else w.removesuffix("s")
            for w in name_words(name)]  # fmt: skip


def _dated(parts: list[str], form: str, about: str, rng: Random) -> tuple[str, Kind] | None:
    day = TODAY + timedelta(rng.randint(2, 25) + (30 if _LATER & set(parts) else 0))
    if _BIRTH & set(parts):
        day = day.replace(year=day.year - 35)
    elif "since" in parts:
        day -= timedelta(30)
    clock = f"{rng.randint(8, 12) + (5 if _LATER & set(parts) else 0):02}:{rng.choice('03')}0"
    if form == "date-time":
        return f"{day}T{clock}:00Z", "date-time"
    if form == "time":
        return f"{clock}:00Z", "code"
    if form == "date" or re.search("YYYY-MM-DD(?![T ]HH)", about, re.IGNORECASE):
        return str(day), "date"
    if form:
        return None
    if re.search("YYYY-MM-DDTHH|ISO.?8601 (timestamp|date.?time)|RFC.?3339", about, re.IGNORECASE):
        return f"{day}T{clock}:00Z", "date-time"
    if re.search("YYYY-MM(?!-)", about, re.IGNORECASE) or parts[-1:] == ["month"]:
        return f"{TODAY.year - 1}-{rng.randint(1, 12):02}", "code"
    if re.search(r"\bHH:MM(?!:)", about) and "YYYY" not in about:
        return clock, "time"
    if _EXAMPLES.search(about):
        return None
    # No format is stated, so only the very characters of the question can be expected.
    if {"datetime", "timestamp"} & set(parts):
        return f"{day} {clock}", "code"
    if _DAYS & set(parts):
        return str(day), "code"
    return (clock, "code") if parts[-1:] == ["time"] else None


def _examples(schema: Json) -> list[str]:
    listed = schema.get("examples")
    given = [*(listed if isinstance(listed, list) else []), schema.get("example")]
    if found := [value for value in given if isinstance(value, str) and value.strip()]:
        return found
    about = str(schema.get("description", ""))[:2000]
    if not (told := _EXAMPLES.search(about)):
        # Several quoted words are nearly always the values that the tool takes.
        return quoted if len(quoted := _QUOTED.findall(about)) > 1 else []
    loose = (part.strip() for part in re.split(r",|\bor\b|\band\b", told[1]))
    return _QUOTED.findall(told[1]) or [
        part for part in loose if 0 < len(part.split()) <= 3 and part != "etc"
    ]


def _guess(parts: list[str], rng: Random, about: str = "") -> tuple[str, Kind]:
    if parts and parts[-1] in _CODES and not {"phone", "currency", "zip"} & set(parts):
        prefix = parts[0][:3].upper() if len(parts) > 1 else rng.choice(("AB", "KX", "TR"))
        if parts[-1] == "number":
            return str(rng.randint(1000, 9999)), "name"
        return f"{prefix}-{rng.randint(1000, 9999)}", "name"
    if parts[-2:] == ["repo", "path"]:
        parts = ["directory"]
    # The last word says what a thing is, but `name` says less than the word before it.
    clues = sorted(parts, key=lambda word: word != "name")[::-1]
    for clue in (*clues, *_singular(about)[:6]):
        for keys, kind, values in _BY_NAME:
            if clue in keys.split():
                return rng.choice(values.split("|")), kind
    return rng.choice(_BY_NAME[-1][2].split("|")), "name"
