"""Structures to frames and back: a msgpack header, then one raw buffer for each array."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import msgpack
import msgspec
import numpy as np

from cell_protocol.errors import CellError
from cell_protocol.messages.base import Array

T = TypeVar("T")
Frame = bytes | memoryview

DTYPES = {name: np.dtype(name).newbyteorder("<") for name in ("uint8", "int16", "int32", "float16", "float32")}


class MalformedError(CellError):
    """Frames that are not a valid message."""


class ArrayHeader(msgspec.Struct):
    dtype: str
    shape: list[int]
    buffer: int


def pack(value: object) -> list[Frame]:
    buffers: list[Frame] = []

    def set_aside(item: object) -> object:
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray):
            raise TypeError(f"a message cannot hold a {type(item).__name__}")
        if item.dtype.name not in DTYPES:
            raise TypeError(f"a message cannot hold an array of {item.dtype}")
        buffers.append(np.ascontiguousarray(item, DTYPES[item.dtype.name]).reshape(-1).view(np.uint8).data)
        return ArrayHeader(item.dtype.name, list(item.shape), len(buffers) - 1)

    return [msgpack.packb(msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=set_aside)), *buffers]


def unpack(frames: Sequence[Frame], kind: type[T]) -> T:
    """Arrays in the result share the frames' memory."""

    def take_back(_: type, item: Any) -> Array:
        header = msgspec.convert(item, ArrayHeader)
        if header.dtype not in DTYPES:
            raise ValueError(f"an array cannot be of type {header.dtype!r}")
        if not 0 <= header.buffer < len(frames) - 1:
            raise ValueError(f"there is no buffer {header.buffer}")
        array = np.frombuffer(frames[header.buffer + 1], DTYPES[header.dtype])
        if min(header.shape, default=-1) < 0 or math.prod(header.shape) != array.size:
            raise ValueError(f"shape {header.shape} does not fit a buffer of {array.size} values")
        return array.reshape(header.shape)

    try:
        return msgspec.convert(msgpack.unpackb(frames[0]), kind, builtin_types=(bytes,), dec_hook=take_back)
    except (ValueError, IndexError, msgspec.ValidationError, msgpack.UnpackException) as error:
        raise MalformedError(f"malformed {kind.__name__}: {error}") from error
