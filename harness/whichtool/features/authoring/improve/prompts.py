"""What the writer is told when it rewrites one description, and what it may answer."""

import re
from collections.abc import Mapping, Sequence

from whichtool.features.authoring.answers import Unusable
from whichtool.features.authoring.improve.targets import Target, Trouble, text_of
from whichtool.features.authoring.split import asked
from whichtool.features.authoring.words import copied_run, has_run
from whichtool.schemas.walk import properties
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import Request
from whichtool.util.text import literal, shorten
from whichtool.util.words import fold, words

SYSTEM = """\
An assistant chooses tools by their descriptions and makes mistakes. You rewrite one description \
so that it stops. Write one or two short, general sentences. Keep what is true in the old text. \
Do not quote the requests. Answer with the new description only."""

_SHOWN = 4
_LONGEST = 400
_ECHO = re.compile(r"(?i)\b(old|current) description:|\bwrite the new description\b")


def prompt_for(
    target: Target, tools: Mapping[str, Tool], troubles: Sequence[Trouble], tried: Sequence[str]
) -> str:
    tool = tools[target.tool]
    # Each further try at a description is shown other failures first.
    turn = len(tried) * _SHOWN % len(troubles)
    troubles = [*troubles[turn:], *troubles[:turn]]
    lines = [f"Tool: {target.tool}({', '.join(properties(tool.parameters, tool.parameters))})"]
    if target.parameter is None:
        lines += _choices(target.tool, tools, troubles)
        task = f"of {target.tool}: what it does, and what it is not for"
        if any(trouble.not_found for trouble in troubles):
            task = f"of {target.tool}: what it does, with the key words that such requests use"
    else:
        schema = tool.parameters["properties"][target.parameter]
        rules = {key: value for key, value in schema.items() if key != "description"}
        lines += [
            f"It does: {_line(tool.description)}",
            f"Parameter: {target.parameter} {literal(rules, 300)}",
            "Mistakes:",
            *(f"{_item(t)}: {_line(t.reason)}" for t in troubles[:_SHOWN]),
        ]
        task = f"of the parameter {target.parameter}: what value to give, and in what form"
    lines.append(f"Old description: {text_of(tool, target) or '(none)'}")
    lines += [f"Already tried, without success: {_line(text)}" for text in tried[-2:]]
    return "\n".join([*lines, f"Write the new description {task}."])


def typical_request() -> Request:
    """For finding a writer's key and price before there is anything to ask. It is never sent."""
    messages = ({"role": "system", "content": SYSTEM}, {"role": "user", "content": SYSTEM * 5})
    return Request(messages)


def _choices(name: str, tools: Mapping[str, Tool], troubles: Sequence[Trouble]) -> list[str]:
    unseen = [each for each in troubles if each.not_found][:_SHOWN]
    troubles = [each for each in troubles if not each.not_found]
    missed = [each for each in troubles if name in each.expected][:_SHOWN]
    stolen = [each for each in troubles if name not in each.expected][:_SHOWN]
    lines = ["A keyword search of the descriptions did not find it for:"] if unseen else []
    lines += [_item(t) + _searched(t) for t in unseen]
    lines += ["It should have been used for:"] if missed else []
    lines += [f"{_item(t)} (used: {_names(t.called)})" for t in missed]
    lines += ["It was wrongly used for:"] if stolen else []
    lines += [f"{_item(t)} (right: {_names(t.expected)})" for t in stolen]
    rivals = [other for t in missed + stolen for other in (*t.expected, *t.called)]
    for other in [r for r in dict.fromkeys(rivals) if r != name and r in tools][:3]:
        lines.append(f"Other tool {other}: {_line(tools[other].description)}")
    return lines


def _item(trouble: Trouble) -> str:
    after = f", after {_names(trouble.earlier)}" if trouble.earlier else ""
    return f'- "{_line(asked(trouble.case))}"{after}'


def _searched(trouble: Trouble) -> str:
    """The model's own words are what the description has to match."""
    queries = "; ".join(dict.fromkeys(each.query for each in trouble.searches if each.by_model))
    return f" (searched for: {_line(queries)})" if queries else ""


def _names(tools: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(tools)) or "no tool"


def _line(text: str) -> str:
    return shorten(" ".join(text.split()), 240)


def accept(text: str, *, old: str, start: str, tried: Sequence[str], cases: Sequence[Case]) -> str:
    """`start` is the starting wording: a phrase that it shares with a question is not a copy."""
    if _ECHO.search(text) or len(words(text)) < 2:
        raise Unusable("malformed", "Answer with one or two plain sentences and nothing else.")
    if len(text) > (limit := max(_LONGEST, len(old) + _LONGEST // 2)):
        raise Unusable("too long", f"Use fewer than {limit // 10} words.")
    if fold(text) in map(fold, [old, *tried]):
        raise Unusable("nothing new", "Write something different from the old description.")
    questions = [asked(case) for case in cases]
    whole = (
        " ".join(run)
        for run in map(words, questions)
        if len(run) >= 3 and has_run(words(text), run) and not has_run(words(start), run)
    )
    if copied := copied_run(text, questions, start) or next(whole, None):
        raise Unusable("copies a question", f'Do not write "{copied}". Use general words.')
    return text
