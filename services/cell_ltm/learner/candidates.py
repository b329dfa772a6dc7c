"""Candidate words: searched for in all stored speech, judged, and sharpened."""

from dataclasses import dataclass, replace

import numpy as np

from cell_ltm import information
from cell_ltm.items import Item
from cell_ltm.learner import extent
from cell_ltm.learner.category import COMMONEST, RADII, Category, best_category
from cell_ltm.learner.sights import Sights
from cell_ltm.learner.speech import Matches, SpeechIndex
from cell_protocol.messages.base import Array

NO_MATCH = 2.0
PIECE = 0.24
GAIN = 1.1
EXAMPLES = 24
PASSES = 2


@dataclass
class Candidate:
    item: Item
    template: Array
    matches: Matches
    category: Category
    grounding: float

    @property
    def bits(self) -> float:
        return self.category.merit

    @property
    def heard(self) -> Array:
        """The utterances within its radius."""
        return np.flatnonzero(self.matches.distances <= self.category.radius)

    def overlap(self, rows: Array, ends: Array, length: int | Array) -> Array:
        """How many frames its own occurrences share with these stretches."""
        own = self.matches.ends[rows]
        shared = np.minimum(own, ends) - np.maximum(own - len(self.template), ends - length)
        return np.where(self.matches.distances[rows] <= self.category.radius, np.maximum(shared, 0), 0)


class Judge:
    """Weighs templates against the memory as it stands."""

    def __init__(self, speech: SpeechIndex, sights: Sights) -> None:
        self.speech, self.sights = speech, sights
        self.episode_of = np.array(sights.episode_of)
        # A single channel is the simpler account, so the singles share half of the prior between them.
        single = np.array([len(aspect) == 1 for aspect in sights.aspects])
        weights = np.where(single, 1 / single.sum(), 1 / max(1, (~single).sum()))
        self.weights: Array = weights / weights.sum()

    def candidate(self, item: Item, template: Array, matches: Matches) -> Candidate:
        category = best_category(matches.distances, self.episode_of, self.sights.apart, self.weights)
        return Candidate(item, template, matches, category, category.grounding(self.weights))

    def candidates(self, templates: list[tuple[Item, Array]]) -> list[Candidate]:
        found = self.speech.search([template for _, template in templates])
        return [
            self.candidate(item, template, self._fair(item, matches))
            for (item, template), matches in zip(templates, found, strict=True)
        ]

    def _fair(self, item: Item, matches: Matches) -> Matches:
        """A mean of n examples is nearer to each of them than to a new one, by (n − 1) / (n + 1). Undo that."""
        rows, distances = [self.speech.row_of[number] for number in item.pooled], matches.distances.copy()
        distances[rows] *= (len(rows) + 1) / max(1, len(rows) - 1)
        return Matches(distances, matches.ends)

    def best_rows(self, candidate: Candidate) -> list[int]:
        """Its nearest matches in its category, each episode giving one before any gives a second."""
        rows = candidate.heard
        rows = rows[np.isin(self.episode_of[rows], candidate.category.episodes)]
        rows = rows[np.argsort(candidate.matches.distances[rows], kind="stable")]
        episodes = self.episode_of[rows]
        turn = np.tril(episodes[:, None] == episodes, -1).sum(axis=1)
        return [int(row) for row in rows[np.argsort(turn, kind="stable")[:EXAMPLES]]]

    def sharpen(self, candidates: list[Candidate]) -> list[Candidate]:
        """Pool each one's examples, move its ends to where they agree, and search again."""
        candidates = self._cores(candidates)
        for _ in range(PASSES):
            for candidate in candidates:
                rows = self.best_rows(candidate)
                if len(rows) > 1:
                    candidate.template = extent.refined(self.speech, candidate.template, rows)
                    candidate.item.pooled = [self.speech.numbers[row] for row in rows]
            candidates = self.candidates([(candidate.item, candidate.template) for candidate in candidates])
        for candidate in candidates:
            candidate.item.refined_on = len(candidate.heard)
        return candidates

    def _cores(self, candidates: list[Candidate]) -> list[Candidate]:
        """The part of each that says most about its category. A phrase finds only its own repeats; a word finds more."""
        size = round(PIECE * self.speech.rate)
        cores = []
        for candidate in candidates:
            spare = len(candidate.template) - size
            starts = np.linspace(0, spare, 1 + -(-spare // (size // 2))).astype(int) if spare > 1 else []
            pieces = [candidate.template[start : start + size] for start in starts]
            outside = ~np.isin(self.episode_of, candidate.category.episodes)
            choices = self.candidates([(candidate.item, piece) for piece in pieces])
            best = max(choices, key=lambda choice: _information(choice, outside), default=candidate)
            cores.append(best if _information(best, outside) > GAIN * _information(candidate, outside) else candidate)
        return cores

    def select(self, candidates: list[Candidate], most: int) -> list[Candidate]:
        """The best in turn. Each explains its occurrences away, so that a word is chosen only once."""
        waiting, chosen = list(candidates), list[Candidate]()
        while waiting and (len(chosen) < most or any(other.item.kept_by_hand for other in waiting)):
            best = max(waiting, key=lambda other: (len(chosen) >= most and other.item.kept_by_hand, other.bits))
            others, waiting = [other for other in waiting if other is not best], []
            chosen.append(best)
            rows = best.heard
            for other in others:
                shared = best.overlap(rows, other.matches.ends[rows], len(other.template))
                taken = rows[2 * shared > min(len(best.template), len(other.template))]
                lost = np.count_nonzero(other.matches.distances[taken] <= other.category.radius)
                if 2 * lost > len(other.heard) and not (other.item.kept_by_hand and best.item.kept_by_hand):
                    if 2 * lost > len(rows) or other.item.kept_by_hand:
                        best.item = _heir(best.item, other.item)
                    continue
                distances = other.matches.distances.copy()
                distances[taken] = NO_MATCH
                matches = Matches(distances, other.matches.ends)
                waiting.append(
                    self.candidate(other.item, other.template, matches) if lost else replace(other, matches=matches)
                )
        return chosen


def _information(candidate: Candidate, outside: Array) -> float:
    distances = candidate.matches.distances
    radii = information.radii(distances, RADII, COMMONEST)
    return float(information.surface(distances, outside.astype(np.float32), radii, np.zeros(1)).max())


def _heir(winner: Item, copy: Item) -> Item:
    """Of two items for one word, the one that people know goes on, so that its id and their feedback last."""
    heir = max(winner, copy, key=lambda item: (item.kept_by_hand, item.accepted, bool(item.history), -item.number))
    heir.refined_on, heir.pooled = winner.refined_on, winner.pooled
    return heir
