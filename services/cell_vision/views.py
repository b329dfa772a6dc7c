"""From a picture to a view of each object in it, and from views to a view-set."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Channel, Metric, ViewSet
from cell_vision.colour import fingerprint
from cell_vision.histograms import unit
from cell_vision.regions import Figure, boundary, box_around, resampled, sides_touched

VIEWS_IN_SET = 15
MOST_VIEWS = 3 * VIEWS_IN_SET
"""Kept of one object."""
_MOST_PIXELS = 320 * 240
_OUTLINE_POINTS = 48


class Descriptor(NamedTuple):
    """One visual channel: `describe` turns a picture and an object's mask into a row of values."""

    name: str
    encoder: str
    metric: Metric
    describe: Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class View:
    """One object in one picture. Positions are fractions of the picture's width and height."""

    id: str
    values: dict[str, Array]
    """Its row on each channel. Only `shape` is here until `Eye.describe` has added the rest."""
    packed_mask: Array
    looks: tuple[Array, Array]
    """Its shades and its shape, as unit vectors: what the object is known again by."""
    box: tuple[slice, slice]
    held: bool
    whole: bool
    """Whether it keeps clear of the picture's edges."""
    place: complex
    """Its centre in pixels."""
    size: float
    """The root of its area in pixels."""
    centre: tuple[float, float]
    area: float
    outline: Array
    contrast: float
    """0 to 1: how far its mean colour is from the rest of the picture's."""


@dataclass(frozen=True)
class Eye:
    """A way of seeing. Its descriptors include one named `shape`."""

    find_objects: Callable[[Array], list[Figure]]
    descriptors: tuple[Descriptor, ...]

    def views(self, pixels: Array, picture_id: str) -> list[View]:
        """Largest first."""
        return [self._view(f"{picture_id}.{n}", pixels, *found) for n, found in enumerate(self.find_objects(pixels))]

    def describe(self, view: View, pixels: Array) -> View:
        """Add its other channels. Most of a video's views repeat an earlier one, and never need them."""
        height, width = pixels.shape[:2]
        mask = np.unpackbits(view.packed_mask, count=height * width).reshape(height, width)
        for descriptor in self.descriptors:
            if descriptor.name not in view.values:
                view.values[descriptor.name] = descriptor.describe(pixels, mask)
        return view

    def view_set(self, name: str, views: Sequence[View], picture: bytes, *more: Channel) -> ViewSet:
        ids = [view.id for view in views]
        channels = [
            Channel(name=channel, encoder=encoder, metric=metric, values=np.stack([v.values[channel] for v in views]))
            for channel, encoder, metric, _ in self.descriptors
        ]
        content = "".join(ids + [channel.encoder for channel in channels]).encode()
        identity = digest(content, *(channel.values.tobytes() for channel in more))
        return ViewSet(id=identity, object=name, views=ids, channels=[*channels, *more], picture=picture)

    def _view(self, name: str, pixels: Array, mask: Array, held: bool) -> View:
        shape = next(each for each in self.descriptors if each.name == "shape").describe(pixels, mask)
        height, width = mask.shape
        box = box_around(mask)
        moments = cv2.moments(mask[box])
        x, y = box[1].start + moments["m10"] / moments["m00"], box[0].start + moments["m01"] / moments["m00"]
        area = moments["m00"] / mask.size
        difference = np.subtract(cv2.mean(pixels[box], mask[box]), cv2.mean(pixels)) / max(1 - area, 0.1)
        return View(
            id=name,
            values={"shape": shape},
            packed_mask=np.packbits(mask),
            looks=(fingerprint(pixels, mask), unit(shape)),
            box=box,
            held=held,
            whole=not sides_touched(mask).any(),
            place=complex(x, y),
            size=moments["m00"] ** 0.5,
            centre=((x + 0.5) / width, (y + 0.5) / height),
            area=area,
            outline=_outline(mask),
            contrast=min(1.0, float(np.linalg.norm(difference)) / 150),
        )


def unlikeness(view: View, others: Sequence[View]) -> Array:
    """The cosine distance to the nearest of the others, in shades and in shape."""
    return np.array([1 - max(look @ other.looks[k] for other in others) for k, look in enumerate(view.looks)])


def reduced(pixels: Array) -> Array:
    """The picture at a working size, in the layout that OpenCV needs."""
    height, width = pixels.shape[:2]
    factor = int(np.ceil((height * width / _MOST_PIXELS) ** 0.5))
    pixels = np.ascontiguousarray(pixels)
    if factor == 1:
        return pixels
    return cv2.resize(pixels, (max(1, width // factor), max(1, height // factor)), interpolation=cv2.INTER_AREA)


def picture_id(pixels: Array) -> str:
    return digest(str(pixels.shape).encode(), pixels.tobytes())


def portrait(pixels: Array, view: View) -> bytes:
    """A JPEG of the square around the object, as far as the picture goes."""
    side = round(1.2 * max(span.stop - span.start for span in view.box))
    top, left = (
        max(0, min((span.start + span.stop - side) // 2, limit - side))
        for span, limit in zip(view.box, pixels.shape, strict=False)
    )
    square = cv2.cvtColor(pixels[top : top + side, left : left + side], cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", square, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _outline(mask: Array) -> Array:
    points = resampled(boundary(mask), _OUTLINE_POINTS) + (0.5 + 0.5j)
    return np.column_stack([points.real / mask.shape[1], points.imag / mask.shape[0]]).round(3)


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
