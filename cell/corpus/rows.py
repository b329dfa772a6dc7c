"""One recording of a corpus, and the messages that play it."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cell_media.pictures import MAX_VIEWS, framed
from cell_media.sound import sound_messages
from cell_media.stills import read_still
from cell_media.video import FRAME_RATE, video_frames
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Message, Recording
from cell_protocol.messages.hearing import Sound
from cell_protocol.messages.seeing import Channel, Image, Reading


@dataclass(frozen=True)
class Stills:
    """Views of what is there throughout a recording."""

    digest: str
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Video:
    digest: str
    file: Path
    duration: float | None


@dataclass(frozen=True)
class Row:
    recording: Recording
    place: str
    """The manifest and the row's number, for messages."""
    audio: Path
    pictures: Stills | Video
    start: float | None = None
    end: float | None = None
    file_duration: float | None = None
    """Of the whole sound file, if its header says."""
    senses: tuple[Channel, ...] = ()

    @property
    def duration(self) -> float:
        """Seconds of sound, as far as is known without decoding it."""
        ends = [end for end in (self.end, self.file_duration) if end is not None]
        return max(0.0, min(ends, default=0.0) - (self.start or 0.0))

    def messages(self) -> Iterator[Message]:
        """Readings and stills, then the sound. A video's frames come just before the sound that they overlap."""
        try:
            yield from (Reading(recording=self.recording, channel=channel) for channel in self.senses)
            sounds = sound_messages(self.recording, self.audio, self.start, self.end)
            yield from heapq.merge(self.images(), sounds, key=_due)
        except CellError as error:
            raise CellError(f"{self.place}: {error}" if self.place else str(error)) from error

    def images(self) -> Iterator[Image]:
        if isinstance(self.pictures, Stills):
            return framed(self.recording, ((None, read_still(file)) for file in self.pictures.files))
        video = self.pictures
        if video.duration and self.file_duration and video.duration < self.file_duration / 2:
            # Too short to have been filmed alongside the sound: a clip that shows the object from several sides.
            frames = video_frames(video.file, frame_rate=min(FRAME_RATE, MAX_VIEWS / video.duration))
            return framed(self.recording, ((None, pixels) for _, pixels in frames))
        return framed(self.recording, video_frames(video.file, self.start, self.end))


def _due(message: Image | Sound) -> float:
    if isinstance(message, Sound):
        return math.inf if message.last else message.start + len(message.samples) / message.rate
    return -math.inf if message.time is None else message.time
