"""Replies are msgspec structures, as on the bus. This encodes them and describes them for OpenAPI."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, Response
from starlette.requests import HTTPConnection

from cell_gateway.link import Link

REFERENCE = "#/components/schemas/{name}"
Documentation = dict[int | str, dict[str, Any]]
_documented: set[type] = set()


class Problem(msgspec.Struct):
    """Why a request failed, in words that are fit to show."""

    detail: str


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def returns(kind: type, status: int | str = 200, description: str = "Done") -> Documentation:
    _documented.add(kind)
    schema = {"$ref": REFERENCE.format(name=kind.__name__)}
    return {status: {"description": description, "content": {"application/json": {"schema": schema}}}}


def returns_bytes(media_type: str) -> dict[str, Any]:
    """Arguments for a route's decorator."""
    return {"response_class": Response, "responses": {200: {"description": "Done", "content": {media_type: {}}}}}


def schemas() -> dict[str, Any]:
    kinds = sorted(_documented, key=lambda kind: kind.__name__)
    return msgspec.json.schema_components(kinds, ref_template=REFERENCE)[1]


async def _link(connection: HTTPConnection) -> Link:
    link: Link = connection.app.state.link
    return link


Linked = Annotated[Link, Depends(_link)]
