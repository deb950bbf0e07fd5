"""The log as JSON Lines, with the field names of events.proto."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from codriver import files, limits
from codriver.dialogue.events import Event
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.v1 import events_pb2


def write_log(path: Path, events: Iterable[Event]) -> int:
    """Returns how many. Only the owner can read the file, since it holds what callers said."""
    written = 0
    with files.replacing(path, 0o600) as scratch, scratch.open("wb") as lines:
        for event in events:
            record = {"format": codec.FORMAT, codec.KINDS[type(event)]: codec.fields_of(event)}
            lines.write(to_json(record, ensure_ascii=True, fallback=dict) + b"\n")
            written += 1
    return written


def read_log(path: Path, report: Callable[[str], None]) -> Iterator[Event]:
    """Only the last line may be cut off, as by a copy that did not finish. That is reported."""
    cut_off = ""
    with path.open("rb") as source:
        lines = iter(partial(source.readline, limits.EVENT_LINE_BYTES + 1), b"")
        for number, line in enumerate(lines, 1):
            place = f"{path}, line {number}"
            limits.enforce(f"{place}: size in bytes", len(line), limits.EVENT_LINE_BYTES)
            if not line.strip():
                continue
            if cut_off:
                raise BadInput(f"{cut_off}: not JSON; give a file that `codriver export` wrote")
            try:
                record = _DECODER.decode(line.decode("utf-8-sig"))
            except (ValueError, RecursionError):
                if b"}\r{" in line:  # Or the whole file would pass for one line that is cut off.
                    raise BadInput(f"{place}: lines must end with a line feed") from None
                cut_off = place
                continue
            try:
                yield codec.from_message(events_pb2.Event(**record))
            except (BadInput, TypeError, ValueError, OverflowError) as error:
                raise BadInput(f"{place}: not an event of ours: {str(error)[:200]}") from error
    if cut_off:
        report(f"{cut_off} is cut off, and was left out")


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):  # 1e999 is infinite too.
        raise ValueError(number)
    return value


_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)
