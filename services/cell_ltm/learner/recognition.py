"""Using the lexicon: hearing its words in new speech, and naming new things."""

import numpy as np

from cell_distances import warping
from cell_ltm.items import Item
from cell_ltm.learner.looks import Gallery, Looks
from cell_ltm.learner.sights import relative
from cell_protocol.messages.hearing import Utterance
from cell_protocol.messages.lexicon import Name, Word

SHARPNESS = 8  # a neighbour's vote falls with this power of its distance
ENOUGH_VOTES = 0.25
VOTERS = 24  # the things that the index finds nearest, on each channel


def hear(items: list[Item], utterance: Utterance) -> list[Word]:
    """One stretch of sound is one word: where two overlap, the nearer is kept."""
    frames, rate = warping.rounded(utterance.embedding), utterance.model.embedding_rate
    found: list[Word] = []
    for item in items:
        distance, path = warping.align(item.frames, frames)
        if distance <= item.speech_radius:
            start, end = (round(utterance.start + int(frame) / rate, 3) for frame in (path[0], path[-1] + 1))
            score = 1 - distance / max(item.speech_radius, 1e-6) / 2
            found.append(Word(entry=item.id, start=start, end=end, score=round(score, 4)))
    words: list[Word] = []
    for word in sorted(found, key=lambda word: -word.score):
        if all(_shared(word, better) < 0.5 for better in words):
            words.append(word)
    return words


def _shared(a: Word, b: Word) -> float:
    return (min(a.end, b.end) - max(a.start, b.start)) / max(min(a.end - a.start, b.end - b.start), 1e-3)


def name(items: list[Item], gallery: Gallery, looks: Looks) -> list[Name]:
    """Known things vote, the nearest most, for the words that they were heard with, on each word's own channels."""
    channels = looks.channels.keys() & {channel for item in items for channel in item.weights}
    voters = sorted({thing for channel in channels for thing in gallery.like(looks, channel, VOTERS)})
    others, names = [gallery.looks(thing) for thing in voters], []
    rows = {channel: np.array([looks.distance(other, channel) for other in others], "f4") for channel in channels}
    for item in items:
        members = np.isin(voters, [gallery.outline.thing_of[member] for member in item.members])
        known = {name: weight for name, weight in item.weights.items() if name in rows and name in item.usual}
        if item.channel not in known or not members.any():  # a channel may be lacking: stills do not move
            continue
        parts = [weight * relative(rows[channel], item.usual[channel]) for channel, weight in known.items()]
        distances = np.sum(parts, axis=0).astype(float) / sum(known.values())
        votes = (distances + 1e-3) ** -SHARPNESS
        score = float(votes[members].sum() / votes.sum())
        if distances[members].min() <= item.visual_radius and score >= ENOUGH_VOTES:
            names.append(Name(entry=item.id, score=round(score, 4)))
    return names
