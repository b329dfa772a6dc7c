"""The papers' vision: figure from ground by normalised colour, and histograms of shape and colour."""

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.regions import Figure, border_band, boundary, largest_regions, resampled

SHAPE_BINS = 16
COLOUR_BINS = 8
_BORDER_POINTS = 128
_PAIRS = np.triu_indices(_BORDER_POINTS, 1)
_FARTHEST = 2.5  # in mean distances; what lies beyond goes into the last bin
_DEVIATIONS = 4.0
_NOISE = 0.01  # of normalised colour, so that a perfectly even backdrop still has a spread


def normalised_colour(pixels: Array) -> Array:
    """r and g: the shares of red and green in each pixel's light."""
    red, green, blue = cv2.split(pixels.astype(np.float32) + 1)
    light = red + green + blue
    return np.stack([red / light, green / light])


def find_objects(pixels: Array) -> list[Figure]:
    """The largest region that a Gaussian, fitted to the picture's border, does not explain."""
    colour = normalised_colour(pixels)
    background = colour[:, border_band(pixels.shape[:2])]
    precision = np.linalg.inv(np.cov(background, bias=True) + _NOISE**2 * np.eye(2)).astype(np.float32)
    offset = colour.reshape(2, -1) - background.mean(axis=1, keepdims=True)
    unexplained = (precision @ offset * offset).sum(axis=0) > _DEVIATIONS**2
    return [Figure(mask) for mask in largest_regions(unexplained.reshape(pixels.shape[:2]).view(np.uint8), 1)]


def shape_histogram(pixels: Array, mask: Array) -> Array:
    """Over all pairs of border points: their distance, in mean distances, against the angle between their tangents."""
    points = resampled(boundary(mask), _BORDER_POINTS)
    tangents = np.angle(np.roll(points, -2) - np.roll(points, 2))
    first, second = _PAIRS
    distance = np.abs(points[first] - points[second])
    angle = np.pi - np.abs(np.pi - np.abs(tangents[first] - tangents[second]))
    return _histogram(distance / distance.mean() / _FARTHEST, angle / np.pi, SHAPE_BINS)


def colour_histogram(pixels: Array, mask: Array) -> Array:
    red, green = normalised_colour(pixels)
    return _histogram(red[mask > 0], green[mask > 0], COLOUR_BINS)


def _histogram(rows: Array, columns: Array, bins: int) -> Array:
    """Of pairs of values from 0 to 1. It sums to one."""
    row, column = (np.minimum(values * bins, bins - 1).astype(np.intp) for values in (rows, columns))
    return (np.bincount(row * bins + column, minlength=bins * bins) / len(row)).astype(np.float32)
