"""Where a word starts and ends: what differs from example to example is not part of it."""

import numpy as np

from cell_distances import warping
from cell_ltm.items import Span
from cell_ltm.learner.speech import SpeechIndex, Stretch
from cell_protocol.messages.base import Array

CONTEXT = 0.2  # seconds on each side into which a word may grow in one step
STEPS = 3
SHORTEST, LONGEST = 0.12, 1.5
DISSENT = 0.25  # a frame is judged by this quantile of its pairs of examples, so a frequent neighbour still fails
AGREEMENT = 0.6  # of the usual agreement inside the word
MIX = 0.5


def _paths(speech: SpeechIndex, template: Array, rows: list[int]) -> list[Array]:
    """The frame of each utterance that each frame of the template falls on."""
    return [warping.align(template, speech.frames(row))[1] for row in rows]


def _with_context(speech: SpeechIndex, paths: list[Array], rows: list[int], context: int) -> list[Array]:
    """The paths continued on either side: first straight, then warped onto the mean that this gives."""
    utterances, before, after = [speech.frames(row) for row in rows], np.arange(-context, 0), np.arange(1, context + 1)
    straight = [np.concatenate([path[0] + before, path, path[-1] + after]) for path in paths]
    mean = np.rint(
        _gather(utterances, straight).mean(axis=0)
    )  # short where examples differ, so those frames pull little
    windows = [np.arange(path[0] - context // 2, path[-1] + context // 2) for path in straight]
    return [
        window[warping.align(mean, frames.take(window, axis=0, mode="clip"))[1]]
        for frames, window in zip(utterances, windows, strict=True)
    ]


def _gather(arrays: list[Array], paths: list[Array]) -> Array:
    return np.array([array.take(path, axis=0, mode="clip") for array, path in zip(arrays, paths, strict=True)], "f4")


def average(speech: SpeechIndex, examples: list[Stretch]) -> Array:
    first, rows = speech.cut(examples[0]), [example.row for example in examples]
    return warping.rounded(_gather([speech.frames(row) for row in rows], _paths(speech, first, rows)).sum(axis=0))


def _cosines(frames: Array) -> Array:
    """frames × pairs of examples."""
    by_time = frames.transpose(1, 0, 2)
    return np.asarray((by_time @ by_time.transpose(0, 2, 1))[:, *np.triu_indices(len(frames), 1)] / warping.UNIT)


def refined(speech: SpeechIndex, template: Array, rows: list[int]) -> Array:
    """The average of the template's matches in these utterances, over just the stretch where they agree."""
    context = round(CONTEXT * speech.rate)
    for _ in range(STEPS):
        paths = _with_context(speech, _paths(speech, template, rows), rows, context)
        frames = _gather([speech.frames(row) for row in rows], paths)
        # Phoneme posteriors have sharper edges than the embedding, which keeps what other languages distinguish.
        cosines = (1 - MIX) * _cosines(frames) + MIX * _cosines(_gather([speech.phonetic[row] for row in rows], paths))
        place = int(DISSENT * (cosines.shape[1] - 1))
        agreement = np.partition(cosines, place, axis=1)[:, place]
        level = AGREEMENT * np.sort(agreement[context:-context])[len(template) * 2 // 3]
        silent = _gather([speech.speaking[row] for row in rows], paths).mean(axis=0) < 0.5
        first, after = _best_interval(np.where(silent, -level / 3, agreement - level), context, speech.rate)
        settled = max(abs(first - context), abs(after - context - len(template))) <= 1
        template = warping.rounded(frames[:, first:after].sum(axis=0))
        if settled:
            break
    return template


def _best_interval(gain: Array, context: int, rate: float) -> tuple[int, int]:
    """The one with the largest sum, among those of a word's length that touch the template."""
    totals = np.concatenate([[0], np.cumsum(gain)])
    first, after = np.triu_indices(len(totals), max(1, round(SHORTEST * rate)))
    usable = (after - first <= LONGEST * rate) & (first < len(gain) - context) & (after > context)
    best = np.argmax(np.where(usable, totals[after] - totals[first], -np.inf))
    return int(first[best]), int(after[best])


def examples(speech: SpeechIndex, template: Array, rows: list[int]) -> list[Span]:
    """The template's match in each utterance, cut at phoneme boundaries. The clearest comes first."""
    found = []
    for row in rows:
        distance, path = warping.align(template, speech.frames(row))
        edges, boundaries = np.array([path[0], path[-1] + 1]) / speech.rate, speech.boundaries[row]
        cut = boundaries[np.abs(boundaries[:, None] - edges).argmin(axis=0)]
        moved = float(np.abs(cut - edges).sum())
        start, end = (cut if cut[0] < cut[1] else edges).tolist()
        found.append((distance + SNAP * moved, Span(speech.numbers[row], start, end, round(distance, 4))))
    return [span for _, span in sorted(found)]


SNAP = 2.0
