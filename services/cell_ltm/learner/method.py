"""One round of learning: try the new hypotheses, sharpen what has new evidence, select, and accept."""

import numpy as np

from cell_distances import warping
from cell_ltm import information
from cell_ltm.items import Item
from cell_ltm.learner import acceptance, extent, recognition, sharpening
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.category import best_category
from cell_ltm.learner.description import describe
from cell_ltm.learner.meaning import bind
from cell_ltm.learner.screening import promising
from cell_ltm.learner.selection import select
from cell_ltm.learner.sights import Sights, Thing
from cell_ltm.learner.speech import SpeechIndex
from cell_ltm.memory import Memory
from cell_ltm.method import Method
from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import Utterance
from cell_protocol.messages.lexicon import Name, Word
from cell_protocol.messages.seeing import ViewSet
from cell_protocol.settings import LtmSettings

ROUGH = 24  # new candidates sharpened in a round
SPARE = 32  # candidates carried from round to round, beyond twice the accepted words
ALSO_LISTED = 12


class Cell(Method):
    def __init__(self, memory: Memory, settings: LtmSettings) -> None:
        super().__init__(memory, settings)
        self.speech, self.sights = SpeechIndex(), Sights(memory, settings.channels)

    def due(self, fresh: int, total: int, live: bool) -> bool:
        return fresh > total // 2000 if live else super().due(fresh, total, live)

    def warm_up(self, items: list[Item]) -> None:
        self._catch_up()
        self.speech.search([self._template(item) for item in items])
        frames, one = np.ones((4, 2), np.float32), np.ones(1)  # Numba compiles each kernel at its first call
        warping.align(frames, frames)
        (distances,), _ = warping.search([frames], frames, np.array([0, 4]))
        best_category(distances, np.zeros(1, int), np.zeros((1, 1, 1), np.float32), one)
        information.surface(distances, distances, one, one)

    def consolidate(self, items: list[Item]) -> list[Item]:
        self._catch_up()
        if not len(self.speech):
            return []
        judge, most = Judge(self.speech, self.sights), SPARE + 2 * sum(item.accepted for item in items)
        known = judge.candidates([(item, self._template(item)) for item in items])
        hypotheses = self.memory.hypotheses()
        self.memory.discard_hypotheses(list(hypotheses))  # each is tried once; a real word will recur again
        grown = [candidate for candidate in known if sharpening.due(judge, candidate)]
        settled = [candidate for candidate in known if not sharpening.due(judge, candidate)]
        rough = select(judge, promising(judge, hypotheses, known, most), ROUGH)
        pool = select(judge, settled + sharpening.sharpen(judge, grown + rough), most)
        self.speech.keep_matches_of([candidate.template for candidate in pool])
        return self._accept(judge, pool)

    def _accept(self, judge: Judge, pool: list[Candidate]) -> list[Item]:
        confidences, weights = acceptance.weigh(judge, pool)
        for candidate, confidence in zip(pool, confidences.tolist(), strict=True):
            candidate.item.confidence = round(confidence, 4)
        self.threshold = acceptance.threshold([candidate.item for candidate in pool])
        words = int((confidences >= self.threshold).sum())
        order = np.lexsort((-np.array([candidate.category.merit for candidate in pool]), confidences < self.threshold))
        pool = [pool[k] for k in order]
        for place, candidate in enumerate(pool):
            item = candidate.item
            item.template, item.accepted = candidate.template.astype(np.int16), place < words
            item.listed = place < words + ALSO_LISTED or item.kept_by_hand
        listed = [candidate for candidate in pool if candidate.item.listed]
        bind(listed, self.sights, weights)
        for candidate in listed:
            describe(candidate, judge, words)
        return [candidate.item for candidate in pool]

    def _template(self, item: Item) -> Array:
        if item.template is None:
            return extent.average(self.speech, [self.speech.stretch(span) for span in item.examples])
        return item.template.astype(np.float32)

    def _catch_up(self) -> None:
        known = len(self.speech)
        for moment in self.memory.moments(self.speech.numbers[-1] if known else 0):
            self.speech.add(moment.number, self.memory.utterance(moment.number))
            self.sights.add(moment)
        for span in () if known else self.memory.erased():
            self.speech.erase(self.speech.stretch(span))
        self.sights.measure()

    def hear(self, items: list[Item], utterance: Utterance) -> list[Word]:
        return recognition.hear(items, utterance)

    def name(self, items: list[Item], view_sets: list[ViewSet]) -> list[Name]:
        self._catch_up()
        thing = Thing()
        for view_set in view_sets:
            thing.see(view_set)
        return recognition.name(items, self.sights, thing)
