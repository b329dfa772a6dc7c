"""`cell conform ROLE -- COMMAND`: check that a service speaks the protocol."""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from cell.corpus import read_corpus
from cell.running import launcher
from cell.running.conformance import Examiner
from cell.wiring import Wiring
from cell_protocol.logs import log_as
from cell_protocol.messages.base import Message
from cell_protocol.messages.learning import Consolidate, Recall
from cell_protocol.messages.lexicon import Explain, ListLexicon
from cell_protocol.messages.robot import Stop
from cell_protocol.roles import LEARNER, ROLES
from cell_protocol.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--patience", type=float, default=120, metavar="SECONDS", help="for each answer (default: 120)")
    parser.add_argument("role", choices=ROLES)
    parser.add_argument("command", metavar="COMMAND", nargs="+", help="after --")


def run(args: argparse.Namespace) -> int:
    log_as("conform")
    role, wrong = ROLES[args.role], 0
    with tempfile.TemporaryDirectory() as folder:
        example = example_run(args.role, str(Path(folder, "example.sqlite")))
        inputs = [message for message in example if type(message) in role.inputs]
        model = [message for message in example if type(message) in role.outputs]
        commands = launcher.serve_commands(["broker"]) | {role.name: args.command}
        with launcher.launched(Settings(memory=str(Path(folder, "memory.sqlite"))), commands) as supervisor:
            for check, complaint in Examiner(supervisor, role, inputs, model, args.patience).examine():
                print(f"WRONG  {check}: {complaint}" if complaint else f"ok     {check}", flush=True)
                wrong += bool(complaint)
    print(f"It does not conform as {role.name}." if wrong else f"It conforms as {role.name}.")
    return int(bool(wrong))


def example_run(role: str, memory: str) -> list[Message]:
    """Every message of the demo's first recordings, on their way through our own services as far as this role."""
    upstream = {"audio": ["audio"], "phonemes": ["audio", "phonemes"], "vision": ["vision"], "robot": ["robot"]}
    played = [
        Recall(request="recall"),
        *(message for row in read_corpus(launcher.DEMO)[:2] for message in row.messages()),
        Consolidate(request="consolidate"),
        ListLexicon(request="list"),
        Explain(request="explain", entry="no such entry"),
        Stop(request="stop"),
    ]
    with closing(Wiring(Settings(memory=memory), upstream.get(role, LEARNER))) as wiring:
        return [one for message in played for one in (message, *wiring.send(message))]
