"""How sure the learner is that a candidate is a name, and how sure it must be."""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.candidates import Candidate
from cell_protocol.messages.base import Array

THRESHOLD = 0.5
SECOND_NAME_ODDS = 0.02  # that a memory holds a second name for something, shared among all the candidates for it


def confidences(candidates: list[Candidate], weights: Array) -> Array:
    """For candidates in order of merit.

    The first word for its episodes is a name as often as such words in this memory turn out to be. A later word for
    the same episodes must prove itself alone.
    """
    claimed: set[int] = set()
    first = np.zeros(len(candidates), bool)
    for k, candidate in enumerate(candidates):
        episodes = set(candidate.category.episodes.tolist())
        first[k] = 2 * len(episodes & claimed) < len(episodes)
        claimed |= episodes if first[k] else set()
    ratios = np.exp2([candidate.category.grounding(weights) for candidate in candidates])
    tested = np.array([len(candidate.category.episodes) > 1 for candidate in candidates])
    share = 0.5
    for _ in range(30):
        names = _posterior(ratios[first & tested], share / (1 - share))
        share = (names.sum() + 0.5) / (len(names) + 2)
    odds = np.where(first & tested, share / (1 - share), SECOND_NAME_ODDS / max(1, (~first).sum()))
    return _posterior(ratios, odds)


def _posterior(ratios: Array, odds: Array | float) -> Array:
    return np.asarray(ratios * odds / (1 + ratios * odds))


def threshold(items: list[Item]) -> float:
    """Each verdict that the learner got wrong pulls the threshold half of the way past that entry's confidence."""
    level = THRESHOLD
    for item in sorted(items, key=lambda item: item.number):
        confidence = item.confidence or 0.0
        if (item.verdict == "rejected" and confidence >= level) or (item.verdict == "confirmed" and confidence < level):
            level = (level + confidence) / 2
    return float(np.clip(level, 0.1, 0.95))
