"""The papers' recurrence filter: runs of phonemes that recur within short-term memory, and their central member."""

from typing import NamedTuple

import numpy as np

from cell_distances.likelihood import SAME_WORD, Runs, Segment, distance_matrix
from cell_protocol.messages.learning import Hypothesis, Pair

FEWEST_PHONEMES = 2
FEWEST_SECONDS = 0.25


class Match(NamedTuple):
    first: int  # phonemes of the newest utterance
    last: int
    other: "PaperTrace"
    other_first: int
    other_last: int


class PaperTrace:
    """A pair in short-term memory."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        model = pair.utterance.model
        self.runs = Runs(Segment.of(pair.utterance), model.stay, model.frame_rate)

    def recurrences(self, earlier: list["PaperTrace"]) -> list[Hypothesis]:
        groups: dict[tuple[int, int], list[Match]] = {}
        for trace in earlier:
            for match in self._matches(trace):
                groups.setdefault((match.first, match.last), []).append(match)
        return [self._central(matches) for matches in groups.values()]

    def _matches(self, other: "PaperTrace") -> list[Match]:
        """Matches that do not overlap. A long one within the threshold goes before its parts."""
        distances = self.runs.distances(other.runs)
        a, m, b, n = np.nonzero(distances < SAME_WORD)
        seconds = np.minimum(self._seconds(a, a + m), other._seconds(b, b + n))
        usable = np.flatnonzero((np.minimum(m, n) + 1 >= FEWEST_PHONEMES) & (seconds >= FEWEST_SECONDS))
        merit = (SAME_WORD - distances[a, m, b, n]) * seconds
        matches = []
        while len(usable):
            k = usable[np.argmax(merit[usable])]
            matches.append(Match(int(a[k]), int(a[k] + m[k]), other, int(b[k]), int(b[k] + n[k])))
            usable = usable[(a[usable] > a[k] + m[k]) | (a[usable] + m[usable] < a[k])]
        return matches

    def _seconds(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        utterance = self.pair.utterance
        return np.asarray((utterance.phonemes[last, 2] - utterance.phonemes[first, 1]) / utterance.model.frame_rate)

    def _central(self, matches: list[Match]) -> Hypothesis:
        """The member nearest to the others; of two, the newer."""
        members = [(self, matches[0].first, matches[0].last), *(match[2:] for match in matches)]
        hypotheses, segments = [], []
        for trace, first, last in members:
            utterance = trace.pair.utterance
            start, end = (utterance.phonemes[[first, last], [1, 2]] / utterance.model.frame_rate).tolist()
            hypotheses.append(Hypothesis(utterance=utterance.id, start=start, end=end))
            segments.append(Segment.of(utterance, start, end))
        return hypotheses[int(distance_matrix(segments, self.pair.utterance.model.stay).sum(axis=1).argmin())]
