"""The speech in working memory, and the matches found in it so far."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cell_distances import warping
from cell_distances.haystack import Haystack
from cell_ltm.items import Span
from cell_ltm.memory import Memory
from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import SpeechModel

NO_MATCH = 2.0  # the greatest distance
UNSEARCHED = -1
JUST_READ = 1000  # utterances; new ones are listened to for reminders before they are held


class Stretch(NamedTuple):
    """Frames of one of the utterances that are held."""

    row: int
    first: int
    after: int


class Matches(NamedTuple):
    """A template's best match in each utterance."""

    distances: Array
    ends: Array


def shared_frames(ends: Array, length: int | Array, other_ends: Array, other_length: int | Array) -> Array:
    """Of stretches in one utterance; negative if they are apart."""
    return np.asarray(np.minimum(ends, other_ends) - np.maximum(ends - length, other_ends - other_length))


def same_sound(shared: Array, length: int | Array, other_length: int | Array) -> Array:
    """Whether stretches that share so many frames are one sound: over half of the shorter lies in the other."""
    return np.asarray(2 * shared > np.minimum(length, other_length))


class Sentence(NamedTuple):
    """A stored utterance, as the learner needs it."""

    frames: Array
    speaking: Array
    phonemes: Array  # those that are not silence: symbol, start and end in seconds


class Speech:
    """Utterances are counted here by their rows in working memory."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.numbers: list[int] = []  # of the stored utterance in each row
        self.row_of: dict[int, int] = {}
        self.sentences: list[Sentence] = []
        self._erased: dict[int, list[Span]] = defaultdict(list)
        for span in memory.erased():
            self._erased[span.utterance].append(span)
        self._read = lru_cache(JUST_READ)(self._sentence)
        self._matches: dict[bytes, Matches] = {}
        self._whole: Haystack | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _model(self) -> SpeechModel:
        return self.memory.speech_model()

    @property
    def rate(self) -> float:
        return self._model.embedding_rate

    def hold(self, numbers: list[int]) -> None:
        if numbers == self.numbers:
            return
        were = np.array([self.row_of.get(number, -1) for number in numbers])
        self.sentences = [self.sentence(number) for number in numbers]
        self.numbers, self.row_of, self._whole = numbers, {number: row for row, number in enumerate(numbers)}, None
        for key, (distances, ends) in self._matches.items():
            self._matches[key] = Matches(distances[were], np.where(were < 0, UNSEARCHED, ends[were]))

    def sentence(self, number: int) -> Sentence:
        """Of any stored utterance."""
        return self.sentences[self.row_of[number]] if number in self.row_of else self._read(number)

    def _sentence(self, number: int) -> Sentence:
        frames = warping.rounded(self.memory.heard(number, "embedding")).astype(np.int8, "F")
        for span in self._erased.get(number, ()):
            frames[slice(*self.bounds(span, len(frames)))] = 0
        path, rate = self.memory.heard(number, "phonemes"), self._model.frame_rate
        return Sentence(
            frames, warping.speaking(self._model, path, len(frames)), path[path[:, 0] != 0] / [1, rate, rate]
        )

    def bounds(self, span: Span, length: int) -> tuple[int, int]:
        first = min(round(span.start * self.rate), length - 1)
        return first, min(max(round(span.end * self.rate), first + 1), length)

    def stretch(self, span: Span) -> Stretch:
        row = self.row_of[span.utterance]
        return Stretch(row, *self.bounds(span, len(self.sentences[row].frames)))

    def span(self, stretch: Stretch, distance: float = 0.0) -> Span:
        return Span(self.numbers[stretch.row], stretch.first / self.rate, stretch.after / self.rate, distance)

    def cut(self, span: Span) -> Array:
        frames = self.sentence(span.utterance).frames
        return frames[slice(*self.bounds(span, len(frames)))].astype(np.float32, "C")

    def haystack(self, rows: Array) -> Haystack:
        if len(rows) < len(self):
            return Haystack([self.sentences[row].frames for row in rows.tolist()])
        self._whole = self._whole or Haystack([sentence.frames for sentence in self.sentences])
        return self._whole

    def search(self, templates: Sequence[Array]) -> list[Matches]:
        """In all that is held. A template that was searched for before is looked for only in what has come since."""
        keys = [template.tobytes() for template in templates]
        due: dict[bytes, dict[bytes, Array]] = defaultdict(dict)  # by the rows that they lack
        for key, template in zip(keys, templates, strict=True):
            if key not in self._matches:
                self._matches[key] = Matches(np.zeros(len(self), "f4"), np.full(len(self), UNSEARCHED, "i4"))
            due[(self._matches[key].ends == UNSEARCHED).tobytes()][key] = template
        for lacking, group in due.items():
            if len(rows := np.flatnonzero(np.frombuffer(lacking, bool))):
                for key, distances, ends in zip(group, *self.haystack(rows).search(list(group.values())), strict=True):
                    self._matches[key].distances[rows], self._matches[key].ends[rows] = distances, ends
        return [self._matches[key] for key in keys]

    def keep_matches_of(self, templates: Sequence[Array]) -> None:
        self._matches = {key: self._matches[key] for key in (template.tobytes() for template in templates)}
