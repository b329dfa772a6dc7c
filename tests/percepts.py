"""Lessons and questions in made-up percepts."""

from cell_lab.simulator import percepts
from cell_protocol.messages.base import Recording, new_id
from cell_protocol.messages.lexicon import Feedback

MODEL, SYMBOLS = percepts.MODEL, percepts.SYMBOLS
NAMES = ["dukz", "pferd", "jamb", "quix", "volm", "crab"]


class Teacher(percepts.Teacher):
    def lesson(self, names=NAMES[:4], objects=3, **options):
        """Each name goes with the shape of the same name."""
        return [self.episode(name, [name], **options) for _ in range(objects) for name in names]

    def to_hear(self, text):
        return [self.speech(Recording(id=f"q{next(self.numbers)}", purpose="hear"), [text])]

    def to_name(self, shape, colour=None):
        return [self.scene(Recording(id=f"q{next(self.numbers)}", purpose="name"), self.view_set(shape, colour))]


def give(pipeline, action, target, label=None):
    return pipeline.feedback(Feedback(request=new_id(), action=action, target=target, label=label))


def spelled(lexicon):
    """The accepted entries, by their letters."""
    return {"".join(entry.phonemes): entry for entry in lexicon.listed()}
