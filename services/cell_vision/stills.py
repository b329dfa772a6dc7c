"""A recording's stills: views, in no order, of what is there throughout."""

import math
from statistics import fmean, median_low

import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Sighting, ViewSet
from cell_vision.attention import centredness, salience, sighting
from cell_vision.matching import best_pairs
from cell_vision.views import MOST_VIEWS, VIEWS_IN_SET, Eye, View, portrait, unlikeness

_ANOTHER_OBJECT = 0.7  # the distances in shades and in shape, together
_LEAST_PERSISTENCE = 1 / 3  # what is in fewer of the pictures is a passer-by, or a piece of another object


class Stills:
    """Keeps the pictures with the lowest hashes: a fair sample, and the same one in whatever order they come."""

    def __init__(self, eye: Eye) -> None:
        self._eye = eye
        self._pictures: dict[str, tuple[Array, list[View]]] = {}

    def wants(self, picture_id: str) -> bool:
        return len(self._pictures) < MOST_VIEWS or picture_id < max(self._pictures)

    def add(self, picture_id: str, pixels: Array, views: list[View]) -> None:
        self._pictures[picture_id] = pixels, views
        if len(self._pictures) > MOST_VIEWS:
            del self._pictures[max(self._pictures)]

    def summary(self) -> tuple[list[Sighting], list[ViewSet]]:
        """One sighting of each object, and its view-sets."""
        pixels_of = {view: pixels for pixels, views in self._pictures.values() for view in views}
        sightings, view_sets = [], []
        for number, views in enumerate(_objects([self._pictures[key][1] for key in sorted(self._pictures)]), 1):
            name, fullest = f"o{number}", max(views, key=lambda view: view.area)
            sightings.append(
                sighting(
                    name,
                    fullest,
                    salience=fmean(map(salience, views)),
                    persistence=len(views) / len(self._pictures),
                    tracking=fmean(map(centredness, views)),
                )
            )
            picture = portrait(pixels_of[fullest], fullest)
            view_sets += [self._eye.view_set(name, hand, picture) for hand in _dealt(views)]
        return sightings, view_sets


def _objects(pictures: list[list[View]]) -> list[list[View]]:
    """The views of each object. Where most pictures show one object, it is the same one however its sides differ."""
    if not pictures:
        return []
    usual = median_low(map(len, pictures))
    first, *rest = sorted(pictures, key=lambda views: len(views) != usual)
    objects = [[view] for view in first]
    for views in rest:
        if usual == len(views) == 1:
            objects[0] += views
            continue
        costs = np.array([[unlikeness(view, known).sum() for known in objects] for view in views])
        pairs = best_pairs(costs if usual == 1 else np.where(costs < _ANOTHER_OBJECT, costs, np.inf))
        for row, view in enumerate(views):
            if row in pairs:
                objects[pairs[row]].append(view)
            elif usual > 1:
                objects.append([view])
    least = min(_LEAST_PERSISTENCE * len(pictures), max(map(len, objects)))
    return [views for views in objects if len(views) >= least]


def _dealt(views: list[View]) -> list[list[View]]:
    """The fewest full view-sets that use every view. What they must share is spread evenly among them."""
    count, size = math.ceil(len(views) / VIEWS_IN_SET), min(len(views), VIEWS_IN_SET)
    return [(views + views)[start : start + size] for start in (n * len(views) // count for n in range(count))]
