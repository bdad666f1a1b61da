"""Reads the trigger files of Agent Skills: lists of `{query, should_trigger}`.

A file speaks only of its own skill, so each case has `extra_calls: allow`. A query that is in
several files becomes one case, which expects some skills and forbids others.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from whichtool.features.cases.readers.base import Candidate, CaseReader, ImportLog, ReadContext
from whichtool.sources.skills import is_inside, read_skills, source_path
from whichtool.util.document import read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed
from whichtool.wire.untyped import as_dict

_TRIGGER_FILES = "evals/trigger*.json"
_LABELS = {"true": True, "false": False}


class _Trigger(NamedTuple):
    skill: str
    query: str
    should_trigger: bool
    file: str
    line: int | None


def read_triggers(sources: list[str], context: ReadContext) -> Iterator[Candidate]:
    by_query: dict[str, list[_Trigger]] = defaultdict(list)
    for source in sources:
        for skill, file in _trigger_files(source_path(Path(), source), context):
            for trigger in _read_file(skill, file, context.log):
                by_query[" ".join(trigger.query.split())].append(trigger)
    if not by_query and not context.log.left_out:
        message = (
            'no skill has a trigger file. Put a list of {"query": ..., "should_trigger": true} in '
            "evals/trigger-evals.json beside a SKILL.md, or draft cases with `whichtool generate`."
        )
        raise InputError(Problem(message, ", ".join(sources)))
    for triggers in by_query.values():
        first = triggers[0]
        expected = sorted({trigger.skill for trigger in triggers if trigger.should_trigger})
        forbidden = sorted({trigger.skill for trigger in triggers if not trigger.should_trigger})
        if both := [skill for skill in expected if skill in forbidden]:
            reason = (
                "the query is listed with `should_trigger` both true and false for "
                f"{listed(both)}. Remove one."
            )
            context.log.skip(reason, first.file, first.line)
            continue
        answer = {
            "expect": [{"tool": skill} for skill in expected],
            **({"forbid": forbidden} if forbidden else {}),
            "extra_calls": "allow",
        }
        inputs = {"question": first.query}
        yield Candidate(first.file, first.line, inputs, answer, tags=[*expected, *forbidden])


def _trigger_files(folder: Path, context: ReadContext) -> Iterator[tuple[str, Path]]:
    """Each trigger file with its skill's name, for the skills that the suite will have."""
    offered = {tool.name for tool in context.tools}
    for draft in read_skills(folder).drafts:
        if draft.tool.name not in offered:
            continue
        files = sorted(Path(draft.file).parent.glob(_TRIGGER_FILES))
        if not files:
            context.log.count("skill", "had no trigger file", draft.file, None)
        for file in files:
            if is_inside(file, folder) and file.is_file():
                yield draft.tool.name, file
            else:
                context.log.warn(
                    "is left out, because it is not a file inside the skills folder.", str(file)
                )


def _read_file(skill: str, file: Path, log: ImportLog) -> Iterator[_Trigger]:
    doc = read_document(file)
    if doc.problems:
        raise InputError(*doc.problems)
    if not isinstance(doc.data, list):
        raise InputError(doc.problem([], "must be a list of `query` and `should_trigger` entries."))
    for index, entry in enumerate(map(as_dict, doc.data)):
        query, line = entry.get("query"), doc.line([index])
        should_trigger = _LABELS.get(str(entry.get("should_trigger")).strip().lower())
        if not isinstance(query, str) or not query.strip():
            log.skip("it needs a `query` with the user's message.", doc.file, line)
        elif should_trigger is None:
            log.skip("its `should_trigger` must be true or false.", doc.file, line)
        else:
            yield _Trigger(skill, query.strip(), should_trigger, doc.file, line)


def trigger_reader(sources: list[str]) -> CaseReader:
    """One reader for all the `skills:DIR` sources of an import, as they may share queries."""
    return CaseReader(lambda _: False, lambda _, context: read_triggers(sources, context))
