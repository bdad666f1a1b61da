"""Checking that a question supports the call that its case expects.

The checks read the question's text, are written for English, and never ask a model.
"""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from whichtool.features.authoring.answers import Unusable
from whichtool.features.authoring.generate.briefs import Brief
from whichtool.features.authoring.generate.prompts import (
    detail_line,
    value_label,
)
from whichtool.features.authoring.similarity import (
    contains_phrase,
    copied_phrase,
    overlap,
    tool_topics,
    topics,
)
from whichtool.schemas.sample_values import TODAY
from whichtool.schemas.sampling import SampledValue
from whichtool.types.tool import Tool
from whichtool.util.words import HANGUL, UNSPACED, fold, name_words, stem, words

_MAX_QUESTION_LENGTH = 600
_DUPLICATE_OVERLAP = 0.95
_NOT_THE_PERSON = re.compile(
    r"(?i)\bthe person (wants|says|asks|already|had|did)\b|\bdetails: -"
    r"|^(sure|certainly|of course)\W+(i can|i'd be|i will|i'll)|\bhow (can|may) i (help|assist)"
)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NEGATION = re.compile(r"n't\b|\b(no|not|never|without|skip|exclude|false|off|disabled?)\b")
_NO_REQUEST = re.compile(r"\b(never mind|nevermind|no need|no longer|nothing|myself|that's all)\b")
_REQUEST = re.compile(r"\?|\b(please|can you|could you|i need|i want|i'd like|i would like)\b")
_WISH = re.compile(r"\b(needs?|should|must|wants?)\b")
_STATEMENT = re.compile(r"(the|there|it|this|here|your|yes|i have|i've)\b")
_THANKS = re.compile(r"\b(thanks?|appreciate)\b")
_QUOTED = re.compile(r"(?<!\w)[\"“'`][^\"”'`]+[\"”'`](?!\w)")
_NAME_OR_PATH = re.compile(r"\w[/@_.-]\w|/\w|(?<=[\w,] )(?!I\b)[A-Z]\w")
_DATE_WORDS = re.compile(
    r"\b(\w*[a-z]{3}day|today|tonight|tomorrow|noon|weekend|(next|last|this) (week|month|year)"
    r"|january|february|march|april|in may|june|july|august|(septem|octo|novem|decem)ber)\b"
)
_FLAG_WORDS = topics("include enable use show needed only")
_FROM = {"origin", "from", "source", "src"}
_TO = {"destination", "to", "target", "dest"}


@dataclass
class QuestionChecker:
    """Accepts or rejects each new question, and remembers the accepted ones to find duplicates."""

    tools: Sequence[Tool]
    accepted: list[set[str]] = field(default_factory=list)

    def accept(self, brief: Brief, question: str) -> str:
        if len(question) > _MAX_QUESTION_LENGTH or _NOT_THE_PERSON.search(question):
            raise Unusable("malformed", "Write only the person's own words, in one sentence.")
        self._check_tool_names(brief, question)
        if copied := copied_phrase(question, [brief.tool.description], min_weight=18):
            raise Unusable("copies the description", f'Do not write "{copied}". Use other words.')
        self._check_meaning(brief, question)
        question_words = set(words(question))
        if any(overlap(question_words, other) >= _DUPLICATE_OVERLAP for other in self.accepted):
            raise Unusable("duplicate", f'Word it differently from "{question}"')
        self.accepted.append(question_words)
        return question

    def _check_tool_names(self, brief: Brief, question: str) -> None:
        for tool in self.tools:
            # The words of another tool's name may occur innocently, but not its exact identifier.
            has_identifier = len(name_words(tool.name)) > 1 and tool.name in question
            if (tool is brief.tool or has_identifier) and (leak := leaked_name(question, tool)):
                raise Unusable("names the tool", f'Do not write "{leak}". Use other words.')

    def _check_meaning(self, brief: Brief, question: str) -> None:
        if absent := unstated_values(question, brief.given):
            needed = "\n".join(map(detail_line, absent))
            raise Unusable("does not state its arguments", f"It must say exactly:\n{needed}")
        if brief.withheld and supplies_withheld(question, brief.given, brief.withheld):
            advice = f"Give no {value_label(brief.withheld)}, and no other new name or number."
            raise Unusable("supplies the missing value", advice)
        if brief.kind == "no-call":
            if asks_for_a_tool(question, self.tools):
                raise Unusable("asks for a tool", "The person must not ask for any such task.")
        elif reads_as_answer(question):
            raise Unusable("asks for nothing", "The person must ask for it. Start with a verb.")
        elif _is_off_topic(brief, question):
            raise Unusable("does not ask for the tool", "Say plainly what the person wants done.")


def _is_off_topic(brief: Brief, question: str) -> bool:
    """A question with no argument values, or a near miss, must point to its tool by its words."""
    about, own = topics(question), tool_topics(brief.tool)
    if brief.rival:
        rival = topics(brief.rival.name) - own
        return bool(rival) and rival <= about and not about & (own - tool_topics(brief.rival))
    return not brief.given and not about & own


def leaked_name(question: str, tool: Tool) -> str | None:
    """Return the words with which the question names the tool, if it does.

    A one-word name is also a plain word, so it counts only where it is used as a name.
    """
    parts = name_words(tool.name)
    if len(parts) > 1:
        together = contains_phrase(name_words(question), parts) or "".join(parts) in words(question)
        return " ".join(parts) if together else None
    name = re.escape(fold(tool.name))
    as_name = rf"[`'\"]{name}[`'\"]|\b{name}(\(| (tool|function)\b)|\b(tool|function|call) {name}\b"
    return tool.name if re.search(as_name, fold(question)) else None


def unstated_values(question: str, values: Sequence[SampledValue]) -> list[SampledValue]:
    """The values that a reader could not recover from the question."""
    return [value for value in values if not _states(question, value, values)]


def flag_is_clear(question: str, value: SampledValue) -> bool:
    """A flag that the question names is on, unless a negation there might apply to it."""
    return value.value is True and not _NEGATION.search(fold(question))


def supplies_withheld(question: str, given: Sequence[SampledValue], withheld: SampledValue) -> bool:
    """Whether the question holds something specific that might be the withheld value."""
    rest = question
    for value in sorted(given, key=lambda value: -len(str(value.value))):
        rest = re.sub(f"(?i)[\"“'`]?(?:{_value_pattern(value)})[\"”'`]?", "x", rest)
    if withheld.kind in ("date", "date-time", "time", "code") and _DATE_WORDS.search(fold(rest)):
        return True
    if withheld.kind == "number" and set(words(rest)) & set(_NUMBER_WORDS.split()):
        return True
    if _QUOTED.search(rest):
        return True
    has_digits = re.search(r"\d", str(withheld.value))
    return bool(re.search(r"\d", rest) if has_digits else _NAME_OR_PATH.search(rest))


def asks_for_a_tool(question: str, tools: Sequence[Tool]) -> bool:
    """Whether a message that should need no tool reads as a request that one could serve."""
    folded, about = fold(question), topics(question)
    asks = _REQUEST.search(folded)
    if not asks and (_THANKS.search(folded) or _NO_REQUEST.search(folded) or "n't" in folded):
        return False
    named = any(about & topics(tool.name) for tool in tools)
    return bool(asks and named) or any(len(about & tool_topics(tool)) > 1 for tool in tools)


def reads_as_answer(question: str) -> bool:
    """Whether the text answers a request instead of making one, as small models often do."""
    folded = fold(question)
    if _REQUEST.search(folded) or _WISH.search(folded):
        return False
    return all(map(_STATEMENT.match, re.split(r"(?<=[.!;:]) ", folded)))


def _states(question: str, value: SampledValue, all_values: Sequence[SampledValue]) -> bool:
    if value.kind == "flag":
        named = (topics(value.name) - _FLAG_WORDS) or topics(value.name)
        return bool(named & topics(question))
    if value.kind == "choice" and isinstance(value.value, str):
        return _states_choice(question, value, all_values)
    text = question if value.kind == "code" else fold(question)
    if not re.search(_value_pattern(value), text):
        return False
    if value.kind == "date-time" and not re.search(_time_pattern(value.value[11:16]), text):
        return False
    # An origin must not follow "to", and a destination must not follow "from".
    name = set(name_words(value.name))
    wrong = "to" if name & _FROM else "from" if name & _TO else None
    return not (wrong and re.search(rf"\b{wrong} ['\"]?(?:{_value_pattern(value)})", text))


def _states_choice(question: str, value: SampledValue, all_values: Sequence[SampledValue]) -> bool:
    """Whether the question mentions this member of an enum, and no other member."""

    def mentions(member: object, text: str) -> bool:
        parts = {stem(word) for word in name_words(str(member))}
        return parts <= {stem(word) for word in name_words(text)} if parts else str(member) in text

    drawn = " ".join(f"{' '.join(map(str, other.path))} {other.value}" for other in all_values)
    others = (other for other in value.others if topics(str(other)) and not mentions(other, drawn))
    return mentions(value.value, question) and not any(
        mentions(other, question) for other in others
    )


def _value_pattern(value: SampledValue) -> str:
    """A pattern for the ways to write a value. It does not match inside a longer value."""
    forms = [re.escape(str(value.value) if value.kind == "code" else fold(str(value.value)))]
    if value.kind in ("date", "date-time"):
        day = date.fromisoformat(value.value[:10])
        month = calendar.month_name[day.month].lower()
        month, nth = rf"{month[:3]}(?:{month[3:]}|\.)?", rf"0?{day.day}(?:st|nd|rd|th)?"
        year = rf",? {day.year}"
        year = rf"(?:{year}|(?!,? \d{{4}}))" if day.year == TODAY.year else year
        forms += [str(day), f"{month} (?:the )?{nth}{year}", f"{nth} (?:of )?{month}{year}"]
    elif value.kind == "time":
        return _time_pattern(value.value)
    elif not isinstance(value.value, str):
        spelled = dict(enumerate(_NUMBER_WORDS.split())).get(value.value)
        digits = rf"(?:{forms[0]}|{value.value:,})(?:\.0+)?(?:st|nd|rd|th)?"
        number = rf"(?<![\d.,:/-])(?<![a-z]){digits}(?!\d|[.,:/-]\d)"
        return rf"{number}|\b{spelled}\b" if spelled else number
    letter = rf"[^\W{UNSPACED}{HANGUL}]"
    return rf"(?<!{letter})(?<!\w[-/.])(?:{'|'.join(forms)})(?!{letter}|[-/.@]\w)"


def _time_pattern(text: str) -> str:
    """A pattern for a time given as HH:MM, in 24-hour or 12-hour notation."""
    hour, minute = int(text[:2]), text[3:5]
    half, other = ("a", "p") if hour < 12 else ("p", "a")
    minutes = f"(?::{minute})?" if minute == "00" else f":{minute}"
    return (
        rf"(?<![\d:])(?:0?{hour}:{minute}(?!\d| ?{other}\.?m)"
        rf"|{(hour - 1) % 12 + 1}{minutes} ?{half}\.?m)"
    )
