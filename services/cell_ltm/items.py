"""What a method knows about a word, and how that is shown as an entry of the lexicon."""

from typing import Literal, NamedTuple

import msgspec
import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.lexicon import Growth, Surface

SETTLED = 0.9  # confidence


class Span(NamedTuple):
    """A stretch of a stored utterance, in seconds from its start."""

    utterance: int
    start: float
    end: float
    distance: float = 0.0


class Item(msgspec.Struct, kw_only=True):
    """A lexical item, or a candidate that is not yet worth showing."""

    number: int
    """That of the hypothesis that it began as."""
    examples: list[Span]
    """The first is the prototype."""
    speech_radius: float = 0.0
    members: list[int] = []
    """A stored view-set of each object in its category. The first is the prototype."""
    visual_radius: float = 0.0
    channel: str | None = None
    mi: float = 0.0
    confidence: float | None = None
    accepted: bool = False
    listed: bool = True
    occurrences: list[Span] = []
    """All speech within its radius."""
    surface: Surface | None = None
    history: list[Growth] = []
    label: str | None = None
    verdict: Literal["confirmed", "rejected"] | None = None
    template: Array | None = None
    """The default method's average of the examples."""
    pooled: list[int] = []
    """The utterances that the template is an average of."""
    weights: dict[str, float] = {}
    """Each channel's part in its visual distance."""
    usual: dict[str, float] = {}
    """Each channel's usual distance, of which its visual distances are shares."""
    learned_radius: float = 0.0
    """The speech radius that is most informative. It is tighter than the one for new speech."""
    merit: float = 0.0
    sharpened_at: tuple[int, int] = (0, 0)
    """How many occurrences it had, and how many utterances there were, when the template was made."""

    @property
    def id(self) -> str:
        return f"e{self.number}"

    @property
    def frames(self) -> Array:
        assert self.template is not None
        return self.template.astype(np.float32)

    @property
    def settled(self) -> bool:
        return self.accepted and (self.confidence or 0.0) >= SETTLED

    @property
    def lasting(self) -> bool:
        """Whether it is kept while its evidence is out of mind. If doubtful words were, lucky ones would pile up."""
        return self.settled or self.kept_by_hand

    @property
    def once_a_word(self) -> bool:
        return self.accepted or self.kept_by_hand or any(point.accepted for point in self.history)

    @property
    def kept_by_hand(self) -> bool:
        return self.verdict is not None or self.label is not None
