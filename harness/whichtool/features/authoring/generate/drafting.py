"""Drafting a suite: arguments first, then a question for them, then checks on the question."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from whichtool.features.authoring.answers import Unusable
from whichtool.features.authoring.generate import evidence
from whichtool.features.authoring.generate.briefs import Brief
from whichtool.features.authoring.generate.expectation import expected_args
from whichtool.features.authoring.generate.prompts import (
    EXAMPLES,
    SYSTEM,
    detail,
    label,
    prompt_for,
)
from whichtool.features.authoring.types import Rejection
from whichtool.features.authoring.words import copied_run, overlap, tool_topics, topics
from whichtool.features.authoring.writer import Job, Writer
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.types.trial import Request
from whichtool.util.words import name_words, words

_BATCH = 32
_MAX_QUESTION_LENGTH = 600
_DUPLICATE_OVERLAP = 0.95
_NOT_THE_PERSON = re.compile(
    r"(?i)\bthe person (wants|says|asks|already|had|did)\b|\bdetails: -"
    r"|^(sure|certainly|of course)\W+(i can|i'd be|i will|i'll)|\bhow (can|may) i (help|assist)"
)


@dataclass
class Questions:
    """The questions accepted so far, and the checks that a new one must pass."""

    tools: Sequence[Tool]
    taken: list[set[str]] = field(default_factory=list)

    def accept(self, brief: Brief, question: str) -> str:
        if len(question) > _MAX_QUESTION_LENGTH or _NOT_THE_PERSON.search(question):
            raise Unusable("malformed", "Write only the person's own words, in one sentence.")
        for tool in self.tools:
            # Another tool's name may be plain words in this question; its identifier is not.
            suspect = tool is brief.tool or (name_words(tool.name)[1:] and tool.name in question)
            if suspect and (leak := evidence.leaked_name(question, tool)):
                raise Unusable("names the tool", f'Do not write "{leak}". Use other words.')
        if copied := copied_run(question, [brief.tool.description], least=18):
            raise Unusable("copies the description", f'Do not write "{copied}". Use other words.')
        self._check_meaning(brief, question)
        said = set(words(question))
        if any(overlap(said, other) >= _DUPLICATE_OVERLAP for other in self.taken):
            raise Unusable("duplicate", f'Word it differently from "{question}"')
        self.taken.append(said)
        return question

    def _check_meaning(self, brief: Brief, question: str) -> None:
        if absent := evidence.unstated(question, brief.given):
            needed = "\n".join(map(detail, absent))
            raise Unusable("does not state its arguments", f"It must say exactly:\n{needed}")
        if brief.withheld and evidence.supplies_more(question, brief.given, brief.withheld):
            advice = f"Give no {label(brief.withheld)}, and no other new name or number."
            raise Unusable("supplies the missing value", advice)
        if brief.kind == "no-call":
            if evidence.asks_for(question, self.tools):
                raise Unusable("asks for a tool", "The person must not ask for any such task.")
        elif evidence.only_reports(question):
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


def draft_cases(
    briefs: Sequence[Brief],
    tools: Sequence[Tool],
    writer: Writer,
    seed: int,
    progress: Callable[[str], None],
) -> list[tuple[Brief, str]]:
    """The briefs that got a usable question, with it."""
    questions, drafted = Questions(tools), []
    for start in range(0, len(briefs), _BATCH):
        batch = briefs[start : start + _BATCH]
        jobs = [_job(brief, seed, questions) for brief in batch]
        drafted += [(b, text) for b, text in zip(batch, writer.write(jobs), strict=True) if text]
        progress(f"{start + len(batch)} of {len(briefs)} tried, {len(drafted)} kept")
    return drafted


def _job(brief: Brief, seed: int, questions: Questions) -> Job[str]:
    return Job(
        subject="" if brief.kind == "no-call" else brief.tool.name,
        system=SYSTEM,
        examples=EXAMPLES,
        prompt=prompt_for(brief),
        keys=("question", "message", "text", "questions", "cases"),
        accept=partial(questions.accept, brief),
        repeat=abs(seed) * 1000 + brief.number,
    )


def first_requests(briefs: Sequence[Brief], seed: int) -> list[Request]:
    return [_job(brief, seed, Questions(())).request() for brief in briefs]


def uncovered(
    wanted: Sequence[str],
    unsampled: Sequence[str],
    drafted: Sequence[tuple[Brief, str]],
    rejected: Sequence[Rejection],
) -> dict[str, str]:
    """The tools that no case expects, with why."""
    covered = {brief.tool.name for brief, _ in drafted if brief.kind in ("direct", "near-miss")}

    def why(tool: str) -> str:
        if tool in unsampled:
            return "no valid arguments were found for its schema. Write its cases yourself."
        reasons = Counter(each.reason for each in rejected if each.subject == tool)
        if not reasons:
            return "the writer did not answer."
        return f"its questions were dropped, most often as: {reasons.most_common(1)[0][0]}."

    return {tool: why(tool) for tool in wanted if tool not in covered}


def case_entries(drafted: Sequence[tuple[Brief, str]], tools: Sequence[Tool]) -> list[Json]:
    """The cases as a suite file holds them, a tool's together and the no-call ones last."""
    order = {tool.name: place for place, tool in enumerate(tools)}

    def place(brief: Brief) -> tuple[int, bool, str]:
        position = len(order) if brief.kind == "no-call" else order[brief.tool.name]
        return position, brief.kind == "missing-info", brief.kind

    counts: Counter[str] = Counter()
    entries = []
    for brief, question in sorted(drafted, key=lambda each: place(each[0])):
        parts = [] if brief.kind == "no-call" else name_words(brief.tool.name)
        prefix = "-".join(parts if brief.kind == "direct" else [*parts, brief.kind]) or "case"
        counts[prefix] += 1
        entry = {"id": f"{prefix}-{counts[prefix]}", "question": question, "tags": [brief.kind]}
        entries.append(entry | _expectation(brief, question))
    return entries


def _expectation(brief: Brief, question: str) -> Json:
    if brief.lookups:
        return {"expect_any": [[], *([name] for name in brief.lookups)]}
    if brief.kind in ("no-call", "missing-info"):
        return {"expect": []}
    call: Json = {"tool": brief.tool.name}
    if args := expected_args(brief.sample, question):
        call["args"] = args
    # `$contains` heeds case and spacing unless the case says otherwise.
    lenient = {"strings": "text"} if any(value.kind == "prose" for value in brief.given) else {}
    return lenient | {"expect": [call]}
