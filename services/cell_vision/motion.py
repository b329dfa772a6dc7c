"""The motion channel: how an object has moved in the picture over the last moments."""

from collections import deque

import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Channel
from cell_vision.views import View

_WINDOW = 1.5  # seconds
_RATE = 10  # the path is read at this rate, whatever the camera's
_BRISK = 1.0  # in the object's own sizes a second


class Path:
    """Where an object has lately been."""

    def __init__(self) -> None:
        self._steps: deque[tuple[float, complex, float]] = deque()

    def add(self, time: float, view: View) -> None:
        if not self._steps or time - self._steps[-1][0] >= 0.4 / _RATE:
            self._steps.append((time, view.place, view.size))
        while len(self._steps) > 1 and self._steps[1][0] <= time - _WINDOW:
            self._steps.popleft()

    def movement(self) -> float:
        """0 at rest, and near 1 when it moves briskly."""
        velocities = self._velocities()
        return float(np.tanh(np.median(np.abs(velocities)) / _BRISK)) if len(velocities) else 0.0

    def manner(self) -> Array | None:
        """To and fro upwards, to and fro sideways, steady travel, and how often it turns back; all 0 at rest.

        There is none until a whole window has been seen, in enough pictures to show it.
        """
        if len(self._steps) < 6 or self._steps[-1][0] - self._steps[0][0] < _WINDOW - 0.5 / _RATE:
            return None
        velocities = self._velocities()
        travel = velocities.mean()
        swings = velocities - travel
        upwards, sideways = swings.imag.std(), swings.real.std()
        vigour = np.hypot(upwards, sideways)
        jerkiness = np.diff(swings).std() / (2 * vigour + 1e-9)
        # Speeds share one ceiling, so that a faster shake is still a shake and not a little of everything.
        speeds = np.array([upwards, sideways, abs(travel), jerkiness * vigour])
        speed = np.hypot(vigour, abs(travel))
        manner: Array = (speeds * np.tanh(2 * speed / _BRISK) / (speed + 1e-9)).astype(np.float32)
        return manner

    def _velocities(self) -> Array:
        """In the object's own sizes a second, so that its distance from the camera does not count."""
        times, places, sizes = (np.array(column) for column in zip(*self._steps, strict=True))
        ticks = times[-1] - np.arange(round(min(times[-1] - times[0], _WINDOW) * _RATE), -1, -1) / _RATE
        velocities: Array = np.diff(np.interp(ticks, times, places)) * _RATE / sizes.mean()
        return velocities


def channel(manner: Array) -> Channel:
    return Channel(name="motion", encoder="path-1", metric="euclidean", values=manner[None])
