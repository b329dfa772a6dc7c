import contextlib
import random
import tracemalloc

import msgpack
import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from cell_protocol import wire
from cell_protocol.catalogue import MESSAGES
from cell_protocol.messages.base import Array, Recording
from cell_protocol.messages.hearing import Sound, Speech, SpeechModel, Utterance
from cell_protocol.messages.seeing import Channel, Image, Scene, ViewSet

RECORDING = Recording(id="r")
SOUND = Sound(recording=RECORDING, start=0.5, rate=16_000, samples=np.arange(4, dtype=np.float32))
UTTERANCE = Utterance(
    id="r:0",
    start=0,
    end=1,
    model=SpeechModel(name="m", symbols=["-", "A"], stay=[0.5, 0.5]),
    sound=np.zeros(8, np.int16),
    posteriors=np.ones((3, 2), np.float16),
    embedding=np.ones((2, 2), np.float16),
    phonemes=np.array([[1, 0, 3]], np.int32),
)
CHANNEL = Channel(name="c", encoder="e", metric="chi2", values=np.ones((1, 2), np.float32))
EXAMPLES = [
    SOUND,
    Image(recording=RECORDING, pixels=np.zeros((2, 2, 3), np.uint8)),
    Speech(recording=RECORDING, utterances=[UTTERANCE]),
    Scene(recording=RECORDING, view_sets=[ViewSet(id="v", object="o", views=["1"], channels=[CHANNEL], picture=b"j")]),
]


def frames_of(message):
    body, *buffers = wire.pack(message)
    envelope = wire.Envelope(version=1, producer="p", epoch="e", sequence=1, body=msgspec.Raw(body))
    return [bytes(frame) for frame in wire.encode(envelope, buffers)]


def changed(message, change):
    header, *buffers = frames_of(message)
    tree = msgpack.unpackb(header)
    change(tree)
    return [msgpack.packb(tree), *buffers]


def test_another_msgpack_library_reads_what_the_specification_says():
    header, buffer = frames_of(SOUND)
    envelope = msgpack.unpackb(header)
    assert (envelope["version"], envelope["producer"], envelope["sequence"]) == (1, "p", 1)
    assert envelope["body"]["samples"] == {"dtype": "float32", "shape": [4], "buffer": 0}
    assert buffer == np.arange(4, dtype="<f4").tobytes()


@settings(max_examples=60)
@given(arrays.arrays(st.sampled_from(list(wire.DTYPES.values())), arrays.array_shapes(min_side=0, max_dims=4)))
def test_any_array_comes_back_as_it_went(array):
    back = wire.unpack(wire.pack({"a": array.T}), dict[str, Array])["a"]
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


def test_unknown_fields_are_ignored():
    frames = changed(SOUND, lambda tree: (tree.update(new=1), tree["body"].update(new=[2])))
    assert wire.decode(frames, Sound)[1].start == 0.5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree: tree.update(version=2), "version 2"),
        (lambda tree: tree.update(producer="p" * 200), "producer"),
        (lambda tree: tree["body"].pop("rate"), "rate"),
        (lambda tree: tree["body"].update(start=float("nan")), "finite"),
        (lambda tree: tree["body"]["samples"].update(dtype="object"), "object"),
        (lambda tree: tree["body"]["samples"].update(shape=[5]), "does not fit"),
        (lambda tree: tree["body"]["samples"].update(shape=[2**40]), "<="),
        (lambda tree: tree["body"]["samples"].update(shape=[1, 1, 1, 1, 4]), "length"),
        (lambda tree: tree["body"]["samples"].update(buffer=-1), "buffer -1"),
    ],
)
def test_a_refusal_names_its_cause(change, cause):
    with pytest.raises(wire.MalformedError, match=cause):
        wire.decode(changed(SOUND, change), Sound)


def test_a_buffer_cannot_stand_for_many_arrays():
    frames = changed(EXAMPLES[2], lambda tree: tree["body"]["utterances"].extend(tree["body"]["utterances"]))
    with pytest.raises(wire.MalformedError, match="two arrays"):
        wire.decode(frames, Speech)


def test_a_message_past_the_limits_is_not_sent():
    with pytest.raises(wire.MalformedError, match="128 MiB"):
        frames_of(Image(recording=RECORDING, pixels=np.zeros((8000, 8000, 3), np.uint8)))


@pytest.mark.parametrize("claim", [b"\xdd\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff", b"\x91" * 100_000])
def test_a_header_that_claims_to_be_huge_takes_no_memory(claim):
    tracemalloc.start()
    for field, kind in ((b"\xaautterances", Speech), (b"\xa7samples", Sound), (b"\xa3new", Sound)):
        with pytest.raises(wire.MalformedError):
            wire.unpack([b"\x81" + field + claim], kind)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 2**20


ODD_VALUES = [None, True, -1, 0, 2**63, 1e308, float("inf"), "", "x", b"", [], [[]], [0], {}, {"a": 1}, {1: 2}]


def damage_bytes(frames, chance):
    frame = bytearray(frames[index := chance.choice([0, 0, 0, len(frames) - 1])])
    at = chance.randrange(len(frame))
    frame[at : at + chance.choice([0, 1, 1, 9999])] = chance.randbytes(chance.choice([0, 1, 1, 4]))
    return [*frames[:index], frame, *frames[index + 1 :]]


def damage_a_value(tree, chance):
    key = chance.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if isinstance(tree[key], dict | list) and tree[key] and chance.random() < 0.8:
        damage_a_value(tree[key], chance)
    else:
        tree[key] = chance.choice(ODD_VALUES)


def test_fuzzed_frames_are_decoded_or_refused_and_nothing_else():
    chance, decoded, tries = random.Random(0), 0, 10_000
    for _ in range(tries):
        message = chance.choice(EXAMPLES)
        if chance.random() < 0.5:
            frames = damage_bytes(frames_of(message), chance)
        else:
            frames = changed(message, lambda tree: damage_a_value(tree["body"], chance))
        kind = type(message) if chance.random() < 0.9 else chance.choice(list(MESSAGES.values()))
        with contextlib.suppress(wire.MalformedError):
            wire.decode(frames[: chance.choice([0, 1, *[99] * 20])], kind)
            decoded += 1
    assert 0 < decoded < tries / 2
