"""What a command shows: results on standard output, for people or programs, and progress on standard error."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec

from cell_protocol.messages.lexicon import Entry, Lexicon

if TYPE_CHECKING:  # rich is imported where it is used: JSON callers should not wait for it
    from rich.progress import Progress

T = TypeVar("T")


def progress() -> "Progress":
    """Bars that are drawn only on a terminal, and vanish when done."""
    from rich import console, progress

    return progress.Progress(console=console.Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def tracked(items: Sequence[T], doing: str) -> Iterator[T]:
    with progress() as bar:
        yield from bar.track(items, description=doing)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


def print_table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    from rich import box, console, table, text

    shown = table.Table(
        *(table.Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in rows:
        shown.add_row(*(text.Text(str(cell)) for cell in row))  # Text, so that a label is never read as markup
    console.Console(width=None if sys.stdout.isatty() else 200).print(shown)


def spellings(lexicon: Lexicon) -> dict[str, str]:
    """By id. An entry that has been withdrawn since it was found has none."""
    return defaultdict(str, {entry.id: _called(entry) for entry in lexicon.entries})


def _called(entry: Entry) -> str:
    sounds = " ".join(entry.phonemes)
    return f"{entry.label} ({sounds})" if entry.label else sounds


def print_entries(entries: list[Entry]) -> None:
    if not entries:
        print("No word is accepted yet. Teach it more, or see the candidates with `cell lexicon --top 10`.")
        return
    print_table(
        ["entry", "word", "bits", "confidence", "channel", "heard in", "seen in"],
        (
            (
                entry.id,
                _called(entry),
                f"{entry.mi:.2f}",
                _standing(entry),
                entry.channel or "",
                f"{entry.speech.source} {entry.speech.start:.2f}–{entry.speech.end:.2f}",
                entry.visual.source if entry.visual else "",
            )
            for entry in entries
        ),
    )


def _standing(entry: Entry) -> str:
    confidence = "" if entry.confidence is None else f"{entry.confidence:.0%}"
    return entry.verdict or (confidence if entry.accepted else f"{confidence} not accepted".strip())
