"""What the pages other than Teach can ask for. app.py says who may ask for what."""

import asyncio
import secrets

from starlette.requests import Request

from codriver.console import figures, transcripts
from codriver.console.schema import (
    AddLoginBody,
    ChatBody,
    CorrectionBody,
    OutcomeBody,
    PinBody,
    RevokeBody,
    StartChatBody,
    TopUpBody,
    UndoBody,
    turn_in_path,
)
from codriver.console.teach_api import TeachApi
from codriver.dialogue.acts import Fields
from codriver.dialogue.events import SystemSpoke
from codriver.errors import NotFound, OutOfOrder
from codriver.gateway.gateway import Gateway
from codriver.gateway.routing import read_body
from codriver.gateway.schema import EndBody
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

    async def me(self, login: Login, request: Request) -> Fields:
        critique = self._inbox.arbiter.takes_critique
        return login._asdict() | {"critique": critique, "asks_people": self._asks_people}

    async def correct(self, login: Login, request: Request) -> Fields:
        body, reply = await read_body(request, CorrectionBody), self._reply(request)
        corrections.correct(self._inbox, login.name, reply, body.action, body.seconds, body.seen)
        return self._budget()

    async def undo(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, UndoBody)
        author = body.author if login.role == OWNER else login.name
        corrections.undo(self._inbox, author, self._reply(request), body.seen)
        return self._budget()

    def _reply(self, request: Request) -> SystemSpoke:
        return corrections.answered(self._inbox, *turn_in_path(request))

    def _budget(self) -> Fields:
        return {"budget": self._store.budget_left()}

    async def live(self, login: Login, request: Request) -> Fields:
        rows = [
            transcripts.list_entry(self._inbox, dialogue) for dialogue in self._store.live(LISTED)
        ]
        return {"dialogues": rows, "open": self._store.status().open_dialogues}

    async def review(self, login: Login, request: Request) -> Fields:
        queue = await asyncio.to_thread(lambda: figures.review_queue(self._recent.summaries()))
        rows = [
            transcripts.list_entry(self._inbox, row["dialogue"]) | row for row in queue[:LISTED]
        ]
        return {"dialogues": rows, "waiting": len(queue)}

    async def transcript(self, login: Login, request: Request) -> Fields:
        return transcripts.transcript(self._inbox, request.path_params["id"])

    async def turn(self, login: Login, request: Request) -> Fields:
        return transcripts.in_full(self._inbox, self._reply(request))

    async def mark_outcome(self, login: Login, request: Request) -> Fields:
        dialogue, body = request.path_params["id"], await read_body(request, OutcomeBody)
        if (ending := self._store.dialogue(dialogue).ending) is None:
            raise OutOfOrder("that dialogue is still going on")
        if body.seen not in (None, ending.revision) and body.success != ending.success:
            raise OutOfOrder(
                "the outcome has been changed since you saw it, so it was left as it is"
            )
        return await self._gateway.end_safely(dialogue, body.success)

    async def mark_reviewed(self, login: Login, request: Request) -> Fields:
        self._store.mark_reviewed(request.path_params["id"], self._inbox.clock())
        return {}

    async def dashboard(self, login: Login, request: Request) -> Fields:
        status = {"status": self._gateway.status(), "on_duty": self._inbox.present()}
        return status | self._topped_up() | await asyncio.to_thread(figures.dashboard, self._recent)

    async def top_up(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, TopUpBody)
        budget.top_up(self._store, body.turns, body.seen)
        return self._budget() | self._topped_up()

    def _topped_up(self) -> Fields:
        return {"topped_up": budget.topped_up(self._store)}

    async def pin(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, PinBody)
        pins.pin_if_intact(self._store, body.version, body.seen)
        return {}

    async def list_logins(self, login: Login, request: Request) -> Fields:
        ids = self.logins.ids()
        return {"logins": [e._asdict() | {"id": ids.get(e.name)} for e in self.logins.all()]}

    async def add_login(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, AddLoginBody)
        return {"key": self.logins.add(Login(body.name.strip(), body.role), body.request)}

    async def revoke_login(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, RevokeBody)
        self.logins.revoke(body.name, body.seen)
        return {}

    async def start_chat(self, login: Login, request: Request) -> Fields:
        name = (await read_body(request, StartChatBody)).request or secrets.token_hex(12)
        started = self._turn_client.start(_chats_of(login) + name)
        return {"dialogue": started.dialogue, "text": started.text}

    async def chat_so_far(self, login: Login, request: Request) -> Fields:
        transcript = self._gateway.transcript(_own_chat(login, request))
        turns = [{"caller": t.get("user_text"), "bot": t["text"]} for t in transcript["turns"]]
        return transcript | {"turns": turns}  # A tester is not told who answered.

    async def chat(self, login: Login, request: Request) -> Fields:
        dialogue, body = _own_chat(login, request), await read_body(request, ChatBody)
        reply = await self._gateway.take_turn(dialogue, body.turn, body.text)
        if reply["user_text"] not in ("", body.text):
            raise OutOfOrder(f"turn: {body.turn} was an earlier message; send this as the next")
        return reply

    async def end_chat(self, login: Login, request: Request) -> Fields:
        dialogue, body = _own_chat(login, request), await read_body(request, EndBody)
        return await self._gateway.end_safely(dialogue, body.success)


def _chats_of(login: Login) -> str:
    return f"chat-{fingerprint(login.name)[:8]}-"


def _own_chat(login: Login, request: Request) -> str:
    if not (dialogue := str(request.path_params["id"])).startswith(_chats_of(login)):
        raise NotFound("that is not a chat of yours")
    return dialogue
