"""Live messages cannot be played again, so those bound for memory are kept at both ends until they are handled."""

import itertools
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import msgspec

from cell_protocol import wire
from cell_protocol.bus import HEARTBEAT_SECONDS, Bus, Delivery
from cell_protocol.messages.base import Message
from cell_protocol.messages.control import Resend

KEPT = {"sound": 600, "image": 150, "features": 600, "speech": 16, "scene": 600, "reading": 6000, "experience": 400}
"""How many messages of each topic."""

RECOVERS = {
    "audio": ("sound",),
    "phonemes": ("features",),
    "vision": ("image",),
    "stm": ("speech", "scene"),
    "ltm": ("reading", "experience"),
}
"""Who asks for them."""

HISTORY = RECOVERS["stm"]
"""Kept even once they are handled, so that a restarted stm can rebuild its last minute."""

MAX_STREAMS_LISTED = 256
"""In one request. Each question to `hear` leaves a stream of sound behind."""

MAX_DEATHS = 3
"""Of consumers that were resent one message, before it is given up."""


def is_resent(topic: str, handled: int) -> bool:
    """Pictures are only to a consumer that has just started: filling every gap in them would swamp a slow network."""
    return topic != "image" or not handled


@dataclass(eq=False)
class Held:
    envelope: wire.Envelope
    buffers: list[wire.Frame]
    askers: set[str] = field(default_factory=set)
    """The epochs that were resent it since one last said that it had handled it."""

    @property
    def size(self) -> int:
        return sum(map(len, self.buffers))


class Backlog:
    """The producer's end."""

    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        self.held: dict[str, deque[Held]] = {topic: deque() for topic in KEPT}
        self.sizes: Counter[str] = Counter()
        """The bytes of the arrays held, by topic."""
        self._asked_for: set[str] = set()

    def publish(self, message: Message, cause: Delivery | None) -> None:
        held = self.held.get(message.topic)
        if held is None or (cause and cause.envelope.take):
            self.bus.publish(message, cause)
            return
        envelope = self.bus.publish(message, cause, kept=len(held))
        if len(held) == KEPT[message.topic]:
            if message.topic in self._asked_for.intersection(RECOVERS["ltm"]):
                self.bus.report(f"ltm has not taken the last {len(held)} {message.topic} messages; dropping the oldest")
            self._let_go(message.topic, held[0])
        held.append(Held(envelope, [bytes(buffer) for buffer in wire.pack(message)[1:]]))
        self.sizes[message.topic] += held[-1].size

    def shrink(self) -> None:
        """Let go of the oldest message of the topic that takes the most room."""
        [(topic, _)] = self.sizes.most_common(1)
        self._let_go(topic, self.held[topic][0])

    def resend(self, request: Resend, asker: str) -> None:
        for topic in self.held.keys() & request.topics:
            self._asked_for.add(topic)
            handled = request.received.get(f"{topic}/{self.bus.epoch}", 0)
            lacking = self._lacking(topic, handled)
            if not is_resent(topic, handled):
                continue
            if lacking and len(lacking[0].askers - {asker}) >= MAX_DEATHS:
                self._let_go(topic, lacking.pop(0))
                self.bus.health.lost += 1
                self.bus.report(f"gave up one {topic} message: its consumer died over it {MAX_DEATHS} times")
            # Those that an earlier consumer died over go one at a time, so that only the guilty one is blamed again.
            innocent = list(itertools.takewhile(lambda one: one.askers <= {asker}, lacking))
            # The asker may have died since. Its successor must see that history comes before these, and wait for it.
            follows = innocent and innocent[0].envelope.sequence == handled + 1
            history = len(self.held[topic]) - len(lacking) if follows else 0
            for earlier, one in enumerate(innocent or lacking[:1], history):
                one.askers.add(asker)
                self.bus.send(topic, msgspec.structs.replace(one.envelope, kept=earlier), one.buffers)

    def _lacking(self, topic: str, handled: int) -> list[Held]:
        held = self.held[topic]
        while topic not in HISTORY and held and held[0].envelope.sequence <= handled:
            # Sent again, it would count twice, or bring back what a user has had forgotten.
            self._let_go(topic, held[0])
        for one in held:
            if one.envelope.sequence <= handled:
                one.askers.clear()
        return [one for one in held if one.envelope.sequence > handled]

    def _let_go(self, topic: str, one: Held) -> None:
        self.held[topic].remove(one)
        self.sizes[topic] -= one.size


def share_room(backlogs: Collection[Backlog], room: int) -> None:
    """Keep them within so many bytes together. The largest gives way, so that none crowds out the rest."""
    while sum(backlog.sizes.total() for backlog in backlogs) > room:
        max(backlogs, key=lambda backlog: backlog.sizes.total()).shrink()


class Arrears:
    """The consumer's end: it asks for what it has missed, and tries again what its service could not take yet."""

    def __init__(self, bus: Bus, handle: Callable[[Delivery], object]) -> None:
        self.bus, self.handle = bus, handle
        self.waiting: dict[str, deque[Delivery]] = {topic: deque() for topic in RECOVERS.get(bus.name, ())}
        bus.awaits_resend = lambda topic, handled: topic in self.waiting and is_resent(topic, handled)
        self.due = 0.0 if self.waiting else math.inf
        """When `catch_up` should next be called."""

    def covers(self, delivery: Delivery) -> bool:
        return not delivery.envelope.take and delivery.message.topic in self.waiting

    def receive(self, delivery: Delivery) -> None:
        topic = delivery.message.topic
        if waiting := self.waiting[topic]:
            waiting.append(delivery)
            if len(waiting) > KEPT[topic]:
                waiting.popleft()
                self.bus.health.lost += 1
            return
        self.handle(delivery)
        if not delivery.envelope.kept:  # its producer can let go of it, and may have more to resend once we ask
            self.due = 0.0

    def postpone(self, delivery: Delivery, reason: str) -> None:
        """The service has refused this message for now."""
        topic = delivery.message.topic
        self.waiting[topic].appendleft(delivery)
        full = len(self.waiting[topic]) == KEPT[topic]
        self.bus.report(f"{reason}. " + (f"The oldest {topic} is being dropped" if full else "Live input is waiting"))

    def catch_up(self) -> None:
        """Call it only with no message on its way in, or it would ask for what is about to arrive."""
        self.due = time.monotonic() + HEARTBEAT_SECONDS
        waited = self._count()
        for waiting in self.waiting.values():
            while before := len(waiting):
                self.handle(waiting.popleft())
                if len(waiting) == before:
                    return  # without asking, which would tell the producers to let go
        if waited:
            self.bus.report(f"took the {waited} live messages that had been waiting")
        latest = list(self.bus.received.of("").items())[-MAX_STREAMS_LISTED:]
        self.bus.publish(Resend(topics=list(self.waiting), received=dict(latest)))

    def close(self) -> None:
        if waiting := self._count():
            self.bus.report(f"ended with {waiting} live messages still waiting to be stored")

    def _count(self) -> int:
        return sum(map(len, self.waiting.values()))
