import argparse
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import yaml

from cell.commands import up
from cell.config import load_settings
from cell.running.locating import free_address
from cell.running.supervisor import ONE_THREAD
from cell_protocol.messages.robot import Stop, Stopped
from cell_protocol.requester import ask
from cell_protocol.roles import SERVICES
from cell_protocol.settings import Settings
from tests.bus.helpers import eventually

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
CONTAINERS = COMPOSE["services"]


def test_compose_and_cell_up_start_the_same_commands():
    parser = argparse.ArgumentParser()
    up.add_arguments(parser)
    commands, sources = up.plan(parser.parse_args(["--simulate"]), Settings())
    assert {name: container["command"] for name, container in CONTAINERS.items()} == {
        name: [*command, "--supervised"] for name, command in (commands | {"rig": sources["rig-lab"]}).items()
    }
    assert CONTAINERS["gateway"]["environment"]["CELL_EXPECT"].split() == [*SERVICES, *sources]
    assert all(f"{name}=1" in (ROOT / "Dockerfile").read_text() for name in ONE_THREAD)


def test_only_the_gateway_is_published_and_only_on_loopback():
    assert {name for name, container in CONTAINERS.items() if "ports" in container} == {"gateway"}
    assert all(port.startswith("127.0.0.1:") for port in CONTAINERS["gateway"]["ports"])
    assert COMPOSE["networks"]["bus"]["internal"]


def test_every_container_has_a_health_check_and_valid_settings_and_is_not_root():
    for container in CONTAINERS.values():
        assert container["healthcheck"]["test"]
        load_settings(environ=container["environment"] | {"CELL_METHOD": "cell"})
    assert "\nUSER cell\n" in (ROOT / "Dockerfile").read_text()


def test_a_container_restarts_its_frozen_service_and_ends_on_sigterm():
    """The containers' own commands, for the broker and for one that depends on it."""
    address = free_address()

    def service_of(container):
        return next(child for child in psutil.Process(container.pid).children() if "serve" in child.cmdline())

    with ExitStack() as stack:
        containers = []
        for name in ("broker", "robot"):
            command = [sys.executable, "-m", *CONTAINERS[name]["command"]]
            containers.append(stack.enter_context(subprocess.Popen(command, env=os.environ | address.environment())))
            stack.callback(containers[-1].terminate)
        assert ask(Stop(request="before"), Stopped, address).stopped
        frozen = [service_of(container) for container in containers]
        for service in frozen:
            service.suspend()
        eventually(lambda: not any(service.is_running() for service in frozen))
        assert ask(Stop(request="after"), Stopped, address).stopped
        services = [service_of(container) for container in containers]
    assert [container.returncode for container in containers] == [0, 0]
    assert not any(service.is_running() for service in services)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
@pytest.mark.parametrize(("file", "rig"), [("lab", "true"), ("hardware", "cell serve rig --supervised")])
def test_the_simulation_and_the_lab_have_a_memory_and_a_bus_each(file, rig):
    def resolved(*files):
        command = ["docker-compose", *(f"--file={file}" for file in files), "config"]
        return yaml.safe_load(subprocess.check_output(command, cwd=ROOT))

    simulation, lab = resolved("docker-compose.yml"), resolved("docker-compose.yml", f"docker-compose.{file}.yml")
    assert simulation["volumes"]["memory"]["name"] != lab["volumes"]["memory"]["name"]
    assert simulation["networks"]["bus"]["name"] != lab["networks"]["bus"]["name"]
    assert lab["services"]["ltm"]["environment"]["CELL_MEMORY"] == "/memory/memory.sqlite"
    assert lab["services"]["rig"]["command"] == rig.split()
    assert load_settings(environ=lab["services"]["rig"]["environment"]).rig.servos is None
