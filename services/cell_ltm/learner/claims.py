"""Settled words keep what is theirs. Or "ball" and "bottle" would each grow over the other, until they were one."""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.speech import Matches, same_sound, shared_frames
from cell_ltm.learner.working import WorkingMemory
from cell_protocol.messages.base import Array


class Claims:
    """A word claims the stretches in which it was said of its own things."""

    def __init__(self, working: WorkingMemory, words: list[Item]) -> None:
        sights, shape = working.sights, (len(words), len(working.speech))
        self._row_of = {word.number: row for row, word in enumerate(words)}
        self._lengths = np.array([len(word.frames) for word in words], int)[:, None]
        self._ends, self._own, self._claimed = np.zeros(shape, int), np.zeros(shape, bool), np.zeros(shape, bool)
        for row, (distances, ends) in enumerate(working.speech.search([word.frames for word in words])):
            members = set(map(sights.place, words[row].members))
            self._own[row] = np.array([not members.isdisjoint(things) for things in sights.episodes])[sights.episode_of]
            self._ends[row], self._claimed[row] = ends, self._own[row] & (distances <= words[row].learned_radius)

    def trespasses(self, item: Item, length: int, matches: Matches, within: Array) -> Array:
        """Where its match is claimed by a word that its radius reaches. One not yet settled may challenge any."""
        if item.number not in self._row_of:
            return np.zeros(len(within), bool)
        shared = shared_frames(self._ends, self._lengths, matches.ends, length)
        claimed = self._claimed & same_sound(shared, self._lengths, length) & ~self._own[self._row_of[item.number]]
        return np.asarray(claimed[(claimed & within).any(axis=1)].any(axis=0))
