"""One round of learning: test the new hypotheses, sharpen what has new evidence, select, and accept."""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner import acceptance, extent, recognition
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.description import describe
from cell_ltm.learner.sights import Sights, Thing
from cell_ltm.learner.speech import Matches, SpeechIndex
from cell_ltm.memory import Memory
from cell_ltm.method import Method
from cell_protocol.messages.hearing import Utterance
from cell_protocol.messages.lexicon import Name, Word
from cell_protocol.messages.seeing import ViewSet
from cell_protocol.settings import LtmSettings

BATCH = 32
SPARE = 40


class Cell(Method):
    def __init__(self, memory: Memory, settings: LtmSettings) -> None:
        super().__init__(memory, settings)
        self.speech, self.sights = SpeechIndex(), Sights(memory, settings.channels)
        self.searched: dict[bytes, Matches] = {}

    def _catch_up(self) -> None:
        known = len(self.speech)
        for moment in self.memory.moments(self.speech.numbers[-1] if known else 0):
            self.speech.add(moment.number, self.memory.utterance(moment.number))
            self.sights.add(moment)
        for span in () if known else self.memory.erased():
            self.speech.erase(self.speech.stretch(span))
        self.sights.measure()

    def consolidate(self, items: list[Item]) -> list[Item]:
        self._catch_up()
        if not self.sights.aspects:
            return []
        speech, judge = self.speech, Judge(self.speech, self.sights)
        most = SPARE + 2 * sum(item.accepted for item in items)
        templates = [
            extent.average(speech, [speech.stretch(span) for span in item.examples])
            if item.template is None
            else item.template.astype(np.float32)
            for item in items
        ]
        pool = judge.candidates(list(zip(items, templates, strict=True)))
        grown = [len(c.heard) > 1.25 * c.item.refined_on for c in pool]
        pool = [c for c, g in zip(pool, grown) if not g] + judge.sharpen([c for c, g in zip(pool, grown) if g])
        hypotheses = self.memory.hypotheses()
        self.memory.discard_hypotheses(list(hypotheses))
        waiting = [(number, speech.stretch(span)) for number, span in hypotheses.items()]
        tried: list[Candidate] = []
        waiting = _uncovered(waiting, pool)
        while waiting:
            stride = -(-len(waiting) // BATCH)
            batch = waiting[::stride]
            del waiting[::stride]
            templates = [speech.cut(stretch) for _, stretch in batch]
            fresh = [
                judge.candidate(Item(number=number, examples=[speech.span(stretch)]), template, matches)
                for (number, stretch), template, matches in zip(batch, templates, speech.search(templates), strict=True)
            ]
            tried += fresh
            waiting = _uncovered(waiting, fresh)
        best = judge.select(pool + [c for c in tried if c.bits > 0], most)
        rough = [c for c in best if not any(c.template is p.template for p in pool)]
        pool = judge.select(pool + judge.sharpen(rough), most)
        pool = [c for c in pool if len(c.category.episodes)]
        self.debug = pool
        if not pool:
            return []
        weights = judge.weights
        for _ in range(10):
            shares = np.array([weights * np.exp2(c.category.likeness) for c in pool])
            sure = acceptance.confidences(pool, weights)
            weights = judge.weights * 2 + (sure[:, None] * shares / shares.sum(axis=1, keepdims=True)).sum(axis=0)
            weights /= weights.sum()
        for c, confidence in zip(pool, acceptance.confidences(pool, weights)):
            c.item.confidence = float(confidence)
            c.item.template = c.template.astype(np.int16)
            describe(c, judge, weights, int((sure > 0.5).sum()))
        items = [c.item for c in pool]
        self.threshold = acceptance.threshold(items)
        for item in items:
            item.accepted = item.confidence >= self.threshold
        return items

    def hear(self, items: list[Item], utterance: Utterance) -> list[Word]:
        return recognition.hear(items, utterance)

    def name(self, items: list[Item], view_sets: list[ViewSet]) -> list[Name]:
        self._catch_up()
        thing = Thing()
        for view_set in view_sets:
            thing.see(view_set)
        return recognition.name(items, self.sights, thing)


def _uncovered(waiting, candidates):
    if not waiting:
        return waiting
    rows, first, after = np.array([stretch for _, stretch in waiting]).T
    covered = np.zeros(len(rows), bool)
    for c in candidates:
        covered |= c.overlap(rows, after, after - first) > 0.7 * np.maximum(after - first, len(c.template))
    return [w for w, gone in zip(waiting, covered) if not gone]
