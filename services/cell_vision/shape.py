"""The shape channel. It reads the silhouette alone, and ignores its place, size, turn and mirroring."""

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.histograms import rooted, soft_bins, unit
from cell_vision.regions import boundary, resampled

_POINTS = 96
_SPANS = np.array([1, 2, 4, 8, 14])
_AHEAD, _BEHIND = ((np.arange(_POINTS) + sign * _SPANS[:, None]) % _POINTS for sign in (1, -1))
_TINY = 1e-6
_HARMONICS = 8
_FARTHEST = 1.9  # from the centre, in mean radii


def describe(pixels: Array, mask: Array) -> Array:
    border = boundary(mask)
    points = resampled(border, 2 * _POINTS).reshape(_POINTS, -1).mean(axis=1)
    points -= points.mean()
    points = (points / (np.sqrt(np.vdot(points, points).real / _POINTS) + _TINY)).astype(np.complex64)
    tangents = _direction(points[_AHEAD[0]] - points[_BEHIND[0]])
    reach = soft_bins(np.abs(points) / _FARTHEST, 5)
    parts = (_bends(points, reach), _widths(points, tangents, reach), _harmonics(points, tangents))
    return unit(np.concatenate([*parts, [_openness(border, mask)]], dtype=np.float32))


def _bends(points: Array, reach: Array) -> Array:
    """How sharply the outline turns, over short and long spans, against how far out it is."""
    turns = np.angle((points[_AHEAD] - points) * (points - points[_BEHIND]).conj()) / np.pi
    return rooted(soft_bins(0.5 + 0.5 * np.sign(turns) * np.sqrt(np.abs(turns)), 9) @ reach.T)


def _widths(points: Array, tangents: Array, reach: Array) -> Array:
    """The largest discs that touch each point from either side: the thickness of limbs, and the gaps between them."""
    chords = (points - points[:, None]) * tangents.conj()[:, None]
    curvatures = 2 * chords.imag / (chords.real**2 + chords.imag**2 + 0.002)
    gaps, limbs = (soft_bins(3 / (3 + side), 7) for side in (curvatures.max(axis=1), -curvatures.min(axis=1)))
    return rooted(np.hstack([gaps @ limbs.T, limbs @ reach.T, gaps @ reach.T]))


def _harmonics(points: Array, tangents: Array) -> Array:
    """Which way the outline runs, against where round the centre it is, as Fourier magnitudes in three rings."""
    runs = np.vander(tangents, _HARMONICS, increasing=True).T
    bearings = _direction(points)
    places = np.vander(bearings.conj(), _HARMONICS + 1, increasing=True) * bearings[:, None]
    rings = soft_bins(np.abs(points) / _FARTHEST, 3)
    return rooted(np.abs((rings[:, None] * runs) @ places))


def _openness(border: Array, mask: Array) -> float:
    """The share of holes within the outline, which tells a ring from a disc."""
    within = cv2.contourArea(np.column_stack([border.real, border.imag]).astype(np.float32)) + len(border) / 2 + 1
    return max(0, 1 - cv2.countNonZero(mask) / within)


def _direction(vectors: Array) -> Array:
    directions: Array = vectors / (np.abs(vectors) + _TINY)
    return directions
