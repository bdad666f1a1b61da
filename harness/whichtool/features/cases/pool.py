"""Merges the candidates that make the same request, and counts the answers to each request.

Each step of a conversation is a request, so conversations that start alike form a tree. A case is a
path through that tree that does not branch. As a result no two cases start with the same request,
which the statistics would count only once.

The requests are kept in a temporary database, so memory use does not grow with the size of a log.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from whichtool.features.cases.readers.base import AFTER_RESULT, Candidate
from whichtool.scoring.matchers import normalise
from whichtool.types.base import Json

_STORED_FIELDS = ("file", "line", "inputs", "answer", "tags", "logged", "replies", "group")
_FOLLOW_UP_KEYS = ("result", "results", "user")
"""The keys of a step that say what the model is sent next."""

# `shared` stores each system prompt and list of tools once. `logged_tools` counts the versions of
# the tools in a log, whose requests keep only their names. `seen` has a row for each answer to a
# request: `parent` is the answer at the previous step, `ends` counts the candidates that end here,
# and `candidate` is the first candidate that gave this answer.
_CREATE_TABLES = """
CREATE TABLE shared (digest BLOB PRIMARY KEY, json TEXT);
CREATE TABLE logged_tools (name TEXT, json TEXT, times INT, UNIQUE (name, json));
CREATE TABLE candidates (json TEXT);
CREATE TABLE tags (request BLOB, tag TEXT, UNIQUE (request, tag));
CREATE TABLE seen (
    request BLOB, answer BLOB, parent BLOB, step INT, times INT, ends INT, tool TEXT, system BLOB,
    tools BLOB, offered INT, candidate INT, UNIQUE (request, answer)
);
"""
_ADD_ANSWER = """
INSERT INTO seen VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?) ON CONFLICT (request, answer) DO UPDATE
SET times = times + 1, ends = ends + excluded.ends, offered = max(offered, excluded.offered)
"""
# `chosen` holds each request with its most common answer. A request opens a case, unless it is the
# only request that follows a chosen answer. `steps` lists the requests of each case.
_FORM_CASES = """
CREATE TABLE chosen AS
SELECT request, answer, parent, step, tool, ends = times AS is_last,
    count(*) OVER (PARTITION BY parent) = 1 AS is_only
FROM (
    SELECT *, row_number() OVER (PARTITION BY request ORDER BY times DESC, rowid) AS place FROM seen
) WHERE place = 1;
CREATE INDEX by_answer ON chosen (answer);
CREATE INDEX by_parent ON chosen (parent);
CREATE TABLE steps AS WITH RECURSIVE walk (opening, request, answer, step, tool) AS (
    SELECT request, request, answer, step, tool FROM chosen
    WHERE parent IS NULL OR NOT is_only OR parent NOT IN (SELECT answer FROM chosen)
    UNION ALL
    SELECT opening, later.request, later.answer, later.step, coalesce(walk.tool, later.tool)
    FROM walk JOIN chosen AS later ON later.parent = walk.answer AND later.is_only
) SELECT * FROM walk;
CREATE INDEX by_opening ON steps (opening, step);
"""
# Takes one case for each tool in turn. With `max`, SQLite reads `tool` from the row that has the
# maximum, which is the last step.
_DRAW = """
SELECT opening FROM (SELECT opening, tool, max(step) FROM steps GROUP BY opening)
ORDER BY row_number() OVER (PARTITION BY tool ORDER BY opening), opening
"""


class OtherAnswer(NamedTuple):
    """An answer to a request that was given less often than the one that the case expects."""

    step: int
    """The step of the case, counted from 1."""
    answer: Json
    times: int


@dataclass(frozen=True)
class DrawnCase:
    position: int
    """Sorting by this puts the cases in the order of their source."""
    candidate: Candidate
    times: int
    other_answers: list[OtherAnswer]


class PoolCounts(NamedTuple):
    cases: int
    repeats: int
    """The number of candidates that made no case of their own."""


class CandidatePool:
    """Call `add` for every candidate, then `form_cases`, and then `draw`."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._db = sqlite3.connect("")  # An empty name gives a file that is deleted on close.
        self._db.executescript(_CREATE_TABLES)

    def close(self) -> None:
        self._db.close()

    def _scalar(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _digest(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._seed} {text}".encode()).digest()[:16]

    def _store_shared(self, text: str) -> bytes:
        digest = self._digest(text)
        self._db.execute("INSERT OR IGNORE INTO shared VALUES (?, ?)", (digest, text))
        return digest

    def _load_shared(self, digest: bytes) -> Any:
        return json.loads(self._scalar("SELECT json FROM shared WHERE digest = ?", digest))

    def add(self, candidate: Candidate, tools: str, had_tools: bool) -> None:
        """Record each step of the candidate as a request and its answer.

        `tools` is JSON text: the tools' names for a logged candidate, and else their definitions.
        """
        steps = steps_of(candidate.answer)
        shared = self._store_shared(json.dumps(candidate.system)), self._store_shared(tools)
        request = self._digest(json.dumps(candidate.inputs) + b"".join(shared).hex())
        rows: list[tuple[object, ...]] = []
        parent = None
        for index, step in enumerate(steps):
            answer_key, follow_up = _step_keys(step, candidate.logged)
            answer = self._digest(request.hex() + answer_key)
            tool = ascii(name) if (name := _first_tool(step)) else None
            rows.append((request, answer, parent, index, index + 1 == len(steps), tool))
            request, parent = self._digest(answer.hex() + follow_up), answer
        candidate_id = None
        if not self._scalar("SELECT 1 FROM seen WHERE request = ? AND answer = ?", *rows[-1][:2]):
            body = json.dumps({name: getattr(candidate, name) for name in _STORED_FIELDS})
            candidate_id = self._db.execute("INSERT INTO candidates VALUES (?)", (body,)).lastrowid
        self._db.executemany(
            _ADD_ANSWER, [(*row, *shared, had_tools, candidate_id) for row in rows]
        )
        if not candidate.logged:  # The tags of a logged candidate follow from its request.
            tags = [(rows[0][0], json.dumps(tag)) for tag in candidate.tags]
            self._db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)

    def count_tools(self, entries: list[Json], times: int) -> None:
        """Record that a log offered these versions of its tools in `times` requests."""
        self._db.executemany(
            "INSERT INTO logged_tools VALUES (?, ?, ?) "
            "ON CONFLICT (name, json) DO UPDATE SET times = times + excluded.times",
            [(ascii(entry["name"]), json.dumps(entry), times) for entry in entries],
        )

    def logged_tools(self) -> list[tuple[Json, int]]:
        """Return the most common version of each logged tool, and its number of versions."""
        query = """
        SELECT json, versions FROM (
            SELECT json, count(*) OVER tool AS versions, min(rowid) OVER tool AS first,
                row_number() OVER (tool ORDER BY times DESC, rowid DESC) AS place
            FROM logged_tools WINDOW tool AS (PARTITION BY name)
        ) WHERE place = 1 ORDER BY first"""
        return [(json.loads(text), versions) for text, versions in self._db.execute(query)]

    def drop_requests_without_tools(self) -> int:
        """Drop the requests that offered no tools, and return their number.

        In a log that records tools, such a request was made for some other purpose.
        """
        count: int = self._scalar("SELECT coalesce(sum(ends), 0) FROM seen WHERE NOT offered")
        self._db.execute("DELETE FROM seen WHERE NOT offered")
        return count

    def form_cases(self) -> None:
        self._db.executescript(_FORM_CASES)

    def counts(self) -> PoolCounts:
        total = self._scalar("SELECT coalesce(sum(ends), 0) FROM seen")
        distinct = self._scalar("SELECT count(*) FROM chosen WHERE is_last")
        return PoolCounts(
            self._scalar("SELECT count(DISTINCT opening) FROM steps"), total - distinct
        )

    def most_common(self, column: Literal["system", "tools"]) -> Any:
        """Return the most common system prompt or non-empty list of written tools, or None."""
        query = (
            f"SELECT {column} FROM seen JOIN shared ON digest = {column} "
            f"WHERE ends AND (json LIKE '\"%' OR json LIKE '[{{%') GROUP BY {column} "
            "ORDER BY count(*) DESC, min(seen.rowid) LIMIT 1"
        )
        digest = self._scalar(query)
        return self._load_shared(digest) if digest else None

    def draw(self) -> Iterator[DrawnCase]:
        """Yield the cases so that any prefix is an even sample over the tools.

        The order depends on the seed, and not on the order of the source.
        """
        return (self._case_opened_by(opening) for (opening,) in self._db.execute(_DRAW))

    def _case_opened_by(self, opening: bytes) -> DrawnCase:
        query = "SELECT request, step FROM steps WHERE opening = ? ORDER BY step"
        steps = self._db.execute(query, (opening,)).fetchall()
        query = (
            "SELECT candidate, times, rowid, system, tools FROM seen WHERE request = ? "
            "ORDER BY times DESC, rowid LIMIT 6"
        )
        other_answers = []
        for number, (request, step) in enumerate(steps, 1):
            chosen, *rest = self._db.execute(query, (request,))
            for candidate_id, times, *_ in rest:
                answer = _slice_steps(self._load_candidate(candidate_id), step, step).answer
                other_answers.append(OtherAnswer(number, answer, times))
        # Any conversation that reached the last step also holds all the earlier steps.
        candidate_id, times, position, system, tools = chosen
        candidate = _slice_steps(self._load_candidate(candidate_id), steps[0][1], steps[-1][1])
        candidate.system, candidate.tools = self._load_shared(system), self._load_shared(tools)
        tags = self._db.execute("SELECT tag FROM tags WHERE request = ? ORDER BY rowid", (opening,))
        candidate.tags = list(
            dict.fromkeys([*candidate.tags, *(json.loads(tag) for (tag,) in tags)])
        )
        return DrawnCase(position, candidate, times, other_answers)

    def _load_candidate(self, candidate_id: int) -> Candidate:
        body = self._scalar("SELECT json FROM candidates WHERE rowid = ?", candidate_id)
        return Candidate(**json.loads(body))


def steps_of(answer: Json) -> list[Json]:
    """Return the steps of a candidate's answer. An answer without `steps` is one step."""
    return answer.get("steps") or [answer]


def _answers(step: Json) -> list[list[Json]]:
    return step.get("expect_any") or [step["expect"]]


def _results(step: Json) -> list[Any]:
    return [step["result"]] if "result" in step else list(step.get("results", ()))


def _first_tool(step: Json) -> str:
    """The tool that a sample counts the step for. A skill's negative cases are drawn apart."""
    forbidden = step.get("forbid") if step.get("extra_calls") else None
    otherwise = f"not {forbidden[0]}" if forbidden else ""
    return next((call["tool"] for calls in _answers(step) for call in calls), otherwise)


def _normalize_text_matchers(value: Json) -> Json:
    """Normalize text matchers, so that logged answers that match each other count as one."""
    texts = (key for key in ("$text", "$regex") if isinstance(value.get(key), str))
    return value | {key: normalise(value[key], "text") for key in texts}


def _step_keys(step: Json, logged: bool) -> tuple[str, str]:
    """Return one key for the step's answer, and one for what the model is sent next.

    Steps that mean the same get the same keys, even if they list their calls in another order.
    """
    answers = _answers(step)
    if logged:
        answers = json.loads(json.dumps(answers), object_hook=_normalize_text_matchers)
    call_lists = [[json.dumps(call, sort_keys=True) for call in calls] for calls in answers]
    settings = {key: step[key] for key in step.keys() - {"expect", "expect_any", *_FOLLOW_UP_KEYS}}
    alternatives = sorted(calls if step.get("ordered") else sorted(calls) for calls in call_lists)
    follow_up = [step.get("user"), sorted(zip(call_lists[0], _results(step), strict=False))]
    return json.dumps([alternatives, settings], sort_keys=True), json.dumps(follow_up)


def _slice_steps(candidate: Candidate, first: int, last: int) -> Candidate:
    """Return the candidate for the steps `first` to `last`, with earlier steps as its history."""
    steps = steps_of(candidate.answer)
    end = {key: value for key, value in steps[last].items() if key not in _FOLLOW_UP_KEYS}
    candidate = replace(
        candidate, answer={"steps": [*steps[first:last], end]} if first < last else end
    )
    if not first:
        return candidate
    history, question = list(candidate.inputs.get("history", ())), candidate.inputs.get("question")
    for step, reply in zip(steps[:first], candidate.replies, strict=False):
        history += [{"user": question}] if question else []
        history += [reply, *({"tool": result} for result in _results(step))]
        question = step.get("user")
    tags = [tag for tag in candidate.tags if tag != AFTER_RESULT]
    if question:
        return replace(candidate, inputs={"history": history, "question": question}, tags=tags)
    return replace(candidate, inputs={"history": history}, tags=[*tags, AFTER_RESULT])
