"""From a picture to a view of each object in it, and from views to a view-set."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Channel, Metric, ViewSet

VIEWS_IN_SET = 15
LONGEST_SIDE = 192


class Descriptor(NamedTuple):
    """One visual channel: `describe` turns a picture and an object's mask into a row of values."""

    name: str
    encoder: str
    metric: Metric
    describe: Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class View:
    id: str
    values: tuple[Array, ...]
    centre: tuple[float, float]
    area: float
    picture: Array


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def view_of(name: str, pixels: Array, mask: Array, descriptors: Sequence[Descriptor]) -> View:
    moments = cv2.moments(mask)
    centre = (moments["m10"] / moments["m00"] / mask.shape[1], moments["m01"] / moments["m00"] / mask.shape[0])
    values = tuple(descriptor.describe(pixels, mask) for descriptor in descriptors)
    return View(name, values, centre, moments["m00"] / mask.size, pixels)


def view_set(name: str, views: Sequence[View], descriptors: Sequence[Descriptor]) -> ViewSet:
    ids = [view.id for view in views]
    channels = [
        Channel(name=d.name, encoder=d.encoder, metric=d.metric, values=np.stack([view.values[i] for view in views]))
        for i, d in enumerate(descriptors)
    ]
    picture = cv2.imencode(".jpg", cv2.cvtColor(views[0].picture, cv2.COLOR_RGB2BGR))[1].tobytes()
    return ViewSet(id=digest("".join(ids).encode()), object=name, views=ids, channels=channels, picture=picture)
