"""From a manifest to rows, with every problem found before anything is learned."""

import csv
import hashlib
import os
from pathlib import Path

from cell.corpus.rows import Row, Stills
from cell_media.files import digest
from cell_media.pictures import distinct_views
from cell_media.sound import sound_duration
from cell_media.stills import pictures_in
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Recording


class CorpusError(CellError):
    """All that is wrong with a corpus."""


def read_corpus(path: str | os.PathLike[str]) -> list[Row]:
    manifest = Path(path) / "manifest.csv" if Path(path).is_dir() else Path(path)
    if not manifest.is_file():
        raise CorpusError(f"{manifest}: does not exist")
    rows = []
    for number, cells in enumerate(csv.DictReader(manifest.read_text("utf-8-sig").splitlines()), 2):
        audio, images = manifest.parent / cells["audio"], manifest.parent / cells["images"]
        views = distinct_views(pictures_in(images) if images.is_dir() else [images])
        stills = Stills("".join(views), tuple(Path(str(file)) for file in views.values()))
        start, end = (float(cells[name]) if cells.get(name) else None for name in ("start", "end"))
        speaker = cells.get("speaker") or ""
        content = hashlib.sha256(repr((digest(audio), stills.digest, start, end, speaker)).encode()).hexdigest()[:20]
        recording = Recording(id=content, source=cells["audio"], images=cells["images"], speaker=speaker)
        rows.append(Row(recording, f"{manifest}, row {number}", audio, stills, start, end, sound_duration(audio)))
    return rows
