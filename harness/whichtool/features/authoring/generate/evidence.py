"""Whether a question supports what is expected of it, judged from its text and never by a model."""

import calendar
import re
from collections.abc import Sequence
from datetime import date

from whichtool.features.authoring.words import has_run, tool_topics, topics
from whichtool.schemas.sample_values import TODAY
from whichtool.schemas.sampling import Value
from whichtool.types.tool import Tool
from whichtool.util.words import HANGUL, UNSPACED, fold, name_words, stem, words

_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
_NEGATION = re.compile(r"n't\b|\b(no|not|never|without|skip|exclude|false|off|disabled?)\b")
_NO_REQUEST = re.compile(r"\b(never mind|nevermind|no need|no longer|nothing|myself|that's all)\b")
_REQUEST = re.compile(r"\?|\b(please|can you|could you|i need|i want|i'd like|i would like)\b")
_WISH = re.compile(r"\b(needs?|should|must|wants?)\b")
_STATEMENT = re.compile(r"(the|there|it|this|here|your|yes|i have|i've)\b")
_THANKS = re.compile(r"\b(thanks?|appreciate)\b")
_QUOTED = re.compile(r"(?<!\w)[\"“'`][^\"”'`]+[\"”'`](?!\w)")
_NAMED = re.compile(r"\w[/@_.-]\w|/\w|(?<=[\w,] )(?!I\b)[A-Z]\w")
_WHEN = re.compile(
    r"\b(\w*[a-z]{3}day|today|tonight|tomorrow|noon|weekend|(next|last|this) (week|month|year)"
    r"|january|february|march|april|in may|june|july|august|(septem|octo|novem|decem)ber)\b"
)
_FLAG_WORDS = topics("include enable use show needed only")
_FROM = {"origin", "from", "source", "src"}
_TO = {"destination", "to", "target", "dest"}


def leaked_name(question: str, tool: Tool) -> str | None:
    """The words that give the tool away. A one-word name is also a plain word, so it counts
    only where it is used as a name."""
    parts = name_words(tool.name)
    if len(parts) > 1:
        together = has_run(name_words(question), parts) or "".join(parts) in words(question)
        return " ".join(parts) if together else None
    name = re.escape(fold(tool.name))
    as_name = rf"[`'\"]{name}[`'\"]|\b{name}(\(| (tool|function)\b)|\b(tool|function|call) {name}\b"
    return tool.name if re.search(as_name, fold(question)) else None


def unstated(question: str, values: Sequence[Value]) -> list[Value]:
    """The values that a reader could not recover from the question."""
    return [value for value in values if not _states(question, value, values)]


def flag_is_clear(question: str, value: Value) -> bool:
    """A flag that the question names is on, unless a negation there might apply to it."""
    return value.value is True and not _NEGATION.search(fold(question))


def supplies_more(question: str, given: Sequence[Value], withheld: Value) -> bool:
    """Whether the question holds something specific that might be the withheld value."""
    rest = question
    for value in sorted(given, key=lambda each: -len(str(each.value))):
        rest = re.sub(f"(?i)[\"“'`]?(?:{_spellings(value)})[\"”'`]?", "x", rest)
    if withheld.kind in ("date", "date-time", "time", "code") and _WHEN.search(fold(rest)):
        return True
    if withheld.kind == "number" and set(words(rest)) & set(_SPELLED.split()):
        return True
    if _QUOTED.search(rest):
        return True
    has_digits = re.search(r"\d", str(withheld.value))
    return bool(re.search(r"\d", rest) if has_digits else _NAMED.search(rest))


def asks_for(question: str, tools: Sequence[Tool]) -> bool:
    """Whether a message that should need no tool reads as a request that one could serve."""
    folded, about = fold(question), topics(question)
    asks = _REQUEST.search(folded)
    if not asks and (_THANKS.search(folded) or _NO_REQUEST.search(folded) or "n't" in folded):
        return False
    named = any(about & topics(tool.name) for tool in tools)
    return bool(asks and named) or any(len(about & tool_topics(tool)) > 1 for tool in tools)


def only_reports(question: str) -> bool:
    """Whether the text answers a request instead of making one, as small models often do."""
    folded = fold(question)
    if _REQUEST.search(folded) or _WISH.search(folded):
        return False
    return all(map(_STATEMENT.match, re.split(r"(?<=[.!;:]) ", folded)))


def _states(question: str, value: Value, all_values: Sequence[Value]) -> bool:
    if value.kind == "flag":
        named = (topics(value.name) - _FLAG_WORDS) or topics(value.name)
        return bool(named & topics(question))
    if value.kind == "choice" and isinstance(value.value, str):
        return _chooses(question, value, all_values)
    text = question if value.kind == "code" else fold(question)
    if not re.search(_spellings(value), text):
        return False
    if value.kind == "date-time" and not re.search(_clock(value.value[11:16]), text):
        return False
    called = set(name_words(value.name))
    wrong = "to" if called & _FROM else "from" if called & _TO else None
    return not (wrong and re.search(rf"\b{wrong} ['\"]?(?:{_spellings(value)})", text))


def _chooses(question: str, value: Value, all_values: Sequence[Value]) -> bool:
    def said(member: object, text: str) -> bool:
        parts = {stem(word) for word in name_words(str(member))}
        return parts <= {stem(word) for word in name_words(text)} if parts else str(member) in text

    drawn = " ".join(f"{' '.join(map(str, each.path))} {each.value}" for each in all_values)
    others = (r for r in value.others if topics(str(r)) and not said(r, drawn))
    return said(value.value, question) and not any(said(rival, question) for rival in others)


def _spellings(value: Value) -> str:
    """A pattern for the ways to write a value, which finds none inside a longer one."""
    forms = [re.escape(str(value.value) if value.kind == "code" else fold(str(value.value)))]
    if value.kind in ("date", "date-time"):
        day = date.fromisoformat(value.value[:10])
        month = calendar.month_name[day.month].lower()
        month, nth = rf"{month[:3]}(?:{month[3:]}|\.)?", rf"0?{day.day}(?:st|nd|rd|th)?"
        year = rf",? {day.year}"
        year = rf"(?:{year}|(?!,? \d{{4}}))" if day.year == TODAY.year else year
        forms += [str(day), f"{month} (?:the )?{nth}{year}", f"{nth} (?:of )?{month}{year}"]
    elif value.kind == "time":
        return _clock(value.value)
    elif not isinstance(value.value, str):
        spelled = dict(enumerate(_SPELLED.split())).get(value.value)
        digits = rf"(?:{forms[0]}|{value.value:,})(?:\.0+)?(?:st|nd|rd|th)?"
        number = rf"(?<![\d.,:/-])(?<![a-z]){digits}(?!\d|[.,:/-]\d)"
        return rf"{number}|\b{spelled}\b" if spelled else number
    letter = rf"[^\W{UNSPACED}{HANGUL}]"
    return rf"(?<!{letter})(?<!\w[-/.])(?:{'|'.join(forms)})(?!{letter}|[-/.@]\w)"


def _clock(text: str) -> str:
    hour, minute = int(text[:2]), text[3:5]
    half, other = ("a", "p") if hour < 12 else ("p", "a")
    minutes = f"(?::{minute})?" if minute == "00" else f":{minute}"
    return (
        rf"(?<![\d:])(?:0?{hour}:{minute}(?!\d| ?{other}\.?m)"
        rf"|{(hour - 1) % 12 + 1}{minutes} ?{half}\.?m)"
    )
