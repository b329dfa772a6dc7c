"""What was really said and shown. The learner never reads this."""


import msgspec

Timed = tuple[str, float, float]


class Truth(msgspec.Struct, kw_only=True, omit_defaults=False):
    """The contents of a truth.json. An object goes by the name of its file or folder."""

    word_for_object: dict[str, str] = {}
    words_for_object: dict[str, list[str]] = {}
    """All that is true of an object, where that is more than one name."""
    channel_for_word: dict[str, str] = {}
    """For the words that are not names."""
    in_view: dict[str, list[Timed]] = {}
    """The objects of a video in which they change."""
    speech_probes: dict[str, str] = {}
    object_probes: list[str] = []
    utterances: int = 0
    words: dict[str, list[Timed]] = {}
    phonemes: dict[str, list[Timed]] = {}
