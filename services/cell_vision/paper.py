"""The papers' vision: figure from ground by normalised colour, and histograms of shape and colour."""

import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.regions import border_band, boundary, largest_regions, resampled

SHAPE_BINS = 16
COLOUR_BINS = 8
_BORDER_POINTS = 128
_FARTHEST = 2.5  # in mean distances; what lies beyond goes into the last bin
_DEVIATIONS = 4.0
_NOISE = 0.01  # of normalised colour, so that a perfectly even backdrop still has a spread


def normalised_colour(pixels: Array) -> Array:
    """r and g: the shares of red and green in each pixel's light."""
    light = pixels.astype(np.float32) + 1
    shares: Array = light[..., :2] / (light[..., :1] + light[..., 1:2] + light[..., 2:])
    return shares


def find_objects(pixels: Array) -> list[Array]:
    """The largest region that a Gaussian, fitted to the picture's border, does not explain."""
    colour = normalised_colour(pixels)
    background = colour[border_band(colour.shape[:2])]
    precision = np.linalg.inv(np.cov(background.T) + _NOISE**2 * np.eye(2))
    offset = (colour - background.mean(axis=0)).reshape(-1, 2)
    figure = np.einsum("ij,ij->i", offset @ precision, offset) > _DEVIATIONS**2
    return largest_regions(figure.reshape(colour.shape[:2]).view(np.uint8), 1)


def shape_histogram(pixels: Array, mask: Array) -> Array:
    """Over all pairs of border points: their distance, in mean distances, against the angle between their tangents."""
    points = resampled(boundary(mask), _BORDER_POINTS)
    tangents = np.angle(np.roll(points, -2) - np.roll(points, 2))
    first, second = _PAIRS
    distance = np.abs(points[first] - points[second])
    angle = np.pi - np.abs(np.pi - np.abs(tangents[first] - tangents[second]))
    return _histogram(distance / distance.mean() / _FARTHEST, angle / np.pi, SHAPE_BINS)


def colour_histogram(pixels: Array, mask: Array) -> Array:
    colour = normalised_colour(pixels[mask > 0])
    return _histogram(colour[:, 0], colour[:, 1], COLOUR_BINS)


def _histogram(rows: Array, columns: Array, bins: int) -> Array:
    """Of pairs of values from 0 to 1. It sums to one."""
    row, column = (np.minimum(values * bins, bins - 1).astype(np.intp) for values in (rows, columns))
    return (np.bincount(row * bins + column, minlength=bins * bins) / len(row)).astype(np.float32)


_PAIRS = np.triu_indices(_BORDER_POINTS, 1)
