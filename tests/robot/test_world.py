"""The simulated world with the real services, and `cell stop` over a real bus."""

import ctypes.util
import math

import numpy as np
import pytest

from cell.cli import main
from cell_lab.world import trial
from cell_lab.world.arm import Arm
from cell_protocol.messages.robot import Angles
from cell_protocol.roles import ROLES
from cell_protocol.settings import Settings
from tests.bus.helpers import local_bus, serving


def test_the_arm_is_late_and_slack():
    arm = Arm(delay=0.2, backlash=2)
    arm.move(Angles(base_pan=10))
    followed = []
    for _ in range(4):
        arm.advance(0.1)
        followed.append((arm.read().base_pan, arm.links.base_pan))
    assert followed == [(0, 0), (0, 0), (6, 5), (10, 9)]


@pytest.mark.skipif(not ctypes.util.find_library("espeak-ng"), reason="needs espeak-ng")
def test_the_closed_loop_learns_its_first_names_and_says_them(tmp_path, monkeypatch):
    settings = Settings(memory=str(tmp_path / "memory.sqlite"))
    record = trial.teach(settings, seed=0, seconds=105)
    assert record.first_word < math.inf
    assert record.words_said
    assert np.mean(np.array(record.errors) < 0.05) > 0.98
    monkeypatch.setattr(trial, "KINDS", ("ball", "duck", "chair", "plane"))
    known = trial.learned(settings)
    assert not known.pop("plane")  # not shown yet
    assert sum(known.values()) >= 2


def test_cell_stop_is_confirmed_by_the_robot(capsys):
    role = ROLES["robot"]
    with local_bus() as address, serving("robot", role.build(Settings()), role.inputs, address):
        bus = ["--bus", address.publish.removeprefix("tcp://")]
        assert main(["stop", *bus]) == 0
        assert "holding still" in capsys.readouterr().out
        assert main(["stop", "--resume", *bus]) == 0
        assert "may move" in capsys.readouterr().out


def test_cell_stop_fails_when_nothing_confirms(capsys, monkeypatch):
    monkeypatch.setattr("cell.commands.stop.PATIENCE", 0.2)
    with local_bus() as address:
        assert main(["stop", "--bus", address.publish.removeprefix("tcp://")]) == 1
    assert "did not confirm" in capsys.readouterr().err
