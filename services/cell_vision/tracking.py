"""Follows objects through timed pictures, and tells when one has taken another's place."""

import math
from collections import deque

import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Sighting, ViewSet
from cell_vision.matching import best_pairs
from cell_vision.tracks import Track
from cell_vision.views import Eye, View, digest, unlikeness

# In seconds.
_LONGEST_OCCLUSION = 1.0
_LONGEST_GAP = 10.0  # between two pictures
_PROBATION = 0.55  # how long a newcomer waits for its name if it may be a bad glimpse

_MOST_TRACKS = 24
_SHADES_TOLERANCE = 0.11
_LEAST_SHAPE_TOLERANCE = 0.06
_FAR = 0.5  # of the picture's side


class Tracker:
    def __init__(self, eye: Eye, live: bool) -> None:
        self._eye, self._live = eye, live
        self._tracks: list[Track] = []
        self._time: float | None = None
        self._jumps: deque[float] = deque(maxlen=40)  # how much a shape changed from one picture to the next
        self._previous: list[View] = []

    def see(self, time: float, pixels: Array, views: list[View], last: bool) -> tuple[list[Sighting], list[ViewSet]]:
        if self._time is None or not 0 <= time - self._time <= _LONGEST_GAP:
            self._tracks, self._time = [], time
        elapsed = time - self._time
        self._tracks = [track for track in self._tracks if self._may_return(track, time)][-_MOST_TRACKS:]
        self._time = time
        present = self._follow(time, elapsed, pixels, views)
        if views and self._previous:
            self._jumps.append(unlikeness(views[0], self._previous)[1])
        self._previous = views
        # With no known object missing, a newcomer cannot be a bad glimpse of one.
        missing = any(track.name and track not in present for track in self._tracks)
        sightings, view_sets = [], []
        for track in present:
            doubtful = (missing or not track.latest.whole) and 0 < elapsed < _PROBATION
            if track.name is None and (not doubtful or time - track.born >= _PROBATION):
                # Not a count, which would give old names again when a live stream is taken up after a restart.
                track.name = digest(f"{track.latest.id} {time}".encode())[:10]
            if track.name is not None:
                sightings.append(track.sighting(track.name))
                if view_set := track.news(track.name, at_once=last) or (track.reminder() if self._live else None):
                    view_sets.append(view_set)
        return sightings, view_sets

    def _may_return(self, track: Track, time: float) -> bool:
        waited_for = track.name is not None and time - track.last_seen <= _LONGEST_OCCLUSION
        return waited_for or track.last_seen == self._time

    def _follow(self, time: float, elapsed: float, pixels: Array, views: list[View]) -> list[Track]:
        """The track of each view: the one that it continues, or a new one."""
        tolerance = self._tolerance()
        costs = np.array([[_cost(view, track, tolerance) for track in self._tracks] for view in views])
        pairs = best_pairs(costs)
        present = []
        for row, view in enumerate(views):
            if row in pairs:
                self._tracks[pairs[row]].see(time, elapsed, view, pixels)
            present.append(self._tracks[pairs[row]] if row in pairs else Track(self._eye, time, view, pixels))
        for track in self._tracks:
            if track not in present:
                track.miss(elapsed)
        self._tracks += [track for row, track in enumerate(present) if row not in pairs]
        return present

    def _tolerance(self) -> Array:
        """Of shades and of shape. A swap is a rare jump, so where outlines keep jumping they count for less."""
        usual_jump = sorted(self._jumps)[-3] if len(self._jumps) >= 3 else 0.0
        return np.array([_SHADES_TOLERANCE, max(_LEAST_SHAPE_TOLERANCE, 1.5 * usual_jump)])


def _cost(view: View, track: Track, tolerance: Array) -> float:
    """Infinite if the view cannot be of this object. Of look-alikes the nearer wins, and a known one before a new."""
    shades, shape = unlikeness(view, [track.latest, *track.views]) / tolerance
    # Half out of the picture, it has no shape to go by.
    change = math.hypot(shades, shape) if view.whole and track.latest.whole else shades
    if change > 1:
        return math.inf
    return float(change) + math.dist(view.centre, track.latest.centre) / _FAR + (track.name is None)
