"""What the pages other than Teach can ask for. app.py says who may ask for what."""

import asyncio
import secrets

from codriver.console import figures
from codriver.console.schema import Number, RandomId, Seconds, Seen, TopUp, TurnNumber
from codriver.console.teach_api import TeachApi
from codriver.console.transcripts import in_full, list_entry, transcript
from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.errors import OutOfOrder
from codriver.gateway.gateway import Gateway
from codriver.messaging.turn_client import TurnClient
from codriver.settings import HUMAN
from codriver.storage import budget, pins
from codriver.storage.logins import OWNER, Login, Logins, fingerprint
from codriver.storage.recent_dialogues import RecentDialogues
from codriver.teacher import corrections
from codriver.teacher.inbox import Inbox

LISTED = 30


class Console:
    def __init__(
        self,
        inbox: Inbox,
        gateway: Gateway,
        turn_client: TurnClient,
        recent: RecentDialogues,
        logins: Logins,
    ) -> None:
        self.logins, self.teach = logins, TeachApi(inbox)
        self._inbox, self._store, self._recent = inbox, inbox.store, recent
        self._gateway, self._turn_client = gateway, turn_client
        self._asks_people = HUMAN in gateway.settings.teachers

    async def me(self, login: Login) -> Fields:
        critique = self._inbox.arbiter.takes_critique
        return login._asdict() | {"critique": critique, "asks_people": self._asks_people}

    async def correct(
        self,
        login: Login,
        dialogue: str,
        turn: int,
        action: str,
        seconds: Seconds = 0.0,
        seen: Seen = None,
    ) -> Fields:
        """`seen` is the turn's `revision`, here and in `undo`."""
        reply = corrections.answered(self._inbox, dialogue, turn)
        corrections.correct(self._inbox, login.name, reply, action, seconds, seen)
        return {"budget": self._store.budget_left()}

    async def undo(
        self, login: Login, dialogue: str, turn: int, author: str | None = None, seen: Seen = None
    ) -> Fields:
        """Only the owner can name another person."""
        reply = corrections.answered(self._inbox, dialogue, turn)
        corrections.undo(self._inbox, author if login.role == OWNER else login.name, reply, seen)
        return {"budget": self._store.budget_left()}

    async def live(self) -> Fields:
        rows = [list_entry(self._inbox, dialogue) for dialogue in self._store.live(LISTED)]
        return {"dialogues": rows, "open": self._store.status().open_dialogues}

    async def review(self) -> Fields:
        queue = await asyncio.to_thread(lambda: figures.review_queue(self._recent.summaries()))
        rows = [list_entry(self._inbox, row["dialogue"]) | row for row in queue[:LISTED]]
        return {"dialogues": rows, "waiting": len(queue)}

    async def transcript(self, dialogue: str) -> Fields:
        return transcript(self._inbox, dialogue)

    async def turn(self, dialogue: str, turn: int) -> Fields:
        return in_full(self._inbox, corrections.answered(self._inbox, dialogue, turn))

    async def mark_outcome(self, dialogue: str, success: bool, seen: Seen = None) -> Fields:
        """`seen` is the dialogue's `revision`."""
        if (ending := self._store.dialogue(dialogue).ending) is None:
            raise OutOfOrder("that dialogue is still going on")
        if seen not in (None, ending.revision) and success != ending.success:
            raise OutOfOrder(
                "the outcome has been changed since you saw it, so it was left as it is"
            )
        return await self._gateway.end(dialogue, success)

    async def mark_reviewed(self, dialogue: str) -> Fields:
        self._store.mark_reviewed(dialogue, self._inbox.clock())
        return {}

    async def dashboard(self) -> Fields:
        status = {"status": self._gateway.status(), "on_duty": self._inbox.presence.on_duty()}
        total = {"topped_up": budget.topped_up(self._store)}
        return status | total | await asyncio.to_thread(figures.dashboard, self._recent)

    async def top_up(self, turns: TopUp, seen: Seen = None) -> Fields:
        """`seen` is the dashboard's `topped_up`."""
        budget.top_up(self._store, turns, seen)
        return {"budget": self._store.budget_left(), "topped_up": budget.topped_up(self._store)}

    async def pin(self, version: Number, seen: Seen = None) -> Fields:
        """`seen` is the pinned version, or 0."""
        pins.pin_if_intact(self._store, version, seen)
        return {}

    async def list_logins(self) -> Fields:
        ids = self.logins.ids()
        return {"logins": [e._asdict() | {"id": ids.get(e.name)} for e in self.logins.all()]}

    async def add_login(self, name: str, role: str = "", request: RandomId = "") -> Fields:
        return {"key": self.logins.add(Login(name.strip(), role), request)}

    async def revoke_login(self, name: str, seen: str = "") -> Fields:
        """`seen` is the login's `id`."""
        self.logins.revoke(name, seen)
        return {}

    async def start_chat(self, login: Login, request: RandomId = "") -> Fields:
        started = self._turn_client.start(chats_of(login) + (request or secrets.token_hex(12)))
        return {"dialogue": started.dialogue, "text": started.text}

    async def chat_so_far(self, chat: str) -> Fields:
        whole = self._gateway.transcript(chat)
        turns = [{"caller": turn.get("user_text"), "bot": turn["text"]} for turn in whole["turns"]]
        return whole | {"turns": turns}  # A tester is not told who answered.

    async def chat(self, chat: str, turn: TurnNumber, text: str) -> Fields:
        reply = await self._gateway.take_turn(chat, turn, CallerInput(text))
        if reply["user_text"] not in ("", text):
            raise OutOfOrder(f"turn: {turn} was an earlier message; send this as the next")
        return reply

    async def end_chat(self, chat: str, success: bool | None = None) -> Fields:
        return await self._gateway.end(chat, success)


def chats_of(login: Login) -> str:
    """How their ids start."""
    return f"chat-{fingerprint(login.name)[:8]}-"
