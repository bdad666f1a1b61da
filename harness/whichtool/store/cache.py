"""The cache of replies and previews: one SQLite file that any number of processes share.

A run never fails because of the cache. When the shared file is turned off, broken, locked or full,
entries go to a private temporary database, so the run still sends each distinct request once.
"""

import dataclasses
import json
import logging
import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from whichtool.types.trial import Call, Reply

VERSION = 1
_REPLY_FIELDS = [field.name for field in dataclasses.fields(Reply) if field.name != "cached"]
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value TEXT NOT NULL)"
_BUSY_SECONDS = 2.0
_MAX_WRITE_FAILURES_IN_A_ROW = 3

_log = logging.getLogger("whichtool")


def cache_folder() -> Path:
    if configured := os.environ.get("WHICHTOOL_CACHE"):
        return Path(configured).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("whichtool")


class Cache:
    """A key-value store. Unless it is `shared`, its entries last only until it is closed."""

    def __init__(self, shared: bool = True) -> None:
        self._path = cache_folder() / "replies.sqlite"
        self._write_failures = 0
        self._warned = False
        self._shared = self._open() if shared else None
        self._private: sqlite3.Connection | None = None

    def _open(self) -> sqlite3.Connection | None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                return _open_shared(self._path)
            except (sqlite3.Error, OSError) as error:
                # Switching a new file to WAL fails at once, whatever the timeout, if it is busy.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    self._warn(error)
                    return None
                time.sleep(0.02)

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            _log.warning(
                "The cache at %s cannot be used (%s), so this run continues without it. Free some "
                "disk space, delete the file, or set WHICHTOOL_CACHE to another folder.",
                self._path,
                error,
            )

    def get(self, key: bytes) -> str | None:
        for database in (self._private, self._shared):
            if database is None:
                continue
            try:
                rows = database.execute("SELECT value FROM entries WHERE key = ?", (key,))
                for (value,) in rows.fetchall():
                    return str(value)
            except sqlite3.Error as error:
                self._warn(error)
        return None

    def put(self, key: bytes, value: str) -> None:
        insert = "INSERT OR REPLACE INTO entries VALUES (?, ?)"
        if self._shared is not None and self._write_failures < _MAX_WRITE_FAILURES_IN_A_ROW:
            try:
                self._shared.execute(insert, (key, value))
            except sqlite3.Error as error:
                self._write_failures += 1
                self._warn(error)
            else:
                self._write_failures = 0
                return
        with suppress(sqlite3.Error):
            if self._private is None:
                # With no name, SQLite keeps it in memory up to 2 MB, then in an unlinked file.
                self._private = _connect("")
                self._private.execute(_SCHEMA)
            self._private.execute(insert, (key, value))

    def get_reply(self, key: bytes) -> Reply | None:
        """A damaged entry counts as a cache miss."""
        if (text := self.get(key)) is None:
            return None
        try:
            fields = json.loads(text)
            calls = tuple(Call(*call) for call in fields.pop("calls"))
            return Reply(**fields, calls=calls, cached=True)
        except (ValueError, TypeError, KeyError, AttributeError):
            return None

    def put_reply(self, key: bytes, reply: Reply) -> None:
        fields = {
            name: value for name in _REPLY_FIELDS if (value := getattr(reply, name)) is not None
        }
        fields["calls"] = [(call.name, call.arguments) for call in reply.calls]
        self.put(key, json.dumps(fields, separators=(",", ":")))

    def close(self) -> None:
        for database in (self._shared, self._private):
            if database is not None:
                with suppress(sqlite3.Error):
                    database.close()
        self._shared = self._private = None


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def _open_shared(path: Path) -> sqlite3.Connection:
    database = _connect(path)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise sqlite3.DatabaseError(f"a newer whichtool wrote it, in format {version}")
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        if version < VERSION:
            database.execute(_SCHEMA)
            database.execute(f"PRAGMA user_version = {VERSION}")
    except sqlite3.Error:
        database.close()
        raise
    return database
