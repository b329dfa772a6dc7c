"""Greedy selection. Each word explains its occurrences away, so that it is chosen only once."""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.speech import NO_MATCH, Matches
from cell_protocol.messages.base import Array

SYLLABLE = 0.28  # seconds
SIZE_DISCOUNT = 0.75
LONGER = 0.25  # beyond a syllable, length only decides between near equals
WORD_SYLLABLES = 2.5  # more length is no merit, or phrases would win
SAME_CATEGORY = 0.6  # share of two categories' episodes that are in both


def select(judge: Judge, candidates: list[Candidate], most: int) -> list[Candidate]:
    """The best `most` in turn, and any others that a person has given feedback on."""
    waiting, chosen = list(candidates), list[Candidate]()
    while waiting := [
        other for other in waiting if len(other.heard) and (len(chosen) < most or other.item.kept_by_hand)
    ]:
        best = waiting.pop(int(np.argmax([_priority(judge, other) for other in waiting])))
        chosen.append(best)
        waiting = [left for other in waiting if (left := _what_is_left(judge, other, best))]
    return chosen


def _priority(judge: Judge, candidate: Candidate) -> float:
    """A syllable that two names share tells more than either, though less than both: so size and shortness cost."""
    syllables = len(candidate.template) / judge.speech.rate / SYLLABLE
    whole = min(syllables, min(syllables, WORD_SYLLABLES) ** LONGER)
    return float(whole * candidate.category.merit / max(1, len(candidate.category.episodes) - 1) ** SIZE_DISCOUNT)


def _what_is_left(judge: Judge, other: Candidate, best: Candidate) -> Candidate | None:
    rows = best.heard
    shared = best.overlap(rows, other.matches.ends[rows], len(other.template))
    same_sound = rows[2 * shared > min(len(best.template), len(other.template))]
    copies = np.count_nonzero(other.matches.distances[same_sound] <= other.category.radius)
    if 2 * copies > len(other.heard):
        if other.item.kept_by_hand and (best.item.kept_by_hand or not _alike(other, best)):
            return other  # a person's verdict must not pass to what may be another word
        best.item = _heir(best.item, other.item)
        return None
    # What is said along with a name, about the same things, is its company and not a second name.
    explained = rows if _alike(other, best) else same_sound
    if other.item.kept_by_hand or not (other.matches.distances[explained] <= other.category.radius).any():
        return other
    distances: Array = other.matches.distances.copy()
    distances[explained] = NO_MATCH
    return judge.candidate(other.item, other.template, Matches(distances, other.matches.ends))


def _alike(one: Candidate, other: Candidate) -> bool:
    a, b = set(one.category.episodes.tolist()), set(other.category.episodes.tolist())
    return len(a & b) >= SAME_CATEGORY * len(a | b)


def _heir(winner: Item, copy: Item) -> Item:
    """Of two items for one word, the one that people know goes on, so that its id and their feedback last."""
    heir = max(winner, copy, key=lambda item: (item.kept_by_hand, item.accepted, bool(item.history), -item.number))
    heir.sharpened_at, heir.pooled = winner.sharpened_at, winner.pooled
    return heir
