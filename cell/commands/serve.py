"""`cell serve`: be one process of the system. `cell up` and compose both start these."""

import argparse
import os
import signal
from pkgutil import resolve_name

from cell_protocol.address import Address
from cell_protocol.broker import run_broker
from cell_protocol.roles import ROLES
from cell_protocol.runner import as_process, serve, settings_from_environment
from cell_protocol.settings import Settings

OWN_LOOP = {
    "gateway": "cell_gateway.server:serve",
    "rig": "cell.devices.hardware:serve",
    "simulation": "cell_lab.world.live:serve",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["broker", *ROLES, *OWN_LOOP])
    parser.add_argument("--settings", metavar="FILE", help="a TOML file of settings")


def run(args: argparse.Namespace) -> None:
    with as_process(args.name):
        if args.name == "broker":
            for ending in (signal.SIGTERM, signal.SIGINT):  # the proxy never returns to Python to run a handler
                signal.signal(ending, signal.SIG_DFL)
            run_broker(Address.from_environment(), private_network=os.environ.get("CELL_PRIVATE_NETWORK") == "true")
        elif args.name in OWN_LOOP:
            resolve_name(OWN_LOOP[args.name])(settings_from(args))
        else:
            serve(args.name, ROLES[args.name].build, settings=settings_from(args))


def settings_from(args: argparse.Namespace) -> Settings:
    """Those that the launcher has worked out, if there is one."""
    from cell.config import load_settings

    return settings_from_environment() if "CELL_SETTINGS" in os.environ else load_settings(args.settings)
