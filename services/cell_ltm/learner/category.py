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
from cell_protocol.messages.base import Array

RADII = 48
POWER = 2.0
MOST_SAVED = 4
COMMONEST = 0.35  # share of all utterances that a name may be in
MOST_JUDGED = 24  # episodes whose looks are weighed; more would add time and no doubt
STRAYS = 0.1  # share of a name's episodes in which its referent is absent or looks unlike the others
SPREADS = np.array([0.5, 1.0, 3.0, 9.0])  # how far down its neighbours a category reaches, in its own size


class Category(NamedTuple):
    radius: float
    episodes: Array  # the surest first
    mi: float
    topical: float  # bits: the mutual information in all utterances, less the cost of naming the episodes
    likeness: Array  # bits saved on that cost by each aspect
    merit: float  # all those bits, discounted by how little the matches stand out from chance ones


@numba.njit(cache=True, nogil=True)
def _bits_to_choose(count: int, among: int) -> float:
    return (math.lgamma(among + 1) - math.lgamma(count + 1) - math.lgamma(among - count + 1)) / math.log(2)


@numba.njit(cache=True, nogil=True)
def best_episodes(heard: Array, sizes: Array) -> tuple[Array, float, float]:
    """Given each episode's count of the sound and of utterances: the set that best explains the counts."""
    some = np.flatnonzero(heard)
    order = some[np.argsort(-heard[some] / (sizes[some] + sizes.mean()), kind="mergesort")]
    # The episode that suggested the sound is no evidence for it: a burst in one episode is worth nothing.
    total, all_heard = sizes.sum() - sizes[order[0]], heard.sum() - heard[order[0]]
    best, best_mi, best_bits = 1, 0.0, 0.0
    both = seen = 0.0
    for count in range(2, len(order) + 1):
        both, seen = both + heard[order[count - 1]], seen + sizes[order[count - 1]]
        mi = mutual_information(both, all_heard, seen, total)
        bits = total * mi - _bits_to_choose(count - 1, len(sizes) - 1)
        if bits > best_bits:
            best, best_mi, best_bits = count, mi, bits
    return order[:best], best_mi, best_bits


@numba.njit(cache=True, nogil=True)
def likeness(episodes: Array, apart: Array) -> float:
    """Bits saved in naming each episode in turn by its rank among the neighbours of those already named.

    Its power of two is a likelihood ratio whose mean is 1 when episodes are drawn at random, so each memory has its
    own chance level without any shuffling.
    """
    judged = episodes[:MOST_JUDGED]
    free = np.ones(len(apart), np.bool_)
    free[judged[0]] = False
    free[episodes[MOST_JUDGED:]] = False
    closeness = np.zeros(len(apart))
    ratios = np.ones(len(SPREADS))
    for step in range(1, len(judged)):
        closeness += 1.0 / (apart[judged[step - 1]] + 0.05) ** 2
        own = closeness[judged[step]]
        nearer = ties = left = 0
        for other in np.flatnonzero(free):
            nearer, ties, left = nearer + (closeness[other] > own), ties + (closeness[other] == own), left + 1
        for k, spread in enumerate(SPREADS):
            keep = math.exp(-1.0 / (spread * (len(judged) - step)))  # ranks fall off geometrically
            chance = (keep**nearer - keep ** (nearer + ties)) / ties / (1.0 - keep**left)
            ratios[k] *= STRAYS + (1 - STRAYS) * chance * left
        free[judged[step]] = False
    return math.log2(ratios.mean())


@numba.njit(cache=True, nogil=True)
def _best(
    ordered: Array, episode_of: Array, radii: Array, apart: Array, weights: Array, power: float
) -> tuple[float, Array, float, float, Array, float]:
    sizes = np.bincount(episode_of, minlength=apart.shape[1]).astype(np.float64)
    chance = max(ordered[len(ordered) // 2], 1e-6)
    heard, within, spread = np.zeros(len(sizes)), 0, 0.0
    best = (0.0, np.zeros(0, np.int64), 0.0, 0.0, np.zeros(len(apart)), -1.0)
    episodes, saved = best[1], best[4]
    for radius in radii:
        while within < len(ordered) and ordered[within] <= radius:
            heard[episode_of[within]] += 1
            within, spread = within + 1, spread + ordered[within]
        # Without this, a wide radius that also took in a similar word, and its things, would look the more informative.
        clarity = max(0.0, 1 - spread / within / chance) ** power
        chosen, mi, topical = best_episodes(heard, sizes)
        if (topical + MOST_SAVED * (len(chosen) - 1)) * clarity <= best[5]:
            continue
        if not np.array_equal(chosen, episodes):
            episodes, saved = chosen, np.array([likeness(chosen, table) for table in apart])
        merit = (topical + max(0.0, np.log2((weights * 2.0**saved).sum()))) * clarity
        if merit > best[5]:
            best = (radius, chosen, mi, topical, saved, merit)
    return best


def best_category(distances: Array, episode_of: Array, apart: Array, weights: Array) -> Category:
    """`distances` has the sound's best match in each utterance; `apart` is aspects × episodes × episodes."""
    order = np.argsort(distances, kind="stable")
    radii = information.radii(distances, RADII, COMMONEST)
    return Category(*_best(distances[order], episode_of[order], radii, apart, weights, POWER))
