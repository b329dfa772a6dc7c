"""The memory file: one SQLite database with one writer. It holds all that is needed after the source files are gone."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import filelock
import msgpack
import numpy as np

from cell_ltm.items import Item, Span
from cell_protocol import wire
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Array, Recording
from cell_protocol.messages.hearing import SpeechModel, Utterance
from cell_protocol.messages.learning import Hypothesis, Pair
from cell_protocol.messages.lexicon import Lexicon
from cell_protocol.messages.seeing import Channel, Reading, ViewSet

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


class Referent(NamedTuple):
    view_set: int
    object: str


class Moment(NamedTuple):
    """A stored utterance, less its arrays: when it was heard, and what was in view."""

    number: int
    recording: int
    rig: str
    source: str
    start: float
    end: float
    referents: list[Referent]


def _packed(value: object) -> bytes:
    return bytes(msgpack.packb(wire.pack(value)))


def _unpacked(blob: bytes, kind: type[T]) -> T:
    return wire.unpack(msgpack.unpackb(blob), kind)


class Memory:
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
        return None if blob is None else _unpacked(blob, kind)

    def set_fact(self, name: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, _packed(value)))

    def drop_facts(self, *names: str) -> None:
        self.db.executemany("DELETE FROM facts WHERE name = ?", [(name,) for name in names])

    def lexicon(self) -> Lexicon:
        return self.fact("lexicon", Lexicon) or Lexicon(method=self.fact("method", str) or "cell", entries=[])

    def items(self) -> list[Item]:
        return self.fact("items", list[Item]) or []

    def add_recording(self, recording: Recording) -> int:
        number = self._one("SELECT number FROM recordings WHERE id = ?", recording.id)
        return int(number or self._one(
            "INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, -1) RETURNING number",
            recording.id, recording.source, recording.images, recording.speaker, recording.rig, recording.live,
        ))  # fmt: skip

    def finish_recording(self, recording: Recording) -> None:
        self.db.execute("UPDATE recordings SET whole = 1 WHERE number = ?", (self.add_recording(recording),))

    def whole_recordings(self) -> list[str]:
        return self._column("SELECT id FROM recordings WHERE whole")

    def progress(self, recording: Recording) -> tuple[int, float]:
        """How many of its utterances are stored, and where the last ends."""
        query = "SELECT count(*), coalesce(max(u.end), 0) FROM utterances u JOIN recordings r ON r.number = recording"
        count, until = self.db.execute(f"{query} WHERE r.id = ?", (recording.id,)).fetchone()
        return count, until

    def add_pair(self, recording: Recording, pair: Pair, hypotheses: list[Hypothesis]) -> bool:
        """False if it is there already, or was and has been forgotten."""
        utterance = pair.utterance
        if self._one("SELECT 1 FROM utterances WHERE id = ?", utterance.id) or self._one(
            "SELECT 1 FROM recordings WHERE id = ? AND forgotten_until > ?", recording.id, utterance.start
        ):
            return False
        arrays = map(_packed, (utterance.phonemes, utterance.embedding, utterance.posteriors, utterance.sound))
        row = (utterance.id, self.add_recording(recording), utterance.start, utterance.end, *arrays)
        number = self.db.execute("INSERT INTO utterances VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        for view_set in pair.view_sets:
            stored = self._one("SELECT number FROM view_sets WHERE id = ?", view_set.id)
            if stored is None:
                values = (view_set.id, recording.images, _packed(view_set))
                stored = self.db.execute("INSERT INTO view_sets VALUES (NULL, ?, ?, ?)", values).lastrowid
            self.db.execute("INSERT INTO referents VALUES (?, ?, ?)", (number, stored, view_set.object))
        self.db.executemany(
            "INSERT INTO hypotheses SELECT NULL, number, ?, ? FROM utterances WHERE id = ?",
            [(hypothesis.start, hypothesis.end, hypothesis.utterance) for hypothesis in hypotheses],
        )
        return True

    def add_reading(self, reading: Reading) -> None:
        row = (self.add_recording(reading.recording), reading.time, _packed(reading.channel))
        if not self._one("SELECT 1 FROM readings WHERE recording = ? AND time IS ? AND data = ?", *row):
            self.db.execute("INSERT INTO readings VALUES (NULL, ?, ?, ?)", row)

    def readings(self, moment: Moment, reach: float) -> Iterator[tuple[int, Channel]]:
        """Those taken within `reach` seconds of an utterance, and those that hold throughout its recording."""
        query = "SELECT number, data FROM readings WHERE recording = ? AND (time IS NULL OR time BETWEEN ? AND ?)"
        for number, blob in self.db.execute(query, (moment.recording, moment.start - reach, moment.end + reach)):
            yield number, _unpacked(blob, Channel)

    def utterance_count(self) -> int:
        return int(self._one("SELECT count(*) FROM utterances"))

    def latest_utterance(self) -> int:
        """Numbers rise by one and are never used again, so this also counts the utterances ever stored."""
        return int(self._one("SELECT seq FROM sqlite_sequence WHERE name = 'utterances'") or 0)

    def moments(self, after: int = 0, until: int = 2**62) -> Iterator[Moment]:
        query = """SELECT u.number, recording, rig, source, start, end FROM utterances u
                   JOIN recordings r ON r.number = recording WHERE u.number > ? AND u.number <= ? ORDER BY u.number"""
        for *row, end in self.db.execute(query, (after, until)).fetchall():
            referents = self.db.execute("SELECT view_set, object FROM referents WHERE utterance = ?", row[:1])
            yield Moment._make([*row, end, [Referent(*referent) for referent in referents]])

    def moment(self, number: int) -> Moment:
        return next(self.moments(number - 1, number))

    def utterance(self, number: int) -> Utterance:
        """Without its sound, which learning does not need."""
        query = "SELECT id, start, end, phonemes, embedding, posteriors FROM utterances WHERE number = ?"
        name, start, end, *blobs = self.db.execute(query, (number,)).fetchone()
        phonemes, embedding, posteriors = (_unpacked(blob, Array) for blob in blobs)
        model = self.fact("speech_model", SpeechModel)
        assert model is not None
        return Utterance(
            id=name, start=start, end=end, model=model, phonemes=phonemes, embedding=embedding, posteriors=posteriors,
            sound=np.zeros(0, np.int16),
        )  # fmt: skip

    def sound(self, number: int) -> Array:
        return _unpacked(self._one("SELECT sound FROM utterances WHERE number = ?", number), Array)

    def view_set(self, number: int) -> ViewSet:
        return _unpacked(self._one("SELECT data FROM view_sets WHERE number = ?", number), ViewSet)

    def view_set_source(self, number: int) -> str:
        return str(self._one("SELECT source FROM view_sets WHERE number = ?", number))

    def recent_pairs(self, rig: str, count: int) -> list[Pair]:
        """The rig's last pairs, less those of files that were cut short and will be played again."""
        query = """SELECT u.number FROM utterances u CROSS JOIN recordings r ON r.number = recording
                   WHERE rig = ? AND (whole OR live) ORDER BY u.number DESC LIMIT ?"""
        return [
            Pair(
                utterance=self.utterance(number),
                view_sets=[self.view_set(referent.view_set) for referent in self.moment(number).referents],
            )
            for number in reversed(self._column(query, rig, count))
        ]

    def hypotheses(self, after: int = 0) -> dict[int, Span]:
        rows = self.db.execute("SELECT * FROM hypotheses WHERE number > ? ORDER BY number", (after,))
        return {number: Span(*span) for number, *span in rows}

    def discard_hypotheses(self, numbers: list[int]) -> None:
        self.db.execute(
            "DELETE FROM hypotheses WHERE number IN (SELECT value FROM json_each(?))", (json.dumps(numbers),)
        )

    def erase(self, spans: list[Span]) -> None:
        """Keep these stretches from ever being learned from again."""
        rows = [span[:3] for span in spans]
        self.db.executemany("INSERT INTO erased VALUES (?, ?, ?)", rows)
        self.db.executemany("DELETE FROM hypotheses WHERE utterance = ? AND end > ? AND start < ?", rows)

    def erased(self) -> list[Span]:
        return [Span(*row) for row in self.db.execute("SELECT * FROM erased")]

    def forget_recordings(self, name: str, by_speaker: bool) -> int:
        """Delete their sound and pictures, and say how many there were. Only an id stays, so that none comes back."""
        where = "speaker = :name" if by_speaker else ":name IN (id, source)"
        numbers = self.db.execute(f"SELECT number FROM recordings WHERE {where}", {"name": name}).fetchall()
        self.db.executemany(  # a stream that goes on is forgotten only up to now
            """UPDATE recordings SET forgotten_until = coalesce(
               (SELECT max(end) FROM utterances WHERE recording = recordings.number), forgotten_until)
               WHERE number = ?""",
            numbers,
        )
        self.db.executemany(
            """UPDATE recordings SET source = '', images = '', speaker = '', whole = 1, forgotten_until = 1e999
               WHERE number = ? AND (whole OR NOT live)""",
            numbers,
        )
        self.db.executemany("DELETE FROM utterances WHERE recording = ?", numbers)
        self.db.executemany("DELETE FROM readings WHERE recording = ?", numbers)
        self.db.execute("DELETE FROM view_sets WHERE number NOT IN (SELECT view_set FROM referents)")
        return len(numbers)

    def replace_hearing(self, number: int, utterance: Utterance) -> None:
        arrays = map(_packed, (utterance.phonemes, utterance.embedding, utterance.posteriors))
        self.db.execute(
            "UPDATE utterances SET phonemes = ?, embedding = ?, posteriors = ? WHERE number = ?", (*arrays, number)
        )

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds copies of deleted pages."""
        with self.explaining_errors():
            if self._one("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise CellError(f"forgotten, but a reader of {self.path} keeps a copy in its log until CELL next stops")

    def back_up(self, target: Path) -> None:
        """A consistent copy, also while the writer runs."""
        if target.exists():
            raise CellError(f"{target} exists; a backup never overwrites")
        with self.explaining_errors():
            target.touch(0o600)
            copy = sqlite3.connect(target)
            try:
                self.db.backup(copy)
            except sqlite3.Error:
                target.unlink()
                raise
            finally:
                copy.close()
