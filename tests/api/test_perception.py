"""Long recordings are streamed. Here the demo's count as long."""

import threading

import pytest

from cell import perception
from cell.corpus import Row, read_corpus
from cell.pipeline import Pipeline
from cell.running.launcher import DEMO
from cell_protocol import wire
from cell_protocol.errors import CellError
from cell_protocol.messages.hearing import Sound, Speech
from cell_protocol.settings import Settings

ROWS = read_corpus(DEMO)[:3]


@pytest.fixture(autouse=True)
def streamed(monkeypatch):
    monkeypatch.setattr(perception, "LONGEST_HELD", 5)
    monkeypatch.setattr(perception, "FARTHEST_AHEAD", 10)


def packed(percepts):
    return [bytes(frame) for percept in percepts for frame in wire.pack(percept)]


def test_streamed_rows_give_the_same_percepts_in_the_same_order():
    found = [packed(percepts) for percepts in perception.perceive_rows(ROWS, Settings())]
    assert found == [packed(perception.perceive_row(row, Settings())) for row in ROWS]


def test_what_came_before_damage_arrives_and_then_the_error(monkeypatch):
    whole, arrived = Row.messages, []

    def damaged(row):
        yield from (message for message in whole(row) if not (isinstance(message, Sound) and message.last))
        raise CellError("damaged")

    monkeypatch.setattr(Row, "messages", damaged)
    with pytest.raises(CellError, match="damaged"):
        for percepts in perception.perceive_rows(ROWS[:1], Settings()):
            arrived.extend(percepts)
    assert any(isinstance(percept, Speech) and percept.utterances for percept in arrived)


def test_an_interruption_leaves_no_thread_waiting(tmp_path):
    def interrupt(message):
        if isinstance(message, Speech):
            raise KeyboardInterrupt

    before, settings = set(threading.enumerate()), Settings(memory=str(tmp_path / "m"))
    with Pipeline(settings, on_message=interrupt) as pipeline, pytest.raises(KeyboardInterrupt):
        pipeline.learn(ROWS)
    assert set(threading.enumerate()) <= before
