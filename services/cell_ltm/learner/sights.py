"""What was in view: things, the episodes in which they were seen, and how far apart they are on each channel."""

from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from cell_distances.visual import object_distance
from cell_ltm.memory import Memory, Moment
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Array
from cell_protocol.messages.seeing import Channel, Metric, ViewSet

MOST_ROWS = 45  # views or readings kept of one thing on one channel
READING_REACH = 1.0  # seconds between a reading and an utterance about the same thing

FARTHEST = 1.5  # times the usual distance: further is no more different, or a minor channel could outweigh the rest
MINOR = 0.25  # the part that a second channel has in an aspect

Aspect = dict[str, float]
"""What a category is judged on: a channel, perhaps with a little of another, and the weight of each."""


@dataclass
class Look:
    """One thing on one channel."""

    metric: Metric
    values: Array
    keys: list[object]


@dataclass
class Thing:
    view_set: int = 0  # the first that was stored of it
    looks: dict[str, Look] = field(default_factory=dict)
    changed: bool = True

    def see(self, view_set: ViewSet) -> None:
        for channel in view_set.channels:
            one_a_view = len(channel.values) == len(view_set.views) > 1
            self.sense(channel, list(view_set.views) if one_a_view else [view_set.id])

    def sense(self, channel: Channel, keys: list[object]) -> None:
        """Rows whose key it has met are left out. One key may stand for all the rows."""
        keys = keys * len(channel.values) if len(keys) == 1 else keys
        empty = Look(channel.metric, np.zeros((0, channel.values.shape[1]), channel.values.dtype), [])
        look = self.looks.setdefault(channel.name, empty)
        fresh = [row for row, key in enumerate(keys) if key not in look.keys][: MOST_ROWS - len(look.keys)]
        if fresh:
            look.values = np.concatenate([look.values, channel.values[fresh]])
            look.keys += [keys[row] for row in fresh]
            self.changed = True


def _distances(thing: Thing, others: list[Thing], channel: str) -> Array:
    """NaN where either lacks the channel."""
    result = np.full(len(others), np.nan, np.float32)
    if look := thing.looks.get(channel):
        values = look.values.astype(np.float32)
        for k, other in enumerate(others):
            if channel in other.looks:
                result[k] = 0.0 if other is thing else object_distance(values, other.looks[channel].values, look.metric)
    return result


class Sights:
    def __init__(self, memory: Memory, channels: tuple[str, ...] | None) -> None:
        self.memory, self.allowed = memory, channels
        self.things: list[Thing] = []
        self.episodes: list[list[int]] = []  # the things attended to in each
        self.episode_of: list[int] = []  # for each utterance
        self.aspects: list[Aspect] = []
        self.apart = np.zeros((0, 0, 0), np.float32)  # aspects × episodes × episodes
        self.thing_of_view_set: dict[int, int] = {}
        self._thing_of_track: dict[tuple[int, str], int] = {}
        self._episode_of_track: dict[tuple[int, int], int] = {}
        self._latest_episode: dict[str, int] = {}
        self._tables: dict[str, Array] = {}  # things × things, for each channel
        self._scales: dict[str, float] = {}
        self._stale = False

    def add(self, moment: Moment) -> None:
        things = [self._thing(moment.recording, *referent) for referent in moment.referents]
        for number, channel in self.memory.readings(moment, READING_REACH):
            self.things[things[0]].sense(channel, [number])
        episode = self._episode_of_track.get((moment.recording, things[0]), self._latest_episode.get(moment.rig))
        if episode is None or self.episodes[episode][0] != things[0]:
            episode = len(self.episodes)
            self.episodes.append([])
        if fresh := [thing for thing in things if thing not in self.episodes[episode]]:
            self.episodes[episode] += fresh
            self._stale = True
        self._episode_of_track[moment.recording, things[0]] = self._latest_episode[moment.rig] = episode
        self.episode_of.append(episode)

    def _thing(self, recording: int, view_set: int, track: str) -> int:
        """A thing is known again by a view-set that was seen before, or by being followed within a recording."""
        known = self.thing_of_view_set.get(view_set)
        thing = self._thing_of_track.setdefault((recording, track), len(self.things) if known is None else known)
        if thing == len(self.things):
            self.things.append(Thing(view_set))
        if known is None:
            self.thing_of_view_set[view_set] = thing
            self.things[thing].see(self.memory.view_set(view_set))
        return thing

    def measure(self) -> None:
        """Bring the distances up to date with what was added."""
        changed = [k for k, thing in enumerate(self.things) if thing.changed]
        if not changed and not self._stale:
            return
        names = dict.fromkeys(name for thing in self.things for name in thing.looks)
        channels = [name for name in names if self.allowed is None or name in self.allowed]
        if not channels:
            raise CellError(f"ltm.channels names none of the channels that there are: {', '.join(names)}")
        for channel in channels:
            old = self._tables.get(channel, np.zeros((0, 0), np.float32))
            table = self._tables[channel] = np.pad(old, (0, len(self.things) - len(old)), constant_values=np.nan)
            for k in changed:
                others = [j for j, other in enumerate(self.things) if j <= k or not other.changed]
                table[k, others] = table[others, k] = _distances(
                    self.things[k], [self.things[j] for j in others], channel
                )
            self._scales[channel] = float(np.median(table[table > 0])) if (table > 0).any() else 1.0
        for k in changed:
            self.things[k].changed = False
        self._stale = False
        self.aspects = [{channel: 1.0} for channel in channels]
        self.aspects += [{major: 1 - MINOR, minor: MINOR} for major, minor in permutations(channels, 2)]
        self.apart = np.array([self._between_episodes(self.between_things(aspect)) for aspect in self.aspects])

    def between_things(self, weights: dict[str, float]) -> Array:
        return self.combined(weights, self._tables)

    def from_thing(self, thing: Thing) -> dict[str, Array]:
        """How far a new thing is from each known one, on each channel that it has."""
        return {channel: _distances(thing, self.things, channel) for channel in self._tables if channel in thing.looks}

    def combined(self, weights: dict[str, float], tables: dict[str, Array]) -> Array:
        """The weighted mean over channels, in units of each one's usual distance, which also stands for one unknown."""
        total = np.zeros_like(next(iter(tables.values())))
        for channel, weight in weights.items():
            total += weight * np.nan_to_num(np.minimum(tables[channel] / self._scales[channel], FARTHEST), nan=1.0)
        return total

    def _between_episodes(self, things: Array) -> Array:
        """With several things in view, the nearest two count."""
        flat = np.concatenate(self.episodes)
        starts = np.cumsum([0] + [len(episode) for episode in self.episodes[:-1]])
        return np.minimum.reduceat(np.minimum.reduceat(things[flat], starts)[:, flat], starts, axis=1)
