"""Detecting a call that a model wrote out as text, as opposed to prose that mentions a tool.

Each family of models has its own call syntax, and new ones keep appearing. So besides the known
forms there is a general rule: only punctuation and markup lie between an offered tool's name and
one of its parameters, and the name is not part of a sentence.
"""

import re
from collections.abc import Sequence
from itertools import islice

from whichtool.schemas.walk import properties
from whichtool.types.tool import Tool

_NO_CALLS = re.compile(r"<tool_calls?>\s*\[\s*\]\s*</tool_calls?>")
_MARKUP = re.compile(
    r"<[/|｜]{0,2}(\w{1,20}[|｜:]{1,2})?"  # a vendor's own prefix
    r"(tool[_▁]?(call|use(?!d)|code)|function[_ ]?call|function=|python_tag|invoke name=)"
    r"|(?<![\w/])</?function>|\[TOOL_(CALLS|REQUEST)\]|```tool_(code|call)|\bto=functions\."
    r"|\w\[ARGS\]\s*\{",
    re.IGNORECASE,
)
_NAMED = re.compile(r"""["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([^"'\n]*)["']""")
_ARGUMENTS = re.compile(r"""["'](arguments|args|parameters|input|action_input)["']\s*:""")
_DATA = re.compile(r"\s*(\{|\[\s*\{|```)")
_CALL_LINES = [
    re.compile(rf"^[ \t`\[]*{form}", re.MULTILINE)
    for form in (
        # Code, on one line or opening several. Words after the bracket make it a sentence.
        r"(?:print\()?(?:functions\.|default_api\.)?([\w.-]+)\((?![^()\n]*\)[ `:]+\w)"
        r"(?![a-z_]+(?:, [a-z_]+)*\))"  # bare parameter names are a signature
        r"(?:.*\)[ \t`\];]*)?\r?$",
        r'([\w.-]+) ?\{\s*"',
        r"<([\w.-]+)(?:>\s*<\w| ?/>)",
        r'<[\w:]+ \w+="([\w.-]+)"[^<>\n]*/>',
        r"(?i:action|(?:tool|function)[ _]call): *([\w.-]+)[(\[]",
        r"Action: *([\w.-]+)\s+Action Input:",
        # A call narrated as in a transcript. Words after the arguments make it a sentence.
        r"(?i:call(?:ing|ed) (?:tool:? |function:? )?)`?([\w.-]+)`? with (?:\w+:? )?"
        r"\{.*\}[ .`\]]*\r?$",
    )
]

_WINDOW = 400
"""The number of characters that are examined on either side of a tool's name."""
_MAX_MENTIONS = 50
_TAG_OR_KEY = re.compile(
    r"<[^<>\n]*(>|$)|\b\w+[^\w\s]?[:=]|\d+|(?<=```)\w+"
    r"|(?<=[^\w\s])\w+(?=[^\w\s])"  # a marker between any delimiters, such as [ARGS]
)
_ENCLOSED = re.compile(r'"[^"\n]*"|<[^<>]*>|\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]')
_SENTENCE_END = re.compile(r"\n|(?<!\d)[.!?:]\s|[。！？：]")
_LIST_OR_HEADING = re.compile(r"\s*([-*•|>]|#+|\d+[.)])\s")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+[.,!?]?(?!\S)|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def call_in_text(text: str, tools: Sequence[Tool]) -> bool:
    """Whether the model tried to call a tool by writing the call out, and did not just name it."""
    return _has_known_form(text, {tool.name for tool in tools}) or any(
        _looks_like_call(text, tool) for tool in tools if tool.name in text
    )


def _has_known_form(text: str, names: set[str]) -> bool:
    if _MARKUP.search(_NO_CALLS.sub("", text)):
        return True
    named = _NAMED.findall(text)
    is_data, keys = _DATA.match(text), set(_ARGUMENTS.findall(text))
    if names.intersection(named) and (is_data or keys):
        return True
    if is_data and named and keys - {"args", "input"}:  # a call of an invented tool
        return True
    called = {name for form in _CALL_LINES for name in form.findall(text)}
    return any(f"def {name}(" not in text for name in called & names)


def _looks_like_call(text: str, tool: Tool) -> bool:
    """The general rule of the module's docstring, for one tool."""
    keys = "|".join(map(re.escape, properties(tool.parameters, tool.parameters))) or "(?!)"
    key = re.compile(rf"""(?<!\w)(?:{keys})["']?\s*[:=<>]|\{{\s*\}}""")
    mentions = re.finditer(rf"(?<!\w){re.escape(tool.name)}(?!\w)", text, re.ASCII)
    for mention in islice(mentions, _MAX_MENTIONS):
        start, end = mention.span()
        before, after = text[max(0, start - _WINDOW) : start], text[end : end + _WINDOW]
        found = key.search(after)
        if not found or re.search(r"\w", _TAG_OR_KEY.sub("", gap := after[: found.start()])):
            continue
        if re.fullmatch(r"[*`]* +\(", gap) and found[0].endswith(":"):  # a remark in brackets
            continue
        if gap.startswith(("](", "/", ".")) and "{" not in gap:  # a link or a file's name
            continue
        if gap == "{" and re.search(r"\w:$", before, re.ASCII):  # no sentence is written like that
            return True
        in_yaml = "```yaml" in before and before.endswith(": ")
        bracket = re.search(r"[{(\[<]", f"{before[-1:]}{gap}{found[0][0]}")
        if (bracket or in_yaml) and not _in_a_sentence(before, after):
            return True
    return False


def _in_a_sentence(before: str, after: str) -> bool:
    lead = _SENTENCE_END.split(before)[-1]
    line = f"{lead}_{after.partition(chr(10))[0]}"
    while (bare := _ENCLOSED.sub("_", line)) != line:
        line = bare
    # What follows a bracket that is still open is arguments, whatever it reads like.
    outside = re.split(r"[{(\[]", line)[0]
    return bool(_LIST_OR_HEADING.match(lead) or _PLAIN_WORD.search(outside))
