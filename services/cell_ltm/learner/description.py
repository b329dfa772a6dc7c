"""A chosen candidate written into its item: prototypes, radii and occurrences."""

import numpy as np

from cell_ltm import information
from cell_ltm.learner import extent
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.sights import Sights
from cell_ltm.learner.speech import Stretch
from cell_protocol.messages.base import Array

FALSE_ALARMS = 0.1  # share of utterances in which the whole lexicon may hear a word that was not said
TOWARDS_CHANCE = 0.6  # a radius reaches no further than this from a word's usual match to a chance one
SURFACE_RADII = 16


def describe(candidate: Candidate, judge: Judge, weights: Array, entries: int) -> None:
    item, category, speech, sights = candidate.item, candidate.category, judge.speech, judge.sights
    distances, ends = candidate.matches
    item.examples = extent.examples(speech, candidate.template, judge.best_rows(candidate))
    item.occurrences = [
        speech.span(Stretch(row, max(0, end - len(candidate.template)), end), round(distance, 4))
        for row, end, distance in zip(
            *(a.tolist() for a in (candidate.heard, ends[candidate.heard], distances[candidate.heard])), strict=True
        )
    ]
    item.speech_radius = _speech_radius(candidate, judge, entries)
    shares = category.shares(weights)
    item.aspects = {
        "+".join(aspect): round(share, 3)
        for aspect, share in zip(sights.aspects, shares.tolist(), strict=True)
        if share > 0.01
    }
    aspect = sights.aspects[int(shares.argmax())]
    item.channels = list(aspect)
    between = sights.between_things(aspect)
    members = _members(sights, category.episodes, between)
    item.members = [sights.things[thing].view_set for thing in members]
    # Each episode is as far from the category as its things are from the nearest member other than themselves.
    apart = sights.apart[int(shares.argmax())][category.episodes].copy()
    apart[np.arange(len(apart)), category.episodes] = np.inf if len(apart) > 1 else 0
    visual = apart.min(axis=0)
    item.visual_radius = float(np.quantile(visual[category.episodes], 0.75))
    speech_radii, visual_radii = information.radii(distances, SURFACE_RADII), information.radii(visual, SURFACE_RADII)
    mi = information.surface(distances, visual[judge.episode_of], speech_radii, visual_radii)
    item.surface = information.as_surface(speech_radii, visual_radii, mi)
    inside = np.isin(judge.episode_of, category.episodes)
    item.mi = information.mutual_information(
        inside[candidate.heard].sum(), len(candidate.heard), inside.sum(), len(inside)
    )


def _speech_radius(candidate: Candidate, judge: Judge, entries: int) -> float:
    """The most informative radius ends at the last example met, so new speech needs the gap beyond it too."""
    distances, radius = candidate.matches.distances, candidate.category.radius
    outside = ~np.isin(judge.episode_of, candidate.category.episodes)
    chance = np.sort(distances[outside & (distances > radius) & (distances < 2)])
    if not len(chance):
        return radius
    usual = np.median(distances[candidate.heard])
    allowed = chance[int(len(chance) * FALSE_ALARMS / max(entries, 4))]
    return float(max(radius, min(allowed, usual + TOWARDS_CHANCE * (np.median(chance) - usual))))


def _members(sights: Sights, episodes: Array, between: Array) -> list[int]:
    """From each episode, the thing most like those of the others. The most typical comes first."""
    groups = [sights.episodes[episode] for episode in episodes]
    spread = np.median([between[:, group].min(axis=1) for group in groups], axis=0)
    return sorted({min(group, key=lambda thing: spread[thing]) for group in groups}, key=lambda thing: spread[thing])
