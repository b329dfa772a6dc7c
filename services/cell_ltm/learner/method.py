"""A round of learning: try the new hypotheses, sharpen what has new evidence, select, and accept."""

import math
from copy import copy
from typing import NamedTuple, get_args

import numpy as np

from cell_distances import warping
from cell_distances.haystack import Haystack
from cell_distances.visual import object_distance
from cell_ltm import information
from cell_ltm.items import Item, Span
from cell_ltm.learner import acceptance, extent, recognition, sharpening
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.category import best_category
from cell_ltm.learner.description import describe, has_news
from cell_ltm.learner.looks import Looks
from cell_ltm.learner.meaning import bind
from cell_ltm.learner.screening import promising
from cell_ltm.learner.selection import select
from cell_ltm.learner.working import Turn, WorkingMemory
from cell_ltm.memory import Memory
from cell_ltm.method import Method
from cell_protocol.messages.hearing import Utterance
from cell_protocol.messages.lexicon import Name, Word
from cell_protocol.messages.seeing import Metric, ViewSet
from cell_protocol.settings import LtmSettings

SPARE = 32  # candidates carried from round to round, beyond twice the accepted words
ALSO_LISTED = 12
LONGEST_WAIT = 1000  # utterances of files between two rounds


class Effort(NamedTuple):
    """How much a round does."""

    sample: int  # utterances that each hypothesis is tried on
    searched: int  # hypotheses then searched for in all of working memory
    rough: int  # of those, sharpened
    again: int | None  # earlier candidates sharpened again; the others wait their turn

    @classmethod
    def of(cls, turn: Turn, most: int) -> "Effort":
        """A few large rounds may be thorough. When there are many, each costs in proportion to what it takes in."""
        if turn.whole and not turn.live:
            return cls(sample=500, searched=3 * most, rough=24, again=None)
        share = 2 + len(turn.utterances) // 24
        return cls(sample=250, searched=3 * share, rough=share, again=share)


class Cell(Method):
    def __init__(self, memory: Memory, settings: LtmSettings) -> None:
        super().__init__(memory, settings)
        self.working = WorkingMemory(memory, settings.channels)

    def due(self, fresh: int, total: int, live: bool) -> bool:
        return live or fresh >= LONGEST_WAIT or super().due(fresh, total, live)

    def warm_up(self, items: list[Item]) -> None:
        if self._catch_up(items):
            self.working.resume()
            self.working.speech.search([item.frames for item in items if self.working.holds_some(item)])
        frames, one = np.ones((4, 2), np.float32), np.ones(1)  # Numba compiles each kernel at its first call
        warping.align(frames, frames)
        for metric in get_args(Metric):
            object_distance(frames, frames, metric)
        (distances,), _ = Haystack([frames]).search([frames])
        best_category(distances, np.zeros(1, int), np.zeros((1, 1, 1), np.float32), one)
        information.surface(distances, distances, one, one)

    def consolidate(self, items: list[Item], since: int) -> list[Item]:
        if not self._catch_up(items):
            return []
        fresh = self.working.outline.utterances_after(since)
        while True:
            turn = self.working.take_in(fresh, [item for item in items if item.lasting])
            items, fresh = self._round(items, turn), turn.left
            if not fresh:
                return items

    def _round(self, items: list[Item], turn: Turn) -> list[Item]:
        """A word rests, unchanged, while too few of its episodes are held. If some are, it still explains its sound."""
        working = self.working
        resting = {item.number: item for item in items if item.lasting and not working.can_judge(item)}
        present = [item for item in items if item.number not in resting]
        present += [copy(item) for item in resting.values() if working.holds_some(item)]
        judge = Judge(working, resting, [item for item in present if item.settled])
        most = SPARE + 2 * sum(item.accepted for item in present)
        known = judge.candidates([(item, item.frames) for item in present])
        effort = Effort.of(turn, most)
        due = [each for each in known if not judge.rests(each) and sharpening.due(judge, each)][: effort.again]
        tried = promising(judge, self._hypotheses(turn), known, effort.sample, effort.searched)
        rough = select(judge, tried, effort.rough)
        unchanged = [candidate for candidate in known if candidate not in due]
        pool = select(judge, unchanged + sharpening.sharpen(judge, due + rough), most)
        working.speech.keep_matches_of([candidate.template for candidate in pool])
        return self._accept(judge, pool, resting, turn)

    def _hypotheses(self, turn: Turn) -> dict[int, Span]:
        """Each is tried once; a real word will recur again."""
        until = turn.left[0] if turn.left else math.inf
        hypotheses = {number: span for number, span in self.memory.hypotheses().items() if span.utterance < until}
        self.memory.discard_hypotheses(list(hypotheses))
        return {number: span for number, span in hypotheses.items() if span.utterance in self.working.speech.row_of}

    def _accept(self, judge: Judge, pool: list[Candidate], resting: dict[int, Item], turn: Turn) -> list[Item]:
        confidences, weights = acceptance.weigh(judge, pool, turn.whole)
        for candidate, confidence in zip(pool, confidences.tolist(), strict=True):
            item = candidate.item
            item.template, item.merit = candidate.template.astype(np.int16), candidate.category.merit
            item.confidence = round(confidence, 4)
        judged = {candidate.item.number: candidate for candidate in pool if not judge.rests(candidate)}
        items = [*(candidate.item for candidate in judged.values()), *resting.values()]
        self.threshold = acceptance.threshold(items)
        for candidate in judged.values():
            candidate.item.accepted = acceptance.accepts(candidate.item, self.threshold, turn.live)
        items.sort(key=lambda item: (not item.accepted, -item.merit))
        words = sum(item.accepted for item in items)
        for place, item in enumerate(items):
            item.listed = place < words + (0 if turn.left else ALSO_LISTED) or item.kept_by_hand
        listed = [judged[item.number] for item in items if item.listed and item.number in judged]
        bind(listed, judge.sights, weights)
        for candidate in listed:
            if turn.whole or has_news(candidate, judge):
                describe(candidate, judge, words)
        return items

    def _catch_up(self, items: list[Item]) -> bool:
        """False if nothing is stored."""
        self.working.outline.catch_up()
        for item in items:
            if item.template is None:
                item.template = extent.average(self.working.speech, item.examples).astype(np.int16)
        return bool(self.working.outline.episodes)

    def hear(self, items: list[Item], utterance: Utterance) -> list[Word]:
        return recognition.hear(items, utterance)

    def name(self, items: list[Item], view_sets: list[ViewSet]) -> list[Name]:
        self.working.outline.catch_up()
        if old := [item for item in items if not item.usual]:  # as CELL 0.1 stored them
            self.working.resume()
            for item in old:
                item.usual = dict(self.working.sights.usual)
        looks = Looks()
        for view_set in view_sets:
            looks.see(view_set)
        return recognition.name(items, self.working.gallery, looks)
