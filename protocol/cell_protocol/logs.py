"""Logs are one line an event, on standard error, and name their service."""

import logging


class OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = " | ".join(super().format(record).splitlines())
        return "".join(letter if letter.isprintable() else "?" for letter in text)


def log_as(name: str, level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(OneLine("%(asctime)s %(service)s %(levelname)s %(message)s", defaults={"service": name}))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
