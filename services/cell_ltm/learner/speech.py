"""The stored speech, laid out for searching."""

from typing import NamedTuple

import numpy as np

from cell_distances import warping
from cell_ltm.items import Span
from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import Utterance


class Stretch(NamedTuple):
    """Frames of one of the searchable utterances."""

    row: int
    first: int
    after: int


class Matches(NamedTuple):
    """A template's best match in each utterance."""

    distances: Array
    ends: Array


class SpeechIndex:
    def __init__(self) -> None:
        self.numbers: list[int] = []  # of the stored utterance in each row
        self.row_of: dict[int, int] = {}
        self.speaking: list[Array] = []
        self.phonetic: list[Array] = []  # roots of the posteriors, whose cosine is the Bhattacharyya coefficient
        self.boundaries: list[Array] = []  # between phonemes, in seconds
        self.rate = 0.0
        self._frames = np.zeros((0, 0), np.int8)
        self._edges = [0]

    def __len__(self) -> int:
        return len(self.numbers)

    def add(self, number: int, utterance: Utterance) -> None:
        frames = warping.padded(warping.rounded(utterance.embedding))
        start, end = self._edges[-1], self._edges[-1] + len(frames)
        if end > len(self._frames):
            self._frames = np.resize(self._frames, (end + end // 2, frames.shape[1]))
        self._frames[start:end] = frames
        self._edges.append(end)
        self.row_of[number] = len(self.numbers)
        self.numbers.append(number)
        self.rate = utterance.model.embedding_rate
        self.speaking.append(warping.speaking(utterance))
        middles = (np.arange(len(utterance.embedding)) + 0.5) * utterance.model.frame_rate / self.rate
        posteriors = utterance.posteriors.take(middles.astype(int), axis=0, mode="clip").astype(np.float32)
        self.phonetic.append(warping.rounded(np.sqrt(np.abs(posteriors))).astype(np.int8))
        spoken = utterance.phonemes[utterance.phonemes[:, 0] != 0, 1:]
        self.boundaries.append(np.unique(spoken) / utterance.model.frame_rate)

    def erase(self, stretch: Stretch) -> None:
        self.frames(stretch.row)[stretch.first : stretch.after] = 0

    def frames(self, row: int) -> Array:
        return self._frames[self._edges[row] + warping.PAD : self._edges[row + 1]]

    def cut(self, stretch: Stretch) -> Array:
        return self.frames(stretch.row)[stretch.first : stretch.after].astype(np.float32)

    def stretch(self, span: Span) -> Stretch:
        row = self.row_of[span.utterance]
        length = len(self.speaking[row])
        first = min(round(span.start * self.rate), length - 1)
        return Stretch(row, first, min(max(round(span.end * self.rate), first + 1), length))

    def span(self, stretch: Stretch, distance: float = 0.0) -> Span:
        return Span(self.numbers[stretch.row], stretch.first / self.rate, stretch.after / self.rate, distance)

    def search(self, templates: list[Array], first_row: int = 0) -> list[Matches]:
        if not templates:
            return []
        distances, ends = warping.search(templates, self._frames, np.array(self._edges[first_row:]))
        return [Matches(*pair) for pair in zip(distances, ends, strict=True)]
