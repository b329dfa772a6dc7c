"""Live rigs, with the real short-term memory."""

import msgspec

from cell_protocol.backlog import MAX_RESTARTS, Backlog
from cell_protocol.bus import Bus
from cell_protocol.messages.base import Recording
from cell_protocol.messages.control import Resend
from cell_protocol.messages.hearing import Speech
from cell_protocol.messages.learning import Experience
from cell_protocol.messages.seeing import Scene, Sighting, ViewSet
from cell_protocol.roles import ROLES
from cell_protocol.settings import Settings, StmSettings
from tests.bus.helpers import serving
from tests.protocol.test_wire import CHANNEL, UTTERANCE

RIGS = [Recording(id=name, rig=name, live=True) for name in ("kitchen", "playroom")]


def scene(rig, time):
    """Each rig calls its object the same, and sends its views once."""
    views = ViewSet(id=rig.id, object="toy", views=[rig.id], channels=[CHANNEL], picture=b"")
    sighting = Sighting(object="toy", centre=(0.5, 0.5), area=0.2)
    return Scene(recording=rig, time=time, sightings=[sighting], view_sets=[] if time else [views])


def speech(rig):
    return Speech(recording=rig, utterances=[msgspec.structs.replace(UTTERANCE, id=f"{rig.id}:0")])


def stm(address):
    role = ROLES["stm"]
    return serving("stm", role.build(Settings(stm=StmSettings(filters=()))), role.inputs, address)


def test_two_rigs_are_not_mixed_and_lose_nothing_to_a_restart_of_stm(address):
    with Bus("senses", [Resend, Experience], address) as bus:
        senses, pairs = Backlog(bus), {}
        with stm(address):
            for rig in RIGS:
                senses.publish(scene(rig, 0), None)
        for message in (speech(RIGS[1]), speech(RIGS[0]), scene(RIGS[0], 2), scene(RIGS[1], 2)):
            senses.publish(message, None)  # to nobody
        with stm(address):
            for _ in range(60):
                envelope, message, _ = bus.receive(60)
                if isinstance(message, Resend):
                    senses.resend(message, envelope.epoch)
                elif len(pairs := pairs | {message.pair.utterance.id: message.pair.view_sets}) == 2:
                    break
    seen = {utterance: [views.id for views in view_sets] for utterance, view_sets in pairs.items()}
    assert seen == {"kitchen:0": ["kitchen"], "playroom:0": ["playroom"]}


def test_a_message_that_kills_its_consumer_each_time_is_given_up(address):
    with Bus("stm", [], address) as bus:
        backlog = Backlog(bus)
        for rig in RIGS:
            backlog.publish(Experience(recording=rig), None)
        for restart in range(MAX_RESTARTS + 1):
            assert len(backlog.held["experience"]) == 2
            backlog.resend(Resend(topics=["experience"], received={}), asker=str(restart))
    assert [held.envelope.sequence for held in backlog.held["experience"]] == [2]
    assert bus.health.lost == 1 and "gave up" in bus.health.problem
