"""The colour channel: how much of the object lies near each colour of a fixed palette."""

from functools import cache

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.histograms import rooted, soft_bins
from cell_vision.regions import box_around, interior

_LEVELS = 16
_BRIGHTNESS_WEIGHT = 0.35  # light and shade change it, so it counts for less than hue
_PALETTE_SPACING = 0.25

# The fingerprint's bins are soft, and wider for strong colours, which a change of light moves further.
_CHROMA_SCALE = 128 + 41.5 * np.arcsinh((np.arange(256) - 128) / 12)
_SHADE_SCALES = np.dstack([np.arange(256), _CHROMA_SCALE, _CHROMA_SCALE]).round().astype(np.uint8)
_BRIGHTNESSES = soft_bins(np.linspace(0, 1, 8), 4)
_TONES = soft_bins(np.linspace(0, 1, 64), 20)


def describe(pixels: Array, mask: Array) -> Array:
    box = box_around(mask, 1)
    counts = cv2.calcHist([pixels[box]], [0, 1, 2], interior(mask[box]), [_LEVELS] * 3, [0, 256] * 3).ravel()
    present = np.flatnonzero(counts > 0)
    return rooted(counts[present] @ _palette_shares()[present])


def fingerprint(pixels: Array, mask: Array) -> Array:
    """The object's exact shades: too fine for a category, and so what tells one brown toy from the next."""
    box = box_around(mask, 1)
    shades = cv2.LUT(cv2.cvtColor(pixels[box], cv2.COLOR_RGB2YCrCb), _SHADE_SCALES)
    counts = cv2.calcHist([shades], [0, 1, 2], interior(mask[box]), [8, 64, 64], [0, 256] * 3)
    return rooted(_TONES @ (_BRIGHTNESSES @ counts.reshape(8, -1)).reshape(-1, 64, 64) @ _TONES.T)


@cache
def _palette_shares() -> Array:
    """For each cell of the RGB cube, its share in each colour of the palette."""
    red, green, blue = cells = (np.indices([_LEVELS] * 3).reshape(3, -1) + 0.5) / _LEVELS
    brightness = cells.max(axis=0)
    hue = np.array([red - (green + blue) / 2, (green - blue) * 3**0.5 / 2]) / (brightness + 0.15)
    colours = np.array([*hue, _BRIGHTNESS_WEIGHT * brightness]).T
    palette = np.unique(np.round(colours / _PALETTE_SPACING), axis=0) * _PALETTE_SPACING
    nearness = np.exp(-2 * np.square((colours[:, None] - palette) / _PALETTE_SPACING).sum(axis=2))
    shares: Array = (nearness / nearness.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares
