"""The visual attentional filters: salience, persistence and tracking."""

import math
from collections import Counter

from cell_protocol.messages.seeing import Sighting
from cell_protocol.settings import Filter

VISUAL_FILTERS = ("salience", "persistence", "tracking")
RIVAL_SHARE = 0.9  # an object with this share of the leader's attention is left for long-term memory to judge
MOST_OBJECTS = 4


def attended(sightings: list[Sighting], filters: tuple[Filter, ...]) -> list[str]:
    """The objects that pass the filters, given all sightings during an utterance; the likeliest referent first."""
    cues = [cue for cue in VISUAL_FILTERS if cue in filters]
    attention: dict[str, float] = dict.fromkeys((sighting.object for sighting in sightings), 0.0)
    for sighting in sightings:
        attention[sighting.object] += math.prod(getattr(sighting, cue) for cue in cues)
    ranked = Counter(attention).most_common(MOST_OBJECTS)
    return [name for name, share in ranked if share >= RIVAL_SHARE * ranked[0][1]]
