"""Takes the hand and arm away from the toy that they hold."""

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.regions import Figure, border_band, grown, largest_regions, shrunk, sides_touched

_STEP = 2  # pixels between cross-sections of the arm
_SAME_HUE = 0.06
_SAME_BRIGHTNESS = 0.45


def without_hand(region: Array, colours: Array) -> list[Figure]:
    """What is left of a region once any arm in it is gone. `colours` are log colours.

    An arm comes in from one side of the picture, about as wide as it goes on, and somewhere is skin right across. That
    wrist gives the colour of this hand, so a toy of another tan is kept.
    """
    top, bottom, left, right = sides_touched(region)
    if not (top or bottom or left or right) or (top and bottom) or (left and right):
        return [Figure(region)]
    inside = region > 0
    entry = inside & border_band(region.shape, 1)
    section = (cv2.distanceTransform((~entry).view(np.uint8), cv2.DIST_L2, 3) / _STEP).astype(np.intp)
    widths = np.bincount(section[inside])
    skin = inside & _may_be_skin(colours)
    bare = np.bincount(section[skin], minlength=len(widths)) > 0.6 * widths
    if len(widths) < 4 or widths[3] > 1.7 * widths[0] or not bare[:-2].any():
        return [Figure(region)]
    first = int(bare.argmax())
    wrist = skin & (section >= first) & (section <= first + 2)
    offset = colours - np.median(colours[wrist], axis=0)
    alike = (np.hypot(offset[..., 1], offset[..., 2]) < _SAME_HUE) & (np.abs(offset[..., 0]) < _SAME_BRIGHTNESS)
    _, patches = cv2.connectedComponents((alike & inside | wrist).view(np.uint8), connectivity=4)
    arm = grown((np.isin(patches, patches[wrist]) | inside & (section <= first)).view(np.uint8))
    parts = [part for part in largest_regions((region > arm).view(np.uint8), 2) if shrunk(part).any()]
    if not parts and widths.max() > 1.8 * widths[1]:  # too broad for an empty hand
        return [Figure(region)]
    return [Figure(part, held=True) for part in parts]


def _may_be_skin(colours: Array) -> Array:
    """Skin, pale or dark, has more red than green, and about as much green as blue or somewhat more."""
    red_over_green = colours[..., 1]
    green_over_blue = colours[..., 2] - red_over_green / 2
    reddish = (red_over_green > 0.08) & (red_over_green < 0.5)
    skin: Array = reddish & (green_over_blue > -0.05) & (green_over_blue < np.minimum(1.5 * red_over_green, 0.4))
    return skin
