"""The stored speech, laid out for searching."""

from typing import NamedTuple

import numpy as np

from cell_distances import warping
from cell_ltm.items import Span
from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import Utterance

NO_MATCH = 2.0  # the greatest distance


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
        self.phonemes: list[Array] = []  # those that are not silence: symbol, start and end in seconds
        self.rate = 0.0
        self._frames = np.zeros((0, 0), np.int8)
        self._edges = [0]
        self._matches: dict[bytes, Matches] = {}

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
        rate = utterance.model.frame_rate
        self.phonemes.append(utterance.phonemes[utterance.phonemes[:, 0] != 0] / [1, rate, rate])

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

    def search(self, templates: list[Array]) -> list[Matches]:
        """In all the speech. A template that was searched for before is looked for only in what has come since."""
        keys, nothing = [template.tobytes() for template in templates], Matches(np.zeros(0, "f4"), np.zeros(0, "i4"))
        due: dict[int, dict[bytes, Array]] = {}
        for key, template in zip(keys, templates, strict=True):
            due.setdefault(len(self._matches.setdefault(key, nothing).ends), {})[key] = template
        due.pop(len(self), None)
        for searched, group in due.items():
            found = warping.search(list(group.values()), self._frames, np.array(self._edges[searched:]))
            for key, *fresh in zip(group, *found, strict=True):
                self._matches[key] = Matches(*map(np.concatenate, zip(self._matches[key], fresh, strict=True)))
        return [self._matches[key] for key in keys]

    def keep_matches_of(self, templates: list[Array]) -> None:
        self._matches = {key: self._matches[key] for key in (template.tobytes() for template in templates)}

    def search_in(self, templates: list[Array], rows: Array) -> list[Matches]:
        """In these utterances only."""
        if len(rows) == len(self):
            return self.search(templates)
        pieces = [self._frames[self._edges[row] : self._edges[row + 1]] for row in rows.tolist()]
        shape = len(templates), len(self)
        distances, ends = np.full(shape, NO_MATCH, np.float32), np.zeros(shape, np.int32)
        distances[:, rows], ends[:, rows] = warping.search(
            templates, np.concatenate(pieces), np.cumsum([0, *map(len, pieces)])
        )
        return [Matches(*pair) for pair in zip(distances, ends, strict=True)]
