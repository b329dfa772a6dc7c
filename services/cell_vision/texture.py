"""The texture channel: the spots, stripes and grain inside the outline, whatever their colour or direction."""

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.histograms import rooted, unit
from cell_vision.regions import box_around, shrunk

_SIDE = 64  # pixels; a larger object is reduced to this, so that its pattern keeps its size as it comes nearer
_GREY = np.full((1, 3), 1 / 3)  # by the eye's own weights, a blue toy would be darker than a green one
_DARK = 20
_FAINT = 0.02
_KINDS, _STRENGTHS, _STRONGEST = 8, 6, 4.0
_WEIGHTS = (np.arange(_STRENGTHS, dtype=np.float32) + 0.5) ** 2  # marks say more than the blank between them


def describe(pixels: Array, mask: Array) -> Array:
    box = box_around(mask, 2)
    zoom = min(1.0, _SIDE / max(mask[box].shape))
    size = [max(4, round(side * zoom)) for side in mask[box].shape[::-1]]
    grey = cv2.resize(cv2.transform(pixels[box], _GREY), size, interpolation=cv2.INTER_AREA)
    light = np.log(grey + np.float32(_DARK))
    inside = shrunk(cv2.resize(mask[box], size, interpolation=cv2.INTER_NEAREST_EXACT))
    return unit(np.concatenate([_marks(light, inside), _marks(cv2.pyrDown(light), inside[::2, ::2].copy())]))


def _marks(light: Array, inside: Array) -> Array:
    """The curvature of brightness at each pixel: its kind (dark spot, stripe, saddle, bright spot) by its strength."""
    xx, yy, xy = (cv2.Sobel(light, -1, dx, 2 - dx, scale=0.25) for dx in (2, 0, 1))
    strength, kind = cv2.cartToPolar(xx + yy, cv2.magnitude(xx - yy, 2 * xy))
    strength = np.minimum(np.log1p(strength / _FAINT), _STRONGEST - 0.01)
    counts = cv2.calcHist([kind, strength], [0, 1], shrunk(inside), [_KINDS, _STRENGTHS], [0, 3.15, 0, _STRONGEST])
    return rooted((cv2.GaussianBlur(counts, (3, 3), 0.5) + 0.1) * _WEIGHTS)
