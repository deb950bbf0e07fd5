"""The process's log: lines of text, or JSON objects with the dialogue's id as a field."""

import logging
import time

from pythonjsonlogger.json import JsonFormatter

QUIET = 30.0  # Seconds for which the Kafka client may not repeat itself.


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        dialogue = getattr(record, "dialogue", "")
        return super().formatMessage(record) + (f" (dialogue {dialogue})" if dialogue else "")


class _Calm(logging.Filter):
    """In an outage, the Kafka client reports each of its several attempts a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("kafka."):
            return True
        place, now = (record.name, record.lineno), time.monotonic()
        if fresh := now - self._said.get(place, -QUIET) >= QUIET:
            self._said[place] = now
        return fresh


def start_logging(form: str, level: str, service: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_Calm())
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "message"],
            rename_fields={"levelname": "level", "name": "logger"},
            static_fields={"service": service},
            timestamp="time",
        )
        if form == "json"
        else _Text("%(asctime)s %(levelname)s %(name)s: %(message)s")
    )
    logging.basicConfig(handlers=[handler])
    logging.getLogger("kafka.net.selector").setLevel("ERROR")  # It warns of each busy moment.
    logging.captureWarnings(True)
    logging.getLogger("codriver").setLevel(level.upper())  # A library's debug lines hold secrets.
