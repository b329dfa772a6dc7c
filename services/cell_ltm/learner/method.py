"""One round of learning: test the new hypotheses, sharpen what has new evidence, select, and accept."""

import numpy as np

from cell_distances import warping
from cell_ltm import information
from cell_ltm.items import Item, Span
from cell_ltm.learner import acceptance, extent
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.sights import Sights, Thing
from cell_ltm.learner.speech import Matches, SpeechIndex, Stretch
from cell_ltm.memory import Memory
from cell_ltm.method import Method
from cell_protocol.messages.hearing import Utterance
from cell_protocol.messages.lexicon import Name, Surface, Word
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
        pool = [judge.candidate(*found) for found in zip(items, templates, speech.search(templates), strict=True)]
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
            self._describe(c, judge, weights)
        items = [c.item for c in pool]
        self.threshold = acceptance.threshold(items)
        for item in items:
            item.accepted = item.confidence >= self.threshold
        return items

    def _describe(self, c: Candidate, judge: Judge, weights) -> None:
        item, speech, sights = c.item, self.speech, self.sights
        item.template, item.mi, item.speech_radius = c.template.astype(np.int16), c.category.mi, c.category.radius
        item.examples = [speech.span(s, float(c.matches.distances[s.row])) for s in judge.examples(c)]
        item.occurrences = [
            speech.span(
                Stretch(row, max(0, int(c.matches.ends[row]) - len(c.template)), int(c.matches.ends[row])),
                float(c.matches.distances[row]),
            )
            for row in c.heard.tolist()
        ]
        aspect = sights.aspects[int(np.argmax(np.log2(weights) + c.category.likeness))]
        item.channels = list(aspect)
        things = list(dict.fromkeys(sights.episodes[e][0] for e in c.category.episodes))
        item.members = [sights.things[t].view_set for t in things]
        item.visual_radius = 1.0

    def hear(self, items: list[Item], utterance: Utterance) -> list[Word]:
        frames, rate, words = warping.rounded(utterance.embedding), utterance.model.embedding_rate, []
        for item in items:
            distance, path = warping.align(item.template.astype(np.float32), frames)
            if distance <= item.speech_radius:
                words.append(
                    Word(
                        entry=item.id,
                        start=utterance.start + path[0] / rate,
                        end=utterance.start + (path[-1] + 1) / rate,
                        score=1 - distance,
                    )
                )
        return words

    def name(self, items: list[Item], view_sets: list[ViewSet]) -> list[Name]:
        self._catch_up()
        thing = Thing()
        for view_set in view_sets:
            thing.see(view_set)
        rows, names = self.sights.from_thing(thing), []
        for item in items:
            distances = rows[tuple(item.channels)]
            votes = 1 / (distances + 1e-3) ** 8
            score = votes[[self.sights.thing_of_view_set[m] for m in item.members]].sum() / votes.sum()
            if score > 0.25:
                names.append(Name(entry=item.id, score=float(score)))
        return names


def _uncovered(waiting, candidates):
    if not waiting:
        return waiting
    rows, first, after = np.array([stretch for _, stretch in waiting]).T
    covered = np.zeros(len(rows), bool)
    for c in candidates:
        covered |= c.overlap(rows, after, after - first) > 0.7 * np.maximum(after - first, len(c.template))
    return [w for w, gone in zip(waiting, covered) if not gone]
