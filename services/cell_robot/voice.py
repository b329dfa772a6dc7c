"""Says the name of what the robot is shown, in the teacher's own recording of it."""

import math
from collections.abc import Iterator

import numpy as np

from cell_protocol.messages.base import SAMPLE_RATE, Array, Message, Recording
from cell_protocol.messages.lexicon import Evidence, Explain
from cell_protocol.messages.robot import Say

PAUSE = 0.5
"""Seconds of quiet before the robot speaks. The microphone is deaf while it does, so it must not interrupt."""
REST = 6.0
"""Seconds between two words."""
MOUTH_WINDOW = SAMPLE_RATE // 10


class Voice:
    """Asks memory for the word each time, so that a voice that has been forgotten is never played."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.heard_speech = -math.inf
        """When someone last spoke."""
        self._requests = 0
        self._request = ""
        self._wanted: tuple[str, str] | None = None
        self._ready: Array | None = None
        self._spoken: tuple[str, str] | None = None
        self._sound: Array = np.zeros(0, np.int16)
        self._began = -math.inf

    def receive(self, evidence: Evidence) -> None:
        if evidence.request == self._request and evidence.examples:
            self._ready = evidence.examples[0].sound

    def name(self, thing: str | None, entry: str | None, time: float) -> Iterator[Message]:
        """Called for each picture, with the object attended to and its best name. Each such pair is said once."""
        wanted = None if thing is None or entry is None or (thing, entry) == self._spoken else (thing, entry)
        if wanted != self._wanted:
            self._wanted, self._ready, self._request = wanted, None, ""
        if wanted is None or time - self._began < REST:
            return
        if not self._request:
            self._requests += 1
            self._request = f"robot:{self.recording.id}:{self._requests}"
            yield Explain(request=self._request, entry=wanted[1])
        elif self._ready is not None and time - self.heard_speech >= PAUSE:
            self._spoken, self._sound, self._began = wanted, self._ready, time
            yield Say(recording=self.recording, entry=wanted[1], sound=self._sound)

    def mouth(self, time: float) -> float | None:
        """How wide the mouth is open, from the word's loudness; None when not speaking."""
        position = (time - self._began) * SAMPLE_RATE
        if not 0 <= position < len(self._sound):
            return None
        level = np.abs(self._sound.astype(np.float32))
        return float(level[int(position) : int(position) + MOUTH_WINDOW].max() / max(level.max(), 1))
