"""What a word refers to: its channels, the things in its category, and how far the category reaches.

Visual distances are shares of the usual distance between two things.
"""

import numpy as np

from cell_ltm.items import Item
from cell_ltm.learner.candidates import Candidate
from cell_ltm.learner.sights import Aspect, Sights
from cell_protocol.messages.base import Array

# In steps from one member to the next. More names more new things, and more strangers too.
LEAST_REACH, MOST_REACH = 1.55, 1.7
LONE_STEP, LEAST_STEP = 0.3, 0.1
BORROWED = 2  # members' worth of the other words' step that each word takes, since two members show only one step


def bind(candidates: list[Candidate], sights: Sights, aspect_weights: Array) -> None:
    steps, gaps, sizes = np.zeros((3, len(candidates)))
    for k, candidate in enumerate(candidates):
        item = candidate.item
        item.weights = _channel_weights(sights.aspects, aspect_weights * np.exp2(candidate.category.likeness))
        item.channel = max(item.weights, key=item.weights.__getitem__)
        between = sights.between_things(item.weights)
        members = _members(between, [sights.episodes[episode] for episode in candidate.category.episodes])
        earlier = item.members if item.once_a_word else []
        out_of_mind = [member for member in earlier if sights.place(member) is None]
        item.members, sizes[k] = [sights.view_sets[thing] for thing in members] + out_of_mind, len(members)
        item.usual = {channel: sights.usual[channel] for channel in item.weights}
        if len(members) > 1:
            steps[k] = np.median(np.partition(between[np.ix_(members, members)], 1, axis=1)[:, 1])
        if len(members) < len(between):
            gaps[k] = np.median(np.delete(between[members], members, axis=1).min(axis=1))  # a stray has no say
    known = [step for candidate, step in zip(candidates, steps, strict=True) if candidate.item.accepted and step]
    usual = np.exp(np.log(known).mean()) if len(known) else LONE_STEP
    for candidate, step, gap, size in zip(candidates, steps.tolist(), gaps.tolist(), sizes.tolist(), strict=True):
        own = size / (size + BORROWED) if step else 0.0
        step = max(step**own * usual ** (1 - own), LEAST_STEP)
        # A category stops at its neighbours, within limits. One that stands apart from all else takes half of the gap.
        reach = np.clip(gap, LEAST_REACH * step, MOST_REACH * step) if gap else MOST_REACH * step
        candidate.item.visual_radius = float(max(reach, (step + gap) / 2))


def _channel_weights(aspects: list[Aspect], odds: Array) -> dict[str, float]:
    weights: dict[str, float] = {}
    for aspect, share in zip(aspects, (odds / odds.sum()).tolist(), strict=True):
        for channel, weight in aspect.items():
            weights[channel] = weights.get(channel, 0.0) + share * weight
    return weights


def _members(between: Array, episodes: list[list[int]]) -> list[int]:
    """From each episode, the thing most like those of the others. The most typical comes first."""
    spread = np.median([between[:, things].min(axis=1) for things in episodes], axis=0)
    chosen = {min(things, key=lambda thing: spread[thing]) for things in episodes}
    return sorted(chosen, key=lambda thing: (spread[thing], thing))


def distances_from(item: Item, sights: Sights) -> Array:
    """For each episode, from its nearest thing to the item's nearest member."""
    members = [place for place in map(sights.place, item.members) if place is not None]
    nearest = sights.between_things(item.weights)[members].min(axis=0)
    return np.array([nearest[things].min() for things in sights.episodes])
