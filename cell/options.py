"""The options that most commands share, and the settings that they come to."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import get_args

import msgspec

from cell.config import load_settings
from cell_ltm.memory import Memory
from cell_protocol.settings import Method, Settings


def add_memory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--memory", metavar="FILE", help=f"the memory file (default: {Settings().memory})")
    parser.add_argument("--settings", metavar="FILE", help="a TOML file of settings")


def add_method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=get_args(Method), help="default: the memory's own, or cell for a new one")
    parser.add_argument("--threshold", type=float, help="paper and recur: accept what scores this, not the best 15")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, not a table")


def settings_from(args: argparse.Namespace) -> Settings:
    """Options override the environment, which overrides the file."""
    settings = load_settings(args.settings)
    settings = msgspec.structs.replace(settings, memory=str(Path(args.memory or settings.memory).expanduser()))
    if getattr(args, "threshold", None) is not None:
        settings = msgspec.structs.replace(
            settings, ltm=msgspec.structs.replace(settings.ltm, threshold=args.threshold)
        )
    if method := getattr(args, "method", None):
        return msgspec.structs.replace(settings, method=method)
    return with_own_method(settings)


def with_own_method(settings: Settings) -> Settings:
    """Unless another was asked for, a memory goes on with the method that it was learned by."""
    path = Path(settings.memory)
    if settings.method != Settings().method or not path.is_file() or not path.stat().st_size:
        return settings
    with closing(Memory(path)) as memory, memory.transaction():
        return msgspec.structs.replace(settings, method=memory.fact("method", str) or settings.method)
