"""A take is one attempt at playing files. A service handles an unbroken beginning of it, and nothing after."""

import itertools
from collections.abc import Iterator

from cell_protocol.bus import Bus, Delivery

HELD = {"ltm": ("reading", "experience")}
"""What a role holds back for the added services' sake, in the order in which it then takes them."""


class Take:
    """One member's check that it has missed nothing of a take."""

    def __init__(self, bus: Bus, take: str, holding: bool = False) -> None:
        self.bus, self.id = bus, take
        self._holding = HELD.get(bus.name, ()) if holding else ()
        self.problem = ""
        self._held: list[Delivery] = []
        self._reconnections = bus.reconnections

    def break_off(self, problem: str) -> None:
        self.problem = self.problem or problem

    def admits(self, delivery: Delivery) -> bool:
        self._check_connection()
        if delivery.missed:
            self.break_off(f"missed {delivery.message.topic} messages")
            if delivery.missed == delivery.envelope.sequence - 1:  # the bus took this for joining late
                self.bus.health.lost += delivery.missed
        return not self.problem

    def holds(self, delivery: Delivery) -> bool:
        """Whether the message has been put by until `release`."""
        if held := delivery.message.topic in self._holding:
            self._held.append(delivery)
        return held

    def release(self) -> Iterator[Delivery]:
        """In an order that does not depend on which service was quicker, and only while the take is whole."""
        held, self._held = self._held, []
        held.sort(key=lambda delivery: (self._holding.index(delivery.message.topic), delivery.envelope.producer))
        return itertools.takewhile(lambda _: not self.problem, held)

    def check(self, sent: dict[str, int]) -> None:
        """Find losses at the end of a stream, which no later message gives away."""
        self._check_connection()
        for stream, count in sent.items():
            topic = stream.partition("/")[0]
            missed = count - self.bus.received.get((self.id, stream), 0)
            if missed > 0 and topic in self.bus.inputs:
                self.bus.health.lost += missed
                self.bus.received.note(self.id, stream, count)
                self.break_off(f"missed {topic} messages")

    def _check_connection(self) -> None:
        if self.bus.reconnections != self._reconnections:
            self.break_off("was cut off from the bus")
