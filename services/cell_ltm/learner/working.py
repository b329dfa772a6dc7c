"""Working memory: the part of the file that a round of learning looks at, so that no round grows with the file.

While everything fits, it is everything. After that, new speech and sights are reminders. They bring back the episodes
of the words that are heard, and of things that look alike; what has gone longest without a reminder makes room.
"""

import zlib
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from cell_distances.haystack import Haystack
from cell_ltm.items import Item
from cell_ltm.learner.looks import Gallery
from cell_ltm.learner.outline import Outline
from cell_ltm.learner.sights import Sights
from cell_ltm.learner.speech import Speech
from cell_ltm.memory import Memory

UTTERANCES, EPISODES = 1000, 96  # its room
WITHOUT_HURRY = 2  # files of up to this many times as much are held whole, since no speaker is waiting
FROM_AN_EPISODE = 48  # its latest utterances
ENOUGH = 8  # of a word's episodes, to judge it again
LOOK_ALIKES = 3  # on each channel
FOR_CONTRAST = 0.2  # the share kept from all times alike, or an hour with cups would leave nothing that is not a cup


class Turn(NamedTuple):
    """What one round takes in."""

    utterances: list[int]  # the new ones
    left: list[int]  # for the next rounds
    whole: bool  # all of the memory is held
    live: bool


class WorkingMemory:
    def __init__(self, memory: Memory, channels: tuple[str, ...] | None) -> None:
        self.memory, self.outline = memory, Outline(memory)
        self.gallery = Gallery(self.outline)
        self.speech, self.sights = Speech(memory), Sights(self.gallery, channels)

    def take_in(self, fresh: list[int], words: list[Item]) -> Turn:
        """Hold the first of these utterances, as many as fit with what they are reminders of."""
        if self._all_fits():
            self.resume()
            return Turn(fresh, [], whole=True, live=self.outline.live)
        taken, wanted = list[int](), dict[int, None]()
        for episode, utterances in self._visits(fresh):
            more = wanted | dict.fromkeys([episode, *self._reminded_of(episode, utterances, words)])
            if taken and len(self._fitting(more, [*taken, *utterances], 1 - FOR_CONTRAST)) < len(more):
                break
            taken, wanted = [*taken, *utterances], more
        held = self._filled(wanted, taken)
        self.memory.set_fact("working", [self.outline.episodes[episode].utterances[0] for episode in held])
        self._hold(chain(taken, *held.values()))
        return Turn(taken, fresh[len(taken) :], whole=False, live=self.outline.live)

    def resume(self) -> None:
        """Hold what the last round did."""
        self._hold(self.outline.episode_of if self._all_fits() else chain(*self._filled([], []).values()))

    def holds_some(self, item: Item) -> bool:
        return not self.sights.held.isdisjoint(self._episodes_of(item))

    def can_judge(self, item: Item) -> bool:
        episodes = self._episodes_of(item)
        return len(episodes & self.sights.held) >= min(ENOUGH, len(episodes))

    def _episodes_of(self, item: Item) -> set[int]:
        things, thing_of = self.outline.things, self.outline.thing_of
        return {episode for member in item.members for episode in things[thing_of[member]].episodes[-ENOUGH:]}

    def _all_fits(self) -> bool:
        times = 1 if self.outline.live else WITHOUT_HURRY
        return len(self.outline.episode_of) <= times * UTTERANCES and len(self.outline.episodes) <= times * EPISODES

    def _visits(self, fresh: list[int]) -> Iterator[tuple[int, list[int]]]:
        for episode, run in groupby(fresh, self.outline.episode_of.__getitem__):
            while utterances := list(islice(run, FROM_AN_EPISODE)):
                yield episode, utterances

    def _reminded_of(self, episode: int, utterances: list[int], words: list[Item]) -> Iterator[int]:
        """Episodes, the most telling first."""
        things, attended = self.outline.things, self.outline.episodes[episode].things
        alike, named = list[int](), list[Item]()
        for thing in attended:
            looks = self.gallery.looks(thing, self.sights.looks.get(thing))
            for channel in looks.channels:
                others = [other for other in self.gallery.like(looks, channel, LOOK_ALIKES + 1) if other != thing]
                nearest = {things[other].view_sets[0] for other in (thing, *others[:1])}
                named += [word for word in words if word.channel == channel and not nearest.isdisjoint(word.members)]
                alike += others[:LOOK_ALIKES]
        for word in self._heard(utterances, words) + named:
            # The latest, and not the most typical: a choice by looks would make any word's things look alike.
            yield from sorted(self._episodes_of(word), reverse=True)[:ENOUGH]
        yield from (things[thing].episodes[-1] for thing in alike)

    def _heard(self, utterances: list[int], words: list[Item]) -> list[Item]:
        """The most often heard first."""
        if not words:
            return []
        haystack = Haystack([self.speech.sentence(number).frames for number in utterances])
        distances, _ = haystack.search([word.frames for word in words])
        radii = np.array([word.learned_radius or word.speech_radius for word in words])
        counts = (distances <= radii[:, None]).sum(axis=1)
        return [words[k] for k in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]]

    def _filled(self, wanted: Iterable[int], fresh: list[int]) -> dict[int, list[int]]:
        """The wanted episodes, a scattering that seldom changes, what was held before, and the latest."""
        episodes, episode_of = self.outline.episodes, self.outline.episode_of
        scattered = nsmallest(EPISODES, range(len(episodes)), lambda k: zlib.crc32(k.to_bytes(8)))
        before = [episode_of[number] for number in self.memory.fact("working", list[int]) or () if number in episode_of]
        order = chain(
            self._fitting(wanted, fresh, 1 - FOR_CONTRAST),
            self._fitting(scattered, [], FOR_CONTRAST),
            before,
            reversed(range(len(episodes))),
        )
        return self._fitting(order, fresh, 1)

    def _fitting(self, episodes: Iterable[int], fresh: list[int], share: float) -> dict[int, list[int]]:
        """The first of them that fit in a share of the room beside the fresh utterances, each with what it gives."""
        chosen, utterances = dict[int, list[int]](), set(fresh)
        for episode in episodes:
            own = self.outline.episodes[episode].utterances[-FROM_AN_EPISODE:]
            utterances.update(own)
            if len(utterances) > share * UTTERANCES or len(chosen) >= share * EPISODES:
                break
            chosen[episode] = own
        return chosen

    def _hold(self, utterances: Iterable[int]) -> None:
        numbers = sorted(set(utterances))
        self.speech.hold(numbers)
        self.sights.hold(numbers)
