"""What a method knows about a word, and how that is shown as an entry of the lexicon."""

from typing import Literal, NamedTuple

import msgspec

from cell_protocol.messages.base import Array
from cell_protocol.messages.lexicon import Growth, Surface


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
    sharpened_at: tuple[int, int] = (0, 0)
    """How many occurrences it had, and how many utterances there were, when the template was made."""

    @property
    def id(self) -> str:
        return f"e{self.number}"

    @property
    def kept_by_hand(self) -> bool:
        return self.verdict is not None or self.label is not None
