"""How sure the learner is that a candidate is a name, and how sure it must be."""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.category import likeness
from cell_protocol.messages.base import Array

THRESHOLD = 0.5
SECOND_NAME_ODDS = 0.02  # shared among all the candidates whose episodes have a better word already
PRIOR_WORDS = 2  # what the prior over aspects weighs against the words learned
ROUNDS = 20


def weigh(judge: Judge, candidates: list[Candidate]) -> tuple[Array, Array]:
    """Each candidate's confidence, given in order of merit; and how likely words here are to refer to each aspect.

    The first word for its episodes is as likely to be a name as such words in this memory turn out to be: nearly all
    where things are being named, nearly none where they are not. A later word must prove itself alone.
    """
    first, owner = _first_words(candidates, len(judge.sights.episodes))
    ratios = np.exp2([candidate.category.likeness for candidate in candidates]).reshape(-1, len(judge.prior))
    ratios /= np.array([_ratio_by_known_words(candidate, owner) for candidate in candidates])[:, None]
    share, weights, confidences = 0.5, judge.prior, np.zeros(len(candidates))
    for _ in range(ROUNDS):
        odds = ratios @ weights * np.where(first, share / (1 - share), SECOND_NAME_ODDS / max(1, (~first).sum()))
        confidences = odds / (1 + odds)
        share = (confidences[first].sum() + 0.5) / (first.sum() + 2)
        weights = weights * ((confidences / (ratios @ weights)) @ ratios) + PRIOR_WORDS * judge.prior
        weights /= weights.sum()
    return confidences, weights


def _first_words(candidates: list[Candidate], episodes: int) -> tuple[Array, Array]:
    """Which candidates are the best word for most of their episodes, and which of them has each episode."""
    first, owner = np.zeros(len(candidates), bool), np.full(episodes, -1)
    for k, candidate in enumerate(candidates):
        own = candidate.category.episodes
        free = own[owner[own] < 0]
        if len(own) > 1 and 2 * len(free) > len(own):
            first[k], owner[free] = True, k
    return first, owner


def _ratio_by_known_words(candidate: Candidate, owner: Array) -> float:
    """A sound that keeps company with several names falls on things that look alike, without naming them."""
    episodes = candidate.category.episodes
    owners, counts = np.unique(owner[episodes], return_counts=True)
    if (counts[owners >= 0] > 1).sum() < 2:
        return 1.0
    apart = (owner[:, None] != owner) | (owner < 0)
    return float(max(1.0, 2 ** likeness(episodes, apart.astype(np.float32))))


def threshold(items: list[Item]) -> float:
    """Each verdict that the learner had wrong pulls the threshold half of the way to that entry's confidence."""
    level = THRESHOLD
    for item in sorted(items, key=lambda item: item.number):
        confidence = item.confidence or 0.0
        if item.verdict == ("rejected" if confidence >= level else "confirmed"):
            level = (level + confidence) / 2
    return float(np.clip(level, 0.1, 0.95))
