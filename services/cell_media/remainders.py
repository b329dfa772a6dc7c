"""Sound that lies past the end that a file declares. Decoders drop it, or make noise of it, without a word."""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from cell_media.files import File, MediaError, joined, opened

_BLOCK = 1 << 20
_OGG_START = b"OggS\0\2" + bytes(8)
"""A page that begins a stream."""
_FLAC_START = b"fLaC\0\0\0\x22"
_STRAY_BYTES = 8000
"""So many after a WAV's last chunk are let pass: a second of telephone sound."""


def check_no_remainder(file: File) -> None:
    """Refuse files that were joined end to end, and a WAV whose header was last written before its sound was."""
    with opened(file) as stream:
        head = stream.read(_BLOCK)
        # The streams of one Ogg file, such as its sound and its video, all begin before any of them goes on.
        if head.startswith(_OGG_START) and (body := re.search(b"OggS\0[^\2]", head)):
            if any(_OGG_START in block for block in _blocks(stream, body.start())):
                raise joined(file, "Ogg")
        elif head.startswith(_FLAC_START):
            if any(_FLAC_START in block for block in _blocks(stream, 1)):
                raise joined(file, "FLAC")
        elif head.startswith(b"RIFF") and head[8:12] == b"WAVE":
            _check_wav(file, stream)
        elif head[4:8] == b"ftyp":
            boxes = list(_mp4_boxes(stream))
            if boxes.count(b"ftyp") > 1 and b"moof" not in boxes:  # a stream in fragments may repeat its header
                raise joined(file, "MP4")


def _mp4_boxes(stream: BinaryIO) -> Iterator[bytes]:
    """The names of the outermost ones."""
    length, position = stream.seek(0, os.SEEK_END), 0
    while position + 16 <= length:
        stream.seek(position)
        size, name, long_size = struct.unpack(">I4sQ", stream.read(16))
        yield name
        size = long_size if size == 1 else size
        position += size if size >= 8 else length  # 0 stands for all the rest


def _check_wav(file: File, stream: BinaryIO) -> None:
    length, position, declared = stream.seek(0, os.SEEK_END), 12, 0
    while position + 12 <= length:
        stream.seek(position)
        name, size, form = struct.unpack("<4sI4s", stream.read(12))
        if (name, form) == (b"RIFF", b"WAVE"):
            raise joined(file, "WAV")
        if name.startswith((b"ID3", b"APET")):  # tags that music players append
            return
        if not re.fullmatch(b"[ -~]{4}", name) or position + 8 + size > length:
            break
        declared = size if name == b"data" else declared
        position += 8 + size
        stream.seek(position)
        if size % 2 and not stream.read(1).isalpha():  # not every writer pads a chunk to an even length
            position += 1
    # Where the header gives no length, or too great a one, the decoders read to the end of the file.
    if declared and length - position > _STRAY_BYTES and any(block.strip(b"\0") for block in _blocks(stream, position)):
        raise MediaError(
            file,
            f"goes on for {length - position:,} bytes past the length in its header, as when a recorder is cut off; "
            "mend it with `ffmpeg -ignore_length 1 -i OLD.wav NEW.wav`",
        )


def _blocks(stream: BinaryIO, start: int) -> Iterator[bytes]:
    """The bytes from `start` on. Blocks overlap, so that no mark is split between two."""
    for position in range(start, stream.seek(0, os.SEEK_END), _BLOCK):
        stream.seek(position)
        yield stream.read(_BLOCK + len(_OGG_START))
