import argparse
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from cell.commands import up
from cell.config import load_settings
from cell.running.supervisor import ONE_THREAD
from cell_protocol.roles import SERVICES
from cell_protocol.settings import Settings

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
CONTAINERS = COMPOSE["services"]


def test_compose_and_cell_up_start_the_same_commands():
    parser = argparse.ArgumentParser()
    up.add_arguments(parser)
    commands, sources = up.plan(parser.parse_args(["--simulate"]), Settings())
    assert {name: container["command"] for name, container in CONTAINERS.items()} == commands | {
        "rig": sources["rig-lab"]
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


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
@pytest.mark.parametrize(("file", "rig"), [("lab", "true"), ("hardware", "cell serve rig")])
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
