"""Where a word starts and ends: what differs from example to example is not part of it."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from cell_distances import warping
from cell_ltm.items import Span
from cell_ltm.learner.speech import Sentence, Speech
from cell_protocol.messages.base import Array

CONTEXT = 0.2  # seconds on each side into which a word may grow in one step
STEPS = 3
SHORTEST, LONGEST = 0.12, 1.5
DISSENT = 0.25  # a frame is judged by this quantile of its pairs of examples, so a frequent neighbour still fails
AGREEMENT = 0.56  # of the usual agreement inside the word
RELEASE = 0.2  # seconds that a last consonant may take before a pause
# What counts against an example, beside its distance: a second of moved edge, an odd spelling, an odd length.
MOVE_COST, SPELLING_COST, LENGTH_COST = 3.0, 0.2, 0.5


def _aligned(template: Array, sentences: list[Sentence], context: int = 0) -> tuple[Array, Array]:
    """examples × frames × dimensions: each match warped onto the template, with its context. Also which are speech."""
    before, after = np.arange(-context, 0), np.arange(1, context + 1)
    frames, speaking = [], []
    for sentence in sentences:
        path = warping.align(template, sentence.frames)[1]
        path = np.concatenate([path[0] + before, path, path[-1] + after]).clip(0, len(sentence.frames) - 1)
        frames.append(sentence.frames[path])
        speaking.append(sentence.speaking[path])
    return np.array(frames, np.float32), np.array(speaking)


def average(speech: Speech, examples: list[Span]) -> Array:
    sentences = [speech.sentence(example.utterance) for example in examples]
    return warping.rounded(_aligned(speech.cut(examples[0]), sentences)[0].sum(axis=0))


def _agreement(frames: Array) -> Array:
    """For each frame, the cosine that all but the dissenting pairs of examples reach."""
    by_time = frames.transpose(1, 0, 2)
    cosines = (by_time @ by_time.transpose(0, 2, 1))[:, *np.triu_indices(len(frames), 1)] / warping.UNIT
    place = int(DISSENT * (cosines.shape[1] - 1))
    return np.partition(cosines, place, axis=1)[:, place]


def refined(speech: Speech, template: Array, rows: list[int]) -> Array:
    """The average of the template's matches in these utterances, over just the stretch where they agree."""
    context = max(1, round(CONTEXT * speech.rate))
    for _ in range(STEPS):
        frames, speaking = _aligned(template, [speech.sentences[row] for row in rows], context)
        agreement = _agreement(frames)
        level = AGREEMENT * np.sort(agreement[context:-context])[len(template) * 2 // 3]
        gain = np.where(speaking.mean(axis=0) < 0.5, -abs(level) / 3, agreement - level)  # silences agree, idly
        first, after = _best_interval(gain, context, speech.rate)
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


def examples(speech: Speech, template: Array, rows: list[int]) -> list[Span]:
    """The template's match in each utterance, cut at phoneme boundaries. The clearest and most typical comes first."""
    spans, costs, spellings = [], [], []
    for row in rows:
        distance, path = warping.align(template, speech.sentences[row].frames)
        symbols, starts, ends = speech.sentences[row].phonemes.T
        start, end = path[0] / speech.rate, (path[-1] + 1) / speech.rate
        if len(symbols):
            first = int(np.abs(starts - start).argmin())
            last = first + int(np.abs(ends[first:] - end).argmin())
            # The release of a last consonant comes and goes, so one short phoneme before the pause is the word's own.
            if last == len(ends) - 2 and ends[-1] - ends[last] < RELEASE:
                last, end = last + 1, ends[-1]
            costs.append(distance + MOVE_COST * (abs(starts[first] - start) + abs(ends[last] - end)))
            spellings.append(symbols[first : last + 1].astype(int).tolist())
            start, end = starts[first], ends[last]
        else:  # a later network may hear no phoneme in what an earlier one stored
            costs.append(np.inf)
            spellings.append([])
        spans.append(Span(speech.numbers[row], float(start), float(end), round(distance, 4)))
    lengths = np.log([span.end - span.start for span in spans])
    oddness = SPELLING_COST * cdist(spellings, spellings, scorer=Levenshtein.normalized_distance).mean(axis=1)
    oddness += LENGTH_COST * np.abs(lengths - np.median(lengths))
    return [spans[k] for k in np.argsort(costs + oddness, kind="stable")]
