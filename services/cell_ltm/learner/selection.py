"""Greedy selection. Each word explains its occurrences away, so that it is chosen only once."""

from collections.abc import Iterator

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.speech import same_sound

SYLLABLE = 0.28  # seconds
SIZE_DISCOUNT = 0.75
LONGER = 0.25  # beyond a syllable, length only decides between near equals
WORD_SYLLABLES = 2.5  # more length is no merit, or phrases would win
SAME_CATEGORY = 0.6  # share of two categories' episodes that are in both


def select(judge: Judge, candidates: list[Candidate], most: int) -> list[Candidate]:
    """The best `most` in turn, and any others that a person has given feedback on."""
    waiting, chosen = {other: _priority(judge, other) for other in candidates if len(other.heard)}, list[Candidate]()
    while waiting:
        best = max(waiting, key=waiting.__getitem__)
        del waiting[best]
        chosen.append(best)
        waiting = {
            left: waiting[left] if left in waiting else _priority(judge, left)
            for left in _what_is_left(judge, list(waiting), best)
            if len(left.heard) and (len(chosen) < most or left.item.kept_by_hand)
        }
    return chosen


def _priority(judge: Judge, candidate: Candidate) -> float:
    """A syllable that two names share tells more than either, though less than both: so size and shortness cost."""
    syllables = len(candidate.template) / judge.speech.rate / SYLLABLE
    whole = min(syllables, min(syllables, WORD_SYLLABLES) ** LONGER)
    return float(whole * candidate.category.merit / max(1, len(candidate.category.episodes) - 1) ** SIZE_DISCOUNT)


def _what_is_left(judge: Judge, others: list[Candidate], best: Candidate) -> Iterator[Candidate]:
    rows, shape = best.heard, (len(others), len(best.heard))
    lengths = np.array([len(other.template) for other in others], int)[:, None]
    shared = best.overlap(rows, np.reshape([other.matches.ends[rows] for other in others], shape), lengths)
    same = same_sound(shared, len(best.template), lengths)
    heard = np.reshape([other.within[rows] for other in others], shape).astype(bool)
    for k, (other, copies, together) in enumerate(
        zip(others, (heard & same).sum(axis=1).tolist(), heard.sum(axis=1).tolist(), strict=True)
    ):
        alike = together > 0 and _alike(other, best)
        if other.item.lasting and judge.rests(best):  # too little of it is held to overrule a word
            yield other
        elif 2 * copies > len(other.heard):
            if other.item.kept_by_hand and (best.item.kept_by_hand or not alike):
                yield other  # a person's verdict must not pass to what may be another word
            elif not (judge.rests(other) and best.item.lasting):
                best.item = _heir(best.item, other.item)
        elif other.item.kept_by_hand or not (alike or copies):
            yield other
        else:  # what is said along with a name, about the same things, is its company and not a second name
            yield judge.without(other, rows if alike else rows[same[k]])


def _alike(one: Candidate, other: Candidate) -> bool:
    return len(one.episodes & other.episodes) >= SAME_CATEGORY * len(one.episodes | other.episodes)


def _heir(winner: Item, copy: Item) -> Item:
    """Of two items for one word, the one that people know goes on, so that its id and their feedback last."""
    heir = max(winner, copy, key=lambda item: (item.kept_by_hand, item.accepted, bool(item.history), -item.number))
    heir.sharpened_at, heir.pooled = winner.sharpened_at, winner.pooled
    return heir
