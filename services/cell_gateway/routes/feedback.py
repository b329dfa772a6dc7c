"""A person's word on an entry, and forgetting."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from cell_gateway import limits
from cell_gateway.link import Link
from cell_gateway.replies import Linked, reply, returns
from cell_gateway.routes.lexicon import find
from cell_protocol.messages.base import new_id
from cell_protocol.messages.lexicon import Entry, Feedback, Lexicon
from cell_protocol.requester import ask

router = APIRouter(tags=["Feedback"])

Name = Annotated[str, Query(min_length=1, max_length=4096)]


class Label(BaseModel):
    label: str | None = Field(max_length=limits.TEXT_LENGTH, description="Null or empty takes the label off.")


def _tell(link: Link, feedback: Feedback) -> Lexicon:
    lexicon = ask(feedback, Lexicon, link.address)
    link.catch_up(lexicon)
    return lexicon


async def _tell_of_entry(link: Link, feedback: Feedback) -> Lexicon:
    find((await link.current()).lexicon, feedback.target)
    return await run_in_threadpool(_tell, link, feedback)


@router.post("/lexicon/{entry}/confirm", responses=returns(Entry))
async def confirm_entry(link: Linked, entry: str) -> Response:
    """Accept it from now on, whatever its confidence."""
    return reply(find(await _tell_of_entry(link, Feedback(request=new_id(), action="confirm", target=entry)), entry))


@router.post("/lexicon/{entry}/reject", responses=returns(Entry))
async def reject_entry(link: Linked, entry: str) -> Response:
    """Stop accepting it. It stays among the candidates, and can be confirmed later."""
    return reply(find(await _tell_of_entry(link, Feedback(request=new_id(), action="reject", target=entry)), entry))


@router.put("/lexicon/{entry}/label", responses=returns(Entry))
async def label_entry(link: Linked, entry: str, body: Label) -> Response:
    """Spell it, for people to read. The learner never uses a label."""
    feedback = Feedback(request=new_id(), action="label", target=entry, label=body.label)
    return reply(find(await _tell_of_entry(link, feedback), entry))


@router.delete("/lexicon/{entry}", status_code=204)
async def forget_entry(link: Linked, entry: str) -> None:
    """Forget the word and the times that it was heard."""
    await _tell_of_entry(link, Feedback(request=new_id(), action="forget", target=entry))


@router.delete("/recordings", status_code=204)
def forget_recording(link: Linked, name: Name) -> None:
    """Erase a recording from the memory file. `name` is its source or its id."""
    _tell(link, Feedback(request=new_id(), action="forget-recording", target=name))


@router.delete("/speakers", status_code=204)
def forget_speaker(link: Linked, name: Name) -> None:
    """Erase every recording of a speaker from the memory file."""
    _tell(link, Feedback(request=new_id(), action="forget-speaker", target=name))
