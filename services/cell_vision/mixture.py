"""Mixtures of Gaussians over colours, quick enough to fit several to every picture."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from cell_protocol.messages.base import Array

_DARK = 24  # added before the logarithm, which would otherwise magnify the noise of dark pixels
_LOG = np.log(np.arange(256, dtype=np.float32) + _DARK)
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_FROM_OPPONENT = np.linalg.inv(_OPPONENT)

# The least spread of a Gaussian. Strong colours vary more, since shade and reflections deepen them.
_BRIGHTNESS_SPREAD = 0.04
_HUE_SPREAD = 0.007
_HUE_SPREAD_BY_SATURATION = 0.045
_SHADOW = 0.7  # the share of the light that is left in a typical one
_SHADOW_SPREAD = 0.35

_PRODUCTS = np.array([[4, 5, 6], [5, 7, 8], [6, 8, 9]])


def log_colour(pixels: Array) -> Array:
    """Log brightness, red against green, and yellow against blue. Light changes the first, and the others little."""
    return cv2.transform(cv2.LUT(pixels, _LOG), _OPPONENT)


def quadratic_terms(colours: Array) -> Array:
    """A column for each colour: 1, its three values and their six products. Gaussians are linear in these."""
    terms = np.empty((10, colours.size // 3), np.float32)
    terms[0] = 1
    terms[1:4] = colours.reshape(-1, 3).T
    np.multiply(terms[1:4], terms[1], out=terms[4:7])
    np.multiply(terms[2:4], terms[2], out=terms[7:9])
    np.multiply(terms[3], terms[3], out=terms[9])
    return terms


class Mixture(NamedTuple):
    shares: Array
    means: Array
    covariances: Array

    @classmethod
    def fit(cls, terms: Array, clusters: int) -> Self:
        clusters = min(clusters, terms.shape[1])
        members = _cluster(terms[1:4].T * np.array([0.6, 1, 1], np.float32), clusters) == np.arange(clusters)[:, None]
        sums = members.astype(np.float64) @ terms.T
        sums = sums[sums[:, 0] > 0]
        moments = sums / sums[:, :1]
        means = moments[:, 1:4]
        covariances = moments[:, _PRODUCTS] - means[:, :, None] * means[:, None]
        hue = _HUE_SPREAD**2 + _HUE_SPREAD_BY_SATURATION**2 * (means[:, 1] ** 2 + means[:, 2] ** 2)
        covariances[:, 0, 0] += _BRIGHTNESS_SPREAD**2
        covariances[:, 1, 1] += hue
        covariances[:, 2, 2] += hue
        return cls(sums[:, 0] / terms.shape[1], means, covariances)

    def only(self, kept: Array) -> "Mixture":
        return Mixture(self.shares[kept], self.means[kept], self.covariances[kept])

    def with_shadows(self) -> "Mixture":
        """These surfaces, and each of them again in shade."""
        light = np.exp(self.means @ _FROM_OPPONENT.T) - _DARK
        shaded = np.log(np.maximum(light, 0) * _SHADOW + _DARK) @ _OPPONENT.T
        spread = (shaded - self.means) * _SHADOW_SPREAD
        return Mixture(
            np.concatenate([self.shares, self.shares / 2]),
            np.concatenate([self.means, shaded]),
            np.concatenate([self.covariances, self.covariances + spread[:, :, None] * spread[:, None]]),
        )

    def distances(self, terms: Array) -> Array:
        """Squared Mahalanobis distances: a row for each Gaussian, a column for each colour."""
        distances: Array = self._weights() @ terms
        return distances

    def cost(self, terms: Array) -> Array:
        """Minus twice the log likelihood of each colour under its best Gaussian, up to a constant."""
        weights = self._weights()
        weights[:, 0] += np.log(np.linalg.det(self.covariances) / self.shares**2)
        cost: Array = (weights @ terms).min(axis=0)
        return cost

    def _weights(self) -> Array:
        precisions = np.linalg.inv(self.covariances)
        pulls = (precisions @ self.means[:, :, None])[:, :, 0]
        weights = np.empty((len(pulls), 10), np.float32)
        weights[:, 0] = np.vecdot(pulls, self.means)
        weights[:, 1:4] = -2 * pulls
        weights[:, _PRODUCTS] = precisions * (2 - np.eye(3))
        return weights


def _cluster(points: Array, clusters: int) -> Array:
    """K-means from seeds that lie far apart, so that a rare colour gets a cluster and no chance is involved."""
    points = np.ascontiguousarray(points)
    offsets = np.ascontiguousarray(points.T)
    seed = points[0]
    nearest = np.full(len(points), np.inf, np.float32)
    distances = np.empty((clusters, len(points)), np.float32)
    for row in distances:
        np.square(offsets - seed[:, None]).sum(axis=0, out=row)
        seed = points[np.minimum(nearest, row, out=nearest).argmax()]
    labels = distances.argmin(axis=0).astype(np.int32)[:, None]
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 4, 0)
    return cv2.kmeans(points, clusters, labels, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[1].ravel()
