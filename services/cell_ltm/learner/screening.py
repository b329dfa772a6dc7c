"""Which hypotheses deserve a search of the whole memory.

Each is first tried on a sample of fixed size, and only the best are then searched for everywhere. A name recurs with
things that look alike, so half of the sample is what was said about those.
"""

import numpy as np

from cell_ltm.items import Item, Span
from cell_ltm.learner.candidates import Candidate, Judge
from cell_protocol.messages.base import Array

SAMPLE = 500  # utterances
FROM_AN_EPISODE = 40
GROUP = 48  # hypotheses that share a sample
BATCH = 16  # tried together; those that one of them turns out to match are then not tried at all
SAME_STRETCH = 0.7


def promising(judge: Judge, hypotheses: dict[int, Span], known: list[Candidate], most: int) -> list[Candidate]:
    speech, numbers = judge.speech, list(hypotheses)
    stretches = [speech.stretch(span) for span in hypotheses.values()]
    rows, first, after = np.array(stretches, int).reshape(-1, 3).T

    def matched_by(candidate: Candidate) -> Array:
        shared = candidate.overlap(rows, after, after - first)
        return np.asarray(shared > SAME_STRETCH * np.maximum(after - first, len(candidate.template)))

    waiting = np.ones(len(numbers), bool)
    for candidate in known:
        waiting &= ~matched_by(candidate)
    tried = []
    while waiting.any():
        group = np.flatnonzero(waiting)[:GROUP]
        sample = _sample(judge, rows[group])
        while len(group := group[waiting[group]]):
            batch = group[:: -(-len(group) // BATCH)].tolist()
            waiting[batch] = False
            templates = [speech.cut(stretches[k]) for k in batch]
            for k, template, matches in zip(batch, templates, speech.search_in(templates, sample), strict=True):
                item = Item(number=numbers[k], examples=[hypotheses[numbers[k]]])
                candidate = judge.candidate(item, template, matches)
                waiting &= ~matched_by(candidate)
                tried.append((candidate.category.merit, item, template))
    tried.sort(key=lambda trial: -trial[0])
    return judge.candidates([(item, template) for merit, item, template in tried[: 3 * most] if merit > 0])


def _sample(judge: Judge, rows: Array) -> Array:
    """These utterances, those of the episodes nearest to theirs on any aspect, and an even spread of the rest."""
    total = len(judge.episode_of)
    if total <= SAMPLE:
        return np.arange(total)
    nearest = judge.sights.apart[:, np.unique(judge.episode_of[rows])].argsort(axis=2, kind="stable")
    chosen = set(rows.tolist())
    for episode in dict.fromkeys(nearest.T.ravel().tolist()):
        if len(chosen) >= SAMPLE // 2:
            break
        chosen.update(_evenly(np.flatnonzero(judge.episode_of == episode), FROM_AN_EPISODE).tolist())
    return np.union1d(list(chosen), _evenly(np.arange(total), SAMPLE // 2))


def _evenly(rows: Array, count: int) -> Array:
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // count]
