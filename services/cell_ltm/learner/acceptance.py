"""How sure the learner is that a candidate is a name, and how sure it must be."""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.category import likeness
from cell_protocol.messages.base import Array

THRESHOLD = 0.5
LIVE_MARGIN = 1.5  # times the odds of the threshold
SHARES = np.linspace(0.001, 0.981, 50)  # of a layer's words that may be names; the first stands for none
FIRST_LAYER_NAMES, LATER_LAYER_NAMES = 0.5, 0.05  # the chance, beforehand, that a layer holds any name
# Below this, or below half of what is usual for a name, a sound may owe its episodes to chance or to a loose match.
CLEAR_STANDING = 2.5
PRIOR_WORDS = 2  # what the prior over aspects weighs against the words learned
ROUNDS = 6
SURE = 5.0  # bits of likeness


def weigh(judge: Judge, candidates: list[Candidate], whole: bool) -> tuple[Array, Array]:
    """Each candidate's confidence, and how likely words here are to refer to each aspect.

    The best words for their episodes form the first layer, the next best the second, and so on. A word is as likely
    to be a name as those of its layer turn out to be: nearly all where things are being named, none where they are not.
    Unless the memory is held `whole`, a word's fellows may be out of mind, so a settled one stands on its own evidence.
    """
    ratios = np.exp2([candidate.category.likeness for candidate in candidates]).reshape(-1, len(judge.prior))
    weights, confidences = judge.prior, np.zeros(len(candidates))
    settled = np.array([not whole and each.item.settled for each in candidates], bool)
    for _ in range(ROUNDS):
        confidences = _confidences(candidates, ratios @ weights, len(judge.sights.episodes), settled)
        weights = weights * ((confidences / (ratios @ weights)) @ ratios) + PRIOR_WORDS * judge.prior
        weights /= weights.sum()
    return confidences, weights


def _confidences(candidates: list[Candidate], ratios: Array, episodes: int, settled: Array) -> Array:
    standings = np.array([candidate.category.standing for candidate in candidates])
    credit = _credit(standings, CLEAR_STANDING)
    layers, owner = _layers(candidates, ratios * credit > 2**SURE, episodes)
    usual = np.median(standings[layers == 0]) if (layers == 0).any() else 0.0
    ratios = ratios * _credit(standings, max(CLEAR_STANDING, usual / 2))
    ratios /= [_ratio_by_known_words(each, np.where(owner == k, -1, owner)) for k, each in enumerate(candidates)]
    ratios *= np.minimum(1, ratios)  # good company must not carry a word whose things look unlike each other
    confidences = np.zeros(len(candidates))
    for layer in np.unique(layers):
        fellows, chance = layers == layer, LATER_LAYER_NAMES if layer else FIRST_LAYER_NAMES
        confidences[fellows] = _posteriors(ratios[fellows], credit[fellows], chance)
    return np.where(settled & (layers == 0), np.maximum(confidences, ratios / (ratios + 1)), confidences)


def _credit(standings: Array, clear: float) -> Array:
    """0 to 1: how far each can be taken for a word at all."""
    return np.asarray(np.minimum(1, standings / clear + 1e-3) ** 4)


def _posteriors(ratios: Array, credit: Array, any_names: float) -> Array:
    """That each is a name, given its likelihood ratio, over all the shares of names that there may be.

    Each bears on the share only as far as it has `credit`: a stray sound says nothing against the words beside it.
    """
    as_name = SHARES[:, None] * ratios
    either = as_name + 1 - SHARES[:, None]
    log_odds = np.log(either) @ credit + np.log(np.where(SHARES[0] == SHARES, 1 - any_names, any_names / len(SHARES)))
    odds = np.exp(log_odds - log_odds.max())
    return np.asarray(odds @ (as_name / either) / odds.sum())


def _layers(candidates: list[Candidate], sure: Array, episodes: int) -> tuple[Array, Array]:
    """Each joins the first layer in which most of its episodes are free. Also each episode's sure name, or -1."""
    layers, owners = np.zeros(len(candidates), int), np.full((len(candidates) + 1, episodes), -1)
    # Looks have only half of their say in the order, unless beyond luck: else lucky words would fill the first layer.
    standings = [each.category.standing * each.category.merit / len(each.category.episodes) for each in candidates]
    for k in np.lexsort((-np.array(standings), ~sure)):
        own = candidates[k].category.episodes
        free = owners[:, own] < 0
        fits = 2 * free.sum(axis=1) + candidates[k].item.settled > len(own)  # a neighbour's stray unseats no word
        # One episode shows nothing about looks, so a sound heard in only one waits in a layer that claims none.
        layers[k] = np.argmax(fits) if len(own) > 1 else len(candidates)
        owners[layers[k], own[free[layers[k]]]] = k
    return layers, np.where(np.isin(owners[0], np.flatnonzero(sure)), owners[0], -1)


def _ratio_by_known_words(candidate: Candidate, owner: Array) -> float:
    """A sound that keeps company with several names falls on things that look alike, without naming them."""
    episodes = candidate.category.episodes
    if np.count_nonzero(np.bincount(owner[episodes] + 1)[1:] > 1) < 2:
        return 1.0
    apart = (owner[:, None] != owner) | (owner < 0)
    return float(max(1.0, 2 ** likeness(episodes, apart[None].astype(np.float32))[0]))


def accepts(item: Item, level: float, live: bool) -> bool:
    """Live, every utterance asks again. So a word must clear the level by a margin, and fall below it by as much."""
    margin = 1.0 if not live else 1 / LIVE_MARGIN if item.accepted else LIVE_MARGIN
    confidence = item.confidence or 0.0
    return confidence * (1 - level) >= margin * level * (1 - confidence)


def threshold(items: list[Item]) -> float:
    """Each verdict that the learner had wrong pulls the threshold half of the way to that entry's confidence."""
    level = THRESHOLD
    for item in sorted(items, key=lambda item: item.number):
        confidence = item.confidence or 0.0
        if item.verdict == ("rejected" if confidence >= level else "confirmed"):
            level = (level + confidence) / 2
    return float(np.clip(level, 0.1, 0.95))
