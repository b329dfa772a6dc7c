"""The recurrence filter of the default method: stretches of the newest utterance that an earlier one shares."""

import numpy as np

from cell_distances.warping import UNIT, rounded, shared_stretches, speaking
from cell_protocol.messages.learning import Hypothesis, Pair

LIKE_SOUNDS = 0.9  # the quantile of all cosines above which two frames count as alike, whatever the embedding
SHORTEST, LONGEST = 0.12, 1.2  # seconds
MOST_HYPOTHESES = 3


class Trace:
    """A pair in short-term memory."""

    def __init__(self, pair: Pair) -> None:
        self.pair, utterance = pair, pair.utterance
        frames = rounded(utterance.embedding)
        self.frames = frames * speaking(utterance.model, utterance.phonemes, len(frames))[:, None]

    def recurrences(self, earlier: list["Trace"]) -> list[Hypothesis]:
        utterance = self.pair.utterance
        rate = utterance.model.embedding_rate
        cosines = [self.frames @ trace.frames.T / UNIT for trace in earlier]
        spoken = np.concatenate([table[table != 0] for table in cosines] or [np.zeros(0)])
        if not len(spoken):
            return []
        level = np.quantile(spoken, LIKE_SOUNDS).astype(np.float32)
        found: list[tuple[float, int, int]] = []
        for table in cosines:
            gains, starts = shared_stretches(table - level, float(level) / 2)
            seconds = (np.arange(len(starts)) + 1 - starts) / rate
            usable = np.flatnonzero((gains > 0) & (seconds >= SHORTEST) & (seconds <= LONGEST))
            found += zip((-gains[usable]).tolist(), starts[usable].tolist(), (usable + 1).tolist(), strict=True)
        chosen: list[tuple[int, int]] = []
        for _, first, after in sorted(found):
            if len(chosen) < MOST_HYPOTHESES and all(after <= a or first >= b for a, b in chosen):
                chosen.append((first, after))
        return [Hypothesis(utterance=utterance.id, start=first / rate, end=after / rate) for first, after in chosen]
