"""Pictures, folders of views and videos as Image messages."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from cell_media.files import File, digest
from cell_media.limits import MAX_SECONDS
from cell_media.stills import is_still, pictures_in, read_still
from cell_media.video import video_frames
from cell_protocol.messages.base import Array, Recording
from cell_protocol.messages.seeing import Image

AnyFile = TypeVar("AnyFile", bound=File)

MAX_VIEWS = 256
"""Of one object. A view-set takes only 15, so more are thinned out; the papers drew from 209."""


def image_messages(
    recording: Recording,
    source: File | Sequence[File],
    start: float | None = None,
    end: float | None = None,
    *,
    max_seconds: float = MAX_SECONDS,
) -> Iterator[Image]:
    """`source` is a picture, a list or folder of pictures, or a video. Only a video has a `start` and an `end`."""
    if isinstance(source, Sequence) and not isinstance(source, str):
        files: Sequence[File] = source
    elif isinstance(source, str | os.PathLike) and Path(source).is_dir():
        files = pictures_in(Path(source))
    else:
        files = [source]
    if len(files) == 1 and not is_still(files[0]):
        return framed(recording, video_frames(files[0], start, end, max_seconds=max_seconds))
    return framed(recording, ((None, read_still(file)) for file in distinct_views(files).values()))


def distinct_views(files: Iterable[AnyFile]) -> dict[str, AnyFile]:
    """Pictures by their hashes and in the order of those, so that names and copies make no difference."""
    by_content = {digest(file): file for file in files}
    return {content: by_content[content] for content in sorted(by_content)[:MAX_VIEWS]}


def framed(recording: Recording, pictures: Iterable[tuple[float | None, Array]]) -> Iterator[Image]:
    """Times and pixels as the messages of one recording, of which there is always at least one."""
    held = Image(recording=recording, first=True)
    for count, (time, pixels) in enumerate(pictures):
        if count:
            yield held
        held = Image(recording=recording, time=time, pixels=pixels, first=not count)
    held.last = True
    yield held
