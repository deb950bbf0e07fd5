"""Connects callers to the bus: puts their turns on it, and waits for the replies.

The gateway and the simulator both speak through it.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import WELCOME, Acts, Hypothesis, slot_in_question
from codriver.dialogue.belief import Belief
from codriver.dialogue.domain import Domain
from codriver.dialogue.events import (
    DialogueEnded,
    DialogueStarted,
    Event,
    SystemSpoke,
    UserSpoke,
    Utterance,
)
from codriver.dialogue.nbest import admit
from codriver.dialogue.wording import Speaker
from codriver.errors import BadInput, Expired, OutOfOrder, Overloaded, Unavailable
from codriver.runtime.bus import Bus, Consumer
from codriver.runtime.store import Store

Listen = Callable[[Acts], Sequence[Hypothesis]]  # From the system's last turn to the caller's.


@dataclass(frozen=True)
class Manners:
    turn_deadline: float
    idle_timeout: float
    most_open: int


class Waiting(NamedTuple):
    utterance: Utterance
    result: asyncio.Future[SystemSpoke | None]
    timer: asyncio.TimerHandle


class Switchboard:
    def __init__(
        self,
        domain: Domain,
        bus: Bus,
        store: Store,
        manners: Manners,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._domain, self._bus, self._store = domain, bus, store
        self._manners, self._clock = manners, clock
        self._welcome = Speaker(domain).speak(WELCOME, Belief())
        self._waiting: dict[tuple[str, int], Waiting] = {}
        self.consumer = Consumer(bus, None, (SystemSpoke, DialogueEnded), self._deliver)

    def start(self, dialogue: str, *, simulated: bool = False) -> DialogueStarted:
        started = DialogueStarted(dialogue, self._clock(), self._welcome, simulated)
        self._store.open(started, self._manners.most_open)
        self._bus.publish([started])
        return started

    async def speak(
        self, dialogue: str, turn: int, listen: Listen, text: str = ""
    ) -> SystemSpoke | None:
        """The reply to a turn, or None if the dialogue ended before it."""
        if turn < 1:
            raise BadInput("turn: the caller's turns count from 1")
        record = self._store.dialogue(dialogue)
        if turn <= record.turns:
            return self._store.reply(dialogue, turn)
        if record.ending is not None:
            return None
        if turn > record.turns + 1:
            raise OutOfOrder(f"turn: the next turn is {record.turns + 1}, not {turn}")
        if (dialogue, turn) not in self._waiting:
            if len(self._waiting) >= limits.WAITING_TURNS:
                raise Overloaded(f"waiting turns: the limit of {limits.WAITING_TURNS:,} is reached")
            last, now = record.last, self._clock()
            belief, said = (last.belief, last.acts) if last else (Belief(), WELCOME)
            heard, ignored = admit(self._domain, listen(said), slot_in_question(said))
            deadline = now + self._manners.turn_deadline
            utterance = Utterance(dialogue, turn, now, deadline, (*heard,), text, (*ignored,))
            self._bus.publish([UserSpoke(utterance, belief, said)])
            loop = asyncio.get_running_loop()
            timer = loop.call_later(self._manners.turn_deadline, self._give_up, dialogue, turn)
            self._waiting[dialogue, turn] = Waiting(utterance, loop.create_future(), timer)
        # A retry shares the first attempt's wait, so neither may cancel it for the other.
        return await asyncio.shield(self._waiting[dialogue, turn].result)

    def end(self, dialogue: str, success: bool | None) -> DialogueEnded:
        ending = self._store.end(dialogue, success, self._clock())
        self._bus.publish([ending])
        return ending

    def end_abandoned(self) -> None:
        for dialogue in self._store.idle(self._clock() - self._manners.idle_timeout):
            self.end(dialogue, None)

    def _deliver(self, events: Sequence[SystemSpoke | DialogueEnded]) -> list[Event]:
        for event in events:
            if isinstance(event, DialogueEnded):
                key, reply = (event.dialogue, event.turns + 1), None
            else:
                key, reply = (event.utterance.dialogue, event.utterance.turn), event
            if waiting := self._waiting.pop(key, None):
                waiting.timer.cancel()
                waiting.result.set_result(reply)
        return []

    def _give_up(self, dialogue: str, turn: int) -> None:
        utterance, result, _ = self._waiting.pop((dialogue, turn))
        try:
            if (reply := self._store.expire(utterance)) is None:
                seconds = self._manners.turn_deadline
                raise Expired(f"turn {turn} had no reply within {seconds:g} s; send it again")
            result.set_result(reply)
        except (Expired, Unavailable) as error:
            result.set_exception(error)
            result.exception()  # Marks it as seen, in case its caller has hung up.
