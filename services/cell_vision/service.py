"""The vision service: pictures in, scenes out."""

from collections.abc import Iterator

import cv2
import numpy as np

from cell_protocol.messages.base import Message
from cell_protocol.messages.learning import Skipped
from cell_protocol.messages.seeing import Image, Scene, Sighting
from cell_protocol.service import Service
from cell_protocol.settings import Settings
from cell_vision import paper
from cell_vision.views import LONGEST_SIDE, VIEWS_IN_SET, Descriptor, View, digest, view_of, view_set

PAPER = (
    Descriptor("shape", "paper-shape-1", "chi2", paper.shape_histogram),
    Descriptor("colour", "paper-colour-1", "chi2", paper.colour_histogram),
)


class VisionService(Service):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._stills: dict[str, dict[str, View]] = {}

    def handle(self, message: Message) -> Iterator[Message]:
        if not isinstance(message, Image):
            return
        recording, pixels = message.recording, message.pixels
        if message.first:
            self._stills.pop(recording.id, None)
        held = self._stills.setdefault(recording.id, {})
        if pixels is not None:
            scale = min(1, LONGEST_SIDE / max(pixels.shape))
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            name = digest(pixels.tobytes())
            masks = paper.find_objects(pixels)
            if masks:
                held[name] = view_of(name, pixels, masks[0], PAPER)
            else:
                yield Skipped(recording=recording, reason="a picture with no object")
        if message.last:
            views = [view for _, view in sorted(self._stills.pop(recording.id).items())][: 3 * VIEWS_IN_SET]
            scene = Scene(recording=recording, first=True, last=True)
            if views:
                scene.sightings = [Sighting(object="o1", centre=views[0].centre, area=views[0].area)]
                size = min(VIEWS_IN_SET, len(views))
                for start in range(0, len(views), size):
                    chosen = [views[index] for index in np.arange(start, start + size) % len(views)]
                    scene.view_sets.append(view_set("o1", chosen, PAPER))
            yield scene
