"""One object followed through timed pictures, and the view-sets that it yields."""

import math

import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Sighting, ViewSet
from cell_vision import motion
from cell_vision.attention import centredness, salience, sighting
from cell_vision.views import MOST_VIEWS, VIEWS_IN_SET, Eye, View, portrait, unlikeness

_NEW_VIEW = np.array([0.05, 0.012])  # in shades or in shape; a camera's noise mostly gives less
_NEW_MANNER = 0.35
_BETWEEN_SETS = 0.5  # seconds
_BETWEEN_REPEATS = 10.0  # seconds; well within the scenes that a restarted stm is resent
_RECENT_PAST = 2.0  # seconds over which persistence and tracking are judged


class Track:
    def __init__(self, eye: Eye, time: float, view: View, pixels: Array) -> None:
        self._eye = eye
        self.name: str | None = None
        """Given once it has proved to be more than a glitch."""
        self.born = self.last_seen = time
        self.latest = view
        self._begin_views(view, pixels)
        self._path = motion.Path()
        self._path.add(time, view)
        self._persistence = 0.1
        self._tracking = centredness(view)
        self._reviewed_at = -math.inf
        self._reported_manner: Array | None = None
        self._reported: ViewSet | None = None
        self._reported_at = time

    def _begin_views(self, view: View, pixels: Array) -> None:
        self.views = [self._eye.describe(view, pixels)]
        self._portrait = (view, pixels)
        self._has_new_views = True

    def see(self, time: float, elapsed: float, view: View, pixels: Array) -> None:
        self.last_seen, self.latest = time, view
        self._path.add(time, view)
        self._persistence += _weight(elapsed) * (1 - self._persistence)
        self._tracking += _weight(elapsed) * (centredness(view) - self._tracking)
        if view.whole and not self.views[0].whole:  # it has come fully into view: forget the parts
            self._begin_views(view, pixels)
        elif view.whole == self.views[0].whole and len(self.views) < MOST_VIEWS and self._is_new(view):
            self.views.append(self._eye.describe(view, pixels))
            self._has_new_views = True
            if view.area > self._portrait[0].area:
                self._portrait = (view, pixels)

    def miss(self, elapsed: float) -> None:
        self._persistence -= _weight(elapsed) * self._persistence

    def sighting(self, name: str) -> Sighting:
        standing_out = salience(self.latest, self._path.movement())
        return sighting(
            name, self.latest, salience=standing_out, persistence=self._persistence, tracking=self._tracking
        )

    def news(self, name: str, at_once: bool) -> ViewSet | None:
        """A view-set spread over all that has been seen, if there are new views or the object moves in a new way."""
        if self.last_seen - self._reviewed_at < _BETWEEN_SETS and not at_once:
            return None
        self._reviewed_at, manner = self.last_seen, self._path.manner()
        moves_anew = manner is not None and (
            self._reported_manner is None or np.linalg.norm(manner - self._reported_manner) > _NEW_MANNER
        )
        if not (self._has_new_views or moves_anew):
            return None
        self._reported_manner, self._has_new_views = manner, False
        spread = np.linspace(0, len(self.views) - 1, min(len(self.views), VIEWS_IN_SET)).round().astype(int)
        view, pixels = self._portrait
        more = [] if manner is None else [motion.channel(manner)]
        views = [self.views[index] for index in spread]
        self._reported = self._eye.view_set(name, views, portrait(pixels, view), *more)
        self._reported_at = self.last_seen
        return self._reported

    def reminder(self) -> ViewSet | None:
        """The latest view-set again, if there has been no news for a while."""
        if self.last_seen - self._reported_at < _BETWEEN_REPEATS:
            return None
        self._reported_at = self.last_seen
        return self._reported

    def _is_new(self, view: View) -> bool:
        return bool((unlikeness(view, self.views) > _NEW_VIEW).any())


def _weight(elapsed: float) -> float:
    """Of the latest picture, in a running mean over the recent past."""
    return 1 - math.exp(-elapsed / _RECENT_PAST)
