"""The radius and the category that make a sound most informative, and what they are worth.

A category is a set of episodes. Naming it costs bits, which are taken off the mutual information; the cost falls
when its things look alike. That saving is the evidence that the sound is a name, and not a passing topic.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from cell_ltm import information
from cell_ltm.information import mutual_information
from cell_ltm.learner.speech import NO_MATCH
from cell_protocol.messages.base import Array

RADII = 48
COMMONEST = 0.6  # share of all utterances that a name may be in
BURST = 2.0  # bits credited to a sound that recurs in a single episode, so that it is kept in mind
BEYOND = 4  # a radius is compared with the one that takes in this many times as much
LUCK = 8.0  # bits of likeness that the luckiest of some hundred hypotheses has by chance
UNLIKE = 0.35  # the share of its merit that a sound keeps if its things look nothing alike
MOST_JUDGED = 24  # episodes whose looks are weighed; more would add time and no doubt
# What a name's episodes may be like: how far down its neighbours the category reaches, in its own size; and the
# share of strays, in which the word was said of something absent or was misheard.
KINDS = np.array([(0.5, 0.1), (1.0, 0.1), (0.5, 0.35), (3.0, 0.1), (9.0, 0.1)])


class Category(NamedTuple):
    radius: float
    episodes: Array  # the surest first
    likeness: Array  # bits that each aspect saves in naming them
    standing: float  # bits of evidence that the sound goes with those episodes, whatever they look like
    merit: float  # its standing, as far as they look alike


@numba.njit(cache=True, nogil=True)
def _bits_to_choose(count: int, among: int) -> float:
    return (math.lgamma(among + 1) - math.lgamma(count + 1) - math.lgamma(among - count + 1)) / math.log(2)


@numba.njit(cache=True, nogil=True)
def _best_episodes(heard: Array, sizes: Array, costs: Array) -> tuple[Array, float]:
    """Given each episode's count of the sound and of utterances: the set that best explains them, and by what bits."""
    some = np.flatnonzero(heard)
    order = some[np.argsort(-heard[some] / (sizes[some] + sizes.mean()), kind="mergesort")]
    # The episode that suggested the sound is no evidence for it, and is left out of the counts.
    burst = heard[order[0]]
    total, all_heard = sizes.sum() - sizes[order[0]], heard.sum() - burst
    best, best_bits = 1, min(BURST, (burst - 1) / 2) * (burst / heard.sum()) ** 2
    both = seen = 0.0
    for count in range(2, len(order) + 1):
        both, seen = both + heard[order[count - 1]], seen + sizes[order[count - 1]]
        bits = total * mutual_information(both, all_heard, seen, total) - costs[count - 1]
        if bits > best_bits:
            best, best_bits = count, bits
    return order[:best], best_bits


@numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _rank(episode: int, closeness: Array, from_latest: Array, free: Array) -> tuple[int, int]:
    """Adds the latest named episode to `closeness`. Then how many free episodes are closer than this, and as close."""
    for other in range(len(free)):
        closeness[other] += 1.0 / (from_latest[other] + 0.05) ** 2
    own, nearer, ties = closeness[episode], 0, 0
    for other in range(len(free)):
        nearer += free[other] & (closeness[other] > own)
        ties += free[other] & (closeness[other] == own)
    return nearer, ties


@numba.njit(cache=True, nogil=True, error_model="numpy")
def likeness(episodes: Array, apart: Array) -> Array:
    """For each aspect, bits saved in naming each episode in turn by its rank among the neighbours of those before.

    Its power of two is a likelihood ratio whose mean is 1 when episodes are drawn at random, so each memory has its
    own chance level without any shuffling.
    """
    judged, free = episodes[:MOST_JUDGED], np.ones(apart.shape[1], np.bool_)
    for episode in episodes[MOST_JUDGED:]:
        free[episode] = False
    closeness, ratios = np.zeros(apart.shape[:2]), np.ones((len(apart), len(KINDS)))
    ranks = np.zeros((len(apart), 2), np.int64)
    for step in range(1, len(judged)):
        free[judged[step - 1]] = False
        left = len(free) - step - (len(episodes) - len(judged))
        for aspect in range(len(apart)):
            ranks[aspect, 0], ranks[aspect, 1] = _rank(
                judged[step], closeness[aspect], apart[aspect, judged[step - 1]], free
            )
        for k, (spread, strays) in enumerate(KINDS):
            keep = math.exp(-1.0 / (spread * (len(judged) - step)))  # ranks fall off geometrically
            scale = left / (1.0 - keep**left)
            for aspect in range(len(apart)):
                nearer, ties = ranks[aspect, 0], ranks[aspect, 1]
                ratios[aspect, k] *= strays + (1 - strays) * scale * keep**nearer * (1.0 - keep**ties) / ties
    return np.array([math.log2(row.mean()) for row in ratios])


@numba.njit(cache=True, nogil=True)
def _best(ordered: Array, episode_of: Array, radii: Array, apart: Array, prior: Array) -> Category:
    sizes = np.bincount(episode_of, minlength=apart.shape[1]).astype(np.float64)
    costs = np.array([_bits_to_choose(others, len(sizes) - 1) for others in range(len(sizes))])
    farthest = len(ordered) * 7 // 8
    best = Category(0.0, np.zeros(0, np.int64), np.zeros(len(apart)), 0.0, -1.0)
    heard, within, summed = np.zeros(len(sizes)), 0, 0.0
    judged, saved = best.episodes, best.likeness
    for radius in radii if len(ordered) else radii[:0]:
        while within < len(ordered) and ordered[within] <= radius:
            heard[episode_of[within]] += 1
            within, summed = within + 1, summed + ordered[within]
        # A radius counts as far as it ends in a gap. One that cuts through a crowd of like matches was only lucky.
        clarity = max(0.0, 1 - summed / within / max(ordered[min(BEYOND * within + 2, farthest)], 1e-6))
        episodes, bits = _best_episodes(heard, sizes, costs)
        cost = costs[len(episodes) - 1]
        if (bits + max(0.0, cost - LUCK)) * clarity <= best.merit:
            continue
        if not np.array_equal(episodes, judged):
            judged, saved = episodes, likeness(episodes, apart)
        grounding = np.log2((prior * 2.0**saved).sum())
        standing = (bits + max(0.0, grounding - LUCK)) * clarity
        alike = min(1.0, max(0.0, 2 * grounding / max(cost, 1e-6)))  # in full once half of the cost is saved
        merit = standing * (UNLIKE + (1 - UNLIKE) * alike)
        if merit > best.merit:
            best = Category(radius, episodes, saved, standing, merit)
    return best


def best_category(distances: Array, episode_of: Array, apart: Array, prior: Array) -> Category:
    """`distances` has the sound's best match in each utterance; `apart` is aspects × episodes × episodes.

    Utterances at NO_MATCH were not searched, or are explained by another word, and count neither way.
    """
    searched = np.flatnonzero(distances < NO_MATCH)
    order = searched[np.argsort(distances[searched])]  # ties may fall either way: a radius takes in all or none
    radii = information.radii(distances[order], RADII, COMMONEST)
    return _best(distances[order], episode_of[order], radii, apart, prior)
