"""Heuristics that read a parameter's description: lists of values, dates and defaults.

The patterns cover English, Chinese, Korean and Japanese, and the word "default" in a few more
languages. Lists are matched possessively and only near the start, so no description can make a
search slow.
"""

import re

from whichtool.util.words import name_words


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_MAX_SEARCHED = 2000
_QUOTED = r"""['"`‘“「]([\w./+:-]{1,30})['"`’”」]"""
_BARE = r"(?!(?:or|and)\b)(?:(?!或|または|之一|のいずれか)[\w/+-]|\.(?=\w)){1,30}+"
_VALUE = rf"""['"`‘“「]?{_BARE}['"`’”」]?(?: ?[(（][^()（）]{{1,80}}[)）])?"""
_JOIN = r"(?:,? (?:or|and|또는|혹은) | ?(?:或者|或|または) ?| ?[,，、|] ?)"
_OR = r"(?:,? (?:or|또는|혹은) | ?(?:或者|或|または) ?| ?\| ?)"
_LIST = rf"{_VALUE}(?:{_JOIN}{_VALUE}){{1,40}}+"
_END = r"(?= ?(?:$|[.;)）\]。；\n]))"
_CHOICE = rf"{_VALUE}(?:[,，、] ?{_VALUE}){{0,40}}+(?:{_OR}{_VALUE}){{1,40}}+"
_LISTINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:\bone of|\b(?:options|choices|values)(?: are| ?:)|\b(?:must|can) be(?= ['\"`])|"
        rf"可选值|可选项|取值|枚举值?|가능한 값|허용 값)[为是有은]?[:：]? ?\[?({_LIST}){_END}",
        rf"(?:[,:：(（]|\beither|\bmust be) ?({_CHOICE}){_END}",
        rf"(?:^|[:：(（]) ?({_VALUE}(?:(?:,? or | ?[,、|] ?){_VALUE}){{2,40}}+){_END}",
        rf"(?<![\w'\"])({_LIST})\)? ?(?:중 하나|중에서|之一|のいずれか)",
        rf"({_QUOTED}(?:, ?{_QUOTED}){{0,40}}+{_OR}{_QUOTED})",
    )
]
_BULLET = re.compile(rf"^ {{0,8}}(?:[-*]|\d{{1,2}}\.) {_QUOTED}", re.MULTILINE)
_OPEN_ENDED = _any_of(
    r"\be\.?g\b|\bexamples?\b|such as|\blike\b|\betc\b|\.\.\.|…|separated|\binclud|for instance",
    r"例如|比如|如[:： '\"“]|示例|等(?:等|\W|$)|分隔|예[:)]|예를|예시|등[ ).]|등$|など|例えば",
)
# "Name or ID" lists kinds of value, not values.
_KINDS = _any_of(
    r"\b(ids?|names?|username|url|path|number|email|sha|slug|uuid|yyyy|organi[sz]ation)\b"
)
_IDENTIFIERS = {"id", "ids", "sha", "ref", "path", "url", "query"}
# "From 'list_a' or 'list_b'" says where a value comes from.
_ORIGIN = _any_of(r"(?:\b(?:from|by|via|see|call|with)|通过|调用|来自) ?$")
_CLOSED = _any_of(r"\b(?:options|values|choices|actions|methods|modes)(?: are| ?:)|\bone of\b")

_DATE_NAMES = {"date", "datetime", "timestamp", "birthday", "birthdate", "deadline", "dob"}
_DATE_TEXT = _any_of(
    r"\biso[ -]?8601|\brfc ?3339|yyyy-mm-dd",
    r"^(?:the |an? )?(?:\w+ )?(?:date|timestamp)\b",
    r"日期|날짜|일시|생년월일|日付",
)
_NOT_ONE_DATE = _any_of(
    r"\brange\b|\bduration|\brelative|\bnatural|\bunix\b|\bepoch|\bago\b|\byesterday\b|\bquery\b",
    r"\bor yyyy",
    r"范围|相对|범위|기간|그대로|내일|明天",
)
_OMISSION = _any_of(
    r"default|\bomit|\bleft out|\bleave\b|\bunset\b|\babsent|\botherwise|\bunless\b|\bwithout\b",
    r"\b(?:if|when) (?:\w+ ){0,3}"
    r"(?:provided|specified|given|set|supplied|empty|none|null|true|false)",
    r"\brequired\b|\bonly\b|\bused? (?:for|when|with|by)\b|\beither\b|\bignored\b|^for\b",
    r"默认|缺省|省略|不填|不传|留空|为空|未提供|不提供|未指定|不指定|必填|仅",
    r"기본|생략|없으면|않으면|미입력|미지정|비워|경우|デフォルト|既定",
    r"defecto|predeterminad|défaut|standard(?:wert|mäßig)|padrão|predefinit|умолчани",
)
# Leaving out a filter, a cursor or a piece of free text has only one possible meaning.
_SELF_EVIDENT_TEXT = _any_of(r"\bfilter|\bcursor|\bpage number|筛选|过滤|页码|필터")
_SELF_EVIDENT_NAMES = {
    *("filter", "filters", "cursor", "token", "page", "offset", "body", "description", "title"),
    *("comment", "note", "notes", "message", "instructions", "rationale", "reason", "memo"),
}


def listed_values(name: str, text: str) -> str | None:
    """The closed list of values that the text gives, if it gives one."""
    bullets = _BULLET.findall(text)
    if len(bullets) > 1 and _CLOSED.search(text):
        return ", ".join(bullets)
    if _OPEN_ENDED.search(text) or (name_words(name) or [""])[-1] in _IDENTIFIERS:
        return None
    for pattern in _LISTINGS:
        found = pattern.search(text[:_MAX_SEARCHED])
        if not found or _ORIGIN.search(text[: found.start(1)][-20:]):
            continue
        if re.match(_QUOTED, found[1]) or not _KINDS.search(found[1]):
            return found[1]
    return None


def is_date(name: str, text: str) -> bool:
    """Whether a parameter's name or description says that it holds a single date."""
    parts = name_words(name) or [""]
    if _NOT_ONE_DATE.search(text) or parts[-1] in ("format", "range", "type", "field"):
        return False
    by_name = parts[-1] in _DATE_NAMES or parts[0] == "date" or parts[-2:] in _TIMESTAMP_NAMES
    return by_name or _DATE_TEXT.search(text.partition(". ")[0]) is not None


_TIMESTAMP_NAMES = [
    [verb, "at"] for verb in ("created", "updated", "expires", "starts", "ends", "due")
]


def explains_omission(name: str, text: str) -> bool:
    """Whether the effect of omitting the parameter is stated or obvious."""
    parts = name_words(name) or [""]
    evident = parts[-1] in _SELF_EVIDENT_NAMES and parts[0] != "per"
    return bool(evident or _OMISSION.search(text) or _SELF_EVIDENT_TEXT.search(text))
