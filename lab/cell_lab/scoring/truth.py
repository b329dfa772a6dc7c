"""What was really said and shown. The learner never reads this."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

import msgspec

from cell_protocol.errors import CellError

Timed = tuple[str, float, float]


class Fragment(NamedTuple):
    sound: str
    start: float
    end: float


class Truth(msgspec.Struct, kw_only=True):
    """The contents of a truth.json. An object goes by the name of its file or folder."""

    word_for_object: dict[str, str] = {}
    words_for_object: dict[str, list[str]] = {}
    """All that is true of an object, where that is more than one name."""
    channel_for_word: dict[str, str] = {}
    """For the words that are not names."""
    in_view: dict[str, list[Timed]] = {}
    """For each sound during which the objects change."""
    speech_probes: dict[str, str] = {}
    object_probes: list[str] = []
    utterances: int = 0
    words: dict[str, list[Timed]] = {}
    phonemes: dict[str, list[Timed]] = {}

    def true_of(self, thing: str | None) -> list[str]:
        if thing not in self.word_for_object:
            return []
        return self.words_for_object.get(thing) or [self.word_for_object[thing]]

    def object_in(self, images: str, during: Iterable[Fragment] = ()) -> str | None:
        """The object that a file or folder shows, or else the one most in view during some speech."""
        for part in reversed(PureWindowsPath(images).parts):
            if part in self.word_for_object:
                return part
        seconds: dict[str, float] = defaultdict(float)
        for sound, start, end in during:
            for thing, shown, gone in self.in_view.get(sound, ()):
                if shown < end and start < gone:
                    seconds[thing] += min(end, gone) - max(start, shown)
        return max(seconds, key=seconds.__getitem__, default=None)

    def about(self, sounds: Iterable[str]) -> "Truth":
        """The truth about these sounds alone, under their own spellings."""
        pairs = _paired(sorted(set(sounds)), list(self.words))
        tiers = {
            name: {sound: sorted(tier[key], key=lambda each: each[1]) for sound, key in pairs.items() if key in tier}
            for name, tier in (("words", self.words), ("phonemes", self.phonemes), ("in_view", self.in_view))
        }
        return msgspec.structs.replace(self, **tiers)


def _paired(sounds: list[str], transcripts: list[str]) -> dict[str, str]:
    """Each sound's transcript: the one with its name, and if several have that, with most of its folders too."""
    by_ending = defaultdict(list)
    for transcript in transcripts:
        for ending in _endings(transcript):
            by_ending[ending].append(transcript)
    pairs = {}
    for sound in sounds:
        rivals = next((by_ending[ending] for ending in _endings(sound) if ending in by_ending), [])
        if not rivals:
            raise CellError(f"{sound} has no transcript; one must be called {PureWindowsPath(sound).stem}")
        if len(rivals) > 1:
            raise CellError(f"{sound} could go with either of {rivals[0]} and {rivals[1]}; give only one")
        pairs[sound] = rivals[0]
    for transcript, count in Counter(pairs.values()).items():
        if count > 1:
            rivals = [sound for sound in sounds if pairs[sound] == transcript]
            raise CellError(f"{transcript} could go with either of {rivals[0]} and {rivals[1]}")
    return pairs


def _endings(path: str) -> list[tuple[str, ...]]:
    """Longest first, and without the suffix."""
    pure = PureWindowsPath(normalize("NFC", path).casefold())
    parts = (*pure.parts[:-1], pure.stem)
    return [parts[first:] for first in range(len(parts))]
