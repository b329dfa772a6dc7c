"""Kills and freezes services while a corpus plays, and checks that the lexicon is that of an undisturbed run."""

import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from cell.corpus import Row
from cell.pipeline import Pipeline
from cell.running.launcher import learn_on_bus
from cell.running.reaper import signal_group
from cell.running.supervisor import Supervisor
from cell_protocol.messages.base import Message
from cell_protocol.messages.learning import Recollection, Stored
from cell_protocol.roles import LEARNER
from cell_protocol.settings import Settings

VICTIMS = ("broker", *LEARNER)
SIGNALS = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}
LONGEST_DELAY = 0.3


@dataclass
class Saboteur:
    """Strikes a seeded moment after a recording is stored, so that each fault finds the corpus playing."""

    random: random.Random
    remaining: int
    faults: Counter[str] = field(default_factory=Counter)
    _due: float | None = None
    _recovering: bool = False

    def on_message(self, message: Message) -> None:
        if isinstance(message, Recollection):
            self._recovering = False
        elif isinstance(message, Stored) and message.last and self.remaining and not (self._recovering or self._due):
            self._due = time.monotonic() + self.random.uniform(0, LONGEST_DELAY)

    def meanwhile(self, supervisor: Supervisor) -> None:
        if self._due and time.monotonic() >= self._due:
            victim, fault = self.random.choice(VICTIMS), self.random.choice(list(SIGNALS))
            signal_group(supervisor.processes[victim].child.pid, SIGNALS[fault])
            self.faults[f"{fault} {victim}"] += 1
            self.remaining -= 1
            self._due, self._recovering = None, True


def soak(rows: Sequence[Row], settings: Settings, faults: int, seed: int) -> Iterator[tuple[Counter[str], bool]]:
    """Learns the rows afresh until all faults have struck. For each run: its faults, and whether it came out right."""
    with tempfile.TemporaryDirectory() as folder:
        with Pipeline(msgspec.structs.replace(settings, memory=str(Path(folder, "undisturbed.sqlite")))) as pipeline:
            expected = pipeline.learn(rows)
        generator, run = random.Random(seed), 0
        while faults:
            run += 1
            saboteur = Saboteur(generator, faults)
            fresh = msgspec.structs.replace(settings, memory=str(Path(folder, f"{run}.sqlite")))
            lexicon = learn_on_bus(fresh, rows, {}, saboteur.on_message, saboteur.meanwhile)
            faults = saboteur.remaining
            yield saboteur.faults, (lexicon.entries, lexicon.utterances) == (expected.entries, expected.utterances)
