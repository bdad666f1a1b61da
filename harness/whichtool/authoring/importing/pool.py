"""The distinct requests of a source, each with its answers counted.

They are kept in a temporary database, so a log of any size takes the same memory.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from whichtool.importers.cases.found import Candidate
from whichtool.scoring.matchers import normalise
from whichtool.types.base import Json

_TABLES = """
CREATE TABLE shared (digest BLOB PRIMARY KEY, json TEXT);
CREATE TABLE seen (
    request BLOB, answer BLOB, times INT, length INT, tool TEXT, system BLOB, tools BLOB,
    offered INT, json TEXT, UNIQUE (request, answer)
);
"""
_ADD = """
INSERT INTO seen VALUES (?, ?, 1, ?, ?, ?, ?, ?, ?) ON CONFLICT (request, answer) DO UPDATE
SET times = times + 1, length = max(length, excluded.length),
    json = CASE WHEN excluded.length > length THEN excluded.json ELSE json END
"""
# Each request under its commonest answer, and then one from each tool in turn.
_DRAW = """
SELECT request FROM (
    SELECT request, tool,
        row_number() OVER (PARTITION BY request ORDER BY times DESC, rowid) AS place
    FROM seen
) WHERE place = 1 ORDER BY row_number() OVER (PARTITION BY tool ORDER BY request), request
"""


@dataclass(frozen=True)
class Drawn:
    position: int
    """Orders the cases as their source does."""
    candidate: Candidate
    times: int
    others: list[tuple[Json, int]]
    """The other answers that this request got, and how often."""


def steps_of(answer: Json) -> list[Json]:
    return answer.get("steps") or [answer]


def _without_case(value: Json) -> Json:
    """Logged answers that each pass the other's matchers are one answer."""
    texts = (key for key in ("$text", "$regex") if isinstance(value.get(key), str))
    return value | {key: normalise(value[key], "text") for key in texts}


class Pool:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._db = sqlite3.connect("")  # on disk, and gone once closed
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def _digest(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._seed} {text}".encode()).digest()[:16]

    def _share(self, text: str) -> bytes:
        digest = self._digest(text)
        self._db.execute("INSERT OR IGNORE INTO shared VALUES (?, ?)", (digest, text))
        return digest

    def _shared(self, digest: bytes) -> Any:
        query = "SELECT json FROM shared WHERE digest = ?"
        return json.loads(self._db.execute(query, (digest,)).fetchone()[0])

    def add(self, found: Candidate, tools: str, offered: bool) -> None:
        """`tools` is JSON. Of conversations that start alike, the longest is kept."""
        steps = steps_of(found.answer)
        shared = self._share(json.dumps(found.system)), self._share(tools)
        request = self._digest(json.dumps(found.asked) + b"".join(shared).hex())
        opening = steps[0].get("expect", [steps[0]])
        if found.logged:
            opening = json.loads(json.dumps(opening), object_hook=_without_case)
        answer = self._digest(str(sorted(json.dumps(call, sort_keys=True) for call in opening)))
        tool = next((call["tool"] for step in steps for call in step.get("expect", ())), "")
        body = [found.file, found.line, found.asked, found.answer, found.tags, found.logged]
        row = request, answer, len(steps), ascii(tool), *shared, offered, json.dumps(body)
        self._db.execute(_ADD, row)

    def drop_toolless(self) -> int:
        """Where tools were recorded, a request without any was for another job."""
        query = "SELECT coalesce(sum(times), 0) FROM seen WHERE NOT offered"
        count: int = self._db.execute(query).fetchone()[0]
        self._db.execute("DELETE FROM seen WHERE NOT offered")
        return count

    def counts(self) -> tuple[int, int]:
        """Of requests, and of distinct ones."""
        query = "SELECT coalesce(sum(times), 0), count(DISTINCT request) FROM seen"
        every, distinct = self._db.execute(query).fetchone()
        return every, distinct

    def commonest(self, column: Literal["system", "tools"]) -> Any:
        """None if there is none. An empty list of tools does not count."""
        query = (
            f"SELECT {column} FROM seen WHERE {column} != ? GROUP BY {column} "
            "ORDER BY count(*) DESC, min(rowid) LIMIT 1"
        )
        row = self._db.execute(query, (self._digest("[]"),)).fetchone()
        return self._shared(row[0]) if row else None

    def draw(self) -> Iterator[Drawn]:
        """In an order of which every beginning is an even sample. The seed alone decides it."""
        query = (
            "SELECT rowid, times, system, tools, json FROM seen WHERE request = ? "
            "ORDER BY times DESC, rowid LIMIT 6"
        )
        for (request,) in self._db.execute(_DRAW):
            (position, times, system, tools, text), *rest = self._db.execute(query, (request,))
            file, line, asked, answer, tags, logged = json.loads(text)
            shared = self._shared(system), self._shared(tools)
            others = [(json.loads(row[4])[3], row[1]) for row in rest]
            found = Candidate(file, line, asked, answer, tags, *shared, logged)
            yield Drawn(position, found, times, others)
