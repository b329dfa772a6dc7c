"""What things look like, read from the file when they are needed, and an index that finds those like a given one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from cell_distances.visual import object_distance, view_distances
from cell_ltm.learner.outline import Outline
from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Channel, Metric, ViewSet

MOST_ROWS = 45  # views or readings kept of one thing on one channel
READING_REACH = 1.0  # seconds between a reading and an utterance about the same thing
CACHED = 128  # things


@dataclass
class Look:
    """One thing on one channel."""

    metric: Metric
    values: Array
    keys: list[object]

    def gist(self) -> Array:
        return np.asarray(self.values.mean(axis=0, keepdims=True))


@dataclass
class Looks:
    """One thing on all its channels."""

    channels: dict[str, Look] = field(default_factory=dict)
    read: tuple[int, int] = (0, 0)  # how many of the thing's view-sets and utterances

    def see(self, view_set: ViewSet) -> None:
        for channel in view_set.channels:
            one_a_view = len(channel.values) == len(view_set.views) > 1
            self.sense(channel, list(view_set.views) if one_a_view else [view_set.id])

    def sense(self, channel: Channel, keys: list[object]) -> None:
        """Rows whose key it has met are left out. One key may stand for all the rows."""
        keys = keys * len(channel.values) if len(keys) == 1 else keys
        empty = Look(channel.metric, np.zeros((0, channel.values.shape[1]), channel.values.dtype), [])
        look = self.channels.setdefault(channel.name, empty)
        if fresh := [row for row, key in enumerate(keys) if key not in look.keys][: MOST_ROWS - len(look.keys)]:
            look.values = np.concatenate([look.values, channel.values[fresh]])
            look.keys += [keys[row] for row in fresh]

    def rows(self, channel: str) -> int:
        return len(self.channels[channel].keys) if channel in self.channels else 0

    def distance(self, other: "Looks", channel: str) -> float:
        """NaN if either lacks the channel."""
        own, others = self.channels.get(channel), other.channels.get(channel)
        if own is None or others is None:
            return np.nan
        return (
            0.0
            if other is self
            else object_distance(own.values.astype(np.float32, copy=False), others.values, own.metric)
        )


class Gallery:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._cached = lru_cache(CACHED)(lambda thing: Looks())
        self._gists: dict[str, tuple[list[int], Array]] = {}  # for each channel: things, and the mean view of each
        self._indexed = 0

    def looks(self, number: int, earlier: Looks | None = None) -> Looks:
        """As they now stand. `earlier` is brought up to date, if given."""
        looks, thing = earlier or self._cached(number), self.outline.things[number]
        self._read(looks, thing.view_sets[looks.read[0] :], thing.utterances[looks.read[1] :])
        looks.read = len(thing.view_sets), len(thing.utterances)
        return looks

    def _read(self, looks: Looks, view_sets: Iterable[int], utterances: Iterable[int]) -> Looks:
        for view_set in view_sets:
            looks.see(self.outline.memory.view_set(view_set))
        for utterance in utterances:
            for number, channel in self.outline.memory.readings(utterance, READING_REACH):
                looks.sense(channel, [number])
        return looks

    def like(self, looks: Looks, channel: str, count: int) -> list[int]:
        """The stored things whose first sighting is most like this on a channel, the nearest first."""
        self._index()
        if channel not in looks.channels or channel not in self._gists:
            return []
        look, (things, gists) = looks.channels[channel], self._gists[channel]
        distances = view_distances(look.gist(), gists, look.metric)[0]
        return [things[k] for k in np.argsort(distances, kind="stable")[:count].tolist()]

    def _index(self) -> None:
        fresh: dict[str, dict[int, Array]] = {}
        for number, thing in enumerate(self.outline.things[self._indexed :], self._indexed):
            for channel, look in self._read(Looks(), thing.view_sets[:1], thing.utterances[:1]).channels.items():
                fresh.setdefault(channel, {})[number] = look.gist()
        for channel, gists in fresh.items():
            things, earlier = self._gists.get(channel, ([], next(iter(gists.values()))[:0]))
            self._gists[channel] = [*things, *gists], np.concatenate([earlier, *gists.values()])
        self._indexed = len(self.outline.things)
