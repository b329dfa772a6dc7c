"""Live messages cannot be played again, so those bound for memory are kept by their producers and resent."""

from collections import deque
from dataclasses import dataclass, field

import msgspec

from cell_protocol import wire
from cell_protocol.bus import Bus, Delivery
from cell_protocol.messages.base import Message
from cell_protocol.messages.control import Resend

KEPT = {"speech": 16, "scene": 600, "experience": 400}
"""How many messages of each topic. The first two let a restarted stm rebuild its last minute."""

RECOVERS = {"stm": {"speech", "scene"}, "ltm": {"experience"}}
"""Who asks for them."""

MAX_RESTARTS = 3


@dataclass
class Held:
    envelope: wire.Envelope
    buffers: list[wire.Frame]
    askers: set[str] = field(default_factory=set)


class Backlog:
    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        self.held: dict[str, deque[Held]] = {topic: deque(maxlen=size) for topic, size in KEPT.items()}

    def publish(self, message: Message, cause: Delivery | None) -> None:
        held = self.held.get(message.topic)
        if held is None or (cause and cause.envelope.take):
            self.bus.publish(message, cause)
        else:
            envelope = self.bus.publish(message, cause, kept=len(held))
            held.append(Held(envelope, [bytes(buffer) for buffer in wire.pack(message)[1:]]))

    def resend(self, request: Resend, asker: str) -> None:
        for topic in self.held.keys() & request.topics:
            held = self.held[topic]
            handled = request.received.get(f"{topic}/{self.bus.epoch}", 0)
            while topic == "experience" and held and held[0].envelope.sequence <= handled:
                held.popleft()  # stored; sent again, it could bring back what a user has had forgotten
            if held and not handled:
                held[0].askers.add(asker)
                if len(held[0].askers) > MAX_RESTARTS:
                    held.popleft()
                    self.bus.health.lost += 1
                    self.bus.report(f"gave up a {topic} message: its consumer died {MAX_RESTARTS} times over it")
            for earlier, one in enumerate(held):
                if one.envelope.sequence > handled:
                    self.bus.send(topic, msgspec.structs.replace(one.envelope, kept=earlier), one.buffers)
