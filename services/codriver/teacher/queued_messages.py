"""What an agent sent after the caller had been asked to wait. It is said at their next turn."""

import json
from typing import NamedTuple

from codriver import limits
from codriver.storage import records
from codriver.storage.ports import Records
from codriver.storage.records import WORDS


class QueuedMessage(NamedTuple):
    dialogue: str = ""
    turn: int = 0
    text: str = ""  # A line for each message.


def read(store: Records, agent: str) -> QueuedMessage:
    return _parse(records.read(store, WORDS + agent))


def add(store: Records, agent: str, words: QueuedMessage) -> None:
    """A message that already waits is not added again."""

    def added(old: str) -> str:
        earlier = _parse(old)
        if earlier[:2] != words[:2]:
            return json.dumps(words)
        if includes(earlier.text, words.text):
            return old
        text = f"{earlier.text}\n{words.text}"
        limits.enforce("text: characters that wait", len(text), limits.TEXT_CHARACTERS)
        return json.dumps(words._replace(text=text))

    records.change(store, WORDS + agent, added)


def drop(store: Records, agent: str, words: QueuedMessage) -> None:
    """Unless more have been added since."""
    store.swap(WORDS + agent, json.dumps(words), "")


def includes(text: str, message: str) -> bool:
    return f"\n{message}\n" in f"\n{text}\n"


def _parse(record: str) -> QueuedMessage:
    return QueuedMessage(*json.loads(record or "[]"))
