"""`cell learn`: add a corpus to the memory."""

import argparse
import sys

from rich.console import Console
from rich.progress import Progress

from cell import options
from cell.corpus import read_corpus
from cell.pipeline import Pipeline
from cell.tables import print_entries
from cell_protocol.messages.learning import Stored

SKIPS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", help="a manifest, a folder with manifest.csv, or a video")
    options.add_memory(parser)
    options.add_method(parser)


def run(args: argparse.Namespace) -> None:
    settings, given = options.settings_from(args), read_corpus(args.corpus)
    with Pipeline(settings) as pipeline, Progress(console=Console(stderr=True), transient=True) as bar:
        rows = {row.recording.id: row for row in pipeline.unheard(given)}
        task = bar.add_task("Learning", total=sum(row.duration for row in rows.values()))
        finished = 0.0

        def advance(stored: Stored) -> None:
            nonlocal finished
            row = rows[stored.recording.id]
            finished += row.duration if stored.last else 0.0
            bar.update(task, completed=finished + (0.0 if stored.last else stored.until - (row.start or 0.0)))

        lexicon = pipeline.learn(list(rows.values()), advance)
    for (source, reason), count in list(pipeline.skipped.items())[:SKIPS_SHOWN]:
        print(f"{source}: skipped {reason}" + (f" ({count} times)" if count > 1 else ""), file=sys.stderr)
    print(
        f"{len(rows)} recordings learned, {len(given) - len(rows)} known already, {pipeline.skipped.total()} skips; "
        f"{settings.memory} holds {lexicon.utterances} utterances.",
        file=sys.stderr,
    )
    print_entries(lexicon.listed())
