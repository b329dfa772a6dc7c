"""Timed tiers from ELAN, Praat and CHAT files, each read by its field's own library."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cell_media.files import MediaError, opened

GEMS = "@G"
"""The tier that holds a CHAT file's gems. Its other tiers are named by their speakers' codes."""
_NOBODY = "NOBODY"
MAX_BYTES = 200_000_000


class Interval(NamedTuple):
    start: float
    end: float
    label: str


Tiers = dict[str, list[Interval]]


def read_tiers(path: Path) -> Tiers:
    """Each tier's timed intervals, in order. Praat's unlabelled intervals are gaps, and are left out."""
    if path.suffix.lower() not in FORMATS:
        raise MediaError(path, "is not an ELAN (.eaf), Praat (.TextGrid) or CHAT (.cha) file")
    name, reader = FORMATS[path.suffix.lower()]
    with opened(path):
        if path.stat().st_size > MAX_BYTES:
            raise MediaError(path, f"is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        tiers = reader(path)
    except Exception as error:  # these libraries report a malformed file by whatever exception comes first
        raise MediaError(path, f"cannot be read as {name} ({type(error).__name__}: {error})") from error
    return {tier: sorted(each for each in intervals if each.start < each.end) for tier, intervals in tiers.items()}


def _read_praat(path: Path) -> Tiers:
    from praatio import textgrid

    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="silence")
    return {
        tier.name: [Interval(*entry) for entry in tier.entries]
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }


def _read_elan(path: Path) -> Tiers:
    from pympi.Elan import Eaf

    document = Eaf(path, suppress_version_warning=True)
    # ELAN's clock starts this far into the media. Sound comes first, since that is what the times are used on.
    media = sorted(document.media_descriptors, key=lambda linked: "audio" not in linked.get("MIME_TYPE", ""))
    origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
    aligned = {key: value for tier in document.tiers.values() for key, value in tier[0].items()}
    referring = {key: value for tier in document.tiers.values() for key, value in tier[1].items()}

    def interval(key: str) -> Interval | None:
        label = aligned[key][2] if key in aligned else referring[key][1]
        for _ in document.tiers:  # pympi's own search for the timed ancestor fails on a tier that has a parent
            key = referring[key][0] if key in referring else key
        start, end = (document.timeslots[slot] for slot in aligned[key][:2])
        if start is None or end is None:
            return None
        return Interval((origin + start) / 1000, (origin + end) / 1000, label.strip())

    return {name: [*filter(None, map(interval, [*tier[0], *tier[1]]))] for name, tier in document.tiers.items()}


def _read_chat(path: Path) -> Tiers:
    from pylangacq import CHAT, ChangeableHeader

    # pylangacq drops a gem that opens before the first utterance, so an empty utterance goes before it.
    text = re.sub(r"(?m)^(?=@(Bg|G)\b)", f"*{_NOBODY}:\t0 .\n", path.read_text("utf-8-sig"), count=1)
    chat = CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)
    tiers: Tiers = defaultdict(list)
    gems: dict[tuple[int, str], list[Interval]] = defaultdict(list)
    open_gems: list[tuple[int, str]] = []
    for count, utterance in enumerate(chat.utterances()):
        header = utterance.changeable_header
        if isinstance(header, ChangeableHeader.G):  # lasts until the next
            open_gems = [(count, (header.value or "").strip())]
        elif isinstance(header, ChangeableHeader.Bg):
            open_gems.append((count, (header.value or "").strip()))
        elif isinstance(header, ChangeableHeader.Eg):
            open_gems = [gem for gem in open_gems if gem[1] != (header.value or "").strip()]
        elif utterance.participant and utterance.participant != _NOBODY:
            spoken = tiers[utterance.participant]
            if utterance.time_marks:
                start, end = utterance.time_marks
                spoken.append(Interval(start / 1000, end / 1000, utterance.audible or ""))
                for gem in open_gems:
                    gems[gem].append(spoken[-1])
    for (_, label), inside in gems.items():
        tiers[GEMS].append(Interval(min(each.start for each in inside), max(each.end for each in inside), label))
    return tiers


FORMATS: dict[str, tuple[str, Callable[[Path], Tiers]]] = {
    ".eaf": ("ELAN", _read_elan),
    ".textgrid": ("a Praat TextGrid", _read_praat),
    ".cha": ("CHAT", _read_chat),
}
