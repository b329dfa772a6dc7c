from functools import cache

import numpy as np
import pytest

from cell_distances import warping
from cell_distances.haystack import Haystack


def frames(rng, count, size=16):
    return warping.rounded(rng.normal(size=(count, size)))


def by_recursion(template, speech):
    products, penalty = (template @ speech.T).astype(float), float(warping.WARP_PENALTY)

    @cache
    def best(i, j):
        if i < 0:
            return 0.0
        if j < 0:
            return -np.inf
        if i == 0:
            return products[0, j]
        return max(
            best(i - 1, j - 1) + products[i, j],
            best(i - 1, j - 2) + (products[i, j - 1] + products[i, j]) / 2 - penalty,
            best(i - 2, j - 1) + products[i - 1, j] + products[i, j] - penalty,
        )

    score = max(best(len(template) - 1, j) for j in range(len(speech)))
    return np.clip(1 - score / warping.UNIT / len(template), 0, 2)


@pytest.mark.parametrize("seed", range(10))
def test_search_and_align_find_the_best_path(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([3, 16, 64, 130])
    templates = [frames(rng, count, size) for count in rng.integers(1, 12, 3)]
    utterances = [frames(rng, count, size) for count in [*rng.integers(1, 90, 40), 700, 254, 255, 256]]
    templates.append(utterances[-4][200:300])  # the greatest product that there is, and a path from window to window
    distances, ends = Haystack(utterances).search(templates)
    for k, template in enumerate(templates):
        for u, utterance in enumerate(utterances):
            distance, path = warping.align(template, utterance)
            assert distances[k, u] == distance
            if u < 8 and k < 3:
                assert distance == pytest.approx(by_recursion(template, utterance), abs=1e-5)
            if distance < 2:
                assert ends[k, u] == path[-1] + 1
                assert set(np.diff(path)) <= {0, 1, 2}


def test_a_slower_copy_is_found_where_it_is():
    rng = np.random.default_rng(0)
    word = frames(rng, 10)
    speech = np.concatenate([frames(rng, 20), word.repeat([1, 2] * 4 + [1, 1], axis=0), frames(rng, 20)])
    distance, path = warping.align(word, speech)
    assert distance < 0.05
    assert (path[0], path[-1]) == (20, 33)
