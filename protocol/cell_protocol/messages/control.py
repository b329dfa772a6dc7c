"""What the members of a bus say about the bus itself. Runners send and answer these; services never see them."""

from typing import Literal

from cell_protocol.messages.base import Message

State = Literal["ready", "playing", "gone"]


class Control(Message, kw_only=True):
    """Belongs to no take. It is repeated when needed, so missing one is not a loss."""


class Heartbeat(Control, kw_only=True):
    """Sent every second by each member that is ready for messages. Counts run from the start of its epoch."""

    topic = "heartbeat"
    state: State = "ready"
    """A player is `playing` until all that it plays has reached the lexicon. `gone` is a farewell."""
    lag: float = 0.0
    """Seconds since it last had no message waiting."""
    sent: dict[str, int] = {}
    """Messages published, by topic."""
    received: int = 0
    lost: int = 0
    """Messages that it should have received and did not."""
    malformed: int = 0
    failed: int = 0
    """Messages that it could not handle; for a player, takes that broke."""
    skipped: int = 0
    """The sum of the counts in its `skipped` messages."""
    problem: str = ""
    """The latest thing that went wrong."""


class Cue(Control, kw_only=True):
    """A player asks every service for its progress. Round 0 opens the take, and ends any other take of the rig."""

    topic = "cue"
    take: str
    rig: str
    round: int
    sent: dict[str, int]
    """For each stream of the take, how many messages are known to have been published before this cue."""
    hold: bool = False
    """An added service may have more to say of the recording under way: see [Added services](#added-services)."""


class Progress(Control, kw_only=True):
    """The answer to a cue, sent once all that came before the cue has been handled."""

    topic = "progress"
    take: str
    round: int
    sent: dict[str, int]
    """For each of the service's own streams, how many messages it has published in the take."""
    problem: str = ""
    """Why the service ignores the rest of the take. Empty while all is well."""
    added: list[str] = []
    """The services in `CELL_ADDED`, which the player must wait for too."""


class Resend(Control, kw_only=True):
    """Asks for the live messages that producers have kept and the asker lacks."""

    topic = "resend"
    topics: list[str]
    received: dict[str, int]
    """For each stream, the last sequence number handled. A stream that is not listed is wanted whole."""
