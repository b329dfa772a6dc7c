"""Hearing and seeing many recordings at once. No recording's percepts depend on another's."""

import math
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice
from queue import SimpleQueue
from typing import TYPE_CHECKING

from cell.wiring import Wiring
from cell.workers import cores
from cell_media.sound import CHUNK_SECONDS
from cell_protocol.messages.base import Message
from cell_protocol.messages.hearing import Sound
from cell_protocol.settings import Settings

if TYPE_CHECKING:
    from cell.corpus import Row

SENSES = ("audio", "phonemes", "vision")
LONGEST_HELD = 600.0  # seconds; a longer recording is streamed, so that its percepts are never all in memory
FARTHEST_AHEAD = 3600  # seconds of a streamed recording whose percepts may wait for the memories

_worker = threading.local()


def perceive(messages: Iterable[Message], settings: Settings) -> Iterator[Message]:
    """What the senses make of a recording: all that memory needs of it."""
    if getattr(_worker, "senses", None) is None or _worker.senses.settings != settings:
        _worker.senses = Wiring(settings, SENSES)
    senses: Wiring = _worker.senses
    for message in messages:
        yield from (percept for percept in (message, *senses.send(message)) if not senses.takes(percept))


def perceive_row(row: "Row", settings: Settings) -> list[Message]:
    return list(perceive(row.messages(), settings))


class Stream:
    """A long row's percepts, to be taken while a thread still makes them. It runs only so far ahead."""

    def __init__(self, row: "Row", settings: Settings, threads: Executor) -> None:
        self._pieces: SimpleQueue[list[Message] | None] = SimpleQueue()
        self._room = threading.Semaphore(FARTHEST_AHEAD // CHUNK_SECONDS)
        self._cancelled = False
        self._job = threads.submit(self._make, row, settings)

    def _make(self, row: "Row", settings: Settings) -> None:
        piece: list[Message] = []
        try:
            for message in row.messages():
                piece += perceive([message], settings)
                if isinstance(message, Sound):
                    self._pieces.put(piece)
                    piece = []
                    self._room.acquire()
                if self._cancelled:
                    return
        finally:
            self._pieces.put(piece)
            self._pieces.put(None)

    def result(self) -> Iterator[Message]:
        while (piece := self._pieces.get()) is not None:
            self._room.release()
            yield from piece
        self._job.result()  # raises what went wrong, after the percepts that came before it

    def cancel(self) -> None:
        self._cancelled = True
        self._job.cancel()
        self._room.release()


def perceive_rows(
    rows: Iterable["Row"], settings: Settings, workers: Executor | None = None
) -> Generator[Iterable[Message], None, None]:
    """Each row's percepts, in order, with the workers or a thread a core going ahead. Close it if you stop early."""
    remote = workers is not None and not isinstance(workers, ProcessPoolExecutor)
    longest = FARTHEST_AHEAD if remote else LONGEST_HELD  # only threads can stream, and a cluster would stand idle
    waiting = deque(rows)
    ahead: deque[tuple[Future[list[Message]] | Stream, float]] = deque()  # each with the seconds that it may hold
    with ThreadPoolExecutor(cores()) as threads:
        try:
            while waiting or ahead:
                while waiting and sum(held for _, held in islice(ahead, 1, None)) < 4 * cores() * LONGEST_HELD:
                    row = waiting.popleft()
                    if 0 < row.duration <= longest:
                        job = (workers or threads).submit(perceive_row, row, settings)
                        ahead.append((job, max(row.duration, LONGEST_HELD)))
                    else:
                        ahead.append((Stream(row, settings, threads), min(row.duration or math.inf, FARTHEST_AHEAD)))
                yield ahead[0][0].result()
                ahead.popleft()
        finally:
            for unwanted, _ in ahead:
                unwanted.cancel()
