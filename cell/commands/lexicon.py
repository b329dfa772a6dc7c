"""`cell lexicon`: list what the memory has learned."""

import argparse
from contextlib import closing

from cell import options
from cell.tables import print_entries, print_json
from cell_ltm.memory import Memory
from cell_protocol.errors import CellError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_memory(parser)
    options.add_json(parser)
    parser.add_argument("--top", type=int, metavar="N", help="the best N, accepted or not")


def run(args: argparse.Namespace) -> None:
    if args.top is not None and args.top < 0:
        raise CellError(f"--top cannot be {args.top}; give a count")
    with closing(Memory(options.settings_from(args).memory)) as memory, memory.transaction():
        entries = memory.lexicon().listed(args.top)
    if args.json:
        print_json({"entries": entries})
    else:
        print_entries(entries)
