"""Distances between views, view-sets and objects. A view is one row of a channel's values."""

import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Metric

MATCHES = 4
"""The papers' M: how many pairs of views the distance between two view-sets counts."""

_TINY = 1e-12
_BLOCK = 1 << 16  # values worked on at once, so that they stay in the processor's cache


def view_distances(a: Array, b: Array, metric: Metric) -> Array:
    """The distance from each row of `a` to each row of `b`."""
    if metric == "chi2":
        return _chi2(a, b)
    if metric == "cosine":
        return _cosine(a, b)
    return _euclidean(a, b)


def view_set_distance(distances: Array, same_view_mask: Array | None = None) -> float:
    """The sum of the best four matches, taken best first, with each view used once.

    `same_view_mask` marks the pairs that are one picture, which never match. With fewer than four matches the sum is
    scaled up to four, so that a small set is not nearer to everything; with none it is infinite.
    """
    free = np.array(distances, dtype=np.float64)
    if same_view_mask is not None:
        free[same_view_mask] = np.inf
    matches: list[float] = []
    for _ in range(min(MATCHES, *free.shape)):
        row, column = divmod(int(free.argmin()), free.shape[1])
        if free[row, column] == np.inf:
            break
        matches.append(float(free[row, column]))
        free[row] = free[:, column] = np.inf
    return MATCHES * sum(matches) / len(matches) if matches else np.inf


def object_distance(a: Array, b: Array, metric: Metric) -> float:
    """How far, on average, a view of one object is from the nearest view of the other.

    Each direction counts in proportion to the views that it searches: a glimpse is looked for among all the sides of a
    well-known object, and is not blamed for the sides that it does not show.
    """
    distances = view_distances(a, b, metric)
    a_to_b = float(distances.min(axis=1).sum()) / len(a)
    b_to_a = float(distances.min(axis=0).sum()) / len(b)
    return (len(b) * a_to_b + len(a) * b_to_a) / (len(a) + len(b))


def _chi2(a: Array, b: Array) -> Array:
    """Equation 1: the sum over cells of (x − y)² / (x + y), to which a cell empty in both adds nothing."""
    a, b = _at_least_single(a), _at_least_single(b)
    distances = np.empty((len(a), len(b)), np.result_type(a, b))
    step = max(1, _BLOCK // b.size)
    for start in range(0, len(a), step):
        x = a[start : start + step, None]
        difference = x - b
        distances[start : start + step] = np.einsum("ijk,ijk->ij", difference, difference / (x + _TINY + b))
    return distances


def _cosine(a: Array, b: Array) -> Array:
    a, b = _at_least_single(a), _at_least_single(b)
    lengths = np.sqrt(np.vecdot(a, a))[:, None] * np.sqrt(np.vecdot(b, b))
    distances: Array = np.maximum(1 - (a @ b.T) / (lengths + _TINY), 0)
    return distances


def _euclidean(a: Array, b: Array) -> Array:
    # Measured from one of the rows, or readings far from zero would lose their small differences to rounding.
    a = a.astype(np.float64)
    a, b = a - a[0], b - a[0]
    distances: Array = np.sqrt(np.maximum(np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * (a @ b.T), 0))
    return distances


def _at_least_single(values: Array) -> Array:
    """Half precision is for storage: NumPy computes slowly and coarsely in it."""
    return values.astype(np.promote_types(values.dtype, np.float32), copy=False)
