"""Two toy services whose result shows any loss, repeat or change of order."""

from typing import NamedTuple

import numpy as np

from cell_protocol.messages.base import Recording
from cell_protocol.messages.hearing import Sound
from cell_protocol.messages.learning import Consolidate, Experience, Hypothesis, Recall, Recollection, Stored
from cell_protocol.messages.lexicon import Lexicon, Refusal
from cell_protocol.service import Service

LIVE = Recording(id="live", live=True)


class Clip(NamedTuple):
    recording: Recording
    content: list

    def messages(self):
        return self.content


def chunk(recording, number, last=False):
    return Sound(
        recording=recording, start=number, rate=8000, samples=np.zeros(0, np.float32), first=not number, last=last
    )


def clips(count, chunks):
    recordings = [Recording(id=f"r{number}") for number in range(count)]
    return [Clip(one, [chunk(one, number, number == chunks - 1) for number in range(chunks)]) for one in recordings]


class Relay(Service):
    poison = ()

    def handle(self, sound):
        if sound.recording.id in self.poison:
            raise ValueError("poison")
        hypothesis = Hypothesis(utterance=str(int(sound.start)), start=0, end=1)
        yield Experience(recording=sound.recording, hypotheses=[hypothesis], last=sound.last)


class Store(Service):
    def __init__(self):
        self.kept, self.whole, self.full = {}, [], False

    def handle(self, message):
        if isinstance(message, Recall):
            yield Recollection(request=message.request, rig=message.rig, recordings=self.whole, recent=[])
        elif isinstance(message, Consolidate):
            yield Lexicon(request=message.request, method="toy", entries=[], utterances=len(self.kept))
        elif self.full:
            yield Refusal(request=message.recording.id, reason="the disk is full", temporary=True)
        else:
            self.kept.setdefault((message.recording.id, int(message.hypotheses[0].utterance)))
            self.whole += [message.recording.id] * message.last
            yield Stored(recording=message.recording, utterances=0, until=0, last=message.last)


STORE_INPUTS = [Recall, Consolidate, Experience]


def everything(count, chunks, but=()):
    return [(f"r{number}", at) for number in range(count) for at in range(chunks) if number not in but]
