"""`make bench`: prints a Markdown table of figures and their targets."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from cell_lab.bench import commands, day, growth, serving, speech, transport
from cell_lab.bench.workbench import Figure, Workbench
from cell_protocol.errors import CellError

ROWS: dict[str, Callable[[Workbench], Iterable[Figure]]] = {
    "learn": commands.learn,
    "video": commands.video,
    "start": commands.start,
    "phonemes": speech.phonemes,
    "search": speech.search,
    "play": serving.play,
    "bus": transport.bus,
    "http": serving.http,
    "live": serving.live,
    "growth": growth.growth,
    "day": day.day,
}
USUAL = [row for row in ROWS if row != "day"]  # that one takes an hour


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m cell_lab.bench", description="Time CELL beside its peers.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all but day)")
    parser.add_argument("--corpus", type=Path, help="the large input (default: 40 minutes from the simulator)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=float, default=600, metavar="SECONDS", help="of sound for PocketSphinx")
    parser.add_argument("--live", type=float, default=300, metavar="SECONDS", help="of the live lesson")
    parser.add_argument("--hours", type=float, default=8, help="of the lesson in the row day")
    args = parser.parse_args(argv)
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}, only {', '.join(ROWS)}")
    if not min(args.sample, args.live) >= 10:
        parser.error("--sample and --live take 10 seconds or more")
    if not args.hours >= 0.1:
        parser.error("--hours takes 0.1 or more")
    print("| row | what | CELL | beside | ratio | target | met |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="cell-bench-") as folder:
        bench = Workbench(Path(folder), args.corpus, args.seed, args.sample, args.live, args.hours)
        try:
            for row in args.rows or USUAL:
                for figure in ROWS[row](bench):
                    print(f"| {row} | {' | '.join(figure.cells())} |", flush=True)
        except CellError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
