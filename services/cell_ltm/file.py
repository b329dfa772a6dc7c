"""The memory file: one SQLite database with a format version, and one writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgpack

from cell_protocol import wire
from cell_protocol.errors import CellError

T = TypeVar("T")

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"CELL")
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE recordings (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, source TEXT NOT NULL, images TEXT NOT NULL,
    speaker TEXT NOT NULL, rig TEXT NOT NULL, live INTEGER NOT NULL, whole INTEGER NOT NULL,
    forgotten_until REAL NOT NULL);
CREATE TABLE view_sets (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, source TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE utterances (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL,
    recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE, start REAL NOT NULL, end REAL NOT NULL,
    phonemes BLOB NOT NULL, embedding BLOB NOT NULL, posteriors BLOB NOT NULL, sound BLOB NOT NULL);
CREATE TABLE referents (
    utterance INTEGER NOT NULL REFERENCES utterances ON DELETE CASCADE, view_set INTEGER NOT NULL REFERENCES view_sets,
    object TEXT NOT NULL);
CREATE TABLE hypotheses (
    number INTEGER PRIMARY KEY AUTOINCREMENT, utterance INTEGER NOT NULL REFERENCES utterances ON DELETE CASCADE,
    start REAL NOT NULL, end REAL NOT NULL);
CREATE TABLE erased (
    utterance INTEGER NOT NULL REFERENCES utterances ON DELETE CASCADE, start REAL NOT NULL, end REAL NOT NULL);
CREATE TABLE readings (
    number INTEGER PRIMARY KEY AUTOINCREMENT, recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    time REAL, data BLOB NOT NULL);
CREATE INDEX utterances_by_recording ON utterances (recording, start);
CREATE INDEX referents_by_utterance ON referents (utterance);
CREATE INDEX referents_by_view_set ON referents (view_set);
CREATE INDEX hypotheses_by_utterance ON hypotheses (utterance);
CREATE INDEX readings_by_recording ON readings (recording, time);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def packed(value: object) -> bytes:
    return bytes(msgpack.packb(wire.pack(value)))


def unpacked(blob: bytes, kind: type[T]) -> T:
    return wire.unpack(msgpack.unpackb(blob), kind)


class MemoryFile:
    def __init__(self, path: str | Path, writable: bool = False) -> None:
        self.path = Path(path)
        self.lock = filelock.FileLock(f"{self.path.resolve()}.lock", thread_local=False)
        if self.path.is_dir():
            raise CellError(f"{self.path} is a folder; a memory is a file")
        if not writable and not self.path.exists():
            raise CellError(f"there is no memory at {self.path}; make one with `cell learn`")
        try:
            with self.explaining_errors():
                self._open(writable)
        except CellError:
            self.close()
            raise

    def _open(self, writable: bool) -> None:
        if writable:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.lock.acquire(blocking=False)
            if not self.path.exists():
                self.path.touch(0o600)  # it holds people's voices
        self.db = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        if writable and not self._one("SELECT count(*) FROM sqlite_master"):
            self.db.executescript(SCHEMA)
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise CellError(f"{self.path} is not a CELL memory")
        if (found := self._one("PRAGMA user_version")) != FORMAT:
            raise CellError(f"{self.path} has format {found}, from a newer CELL; this one reads format {FORMAT}")
        pragmas = ["journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"]
        for pragma in pragmas if writable else ["query_only = ON"]:
            self.db.execute(f"PRAGMA {pragma}")

    def close(self) -> None:
        if hasattr(self, "db"):
            self.db.close()
        self.lock.release()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout:
            raise CellError(f"another CELL is writing to {self.path}; stop it, or use its web page") from None
        except (sqlite3.OperationalError, OSError) as error:
            raise CellError(f"cannot use {self.path}: {error}. What it already held is safe") from error
        except (sqlite3.DatabaseError, wire.MalformedError) as error:
            raise CellError(f"{self.path} is damaged or is not a CELL memory ({error}); restore a backup") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing for the writer; one unchanging view for a reader."""
        with self.explaining_errors(), self.db:
            self.db.execute("BEGIN")
            yield

    def _one(self, query: str, *values: object) -> Any:
        row = self.db.execute(query, values).fetchone()
        return None if row is None else row[0]

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.db.execute(query, values)]

    def version(self) -> int:
        """Changes when another process has written."""
        return int(self._one("PRAGMA data_version"))

    def fact(self, name: str, kind: type[T]) -> T | None:
        blob = self._one("SELECT value FROM facts WHERE name = ?", name)
        return None if blob is None else unpacked(blob, kind)

    def set_fact(self, name: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, packed(value)))

    def drop_facts(self, *names: str) -> None:
        self.db.executemany("DELETE FROM facts WHERE name = ?", [(name,) for name in names])

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds copies of deleted pages."""
        with self.explaining_errors():
            if self._one("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise CellError(f"forgotten, but a reader of {self.path} keeps a copy in its log until CELL next stops")

    def back_up(self, target: Path) -> None:
        """A consistent copy, also while the writer runs."""
        if target.exists():
            raise CellError(f"{target} exists; a backup never overwrites")
        try:
            target.touch(0o600)
            with closing(sqlite3.connect(target)) as copy:
                self.db.backup(copy)
        except (sqlite3.Error, OSError) as error:
            with suppress(OSError):
                target.unlink()
            raise CellError(f"cannot copy {self.path} to {target}: {error}") from error
