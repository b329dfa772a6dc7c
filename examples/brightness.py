"""A new sense, to which words may bind: how bright the picture is.

cell up --add brightness="python examples/brightness.py"
"""

from collections.abc import Iterator

import numpy as np

from cell_protocol.messages.base import Message
from cell_protocol.messages.seeing import Channel, Image, Reading
from cell_protocol.runner import serve
from cell_protocol.service import Service


class Brightness(Service):
    def handle(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Image) and message.pixels is not None:
            values = np.array([[message.pixels.mean() / 255]], np.float32)
            channel = Channel(name="brightness", encoder="mean-1", metric="euclidean", values=values)
            yield Reading(recording=message.recording, time=message.time, channel=channel)


serve("brightness", Brightness, [Image])
