"""A chosen candidate written into its item: examples, occurrences, speech radius and mutual information."""

import numpy as np

from cell_ltm import information
from cell_ltm.learner import extent
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.meaning import distances_from
from cell_ltm.learner.speech import NO_MATCH, Stretch
from cell_protocol.messages.base import Array

FALSE_ALARMS = 0.06  # share of utterances in which the whole lexicon may hear a word that was not said
TOWARDS_CHANCE = 0.42  # a radius reaches no further than this from a word's usual match to a chance one
SURFACE_RADII = 16
TYPICAL = 1.25


def has_news(candidate: Candidate, judge: Judge) -> bool:
    """Whether its template is new, or it occurs otherwise than its item says."""
    item, row_of = candidate.item, judge.speech.row_of
    known = {row_of[span.utterance] for span in item.occurrences if span.utterance in row_of}
    return item.sharpened_at[1] in (0, judge.stored) or known != set(candidate.heard.tolist())


def describe(candidate: Candidate, judge: Judge, words: int) -> None:
    """Its sound, given how many words the lexicon has."""
    item, speech, heard = candidate.item, judge.speech, candidate.heard
    distances, ends = candidate.matches
    item.examples = extent.examples(speech, candidate.template, _typical_rows(candidate, judge))
    earlier = item.occurrences if item.once_a_word else []
    out_of_mind = [span for span in earlier if span.utterance not in speech.row_of]
    item.occurrences = out_of_mind + [
        speech.span(Stretch(row, max(0, end - len(candidate.template)), end), round(distance, 4))
        for row, end, distance in zip(heard.tolist(), ends[heard].tolist(), distances[heard].tolist(), strict=True)
    ]
    inside = judge.inside(candidate)
    item.learned_radius, item.speech_radius = candidate.category.radius, _speech_radius(candidate, inside, words)
    # The first visual radius takes in the category alone, so the entry's own information is a point of the surface.
    visual = np.where(inside, 0, np.maximum(distances_from(item, judge.sights), 1e-3)[judge.episode_of])
    speech_radii = np.union1d(information.radii(distances, SURFACE_RADII), [candidate.category.radius])
    visual_radii = np.union1d(information.radii(visual[~inside], SURFACE_RADII), [0])
    mi = information.surface(distances, visual, speech_radii, visual_radii)
    item.mi = float(mi[np.searchsorted(speech_radii, candidate.category.radius), 0])
    item.surface = information.as_surface(speech_radii, visual_radii, mi)


def _typical_rows(candidate: Candidate, judge: Judge) -> list[int]:
    """Examples from the episodes that look most like the rest: in a stray one, a similar word may have been said."""
    rows, episodes = np.array(judge.best_rows(candidate)), candidate.category.episodes
    apart = judge.sights.apart[candidate.category.likeness.argmax()]
    spread = np.median(apart[np.ix_(judge.episode_of[rows], episodes)], axis=1)
    return [int(row) for row in rows[spread <= TYPICAL * np.median(spread)]]


def _speech_radius(candidate: Candidate, inside: Array, words: int) -> float:
    """The most informative radius ends at the last example met, so new speech needs the gap beyond it too."""
    distances, radius = candidate.matches.distances, candidate.category.radius
    chance = np.sort(distances[~inside & (distances > radius) & (distances < NO_MATCH)])
    if not len(chance):
        return radius
    usual = np.median(distances[candidate.heard])
    allowed = chance[int(len(chance) * FALSE_ALARMS / max(words, 4))]
    return float(max(radius, min(allowed, usual + TOWARDS_CHANCE * (np.median(chance) - usual))))
