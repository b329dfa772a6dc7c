"""The vision service: pictures in, scenes out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2

from cell_protocol.messages.base import Array, Message
from cell_protocol.messages.learning import Skipped
from cell_protocol.messages.seeing import Image, Scene
from cell_protocol.recent import Recent
from cell_protocol.service import Service
from cell_protocol.settings import Settings
from cell_vision import colour, paper, segmentation, shape, texture
from cell_vision.stills import Stills
from cell_vision.tracking import Tracker
from cell_vision.views import Descriptor, Eye, View, picture_id, reduced

PAPER_EYE = Eye(
    paper.find_objects,
    (
        Descriptor("shape", "paper-shape-1", "chi2", paper.shape_histogram),
        Descriptor("colour", "paper-colour-1", "chi2", paper.colour_histogram),
    ),
)
DEFAULT_EYE = Eye(
    segmentation.find_objects,
    (
        Descriptor("shape", "outline-1", "cosine", shape.describe),
        Descriptor("colour", "palette-1", "cosine", colour.describe),
        Descriptor("texture", "marks-2", "cosine", texture.describe),
    ),
)

RECORDINGS_HELD = 64
STILLS_REMEMBERED = 4096  # a manifest names the same folders again and again
NO_OBJECT = "a picture with no object"


@dataclass
class _Recording:
    stills: Stills
    tracker: Tracker
    first: bool = False
    """Its next scene is to say so."""
    empty_frames: int = 0
    saw_object: bool = False


class VisionService(Service):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        cv2.setNumThreads(1)  # the pictures are too small to gain from more
        self.eye = PAPER_EYE if settings.method == "paper" else DEFAULT_EYE
        if settings.vision.dinov2 is not None:
            from cell_vision.dinov2 import with_appearance  # imports torch

            self.eye = with_appearance(self.eye, settings.vision.dinov2)
        self._recordings = Recent[str, _Recording](RECORDINGS_HELD)
        self._remembered = Recent[str, list[View]](STILLS_REMEMBERED)
        self.foreseen: dict[str, list[View]] = {}
        """What another instance's `look` made of the pictures that come next."""

    def look(self, pictures: Iterable[Array]) -> dict[str, list[View]]:
        """The views in each picture, by its id. It is most of a video's work, and depends on no earlier picture."""
        by_id = {picture_id(pixels): pixels for pixels in map(reduced, pictures)}
        return {name: self.eye.views(pixels, name) for name, pixels in by_id.items()}

    def handle(self, message: Message) -> Iterator[Message]:
        if not isinstance(message, Image):
            return
        held = self._recordings.pop(message.recording.id, None)
        if held is None or message.first:
            held = _Recording(Stills(self.eye), Tracker(self.eye, message.recording.live), message.first)
        if not message.last:
            self._recordings.put(message.recording.id, held)
        scene = Scene(recording=message.recording, time=message.time, first=held.first, last=message.last)
        pixels = None
        if message.pixels is not None and message.pixels.itemsize == 1:
            pixels = reduced(message.pixels)
        elif message.pixels is not None:
            yield Skipped(recording=message.recording, reason=f"a picture of {message.pixels.dtype}, not uint8")
        if pixels is not None and message.time is not None:
            name = picture_id(pixels)
            views = self.foreseen[name] if name in self.foreseen else self.eye.views(pixels, name)
            scene.sightings, scene.view_sets = held.tracker.see(message.time, pixels, views, message.last)
            held.empty_frames += not views
            held.saw_object |= bool(views)
        elif pixels is not None and not self._add_still(held.stills, pixels):
            yield Skipped(recording=message.recording, reason=NO_OBJECT)
        # Between its episodes any video shows nothing; that is worth telling only if it never shows anything.
        if message.last and held.empty_frames and not held.saw_object:
            yield Skipped(recording=message.recording, reason=NO_OBJECT, count=held.empty_frames)
        if message.time is None and message.last:
            scene.sightings, scene.view_sets = held.stills.summary()
        if message.time is not None or message.last:
            held.first = False
            yield scene

    def _add_still(self, stills: Stills, pixels: Array) -> bool:
        """False if it was looked at and showed no object."""
        name = picture_id(pixels)
        if not stills.wants(name):
            return True
        views = self._remembered.get(name)
        if views is None:
            views = [self.eye.describe(view, pixels) for view in self.eye.views(pixels, name)]
        self._remembered.put(name, views)
        if views:
            stills.add(name, pixels, views)
        return bool(views)
