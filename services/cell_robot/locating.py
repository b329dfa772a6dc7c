"""Where an object is, from where it appears in pictures taken at known poses."""

import math

import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.robot import Body
from cell_robot.kinematics import Eye, carried_round, pan

MEMORY = 2.0
"""Seconds over which old rays fade, since the object may have been moved."""
GUESS_WEIGHT = 0.1
"""Of the guessed distance, beside a weight of 1 for each ray."""
SMOOTHING = 0.2
"""Seconds. Damps the outline's jitter, and the ringing that an error in the camera's delay would cause."""


def guess(body: Body, eye: Eye, ray: Array) -> Array:
    """One picture gives no distance. Suppose that the object is on the table, or else as far off as the turntable."""
    usual = math.dist(eye.position, body.turntable)
    to_table = (body.turntable[2] - eye.position[2]) / ray[2] if ray[2] < 0 else math.inf
    point: Array = eye.position + ray * (to_table if usual / 2 < to_table < usual * 2 else usual)
    return point


class Locator:
    """Triangulates one object: the least-squares meeting point of the recent rays to it."""

    def __init__(self, body: Body, eye: Eye, ray: Array) -> None:
        self.point = guess(body, eye, ray)
        self._normal = np.zeros((3, 3))
        self._moment = np.zeros(3)

    def carry_round(self, axis: Array, degrees: float) -> None:
        """The turntable has turned, and the object and the rays to it with it."""
        turn = pan(degrees)
        normal = turn @ self._normal @ turn.T
        self._moment = turn @ (self._moment - self._normal @ axis) + normal @ axis
        self._normal, self.point = normal, carried_round(self.point, axis, degrees)

    def update(self, body: Body, eye: Eye, ray: Array, seconds: float) -> None:
        across = np.eye(3) - np.outer(ray, ray)
        kept = math.exp(-seconds / MEMORY)
        self._normal = kept * self._normal + across
        self._moment = kept * self._moment + across @ eye.position
        guessed = guess(body, eye, ray)
        meeting = np.linalg.solve(self._normal + GUESS_WEIGHT * np.eye(3), self._moment + GUESS_WEIGHT * guessed)
        # Only the distance is taken from the past. Rays to a moving object meet at the camera, hence the bounds.
        usual = math.dist(guessed, eye.position)
        distance = np.clip((meeting - eye.position) @ ray, 0.6 * usual, 1.5 * usual)
        self.point = self.point + (1 - math.exp(-seconds / SMOOTHING)) * (eye.position + distance * ray - self.point)
