"""The things and episodes in working memory, and how far apart they are on each channel."""

from itertools import permutations

import numpy as np

from cell_ltm.learner.looks import Gallery, Looks
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Array

FARTHEST = 1.5  # times the usual distance: further is no more different, or a minor channel could outweigh the rest
MINOR = 0.25  # the part that a second channel has in an aspect

Aspect = dict[str, float]
"""What a category is judged on: a channel, perhaps with a little of another, and the weight of each."""


def relative(distances: Array, usual: float) -> Array:
    """In units of the channel's usual distance, which also stands for one that is unknown."""
    return np.asarray(np.nan_to_num(np.minimum(distances / usual, FARTHEST), nan=1.0))


class Sights:
    """Things and episodes are counted here by their places in working memory."""

    def __init__(self, gallery: Gallery, channels: tuple[str, ...] | None) -> None:
        self.gallery, self.outline, self.allowed = gallery, gallery.outline, channels
        self.episodes: list[list[int]] = []  # the things attended to in each
        self.episode_of = np.zeros(0, int)  # for each utterance
        self.view_sets: list[int] = []  # the first of each thing
        self.aspects: list[Aspect] = []
        self.apart = np.zeros((0, 0, 0), np.float32)  # aspects × episodes × episodes
        self.usual: dict[str, float] = {}  # each channel's median distance
        self._relative: dict[str, Array] = {}  # things × things, for each channel
        self.held: set[int] = set()  # the episodes; here and below, by their numbers in the outline
        self.looks: dict[int, Looks] = {}
        self._places: dict[int, int] = {}
        self._measured: dict[str, tuple[dict[tuple[int, int], int], Array]] = {}

    def hold(self, utterances: list[int]) -> None:
        numbers, self.episode_of = np.unique([self.outline.episode_of[n] for n in utterances], return_inverse=True)
        self.held = set(numbers.tolist())
        held = [self.outline.episodes[number].things for number in numbers]
        self.looks = {thing: self.gallery.looks(thing, self.looks.get(thing)) for thing in sorted(set().union(*held))}
        self._places = {thing: place for place, thing in enumerate(self.looks)}
        self.view_sets = [self.outline.things[thing].view_sets[0] for thing in self.looks]
        episodes = [[self._places[thing] for thing in things] for things in held]
        channels = self._channels()
        changed = [channel for channel in channels if self._measure(channel)]
        if changed or episodes != self.episodes:
            self.episodes = episodes
            self.aspects = [{channel: 1.0} for channel in channels]
            self.aspects += [{major: 1 - MINOR, minor: MINOR} for major, minor in permutations(channels, 2)]
            self.apart = self._between_episodes(np.array([self.between_things(aspect) for aspect in self.aspects]))

    def place(self, view_set: int) -> int | None:
        """That of the thing in a view-set, if it is held."""
        return self._places.get(self.outline.thing_of[view_set])

    def between_things(self, weights: dict[str, float]) -> Array:
        return np.asarray(sum(weight * self._relative[channel] for channel, weight in weights.items()))

    def _channels(self) -> list[str]:
        names = dict.fromkeys(name for looks in self.looks.values() for name in looks.channels)
        if channels := [name for name in names if self.allowed is None or name in self.allowed]:
            return channels
        raise CellError(f"ltm.channels names none of the channels that there are: {', '.join(names)}")

    def _measure(self, channel: str) -> bool:
        """Only the things that are new or have new views are measured. False if nothing has changed."""
        states = {(thing, looks.rows(channel)): self._places[thing] for thing, looks in self.looks.items()}
        earlier_states, earlier = self._measured.get(channel, ({}, np.zeros((0, 0), np.float32)))
        if states == earlier_states:
            return False
        were, looks = np.array([earlier_states.get(state, -1) for state in states]), list(self.looks.values())
        table, kept = np.zeros((len(were), len(were)), np.float32), were >= 0
        table[np.ix_(kept, kept)] = earlier[np.ix_(were[kept], were[kept])]
        for j, k in np.argwhere(np.tril(~np.outer(kept, kept))).tolist():
            table[j, k] = table[k, j] = looks[j].distance(looks[k], channel)
        self._measured[channel] = states, table
        self.usual[channel] = float(np.median(table[table > 0])) if (table > 0).any() else 1.0
        self._relative[channel] = relative(table, self.usual[channel])
        return True

    def _between_episodes(self, things: Array) -> Array:
        """With several things in view, the nearest two count."""
        flat = np.concatenate(self.episodes)
        starts = np.cumsum([0] + [len(episode) for episode in self.episodes[:-1]])
        nearest = np.minimum.reduceat(things[:, flat], starts, axis=1)
        return np.ascontiguousarray(np.minimum.reduceat(nearest[:, :, flat], starts, axis=2))
