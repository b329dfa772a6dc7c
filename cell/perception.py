"""Hearing and seeing many recordings at once. No recording's percepts depend on another's."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import islice
from typing import TYPE_CHECKING

from cell.wiring import Wiring
from cell_protocol.messages.base import Message
from cell_protocol.settings import Settings

if TYPE_CHECKING:
    from cell.corpus import Row

SENSES = ("audio", "phonemes", "vision")
LONGEST_HELD = 600.0  # seconds; a longer recording is streamed, so that its percepts are never all in memory

_worker = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def perceive(messages: Iterable[Message], settings: Settings) -> Iterator[Message]:
    """What the senses make of a recording: all that memory needs of it."""
    if getattr(_worker, "senses", None) is None or _worker.senses.settings != settings:
        _worker.senses = Wiring(settings, SENSES)
    senses: Wiring = _worker.senses
    for message in messages:
        yield from (percept for percept in (message, *senses.send(message)) if not senses.takes(percept))


def perceive_row(row: "Row", settings: Settings) -> list[Message]:
    return list(perceive(row.messages(), settings))


def perceive_rows(rows: Iterable["Row"], settings: Settings, executor: Executor) -> Iterator[Iterable[Message]]:
    """Each row's percepts, in order, with the executor working a few rows ahead."""

    def begin(row: "Row") -> "Future[list[Message]] | Iterator[Message]":
        if 0 < row.duration <= LONGEST_HELD:
            return executor.submit(perceive_row, row, settings)
        return perceive(row.messages(), settings)

    begun = map(begin, rows)
    ahead = deque(islice(begun, 4 * cores()))
    try:
        while ahead:
            percepts = ahead.popleft()
            ahead.extend(islice(begun, 1))
            yield percepts.result() if isinstance(percepts, Future) else percepts
    finally:
        for percepts in ahead:
            if isinstance(percepts, Future):
                percepts.cancel()
