"""The papers' two models: CELL, which ranks hypotheses by mutual information, and RECUR, by recurrence alone."""

from abc import abstractmethod
from functools import cache, lru_cache

import numpy as np

from cell_distances.likelihood import SAME_WORD, Runs, Segment, distance_matrix
from cell_distances.view_sets import between
from cell_ltm import information
from cell_ltm.items import Item, Span
from cell_ltm.memory import Memory
from cell_ltm.method import Method
from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import Utterance
from cell_protocol.messages.lexicon import Name, Word
from cell_protocol.messages.seeing import ViewSet
from cell_protocol.settings import LtmSettings

CAPACITY = 3000  # hypotheses that garbage collection leaves
BATCH = 1000  # new ones that may arrive before it runs
LISTED, ACCEPTED = 100, 15
RADII = 24


class PaperModel(Method):
    """Greedy selection and garbage collection, which the two models share."""

    def __init__(self, memory: Memory, settings: LtmSettings) -> None:
        super().__init__(memory, settings)
        self.threshold = settings.threshold
        self.segment = lru_cache(2 * CAPACITY)(self._segment)

    def due(self, fresh: int, total: int, live: bool) -> bool:
        return fresh >= BATCH or super().due(fresh, total, live)

    def _segment(self, span: Span) -> Segment:
        return Segment.of(self.memory.utterance(span.utterance), span.start, span.end)

    @abstractmethod
    def evaluate(self, hypotheses: dict[int, Span], acoustic: Array) -> tuple[list[Item], Array, Array]:
        """Each hypothesis as an item; its score; and, in a matrix, which others it matches."""

    def consolidate(self, items: list[Item], since: int) -> list[Item]:
        hypotheses = self.memory.hypotheses()
        if len(hypotheses) < 2:
            return []
        spans = list(hypotheses.values())
        stay = self.memory.utterance(spans[0].utterance).model.stay
        acoustic = distance_matrix([self.segment(span) for span in spans], stay)
        candidates, scores, matches = self.evaluate(hypotheses, acoustic)
        before = {item.number: item for item in items}
        by_hand = np.array([number in before and before[number].kept_by_hand for number in hypotheses])
        order = np.lexsort((-scores, ~by_hand))
        self.memory.discard_hypotheses([candidates[k].number for k in order[CAPACITY:]])
        chosen: list[tuple[float, Item]] = []
        removed = np.zeros(len(spans), bool)
        for k in order:
            if by_hand[k] or (not removed[k] and scores[k] > 0 and len(chosen) < LISTED):
                item, alike = candidates[k], np.flatnonzero(matches[k])
                alike = alike[np.argsort(acoustic[k, alike], kind="stable")]
                item.occurrences = [spans[j]._replace(distance=float(acoustic[k, j])) for j in alike]
                item.examples += [span for span in item.occurrences[:8] if span[:3] != spans[k][:3]]
                if old := before.get(item.number):
                    item.history, item.label, item.verdict = old.history, old.label, old.verdict
                chosen.append((float(scores[k]), item))
                removed |= matches[k]
        chosen.sort(key=lambda pair: -pair[0])
        for place, (score, item) in enumerate(chosen):
            item.accepted = place < ACCEPTED if self.threshold is None else score >= self.threshold
        return [item for _, item in chosen]

    def hear(self, items: list[Item], utterance: Utterance) -> list[Word]:
        model, words = utterance.model, []
        if not utterance.phonemes[:, 0].any():
            return []
        runs = Runs(Segment.of(utterance), model.stay, model.frame_rate)
        for item in items:
            prototype = Runs(self.segment(item.examples[0]), model.stay, model.frame_rate)
            whole = prototype.distances(runs)[0, prototype.lengths[0] - 1]
            first, more = divmod(int(np.nan_to_num(whole, nan=np.inf).argmin()), whole.shape[1])
            if whole[first, more] <= item.speech_radius:
                frames = utterance.phonemes[[first, first + more], [1, 2]]
                start, end = (utterance.start + frames / model.frame_rate).round(3).tolist()
                words.append(Word(entry=item.id, start=start, end=end, score=_score(whole[first, more])))
        return words


def _score(distance: float) -> float:
    return round(float(np.exp(-max(distance, 0.0))), 4)


class Paper(PaperModel):
    def __init__(self, memory: Memory, settings: LtmSettings) -> None:
        super().__init__(memory, settings)
        self.view_set = lru_cache(2 * CAPACITY)(memory.view_set)
        self.visual_distance = lru_cache(2**18)(lambda a, b: between(self.view_set(a), self.view_set(b)))

    def evaluate(self, hypotheses: dict[int, Span], acoustic: Array) -> tuple[list[Item], Array, Array]:
        seen_with = cache(lambda utterance: self.memory.moment(utterance).referents[0].view_set)
        view_sets, which = np.unique([seen_with(span.utterance) for span in hypotheses.values()], return_inverse=True)
        numbers = view_sets.tolist()
        table = np.array([[self.visual_distance(min(a, b), max(a, b)) for b in numbers] for a in numbers], np.float32)
        items, matches = [], np.zeros(acoustic.shape, bool)
        for k, (number, span) in enumerate(hypotheses.items()):
            visual = table[which[k], which]
            others = np.delete(acoustic[k], k), np.delete(visual, k)
            speech_radii = information.radii(others[0][others[0] <= SAME_WORD], RADII, 1.0)
            visual_radii = information.radii(others[1], RADII)
            mi = information.surface(*others, speech_radii, visual_radii)
            i, j = np.unravel_index(mi.argmax(), mi.shape)
            matches[k] = (acoustic[k] <= speech_radii[i]) & (visual <= visual_radii[j])
            items.append(
                Item(
                    number=number,
                    examples=[span],
                    speech_radius=float(speech_radii[i]),
                    members=[numbers[which[k]]],
                    visual_radius=float(visual_radii[j]),
                    channel=self.view_set(numbers[which[k]]).channels[0].name,
                    mi=float(mi[i, j]),
                    surface=information.as_surface(speech_radii, visual_radii, mi),
                )
            )
        return items, np.array([item.mi for item in items]), matches

    def name(self, items: list[Item], view_sets: list[ViewSet]) -> list[Name]:
        distances = [min(between(self.view_set(item.members[0]), seen) for seen in view_sets) for item in items]
        return [
            Name(entry=item.id, score=_score(distance))
            for item, distance in zip(items, distances, strict=True)
            if distance <= item.visual_radius
        ]


class Recur(PaperModel):
    def evaluate(self, hypotheses: dict[int, Span], acoustic: Array) -> tuple[list[Item], Array, Array]:
        matches = acoustic <= SAME_WORD
        items = [Item(number=number, examples=[span], speech_radius=SAME_WORD) for number, span in hypotheses.items()]
        return items, matches.sum(axis=1) - 1, matches

    def name(self, items: list[Item], view_sets: list[ViewSet]) -> list[Name]:
        return []
