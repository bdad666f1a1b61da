"""The distinct requests of a source, each with its answers counted.

Each step of a conversation is a request, so conversations that open alike form a tree. A case is
a stretch of it without a fork. No two cases then open with the same request, which the statistics
would count once.

They are kept in a temporary database, so a log of any size takes the same memory.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from whichtool.features.cases.readers.found import Candidate
from whichtool.features.cases.steps import first_tool, step_texts, steps_of, stretch
from whichtool.types.base import Json

_KEPT = ("file", "line", "asked", "answer", "tags", "logged", "replies")
# `seen` has a row for each answer to a request. `parent` is the answer of the step before, `ends`
# counts the candidates that stop here, and `candidate` is the first that came this way.
_TABLES = """
CREATE TABLE shared (digest BLOB PRIMARY KEY, json TEXT);
CREATE TABLE candidates (json TEXT);
CREATE TABLE tags (request BLOB, tag TEXT, UNIQUE (request, tag));
CREATE TABLE seen (
    request BLOB, answer BLOB, parent BLOB, step INT, times INT, ends INT, tool TEXT, system BLOB,
    tools BLOB, offered INT, candidate INT, UNIQUE (request, answer)
);
"""
_ADD = """
INSERT INTO seen VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?) ON CONFLICT (request, answer) DO UPDATE
SET times = times + 1, ends = ends + excluded.ends, offered = max(offered, excluded.offered)
"""
# Each request under its commonest answer. It opens a case, unless it is the only one to follow
# another such answer.
_SETTLE = """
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
# One from each tool in turn. Beside `max`, SQLite takes `tool` from the row that has it.
_DRAW = """
SELECT opening FROM (SELECT opening, tool, max(step) FROM steps GROUP BY opening)
ORDER BY row_number() OVER (PARTITION BY tool ORDER BY opening), opening
"""


class Other(NamedTuple):
    """An answer that lost to a commoner one."""

    step: int
    """Of the case, from 1."""
    answer: Json
    times: int


@dataclass(frozen=True)
class Drawn:
    position: int
    """Orders the cases as their source does."""
    candidate: Candidate
    times: int
    others: list[Other]


class Counts(NamedTuple):
    cases: int
    repeats: int
    """The candidates that made no case of their own."""


class Pool:
    """Fill it with `add`, then `settle` it, and then `draw`."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._db = sqlite3.connect("")  # on disk, and gone once closed
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _digest(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._seed} {text}".encode()).digest()[:16]

    def _share(self, text: str) -> bytes:
        digest = self._digest(text)
        self._db.execute("INSERT OR IGNORE INTO shared VALUES (?, ?)", (digest, text))
        return digest

    def _shared(self, digest: bytes) -> Any:
        return json.loads(self._one("SELECT json FROM shared WHERE digest = ?", digest))

    def add(self, found: Candidate, tools: str, offered: bool) -> None:
        """`tools` is JSON."""
        steps = steps_of(found.answer)
        shared = self._share(json.dumps(found.system)), self._share(tools)
        request = self._digest(json.dumps(found.asked) + b"".join(shared).hex())
        rows: list[tuple[object, ...]] = []
        parent = None
        for index, step in enumerate(steps):
            said, told = step_texts(step, found.logged)
            answer = self._digest(request.hex() + said)
            tool = ascii(name) if (name := first_tool(step)) else None
            rows.append((request, answer, parent, index, index + 1 == len(steps), tool))
            request, parent = self._digest(answer.hex() + told), answer
        kept = None
        if not self._one("SELECT 1 FROM seen WHERE request = ? AND answer = ?", *rows[-1][:2]):
            body = json.dumps({name: getattr(found, name) for name in _KEPT})
            kept = self._db.execute("INSERT INTO candidates VALUES (?)", (body,)).lastrowid
        self._db.executemany(_ADD, [(*row, *shared, offered, kept) for row in rows])
        if not found.logged:  # a log's tags follow from the request
            tags = [(rows[0][0], json.dumps(tag)) for tag in found.tags]
            self._db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)

    def drop_toolless(self) -> int:
        """Where tools were recorded, a request without any was for another job."""
        count: int = self._one("SELECT coalesce(sum(ends), 0) FROM seen WHERE NOT offered")
        self._db.execute("DELETE FROM seen WHERE NOT offered")
        return count

    def settle(self) -> None:
        self._db.executescript(_SETTLE)

    def counts(self) -> Counts:
        every = self._one("SELECT coalesce(sum(ends), 0) FROM seen")
        distinct = self._one("SELECT count(*) FROM chosen WHERE is_last")
        return Counts(self._one("SELECT count(DISTINCT opening) FROM steps"), every - distinct)

    def commonest(self, column: Literal["system", "tools"]) -> Any:
        """None if there is none. An empty list of tools does not count."""
        query = (
            f"SELECT {column} FROM seen WHERE ends AND {column} != ? GROUP BY {column} "
            "ORDER BY count(*) DESC, min(rowid) LIMIT 1"
        )
        digest = self._one(query, self._digest("[]"))
        return self._shared(digest) if digest else None

    def draw(self) -> Iterator[Drawn]:
        """In an order of which every beginning is an even sample. The seed alone decides it."""
        return (self._drawn(opening) for (opening,) in self._db.execute(_DRAW))

    def _drawn(self, opening: bytes) -> Drawn:
        query = "SELECT request, step FROM steps WHERE opening = ? ORDER BY step"
        steps = self._db.execute(query, (opening,)).fetchall()
        query = (
            "SELECT candidate, times, rowid, system, tools FROM seen WHERE request = ? "
            "ORDER BY times DESC, rowid LIMIT 6"
        )
        others = []
        for number, (request, step) in enumerate(steps, 1):
            commonest, *rest = self._db.execute(query, (request,))
            for kept, times, *_ in rest:
                answer = stretch(self._candidate(kept), step, step).answer
                others.append(Other(number, answer, times))
        # Whichever conversation reached the last step has all the others too.
        kept, times, position, system, tools = commonest
        found = stretch(self._candidate(kept), steps[0][1], steps[-1][1])
        found.system, found.tools = self._shared(system), self._shared(tools)
        tags = self._db.execute("SELECT tag FROM tags WHERE request = ? ORDER BY rowid", (opening,))
        found.tags = list(dict.fromkeys([*found.tags, *(json.loads(tag) for (tag,) in tags)]))
        return Drawn(position, found, times, others)

    def _candidate(self, kept: int) -> Candidate:
        body = self._one("SELECT json FROM candidates WHERE rowid = ?", kept)
        return Candidate(**json.loads(body))
