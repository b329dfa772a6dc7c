"""The papers' acoustic distance: a symmetric likelihood ratio of left-to-right HMMs (equation 2)."""

from typing import NamedTuple

import numba
import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import Utterance

FLOOR = 1e-3  # added to posteriors, so that no single frame can veto a match
IMPOSSIBLE = -50.0  # log-likelihood a frame, where a model has more states than the segment has frames
SAME_WORD = 1.0  # nats a frame: the farthest that two sayings of a word are taken to be; lenient, as the paper asks
MAX_PHONEMES = 10
MAX_SECONDS = 1.0


class Segment(NamedTuple):
    """Speech that starts and ends on phoneme boundaries."""

    emissions: Array  # frames × symbols
    phonemes: Array  # as in an utterance, with frames counted from the segment's start

    @classmethod
    def of(cls, utterance: Utterance, start: float = 0.0, end: float = np.inf) -> "Segment":
        """The phonemes whose middle lies between `start` and `end`, or else the nearest one."""
        middles = utterance.phonemes[:, 1:].mean(axis=1) / utterance.model.frame_rate
        outside = np.maximum(0, np.maximum(start - middles, middles - end))
        phonemes = utterance.phonemes[outside == outside.min()].astype(np.int64)
        first, after = phonemes[0, 1], phonemes[-1, 2]
        phonemes[:, 1:] -= first
        return cls(utterance.posteriors[first:after].astype(np.float32) + np.float32(FLOOR), phonemes)


@numba.njit(cache=True, nogil=True)
def _forward(emissions: Array, symbols: Array, stay: Array, alpha: Array) -> None:
    """The forward algorithm: alpha[t, s] = P(frames up to t, state s at t), starting in the first state.

    A second of floored posteriors fits the range of a double, so no logarithms are needed.
    """
    alpha[0, : len(symbols)] = 0.0
    alpha[0, 0] = emissions[0, symbols[0]]
    for t in range(1, len(emissions)):
        arriving = 0.0
        for state, symbol in enumerate(symbols):
            before = alpha[t - 1, state]
            alpha[t, state] = (before * stay[symbol] + arriving) * emissions[t, symbol]
            arriving = before * (1.0 - stay[symbol])


@numba.njit(cache=True, nogil=True)
def _per_frame(likelihood: float, frames: int) -> float:
    return float(np.log(likelihood)) / frames if likelihood > 0.0 else IMPOSSIBLE


@numba.njit(cache=True, nogil=True)
def _log_likelihoods(emissions: Array, edges: Array, symbols: Array, symbol_edges: Array, stay: Array) -> Array:
    """result[i, j]: of segment i under the HMM of segment j."""
    count = len(edges) - 1
    result = np.empty((count, count), np.float32)
    alpha = np.empty((np.diff(edges).max(), np.diff(symbol_edges).max()))
    for i in range(count):
        frames = emissions[edges[i] : edges[i + 1]]
        for j in range(count):
            model = symbols[symbol_edges[j] : symbol_edges[j + 1]]
            _forward(frames, model, stay, alpha)
            result[i, j] = _per_frame(alpha[len(frames) - 1, len(model) - 1], len(frames))
    return result


@numba.njit(cache=True, nogil=True)
def _run_log_likelihoods(
    emissions: Array, phonemes: Array, lengths: Array, symbols: Array, model_lengths: Array, stay: Array
) -> Array:
    """result[a, m, b, n]: of phonemes a to a + m under the HMM of symbols b to b + n.

    One forward pass from (a, b) gives every m and n.
    """
    result = np.full((len(phonemes), MAX_PHONEMES, len(symbols), MAX_PHONEMES), np.nan, np.float32)
    alpha = np.empty((len(emissions), MAX_PHONEMES))
    for a in np.flatnonzero(lengths):
        first = phonemes[a, 1]
        frames = emissions[first : phonemes[a + lengths[a] - 1, 2]]
        for b in np.flatnonzero(model_lengths):
            _forward(frames, symbols[b : b + model_lengths[b]], stay, alpha)
            for m in range(lengths[a]):
                count = phonemes[a + m, 2] - first
                for n in range(model_lengths[b]):
                    result[a, m, b, n] = _per_frame(alpha[count - 1, n], count)
    return result


def _symmetric_ratio(i_under_j: Array, i_under_i: Array, j_under_i: Array, j_under_j: Array) -> Array:
    """Equation 2, on log-likelihoods."""
    distance: Array = -0.5 * ((i_under_j - i_under_i) + (j_under_i - j_under_j))
    return distance


def distance_matrix(segments: list[Segment], stay: list[float]) -> Array:
    """The distance between each two segments."""
    table = _log_likelihoods(
        np.concatenate([segment.emissions for segment in segments]),
        np.cumsum([0] + [len(segment.emissions) for segment in segments]),
        np.concatenate([segment.phonemes[:, 0] for segment in segments]),
        np.cumsum([0] + [len(segment.phonemes) for segment in segments]),
        np.array(stay),
    )
    own = table.diagonal()
    return _symmetric_ratio(table, own[:, None], table.T, own[None, :])


class Runs:
    """Every run of a segment's phonemes that could be a word: it holds no silence and lasts a second at most."""

    def __init__(self, segment: Segment, stay: list[float], frame_rate: float) -> None:
        self.segment, self.stay = segment, np.array(stay)
        self.symbols = np.ascontiguousarray(segment.phonemes[:, 0])
        self.lengths = np.zeros(len(self.symbols), np.int64)  # of the longest run from each phoneme
        for a, first in enumerate(segment.phonemes[:, 1]):
            run = segment.phonemes[a : a + MAX_PHONEMES]
            self.lengths[a] = np.cumprod((run[:, 0] != 0) & (run[:, 2] - first <= MAX_SECONDS * frame_rate)).sum()
        self.own = np.einsum("amam->am", self._under(self)).copy()

    def _under(self, model: "Runs") -> Array:
        return _run_log_likelihoods(*self.segment, self.lengths, model.symbols, model.lengths, self.stay)

    def distances(self, other: "Runs") -> Array:
        """result[a, m, b, n]: between phonemes a to a + m here and b to b + n there; NaN where either is no run."""
        reverse = other._under(self).transpose(2, 3, 0, 1)
        return _symmetric_ratio(self._under(other), self.own[:, :, None, None], reverse, other.own)
