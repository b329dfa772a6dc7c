"""Masks and their outlines. A mask is a uint8 picture of zeros and ones; a point is the complex number x + iy."""

import cv2
import numpy as np

from cell_protocol.messages.base import Array

SMALLEST_OBJECT = 0.003
"""As a share of the picture."""
_FEWEST_PIXELS = 24


def border_band(shape: tuple[int, ...], width: int = 3) -> Array:
    """True along the picture's four edges."""
    band = np.ones(shape, bool)
    band[width:-width, width:-width] = False
    return band


def largest_regions(figure: Array, most: int) -> list[Array]:
    """A mask for each connected region that is large enough to be an object, largest first."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(figure)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    smallest = max(SMALLEST_OBJECT * figure.size, _FEWEST_PIXELS)
    order = np.argsort(-areas, kind="stable")[:most]
    return [(labels == index + 1).view(np.uint8) for index in order if areas[index] >= smallest]


def boundary(mask: Array) -> Array:
    """The points of the outer border, in order."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points: Array = max(contours, key=len)[:, 0] @ np.array([1, 1j])
    return points


def resampled(points: Array, count: int) -> Array:
    """`count` points, evenly spaced along a closed curve."""
    closed = np.append(points, points[0])
    travelled = np.append(0, np.abs(np.diff(closed)).cumsum())
    even: Array = np.interp(np.arange(count) * travelled[-1] / count, travelled, closed)
    return even
