"""`cell backup`: copy the memory, also while it is in use."""

import argparse
from contextlib import closing
from pathlib import Path

from cell import options
from cell_ltm.memory import Memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("copy", type=Path, metavar="COPY", help="the file to make")
    options.add_memory(parser)


def run(args: argparse.Namespace) -> None:
    with closing(Memory(options.settings_from(args).memory)) as memory:
        memory.back_up(args.copy)
