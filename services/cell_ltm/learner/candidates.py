"""Candidate words, and the judge that weighs them against working memory as it stands."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.category import Category, best_category
from cell_ltm.learner.claims import Claims
from cell_ltm.learner.speech import NO_MATCH, Matches, shared_frames
from cell_ltm.learner.working import WorkingMemory
from cell_protocol.messages.base import Array

EXAMPLES = 24
FIRST_CHANNEL = 3


@dataclass(eq=False)
class Candidate:
    item: Item
    template: Array
    matches: Matches
    category: Category

    @cached_property
    def within(self) -> Array:
        """For each utterance, whether it has a match within the radius."""
        return np.asarray((self.matches.distances <= self.category.radius) & (len(self.category.episodes) > 0))

    @cached_property
    def heard(self) -> Array:
        return np.flatnonzero(self.within)

    @cached_property
    def episodes(self) -> set[int]:
        return set(self.category.episodes.tolist())

    def overlap(self, rows: Array, ends: Array, length: int | Array) -> Array:
        """How many frames its own occurrences share with these stretches."""
        shared = shared_frames(self.matches.ends[rows], len(self.template), ends, length)
        return np.where(self.matches.distances[rows] <= self.category.radius, np.maximum(shared, 0), 0)


class Judge:
    def __init__(self, working: WorkingMemory, resting: Container[int], settled: list[Item]) -> None:
        self._resting = resting
        self.speech, self.sights, self.stored = working.speech, working.sights, len(working.outline.episode_of)
        self.episode_of, aspects = self.sights.episode_of, self.sights.aspects
        # One channel is a simpler account than two. And, like infants, it tries the first channel, shape, first.
        first = next(iter(aspects[0]))
        prior = np.array(
            [(FIRST_CHANNEL if aspect.get(first, 0) > 0.5 else 1) / len(aspect) ** 2 for aspect in aspects]
        )
        self.prior: Array = prior / prior.sum()
        self._claims = Claims(working, settled)

    def candidate(self, item: Item, template: Array, matches: Matches) -> Candidate:
        category = best_category(matches.distances, self.episode_of, self.sights.apart, self.prior)
        return Candidate(item, template, matches, category)

    def candidates(self, templates: list[tuple[Item, Array]]) -> list[Candidate]:
        found = self.speech.search([template for _, template in templates])
        return [
            self._in_bounds(self.candidate(item, template, self._fair(item, matches)))
            for (item, template), matches in zip(templates, found, strict=True)
        ]

    def without(self, candidate: Candidate, rows: Array) -> Candidate:
        """Judged again, with its matches in these utterances counting neither way."""
        distances = candidate.matches.distances.copy()
        distances[rows] = NO_MATCH
        return self.candidate(candidate.item, candidate.template, Matches(distances, candidate.matches.ends))

    def _in_bounds(self, candidate: Candidate) -> Candidate:
        claimed = self._claims.trespasses(candidate.item, len(candidate.template), candidate.matches, candidate.within)
        return self.without(candidate, claimed) if claimed.any() else candidate

    def _fair(self, item: Item, matches: Matches) -> Matches:
        """A mean of n examples is nearer to each of them than to a new one, by (n − 1) / (n + 1). Undo that."""
        rows = [self.speech.row_of[number] for number in item.pooled if number in self.speech.row_of]
        distances = matches.distances.copy()
        distances[rows] *= (len(item.pooled) + 1) / max(1, len(item.pooled) - 1)
        return Matches(distances, matches.ends)

    def rests(self, candidate: Candidate) -> bool:
        return candidate.item.number in self._resting

    def inside(self, candidate: Candidate) -> Array:
        """For each utterance, whether it was said in the candidate's category."""
        chosen = np.zeros(len(self.sights.episodes), bool)
        chosen[candidate.category.episodes] = True
        return np.asarray(chosen[self.episode_of])

    def best_rows(self, candidate: Candidate) -> list[int]:
        """Its nearest matches in its category, each episode giving one before any gives a second."""
        rows = candidate.heard[self.inside(candidate)[candidate.heard]]
        rows = rows[np.argsort(candidate.matches.distances[rows], kind="stable")][: 20 * EXAMPLES]
        episodes = self.episode_of[rows]
        turn = np.tril(episodes[:, None] == episodes, -1).sum(axis=1)
        return [int(row) for row in rows[np.argsort(turn, kind="stable")[:EXAMPLES]]]
