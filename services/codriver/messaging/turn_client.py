"""Sends callers' turns over the bus and waits for the replies, for the gateway and simulator."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.belief import Belief
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import (
    DialogueEnded,
    DialogueStarted,
    Event,
    SystemSpoke,
    UserSpoke,
    Utterance,
)
from codriver.dialogue.turn import Pipeline, Turn
from codriver.errors import BadInput, Expired, OutOfOrder, Overloaded, Unavailable
from codriver.messaging.bus import Bus, Consumer
from codriver.serving import metrics
from codriver.serving.workers import Worker
from codriver.settings import Settings
from codriver.storage.ports import DialogueRecord, Store

log = logging.getLogger(__name__)
SWEEP = 10.0  # Seconds between two looks for abandoned dialogues.
SWEPT_AT_ONCE = 50
NAP = 0.5  # Seconds between two reads of the replies, while none of them is for this replica.
UNSENT = "could not be written to the log"


class Waiting(NamedTuple):
    utterance: Utterance
    result: asyncio.Future[SystemSpoke | None]
    timer: asyncio.TimerHandle


class TurnClient:
    def __init__(
        self,
        pipeline: Pipeline,
        welcome: str,
        bus: Bus,
        store: Store,
        settings: Settings,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._pipeline, self._welcome, self._bus, self._store = pipeline, welcome, bus, store
        self._settings, self._clock = settings, clock
        self._loop, self._loop_thread = asyncio.get_running_loop(), threading.get_ident()
        self._waiting: dict[str, Waiting] = {}  # A dialogue waits for one turn at a time.
        self._spoke = threading.Event()
        self._wakeful_until = self._spared_until = 0.0
        self._clock_offset = clock() - time.monotonic()
        #: How many responses wait for the disk. Each will soon bring its caller's next turn.
        self.unsynced: Callable[[], int] = lambda: 0
        #: Any thread may step this.
        self.consumer = Consumer(
            bus, None, (SystemSpoke, DialogueEnded), self._hand_to_loop, self._waiting.__contains__
        )

    def start(
        self, dialogue: str, *, simulated: bool = False, shadow: bool = False, request: str = ""
    ) -> DialogueStarted:
        # The room that is left is for open dialogues.
        if len(self._waiting) + self.unsynced() >= limits.BUSY_TURNS:
            raise Overloaded(
                f"busy: {limits.BUSY_TURNS:,} turns are waiting, so no new dialogue can start now"
            )
        started = DialogueStarted(
            dialogue, self._clock(), self._welcome, simulated, shadow, request
        )
        self._store.open(started, self._settings.max_open_dialogues)
        return started

    def awaiting(self, dialogue: str, turn: int) -> DialogueRecord | None:
        """The dialogue, unless this turn is answered already or comes after its end."""
        if turn < 1:
            raise BadInput("turn: the caller's turns count from 1")
        record = self._store.dialogue(dialogue)
        if turn <= record.turns or record.ending is not None:
            return None
        if turn > record.turns + 1:
            raise OutOfOrder(f"turn: the next turn is {record.turns + 1}, not {turn}")
        return record

    async def speak(
        self, dialogue: str, turn: int, given: CallerInput, within: float = inf, request: str = ""
    ) -> SystemSpoke | None:
        """The reply to a turn, or None if the dialogue ended before it.

        `within` shortens the deadline, for a platform that has its own.
        """
        if (record := self.awaiting(dialogue, turn)) is None:
            return self._store.reply(dialogue, turn)
        if record.started.shadow != (given.report is not None):
            raise BadInput("bot: each turn of a shadow dialogue needs this, and no other has it")
        if record.last is not None:
            self._deliver([record.last])  # A retry elsewhere may have outrun the bus.
        if dialogue not in self._waiting:
            if len(self._waiting) >= limits.WAITING_TURNS:
                raise Overloaded(f"waiting turns: the limit of {limits.WAITING_TURNS:,} is reached")
            now = self._clock()
            deadline = now + min(self._settings.turn_deadline, within)
            utterance = given.utterance(dialogue, turn, now, deadline)._replace(request=request)
            belief = record.last.belief if record.last else Belief()
            taken = Turn(utterance, belief, record.said, given.texts)
            self._pipeline.run([taken], until="track")
            self._send(UserSpoke(taken.utterance, taken.belief, taken.said))
        # A retry shares the first attempt's wait, so neither may cancel it for the other.
        return await asyncio.shield(self._waiting[dialogue].result)

    def _send(self, spoke: UserSpoke) -> None:
        utterance, loop = spoke.utterance, self._loop
        timer = loop.call_later(utterance.deadline - utterance.time, self._give_up, utterance)
        self._waiting[utterance.dialogue] = Waiting(utterance, loop.create_future(), timer)
        if not self._spoke.is_set():
            self._spoke.set()
        failed = partial(loop.call_soon_threadsafe, self._give_up, utterance, UNSENT)
        self._bus.post(spoke, failed, len(self._waiting) - 1 + self.unsynced())

    def end(self, dialogue: str, success: bool | None) -> DialogueEnded:
        ending = self._store.end(dialogue, success, self._clock())
        self._hand_to_loop([ending])
        facts = {"dialogue": dialogue, "turns": ending.turns, "success": ending.success}
        log.info("dialogue ended", extra=facts)
        return ending

    def listen(self, timeout: float) -> None:
        """Step the consumer. Each read costs the brokers too, so an idle replica makes few."""
        self.consumer.step(timeout)
        if self._waiting or self.consumer.lag():
            return
        if self._spoke.is_set():
            self._spoke.clear()
            self._wakeful_until = time.monotonic() + NAP
        elif time.monotonic() > self._wakeful_until:
            self._spoke.wait(NAP)

    def sweeper(self) -> Worker:
        """It has a thread, so that no turn waits while thousands of dialogues expire at once."""
        return Worker("sweeper", self._end_abandoned, min(SWEEP, self._settings.idle_timeout))

    def _end_abandoned(self) -> bool:
        """A few at a time, so that a caller who has just come back is not among them."""
        now, steady = self._clock(), time.monotonic()
        if now - steady > self._clock_offset + SWEEP:  # A step forward makes everyone look idle.
            self._spared_until = steady + self._settings.idle_timeout
        self._clock_offset = now - steady
        if steady < self._spared_until:
            return False
        abandoned = self._store.idle(now - self._settings.idle_timeout, SWEPT_AT_ONCE)
        for dialogue in abandoned:
            self.end(dialogue, None)
        return len(abandoned) == SWEPT_AT_ONCE

    def _hand_to_loop(self, events: Sequence[SystemSpoke | DialogueEnded]) -> list[Event]:
        if threading.get_ident() == self._loop_thread:
            self._deliver(events)
        else:
            self._loop.call_soon_threadsafe(self._deliver, events)
        return []

    def _deliver(self, events: Sequence[SystemSpoke | DialogueEnded]) -> None:
        for event in events:
            if isinstance(event, DialogueEnded):
                dialogue, turn, reply = event.dialogue, event.turns + 1, None
            else:
                dialogue, turn, reply = event.utterance.dialogue, event.utterance.turn, event
            if (waiting := self._waiting.get(dialogue)) and waiting.utterance.turn == turn:
                self._waiting.pop(dialogue).timer.cancel()
                waiting.result.set_result(reply)
                metrics.TURN_SECONDS.observe(self._clock() - waiting.utterance.time)

    def _give_up(self, utterance: Utterance, problem: str = "") -> None:
        dialogue, turn, began, deadline, *_ = utterance
        if (waiting := self._waiting.get(dialogue)) is None or waiting.utterance is not utterance:
            return
        self._waiting.pop(dialogue).timer.cancel()
        try:
            if (reply := self._store.expire(utterance)) is None:
                if problem:
                    raise Unavailable(f"turn {turn} {problem}; send it again")
                seconds = round(deadline - began, 3)
                raise Expired(f"turn {turn} had no reply within {seconds:g} s; send it again")
            waiting.result.set_result(reply)
        except (Expired, Unavailable) as error:
            metrics.EXPIRED_TURNS.inc()
            log.warning("%s", error, extra={"dialogue": dialogue, "turn": turn})
            waiting.result.set_exception(error)
            waiting.result.exception()  # Marks it as seen, in case its caller has hung up.
