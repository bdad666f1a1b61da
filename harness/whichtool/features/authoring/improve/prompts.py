"""The prompt that asks the writer to rewrite one description, and the checks on its answer.

The writer is shown only the last user message of a case.
"""

import re
from collections.abc import Mapping, Sequence

from whichtool.features.authoring.answers import Unusable, malformed
from whichtool.features.authoring.improve.targets import Failure, Target, description_of
from whichtool.features.authoring.similarity import contains_phrase, copied_phrase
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

_FAILURES_SHOWN = 4
_MAX_LENGTH = 400
_ECHO = re.compile(r"(?i)\b(old|current) description:|\bwrite the new description\b")


def rewrite_prompt(
    target: Target, tools: Mapping[str, Tool], failures: Sequence[Failure], tried: Sequence[str]
) -> str:
    tool = tools[target.tool]
    # Rotate the failures, so that each new attempt at a description is shown different ones.
    offset = len(tried) * _FAILURES_SHOWN % len(failures)
    failures = [*failures[offset:], *failures[:offset]]
    lines = [f"Tool: {target.tool}({', '.join(properties(tool.parameters, tool.parameters))})"]
    if target.parameter is None:
        lines += _wrong_choice_lines(target.tool, tools, failures)
        task = f"of {target.tool}: what it does, and what it is not for"
        if any(failure.not_found for failure in failures):
            task = f"of {target.tool}: what it does, with the key words that such requests use"
    else:
        schema = tool.parameters["properties"][target.parameter]
        rules = {key: value for key, value in schema.items() if key != "description"}
        lines += [
            f"It does: {_one_line(tool.description)}",
            f"Parameter: {target.parameter} {literal(rules, 300)}",
            "Mistakes:",
            *(
                f"{_question_line(failure)}: {_one_line(failure.reason)}"
                for failure in failures[:_FAILURES_SHOWN]
            ),
        ]
        task = f"of the parameter {target.parameter}: what value to give, and in what form"
    lines.append(f"Old description: {description_of(tool, target) or '(none)'}")
    lines += [f"Already tried, without success: {_one_line(text)}" for text in tried[-2:]]
    return "\n".join([*lines, f"Write the new description {task}."])


def typical_request() -> Request:
    """A stand-in for checking the writer's API key and price before the search. It is not sent."""
    messages = ({"role": "system", "content": SYSTEM}, {"role": "user", "content": SYSTEM * 5})
    return Request(messages)


def _wrong_choice_lines(
    name: str, tools: Mapping[str, Tool], failures: Sequence[Failure]
) -> list[str]:
    unseen = [failure for failure in failures if failure.not_found][:_FAILURES_SHOWN]
    failures = [failure for failure in failures if not failure.not_found]
    missed = [failure for failure in failures if name in failure.expected][:_FAILURES_SHOWN]
    stolen = [failure for failure in failures if name not in failure.expected][:_FAILURES_SHOWN]
    lines = ["A keyword search of the descriptions did not find it for:"] if unseen else []
    lines += [_question_line(failure) + _queries(failure) for failure in unseen]
    lines += ["It should have been used for:"] if missed else []
    lines += [
        f"{_question_line(failure)} (used: {_tool_names(failure.called)})" for failure in missed
    ]
    lines += ["It was wrongly used for:"] if stolen else []
    lines += [
        f"{_question_line(failure)} (right: {_tool_names(failure.expected)})" for failure in stolen
    ]
    rivals = [
        other for failure in missed + stolen for other in (*failure.expected, *failure.called)
    ]
    others = [other for other in dict.fromkeys(rivals) if other != name and other in tools]
    for other in others[:3]:
        lines.append(f"Other tool {other}: {_one_line(tools[other].description)}")
    return lines


def _question_line(failure: Failure) -> str:
    after = f", after {_tool_names(failure.earlier)}" if failure.earlier else ""
    return f'- "{_one_line(failure.case.last_user_message)}"{after}'


def _queries(failure: Failure) -> str:
    """The model's own search queries, which the description has to match."""
    queries = "; ".join(
        dict.fromkeys(search.query for search in failure.searches if search.by_model)
    )
    return f" (searched for: {_one_line(queries)})" if queries else ""


def _tool_names(tools: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(tools)) or "no tool"


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 240)


def check_rewrite(
    text: str, *, old: str, start: str, tried: Sequence[str], cases: Sequence[Case]
) -> str:
    """Return `text`, or raise `Unusable`.

    `start` is the starting description. A phrase that it already had does not count as copied.
    """
    if _ECHO.search(text) or len(words(text)) < 2:
        raise malformed()
    if len(text) > (limit := max(_MAX_LENGTH, len(old) + _MAX_LENGTH // 2)):
        raise Unusable("too long", f"Use fewer than {limit // 10} words.")
    if fold(text) in map(fold, [old, *tried]):
        raise Unusable("nothing new", "Write something different from the old description.")
    questions = [case.last_user_message for case in cases]
    whole_questions = (
        " ".join(phrase)
        for phrase in map(words, questions)
        if len(phrase) >= 3
        and contains_phrase(words(text), phrase)
        and not contains_phrase(words(start), phrase)
    )
    if copied := copied_phrase(text, questions, start) or next(whole_questions, None):
        raise Unusable("copies a question", f'Do not write "{copied}". Use general words.')
    return text
