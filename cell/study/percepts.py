"""Percepts kept in files, so that each recording is heard and seen once however many runs use it."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgpack
import msgspec

from cell.corpus import Row
from cell.perception import perceive
from cell.study.scores import Probe
from cell_protocol import wire
from cell_protocol.catalogue import MESSAGES
from cell_protocol.messages.base import Message
from cell_protocol.settings import Settings


def percept_file(folder: Path, played: Row | Probe, settings: Settings) -> Path:
    """Named after all that perception depends on, which the memories' settings are not part of."""
    plain = Settings()
    method = "paper" if settings.method == "paper" else plain.method  # which alone has its own way of seeing
    senses = msgspec.structs.replace(settings, memory="", method=method, stm=plain.stm, ltm=plain.ltm)
    origin = str(played.file) if isinstance(played, Probe) else None  # a row's id is a hash already
    return folder / hashlib.sha256(msgspec.json.encode([played.recording, origin, senses])).hexdigest()


def write_percepts(file: Path, played: Row | Probe, settings: Settings) -> None:
    with file.open("wb") as stream:
        for percept in perceive(played.messages(), settings):
            stream.write(msgpack.packb([percept.topic, *wire.pack(percept)]))


def read_percepts(file: Path) -> Iterator[Message]:
    with file.open("rb") as stream:
        for topic, *frames in msgpack.Unpacker(stream, max_buffer_size=0):
            yield wire.unpack(frames, MESSAGES[topic])
