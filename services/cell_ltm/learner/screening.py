"""Which hypotheses deserve a search of all of working memory.

Each is first tried on a sample of fixed size, and only the best are then searched for everywhere. A name recurs with
things that look alike, so half of the sample is what was said about those.
"""

import numpy as np

from cell_ltm.items import Item, Span
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.speech import NO_MATCH, Matches
from cell_protocol.messages.base import Array

FROM_AN_EPISODE = 40
GROUP = 48  # hypotheses that share a sample
BATCH = 16  # tried together; those that one of them turns out to match are then not tried at all
SAME_STRETCH = 0.7


def promising(
    judge: Judge, hypotheses: dict[int, Span], known: list[Candidate], size: int, most: int
) -> list[Candidate]:
    """The best `most`, by a sample of `size` utterances."""
    speech, numbers = judge.speech, list(hypotheses)
    rows, first, after = np.array([speech.stretch(span) for span in hypotheses.values()], int).reshape(-1, 3).T

    def matched_by(candidate: Candidate) -> Array:
        shared = candidate.overlap(rows, after, after - first)
        return np.asarray(shared > SAME_STRETCH * np.maximum(after - first, len(candidate.template)))

    waiting = np.ones(len(numbers), bool)
    for candidate in known:
        waiting &= ~matched_by(candidate)
    tried = []
    while waiting.any():
        group = np.flatnonzero(waiting)[:GROUP]
        sample = _sample(judge, rows[group], size)
        haystack = speech.haystack(sample)
        while len(group := group[waiting[group]]):
            batch = group[:: -(-len(group) // BATCH)].tolist()
            waiting[batch] = False
            templates = [speech.cut(hypotheses[numbers[k]]) for k in batch]
            shape = len(batch), len(speech)
            distances, ends = np.full(shape, NO_MATCH, np.float32), np.zeros(shape, np.int32)
            distances[:, sample], ends[:, sample] = haystack.search(templates)
            for k, template, matches in zip(batch, templates, map(Matches, distances, ends), strict=True):
                item = Item(number=numbers[k], examples=[hypotheses[numbers[k]]])
                candidate = judge.candidate(item, template, matches)
                waiting &= ~matched_by(candidate)
                tried.append((candidate.category.merit, item, template))
    tried.sort(key=lambda trial: -trial[0])
    return judge.candidates([(item, template) for merit, item, template in tried[:most] if merit > 0])


def _sample(judge: Judge, rows: Array, size: int) -> Array:
    """These utterances, those of the episodes nearest to theirs on any aspect, and an even spread of the rest."""
    total = len(judge.episode_of)
    if total <= size:
        return np.arange(total)
    nearest = judge.sights.apart[:, np.unique(judge.episode_of[rows])].argsort(axis=2, kind="stable")
    chosen = set(rows.tolist())
    for episode in dict.fromkeys(nearest.T.ravel().tolist()):
        if len(chosen) >= size // 2:
            break
        chosen.update(_evenly(np.flatnonzero(judge.episode_of == episode), FROM_AN_EPISODE).tolist())
    return np.union1d(list(chosen), _evenly(np.arange(total), size // 2))


def _evenly(rows: Array, count: int) -> Array:
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // count]
