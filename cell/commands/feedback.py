"""`cell feedback`: confirm, reject, label or forget."""

import argparse
from typing import get_args, get_type_hints

from cell import options
from cell.pipeline import Pipeline
from cell.running.locating import running_bus
from cell.terminal import print_entries
from cell_ltm.memory import Memory
from cell_protocol.errors import CellError
from cell_protocol.messages.base import new_id
from cell_protocol.messages.lexicon import Feedback, Lexicon
from cell_protocol.requester import ask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=get_args(get_type_hints(Feedback)["action"]))
    parser.add_argument("target", help="an entry's id, a recording as its manifest spells it, or a speaker")
    parser.add_argument("label", nargs="?", help='for label: the text; "" removes it')
    options.add_memory(parser)


def run(args: argparse.Namespace) -> None:
    if (args.action == "label") != (args.label is not None):
        raise CellError("label takes an entry and a text; the other actions take one argument")
    settings = options.settings_from(args)
    given = Feedback(request=new_id(), action=args.action, target=args.target, label=args.label)
    if address := running_bus(settings.memory):
        print_entries(ask(given, Lexicon, address).listed())
        return
    Memory(settings.memory).close()  # a mistyped name must not make a new memory
    with Pipeline(settings) as pipeline:
        print_entries(pipeline.feedback(given).listed())
