"""What a person's feedback does to the items and the memory."""

from cell_ltm.items import Item
from cell_ltm.memory import Memory
from cell_protocol.errors import CellError
from cell_protocol.messages.lexicon import Feedback

LONGEST_LABEL = 200


def find(items: list[Item], entry: str) -> Item:
    for item in items:
        if item.listed and item.id == entry:
            return item
    raise CellError(f"there is no entry {entry!r}")


def apply(feedback: Feedback, items: list[Item], memory: Memory) -> list[Item]:
    if feedback.action in ("forget-recording", "forget-speaker"):
        return _forget_recordings(feedback, items, memory)
    item = find(items, feedback.target)
    if feedback.action == "forget":
        memory.erase(item.occurrences + item.examples)
        return [other for other in items if other is not item]
    if feedback.action == "label":
        if len(feedback.label or "") > LONGEST_LABEL:
            raise CellError(f"a label has {LONGEST_LABEL} characters at most")
        item.label = (feedback.label or "").strip() or None
    else:
        item.verdict = "confirmed" if feedback.action == "confirm" else "rejected"
    return items


def _forget_recordings(feedback: Feedback, items: list[Item], memory: Memory) -> list[Item]:
    by_speaker = feedback.action == "forget-speaker"
    if not feedback.target or not memory.forget_recordings(feedback.target, by_speaker):
        raise CellError(f"the memory holds no {'speaker' if by_speaker else 'recording'} {feedback.target!r}")
    moments = list(memory.moments())
    utterances = {moment.number for moment in moments}
    view_sets = {referent.view_set for moment in moments for referent in moment.referents}
    for item in items:
        item.members = [member for member in item.members if member in view_sets]
        item.accepted &= len(item.members) > 1  # so that it does not rest on evidence that is gone
        item.occurrences = [span for span in item.occurrences if span.utterance in utterances]
        item.examples = [span for span in item.examples if span.utterance in utterances] or item.occurrences[:1]
        if not utterances.issuperset(item.pooled or [0]):  # the template is an average of their voices too
            item.template, item.pooled, item.sharpened_at = None, [], (0, 0)
    return [item for item in items if item.examples]
