"""Puts one service through what protocol/README.md asks of it, and says what it got wrong."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from cell.running.supervisor import Supervisor
from cell_protocol import wire
from cell_protocol.bus import Delivery
from cell_protocol.catalogue import MESSAGES
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Message
from cell_protocol.messages.control import Control, Cue, Progress
from cell_protocol.messages.learning import Skipped
from cell_protocol.messages.lexicon import Lexicon
from cell_protocol.roles import Role
from cell_protocol.runner import request_of

OPTIONAL = {"skipped", "posteriors", "pose", "say", "explain"}
"""Topics on which implementations may well differ in whether they say anything."""


class NonconformityError(Exception):
    pass


def demand(condition: object, complaint: str) -> None:
    if not condition:
        raise NonconformityError(complaint)


@dataclass
class Outcome:
    """Of one take."""

    id: str = field(default_factory=lambda: secrets.token_hex(6))
    deliveries: list[Delivery] = field(default_factory=list)
    progress: Progress | None = None

    @property
    def messages(self) -> list[Message]:
        return [delivery.message for delivery in self.deliveries]


class Examiner:
    def __init__(
        self, supervisor: Supervisor, role: Role, inputs: Sequence[Message], model: Sequence[Message], patience: float
    ) -> None:
        """`model` is what our own service gives for `inputs`. Only its outline is expected, not its values."""
        self.supervisor, self.role, self.inputs, self.model, self.patience = supervisor, role, inputs, model, patience
        heard = [kind for kind in MESSAGES.values() if kind not in (*role.inputs, Cue)]  # not our own messages
        self.bus = supervisor.join("examiner", heard)
        self.first = Outcome()

    def examine(self) -> Iterator[tuple[str, str]]:
        """Each check, and what is wrong or an empty string. Ends early if the service is not there to be checked."""
        checks: list[Callable[[], None]] = [
            self.joins_and_sends_heartbeats,
            self.answers_cues,
            self.handles_a_take,
            self.gives_what_the_next_service_needs,
            self.gives_the_same_again,
            self.breaks_a_take_at_a_gap,
            self.finds_a_loss_at_the_end,
            self.ignores_a_take_that_is_not_open,
            self.survives_malformed_messages,
            self.ends_on_sigterm,
        ]
        with self.bus:
            for number, check in enumerate(checks):
                complaint = ""
                try:
                    check()
                except (NonconformityError, CellError) as error:
                    complaint = str(error)
                yield check.__name__.replace("_", " "), complaint
                if complaint and (number < 3 or self.supervisor.restarts[self.role.name]):
                    return

    def joins_and_sends_heartbeats(self) -> None:
        process = self.supervisor.processes[self.role.name]
        self._wait(lambda: process.ready, Outcome(), f"no heartbeat came from a producer named {self.role.name!r}")

    def answers_cues(self) -> None:
        problem = self._cue(Outcome(), 0).problem
        demand(not problem, f"a cue of round 0 opens a take, but it answered: {problem}")

    def handles_a_take(self) -> None:
        self.first = outcome = self._play(self.inputs)
        assert outcome.progress
        demand(
            not outcome.progress.problem, f"it broke off a take in which nothing was lost: {outcome.progress.problem}"
        )
        for envelope, message, missed in outcome.deliveries:
            demand(type(message) in (*self.role.outputs, Skipped), f"its role does not publish {message.topic}")
            demand(envelope.take == outcome.id, f"its {message.topic} lacks the take of the message that caused it")
            demand(not missed, f"its {message.topic} messages are not numbered 1, 2, 3, … within the take")
        counted = dict(Counter(delivery.stream for delivery in outcome.deliveries))
        claimed = {stream: count for stream, count in outcome.progress.sent.items() if count}
        demand(claimed == counted, f"its progress says that it sent {claimed}, but what came before it was {counted}")

    def gives_what_the_next_service_needs(self) -> None:
        theirs, ours = by_subject(self.first.messages), by_subject(self.model)
        for (topic, subject), expected in ours.items():
            given = theirs.get((topic, subject), [])
            demand(given, f"it gave no {topic} for the recording or request {subject!r}")
            for flag, index in (("first", 0), ("last", -1)):
                marks = [getattr(message, flag, False) for message in given]
                if getattr(expected[index], flag, False):
                    demand(marks[index] and sum(marks) == 1, f"a recording's {flag} {topic} alone must say `{flag}`")
            if recording := getattr(expected[0], "recording", None):
                demand(all(getattr(one, "recording", None) == recording for one in given), "it changed `recording`")
            for content in ("sound", "utterances", "view_sets", "pair"):
                if any(has(message, content) for message in expected):
                    demand(any(has(one, content) for one in given), f"no {topic} of a clear example had any {content}")

    def gives_the_same_again(self) -> None:
        again = self._play(self.inputs)
        if self.role.name == "ltm":
            counts = [[m.utterances for m in run.messages if isinstance(m, Lexicon)] for run in (self.first, again)]
            demand(counts[0][-1:] == counts[1][-1:], "utterances that it was given twice were counted twice")
        else:
            demand(contents(self.first) == contents(again), "the same input in a new take gave different output")

    def breaks_a_take_at_a_gap(self) -> None:
        outcome = self._play(self.inputs, lose_before=True)
        assert outcome.progress
        demand(not outcome.deliveries, "it went on handling a take after a message was missing")
        demand(outcome.progress.problem, "its progress gave no `problem` after a message was missing")

    def finds_a_loss_at_the_end(self) -> None:
        outcome = Outcome()
        self._cue(outcome, 0)
        problem = self._cue(outcome, 1, {f"{self.inputs[0].topic}/{self.bus.epoch}": 1}).problem
        demand(problem, "its progress gave no `problem` though the cue's `sent` listed a message that never came")

    def ignores_a_take_that_is_not_open(self) -> None:
        outcome = Outcome()
        for message in self.inputs:
            self.bus.publish(message, take=outcome.id)
        demand(self._cue(outcome, 1).problem, "its progress gave no `problem` for a take that it never saw opened")
        demand(not outcome.deliveries, "it handled messages of a take that it never saw opened")

    def survives_malformed_messages(self) -> None:
        for topic in (self.inputs[0].topic, "cue"):
            for version, body in ((wire.VERSION, b"\xc1"), (wire.VERSION, b"\x80"), (wire.VERSION + 1, b"\x80")):
                envelope = wire.Envelope(version=version, producer="", epoch="", sequence=1, body=msgspec.Raw(body))
                self.bus.send(topic, envelope, [])
        self._cue(Outcome(), 0)
        beats = self.supervisor.heartbeats
        self._wait(lambda: beats[self.role.name].malformed > 0, Outcome(), "its heartbeats count none as `malformed`")

    def ends_on_sigterm(self) -> None:
        process, deadline = self.supervisor.processes[self.role.name], time.monotonic() + self.patience
        process.terminate()
        while process.child.poll() is None:
            demand(time.monotonic() < deadline, f"it was still running {self.patience:g} s after SIGTERM")
            time.sleep(0.05)

    def _play(self, inputs: Sequence[Message], lose_before: bool = False) -> Outcome:
        outcome = Outcome()
        self._cue(outcome, 0)
        if lose_before:
            self.bus.sent.note(outcome.id, f"{inputs[0].topic}/{self.bus.epoch}", 1)
        for message in inputs:
            self.bus.publish(message, take=outcome.id)
        self._cue(outcome, 1, self.bus.sent.of(outcome.id))
        return outcome

    def _cue(self, outcome: Outcome, number: int, sent: dict[str, int] | None = None) -> Progress:
        self.bus.publish(Cue(take=outcome.id, rig="", round=number, sent=sent or {}))
        self._wait(
            lambda: outcome.progress is not None and outcome.progress.round == number,
            outcome,
            "no progress came with the take and round of a cue",
        )
        assert outcome.progress
        return outcome.progress

    def _wait(self, done: Callable[[], bool], outcome: Outcome, complaint: str) -> None:
        deadline, malformed = time.monotonic() + self.patience, self.bus.health.malformed
        while not done():
            delivery = self.bus.receive(0.1)
            self.supervisor.watch()
            demand(not self.supervisor.restarts[self.role.name], "it ended or froze")
            demand(time.monotonic() < deadline, f"{complaint} within {self.patience:g} s")
            demand(self.bus.health.malformed == malformed, f"others would have {self.bus.health.problem}")
            if delivery and delivery.envelope.producer == self.role.name:
                if isinstance(delivery.message, Progress) and delivery.message.take == outcome.id:
                    outcome.progress = delivery.message
                elif not isinstance(delivery.message, Control):
                    outcome.deliveries.append(delivery)


def by_subject(messages: Sequence[Message]) -> dict[tuple[str, str], list[Message]]:
    groups: dict[tuple[str, str], list[Message]] = {}
    for message in messages:
        if message.topic not in OPTIONAL and request_of(message):
            groups.setdefault((message.topic, request_of(message)), []).append(message)
    return groups


def has(message: Message, name: str) -> bool:
    value = getattr(message, name, None)
    return bool(getattr(value, "size", value))


def contents(outcome: Outcome) -> list[bytes]:
    return [b"".join(wire.pack(message)) for message in outcome.messages]
