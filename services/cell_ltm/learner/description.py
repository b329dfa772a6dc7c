"""A chosen candidate written into its item: prototypes, radii and occurrences."""

import numpy as np

from cell_ltm import information
from cell_ltm.items import Item
from cell_ltm.learner import extent
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.sights import Aspect, Sights
from cell_ltm.learner.speech import NO_MATCH, Stretch
from cell_protocol.messages.base import Array

FALSE_ALARMS = 0.06  # share of utterances in which the whole lexicon may hear a word that was not said
TOWARDS_CHANCE = 0.42  # a radius reaches no further than this from a word's usual match to a chance one
SURFACE_RADII = 16
# Visual distances are shares of the usual distance between two things.
REACH = 1.65
LONE_STEP, LEAST_STEP = 0.3, 0.1


def describe(candidate: Candidate, judge: Judge, aspect_weights: Array, words: int) -> None:
    item, speech, heard = candidate.item, judge.speech, candidate.heard
    distances, ends = candidate.matches
    item.examples = extent.examples(speech, candidate.template, judge.best_rows(candidate))
    item.occurrences = [
        speech.span(Stretch(row, max(0, end - len(candidate.template)), end), round(distance, 4))
        for row, end, distance in zip(heard.tolist(), ends[heard].tolist(), distances[heard].tolist(), strict=True)
    ]
    inside = judge.inside(candidate)
    item.mi = information.mutual_information(
        float(inside[heard].sum()), float(len(heard)), float(inside.sum()), float(len(inside))
    )
    item.speech_radius = _speech_radius(candidate, inside, words)
    _bind_to_channels(item, judge.sights.aspects, aspect_weights * np.exp2(candidate.category.likeness))
    visual = _find_members(item, judge.sights, candidate.category.episodes)
    speech_radii, visual_radii = information.radii(distances, SURFACE_RADII), information.radii(visual, SURFACE_RADII)
    mi = information.surface(distances, visual[judge.episode_of], speech_radii, visual_radii)
    item.surface = information.as_surface(speech_radii, visual_radii, mi)


def _speech_radius(candidate: Candidate, inside: Array, words: int) -> float:
    """The most informative radius ends at the last example met, so new speech needs the gap beyond it too."""
    distances, radius = candidate.matches.distances, candidate.category.radius
    chance = np.sort(distances[~inside & (distances > radius) & (distances < NO_MATCH)])
    if not len(chance):
        return radius
    usual = np.median(distances[candidate.heard])
    allowed = chance[int(len(chance) * FALSE_ALARMS / max(words, 4))]
    return float(max(radius, min(allowed, usual + TOWARDS_CHANCE * (np.median(chance) - usual))))


def _bind_to_channels(item: Item, aspects: list[Aspect], odds: Array) -> None:
    item.weights = {}
    for aspect, share in zip(aspects, (odds / odds.sum()).tolist(), strict=True):
        for channel, weight in aspect.items():
            item.weights[channel] = item.weights.get(channel, 0.0) + share * weight
    item.channel = max(item.weights, key=item.weights.__getitem__)


def _find_members(item: Item, sights: Sights, episodes: Array) -> Array:
    """From each episode, the thing most like those of the others. Returns each episode's distance from them."""
    between, groups = sights.between_things(item.weights), [sights.episodes[episode] for episode in episodes]
    spread = np.median([between[:, group].min(axis=1) for group in groups], axis=0)
    chosen = [min(group, key=lambda thing: spread[thing]) for group in groups]
    members = sorted(set(chosen), key=lambda thing: (spread[thing], thing))
    item.members = [sights.things[thing].view_set for thing in members]
    apart = between[members]
    if len(members) > 1:
        apart[np.arange(len(members)), members] = np.inf  # no thing vouches for itself
    nearest = apart.min(axis=0)
    item.visual_radius = float(np.median(nearest[members]))
    return np.array([nearest[things].min() for things in sights.episodes])


def widen_visual_radii(items: list[Item]) -> None:
    """From the usual step between two members to the reach of the category. Few members borrow from other words."""
    steps = [item.visual_radius for item in items if item.accepted and item.visual_radius > 0]
    usual = float(np.exp(np.mean(np.log(steps)))) if steps else LONE_STEP
    for item in items:
        own = len(item.members) / (len(item.members) + 2) if item.visual_radius > 0 else 0.0
        item.visual_radius = REACH * max(item.visual_radius**own * usual ** (1 - own), LEAST_STEP)
