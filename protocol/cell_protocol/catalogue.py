"""Every kind of message, by topic."""

import importlib
import pkgutil

from cell_protocol import messages
from cell_protocol.messages.base import Message

MESSAGES: dict[str, type[Message]] = {
    kind.topic: kind
    for module in pkgutil.iter_modules(messages.__path__, f"{messages.__name__}.")
    for kind in vars(importlib.import_module(module.name)).values()
    if isinstance(kind, type) and issubclass(kind, Message) and hasattr(kind, "topic")
}
