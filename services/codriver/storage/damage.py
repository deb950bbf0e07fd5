"""What is done with a stored event that cannot be read or handled: it costs only itself."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from codriver.dialogue.acts import WELCOME
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import Proposal, SystemSpoke, Utterance
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.serving import metrics

log = logging.getLogger(__name__)


def set_aside(what: str, dialogue: str = "") -> None:
    """Call this while handling the error. The event stays in the log."""
    metrics.SET_ASIDE.inc()
    log.exception("set aside %s", what, extra={"dialogue": dialogue})


@lru_cache(maxsize=4_096)  # Some are read many times a second, and are reported once.
def report_damage(name: str) -> None:
    metrics.SET_ASIDE.inc()
    log.error("%s is damaged, and is left out", name)


def intact(data: Any, kind: Any, name: str, report: Callable[[str], None] = report_damage) -> Any:
    """A stored event of this kind, or None if it is damaged, which is reported by `name`."""
    try:
        if isinstance(data, bytes) and isinstance(event := codec.decode_stored(data), kind):
            return event
    except BadInput:
        pass
    report(name)
    return None


def all_intact(named: Iterable[tuple[str, bytes]], kind: Any) -> Iterator[Any]:
    return (event for name, data in named if (event := intact(data, kind, name)) is not None)


def stand_in(dialogue: str, turn: int, intact_replies: Sequence[SystemSpoke]) -> SystemSpoke:
    """For a damaged last reply, so that its dialogue goes on from the one before."""
    utterance, proposal = Utterance(dialogue, turn, 0.0, 0.0, ()), Proposal("", 0, "", 0, False)
    blank = SystemSpoke(utterance, Belief(), proposal, "", WELCOME, "", "", 0.0)
    return [blank, *intact_replies][-1]._replace(utterance=utterance)
