"""Finding the cases that are related, and so count as one piece of evidence.

Cases belong to one group if any of these links them, directly or through other cases:

- They have the same written `group`.
- They send the same first request, and so share a reply.
- Neither has a written `group`, and they are turns of one conversation.
- Neither has a written `group`, and their wording is equal once letter case, punctuation and their
  expected values are set aside.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from whichtool.types.experiment import Experiment
from whichtool.types.suite import Case, Message
from whichtool.types.tool import tools_digest
from whichtool.types.trial import CaseKey
from whichtool.util.text import digest
from whichtool.variants.visible_tools import VisibleTools

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Lao, Japanese, Chinese and Korean, in which no space need separate a value from a word."""
_TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+|\S")
_VALUE = "\0"
_REGEX_SYNTAX = re.compile(r"\(\?[a-z]*[:)]|\\[A-Za-z]|(?<!\\)[+^$]")
"""What a pattern has around its words, besides punctuation: flags, classes, `+` and anchors."""


def case_groups(experiment: Experiment) -> dict[CaseKey, str]:
    """The name of each case's group: its written name, or else `suite/id` of its first case."""
    cases = experiment.cases
    paths = _conversation_paths(cases)
    path_counts = Counter(path[-1] for path in paths.values())
    links = _conversation_links(cases, {k: paths[k] for k in cases if cases[k].group is None})
    for key, case in cases.items():
        links.setdefault(key, []).extend(_wordings(case) if case.group is None else [case.group])
        if path_counts[paths[key][-1]] > 1:
            links[key] += (first_request_key(experiment, key, v) for v in experiment.variants)
    keys, names = list(cases), dict[CaseKey, str]()
    for indexes in linked_sets([links[key] for key in keys]):
        members = [keys[index] for index in indexes]
        written = (name for key in members if (name := cases[key].group))
        names |= dict.fromkeys(members, next(written, "/".join(members[0])))
    return names


def linked_sets(links: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """The indexes of `links`, joined by union-find so that no two sets have a link in common."""
    parents = list(range(len(links)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = index = parents[parents[index]]
        return index

    first_with_link: dict[Hashable, int] = {}
    for index, own_links in enumerate(links):
        for link in own_links:
            root, other_root = find_root(index), find_root(first_with_link.setdefault(link, index))
            parents[max(root, other_root)] = min(root, other_root)
    sets: dict[int, list[int]] = {}
    for index in range(len(links)):
        sets.setdefault(find_root(index), []).append(index)
    return list(sets.values())


def first_request_key(experiment: Experiment, key: CaseKey, variant: str) -> str:
    """A key that is equal for cases that send the same first request. Hidden tools do not count."""
    case, view = experiment.cases[key], experiment.view(*key, variant)
    if not view.hides_tools:
        return experiment.fingerprint(key, variant)
    prompt = [
        view.system_for(case),
        [message.model_dump() for message in case.history],
        case.question,
    ]
    settings = view.model_dump(include={"strict", "request_params"})
    return digest([settings, tools_digest(VisibleTools(view, case).view.tools), prompt])


def _messages(case: Case) -> tuple[Message, ...]:
    if case.history and not case.question:
        return case.history
    return *case.history, Message(role="user", content=case.question)


def _conversation_paths(cases: Mapping[CaseKey, Case]) -> dict[CaseKey, list[int]]:
    """A number for each message of each case. It is equal where the cases agree up to there."""
    numbers: dict[Hashable, int] = {}
    paths = {}
    for key, case in cases.items():
        path = [-1]
        for message in _messages(case):
            calls = repr([(call.tool, call.args) for call in message.calls])
            step = path[-1], message.role, message.content.strip(), calls
            path.append(numbers.setdefault(step, len(numbers)))
        paths[key] = path[1:]
    return paths


def _conversation_links(
    cases: Mapping[CaseKey, Case], paths: Mapping[CaseKey, list[int]]
) -> dict[CaseKey, list[Hashable]]:
    """Link each case to the earlier turn that it continues.

    A turn that is continued in several ways may be a greeting that opens many conversations, so
    only its first continuation is linked to it. Cases that still agree on the user's next message
    after a tool call share more than an opening, and are always linked.
    """
    turns = {path[-1] for path in paths.values()}
    continuations: dict[int, int] = {}
    links: dict[CaseKey, list[Hashable]] = {}
    for key, path in paths.items():
        links[key] = [path[-1]]
        earlier = next((number for number in reversed(path[:-1]) if number in turns), None)
        if earlier is not None and continuations.setdefault(earlier, path[-1]) == path[-1]:
            links[key].append(earlier)
        has_called = False
        for number, message in zip(path, _messages(cases[key]), strict=True):
            if has_called and message.role == "user":
                links[key].append(number)
                break
            has_called = has_called or bool(message.calls)
    return links


def _wordings(case: Case) -> list[Hashable]:
    """The case's words, with and without its expected values.

    The history is included, because "Yes" asks something else in each conversation.
    """
    texts = [_words(message.content) for message in _messages(case) if message.role != "tool"]
    arguments = [call.args for answer in case.expect for call in answer]
    values = {words for value in _values_in(arguments) if (words := _words(value))}
    masked = texts
    for value in sorted(values, key=lambda words: (-len(words), words)):
        masked = [text.replace(value, _VALUE) for text in masked]
    # Questions that consist only of their values have no wording in common.
    return [
        tuple(text.replace(" ", "") for text in wording)
        for wording in (texts, masked)
        if any(text.strip(f" {_VALUE}") for text in wording)
    ]


def _words(text: str) -> str:
    """The text in lower case and without punctuation, with a space on both sides of each word."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    return "".join(f" {t} " for t in tokens if not unicodedata.category(t[0]).startswith("P"))


def _values_in(expected: object) -> Iterator[str]:
    """The strings and numbers in an expectation, including those inside matchers."""
    if isinstance(expected, dict) and isinstance(pattern := expected.get("$regex"), str):
        yield from _REGEX_SYNTAX.sub(" ", pattern).split("|")
    elif isinstance(expected, dict | list):
        for item in expected.values() if isinstance(expected, dict) else expected:
            yield from _values_in(item)
    elif isinstance(expected, float):
        yield str(expected).removesuffix(".0")
    elif expected is not None and not isinstance(expected, bool):
        yield str(expected)
