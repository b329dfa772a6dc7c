"""Equation 2 against a sum over every path."""

from itertools import combinations

import numpy as np
import pytest

from cell_distances.likelihood import Runs, Segment, distance_matrix

STAY = [0.9, 0.6, 0.7, 0.8]


def random_segment(rng, count):
    edges = np.cumsum([0, *rng.integers(3, 5, count)])
    phonemes = np.column_stack([rng.integers(1, len(STAY), count), edges[:-1], edges[1:]])
    return Segment(rng.dirichlet(np.ones(len(STAY)), edges[-1]).astype(np.float32), phonemes)


def log_likelihood(segment, model):
    frames, symbols, total = len(segment.emissions), model.phonemes[:, 0], 0.0
    for moves in combinations(range(1, frames), len(symbols) - 1):
        states = np.searchsorted(moves, np.arange(frames), side="right")
        probability = np.prod([float(segment.emissions[t, symbols[s]]) for t, s in enumerate(states)])
        for t in range(1, frames):
            stay = STAY[symbols[states[t - 1]]]
            probability *= 1 - stay if t in moves else stay
        total += probability
    return np.log(total) / frames


def equation_2(a, b):
    return -(log_likelihood(a, b) - log_likelihood(a, a) + log_likelihood(b, a) - log_likelihood(b, b)) / 2


def part(segment, first, more):
    phonemes = segment.phonemes[first : first + more + 1]
    return Segment(segment.emissions[phonemes[0, 1] : phonemes[-1, 2]], phonemes)


@pytest.mark.parametrize("seed", range(5))
def test_the_matrix_is_equation_2(seed):
    rng = np.random.default_rng(seed)
    segments = [random_segment(rng, count) for count in (1, 2, 3, 3)]
    expected = [[equation_2(a, b) for b in segments] for a in segments]
    np.testing.assert_allclose(distance_matrix(segments, STAY), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_all_runs_at_once_are_equation_2(seed):
    rng = np.random.default_rng(seed)
    one, other = random_segment(rng, 3), random_segment(rng, 2)
    table = Runs(one, STAY, 100).distances(Runs(other, STAY, 100))
    places = np.argwhere(~np.isnan(table))
    assert len(places) == 6 * 3
    for a, m, b, n in places:
        assert table[a, m, b, n] == pytest.approx(equation_2(part(one, a, m), part(other, b, n)), abs=1e-5)


def test_no_run_holds_silence():
    segment = random_segment(np.random.default_rng(0), 4)
    segment.phonemes[2, 0] = 0
    assert Runs(segment, STAY, 100).lengths.tolist() == [2, 1, 0, 1]
