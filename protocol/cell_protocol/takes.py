"""A take is one attempt at playing files. A service handles an unbroken beginning of it, and nothing after."""

from cell_protocol.bus import Bus, Delivery


class Take:
    """One member's check that it has missed nothing of a take."""

    def __init__(self, bus: Bus, take: str) -> None:
        self.bus, self.id = bus, take
        self.problem = ""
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
