"""What front ends can do. Results are plain fields, which serve as JSON and as protobuf alike."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from math import inf

from codriver import draws
from codriver.dialogue.acts import WELCOME, Fields, act_fields, hypothesis_fields
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import DialogueStarted, SystemSpoke
from codriver.dialogue.nbest import validate_nbest
from codriver.dialogue.wording import TemplateNlg
from codriver.domain.domain import Domain
from codriver.errors import BadInput, Expired, NotFound
from codriver.gateway.conversation import reply_fields
from codriver.gateway.platforms import PLATFORMS
from codriver.gateway.platforms.webhook import Webhook
from codriver.gateway.sessions import OUTCOME_PERIODS, Found, Session, Sessions, hashed_id
from codriver.messaging.turn_client import TurnClient
from codriver.settings import Settings
from codriver.storage.ports import Store
from codriver.understanding.intents import Interpreter
from codriver.understanding.preprocessing import Preprocessor

PREPROCESSING_SHARE = 0.9  # Of a turn's time, that a recogniser and an outside reader may take.
RETRIED = 2  # A session's latest dialogues, in which a retry is looked for.


class Gateway:
    def __init__(
        self,
        domain: Domain,
        turn_client: TurnClient,
        store: Store,
        preprocessor: Preprocessor,
        settings: Settings,
        logged: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`logged` waits for what the store has logged to be safe, if that takes time."""
        self._domain, self.settings, self._logged = domain, settings, logged
        self._turn_client, self._store, self._preprocessor = turn_client, store, preprocessor
        self._interpreter = Interpreter(domain)
        self._sessions = Sessions(store, self.settings.idle_timeout)
        self._goodbye = TemplateNlg(domain).goodbye

    def start(self, *, shadow: bool = False) -> Fields:
        # Ids in the order of time keep a store's indexes compact, however long the log is.
        dialogue = f"{time.time_ns() >> 20:012x}{secrets.token_hex(10)}"
        watching = shadow and draws.uniform(0, dialogue, "share") >= self.settings.share
        started = self._turn_client.start(dialogue, shadow=watching)
        return {"dialogue_id": dialogue, **_welcome(started), "shadow": watching}

    async def take_turn(self, dialogue: str, turn: int, given: CallerInput) -> Fields:
        given.check()
        return reply_fields(self._goodbye, turn, await self._speak(dialogue, turn, given))

    async def take_webhook(self, call: Webhook) -> Fields:
        """A turn in a platform's session. The reply also names its dialogue."""
        seconds = min(call.deadline, self.settings.turn_deadline)
        give_up = time.monotonic() + seconds
        session, given = Session(call.platform, call.session_name()), call.turn(self._interpreter)
        given.check()
        request = hashed_id(call.request_id() or secrets.token_hex(16))
        if call.opens() or call.greets():
            started = self._open(session, request, afresh=call.opens())
            if started is not None and self._only_greets(given):
                rest = {"ended": False, "ignored": [], "user_text": given.words, "agreed": None}
                return {"dialogue_id": started.dialogue, **_welcome(started), **rest}
        # Another message of the session may take the turn first. This one then takes the next.
        while (left := give_up - time.monotonic()) > 0:
            # Read before the replies, so that a retry which settles in between holds this turn.
            depth = RETRIED if call.request_id() else 1
            recent = [*islice(self._sessions.dialogues(session), depth)]
            reply = self._answered(recent, request) if call.request_id() else None
            if reply is None:
                dialogue, turn = self._next_turn(session, recent[0] if recent else None)
                reply = await self._speak(dialogue, turn, given, left, request)
            if reply is not None and reply.utterance.request == request:
                dialogue, turn, *_ = reply.utterance
                if call.closes():
                    self._turn_client.end(dialogue, None)
                    reply = reply._replace(ended=True)
                return {"dialogue_id": dialogue, **reply_fields(self._goodbye, turn, reply)}
        raise Expired(f"the session's earlier turns took all of {seconds:g} s")

    def _open(self, session: Session, request: str, *, afresh: bool) -> DialogueStarted | None:
        """The dialogue that the request opens, or None if it is a turn of one that is going on."""
        recent = [*islice(self._sessions.dialogues(session), RETRIED)]
        for found in recent:
            if found.record.started.request == request:
                return found.record.started
        if self._answered(recent, request):
            return None
        last = recent[0] if recent else None
        if last is not None and last.record.ending is None:
            if not afresh:
                return None if last.record.turns else last.record.started
            self._turn_client.end(last.record.started.dialogue, None)
        return self._turn_client.start(self._sessions.next_id(session, last), request=request)

    def _only_greets(self, given: CallerInput) -> bool:
        """A platform's welcome may carry wishes, which make it a turn."""
        heard, _ = validate_nbest(self._domain, given.hypotheses or (), "")
        return all(act.type in ("hello", "restart") for _, acts in heard for act in acts)

    def _answered(self, dialogues: Sequence[Found], request: str) -> SystemSpoke | None:
        for found in dialogues:
            for reply in self._store.replies(found.record.started.dialogue):
                if reply.utterance.request == request:
                    return reply
        return None

    def _next_turn(self, session: Session, last: Found | None) -> tuple[str, int]:
        if last is not None and last.record.ending is None:
            return last.record.started.dialogue, last.record.turns + 1
        return self._turn_client.start(self._sessions.next_id(session, last)).dialogue, 1

    async def _speak(
        self, dialogue: str, turn: int, given: CallerInput, within: float = inf, request: str = ""
    ) -> SystemSpoke | None:
        if self._preprocessor.is_needed(given):
            if (record := self._turn_client.awaiting(dialogue, turn)) is None:
                return self._store.reply(dialogue, turn)
            began, within = time.monotonic(), min(within, self.settings.turn_deadline)
            try:
                async with asyncio.timeout(seconds := PREPROCESSING_SHARE * within):
                    given = await self._preprocessor.prepare(given, record.said)
            except TimeoutError as error:
                problem = f"turn {turn} was not transcribed or parsed within {seconds:.3g} s"
                raise Expired(f"{problem}; send it again") from error
            within -= time.monotonic() - began
        return await self._turn_client.speak(dialogue, turn, given, within, request)

    async def end(self, dialogue: str, success: bool | None) -> Fields:
        """Returns only once an outcome is in the log."""
        ending = self._turn_client.end(dialogue, success)
        if success is not None and self._logged:
            await self._logged()
        return {"turns": ending.turns, "success": ending.success}

    async def end_session(self, platform: str, name: str, success: bool | None) -> Fields:
        if platform not in PLATFORMS:
            raise BadInput(f"platform: '{platform[:40]}' is not one of {', '.join(PLATFORMS)}")
        last = next(self._sessions.dialogues(Session(platform, name), OUTCOME_PERIODS), None)
        if last is None:
            raise NotFound(f"the {platform} session '{name[:200]}' has no recent dialogue")
        dialogue = last.record.started.dialogue
        return {"dialogue_id": dialogue, **await self.end(dialogue, success)}

    def transcript(self, dialogue: str) -> Fields:
        started, _, ending, _ = self._store.dialogue(dialogue)
        return {
            "turns": [_welcome(started), *map(_exchange, self._store.replies(dialogue))],
            "ended": ending is not None,
            "success": ending.success if ending else None,
            "shadow": started.shadow,
        }

    def status(self) -> Fields:
        return self._store.status().model_dump()


def _welcome(started: DialogueStarted) -> Fields:
    return {"turn": 0, "text": started.text, "acts": act_fields(WELCOME)}


def _exchange(reply: SystemSpoke) -> Fields:
    return {
        "turn": reply.utterance.turn,
        "text": reply.text,
        "acts": act_fields(reply.acts),
        "user_text": reply.utterance.text,
        "hypotheses": hypothesis_fields(reply.utterance.hypotheses),
        "action": reply.action,
        "chosen_by": reply.chosen_by,
        "teacher": reply.teacher,
        "policy_version": reply.proposal.version,
    }
