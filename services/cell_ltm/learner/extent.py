"""Where a word starts and ends: what differs from example to example is not part of it."""

import numpy as np

from cell_distances import warping
from cell_ltm.learner.speech import SpeechIndex, Stretch
from cell_protocol.messages.base import Array

CONTEXT = 0.3  # seconds on each side into which a word may grow in one step
SHORTEST, LONGEST = 0.12, 1.5
AGREEMENT = 0.5  # a word's frames agree this far from chance to their best


def aligned(speech: SpeechIndex, template: Array, examples: list[Stretch], context: int = 0) -> tuple[Array, Array]:
    """examples × frames × dimensions: each example warped onto the template, with its context as it is.

    Also whether each of those frames is speech.
    """
    frames, speaking = [], []
    for example in examples:
        path = example.first + warping.align(template, speech.cut(example))[1]
        path = np.concatenate([path[0] + np.arange(-context, 0), path, path[-1] + 1 + np.arange(context)])
        inside = np.clip(path, 0, len(speech.speaking[example.row]) - 1)
        frames.append(speech.frames(example.row)[inside])
        speaking.append(speech.speaking[example.row][inside] & (path == inside))
    return np.array(frames, np.float32), np.array(speaking)


def average(speech: SpeechIndex, examples: list[Stretch]) -> Array:
    return warping.rounded(aligned(speech, speech.cut(examples[0]), examples)[0].sum(axis=0))


def agreement(frames: Array) -> Array:
    """For each frame, the mean cosine between two different examples."""
    count = len(frames)
    pairs = np.square(frames.sum(axis=0)).sum(axis=1) - np.square(frames).sum(axis=(0, 2))
    return np.asarray(pairs / (count * (count - 1) * warping.UNIT))


def refined(speech: SpeechIndex, template: Array, examples: list[Stretch]) -> Array:
    """The average of the examples, over just the stretch where they agree."""
    context = round(CONTEXT * speech.rate)
    frames, speaking = aligned(speech, template, examples, context)
    frames *= speaking[:, :, None]
    profile = agreement(frames)
    core = profile[context:-context]
    gain = profile - AGREEMENT * np.quantile(core, 0.75)
    totals = np.concatenate([[0], np.cumsum(gain)])
    first, after = np.triu_indices(len(totals), round(SHORTEST * speech.rate))
    usable = (after - first <= LONGEST * speech.rate) & (first < context + len(core)) & (after > context)
    best = np.argmax(np.where(usable, totals[after] - totals[first], -np.inf))
    return warping.rounded(frames.sum(axis=0)[first[best] : after[best]])
