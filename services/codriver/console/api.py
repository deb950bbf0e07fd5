"""What the console's pages can ask for. app.py says who may ask for what."""

import asyncio
import secrets
import time

from pydantic import Field
from starlette.requests import Request

from codriver.console import figures, transcripts
from codriver.errors import NotFound, OutOfOrder
from codriver.gateway.gateway import Gateway
from codriver.gateway.routing import read_body
from codriver.gateway.schema import Body, EndBody
from codriver.runtime import records
from codriver.runtime.ledger import Ledger
from codriver.runtime.logins import OWNER, Login, Logins, fingerprint
from codriver.runtime.settings import HUMAN, Settings
from codriver.runtime.store import Question
from codriver.runtime.switchboard import Switchboard
from codriver.runtime.wire import Fields
from codriver.teacher.briefing import brief
from codriver.teacher.desk import Desk

LOOK = 0.02  # Seconds between two looks at the questions.
LONGEST_WAIT = 1.5  # Seconds that a page waits for news. Each new wait shows that it is still open.
LISTED = 30


class DeskBody(Body):
    seen: str = ""


class AnswerBody(Body):
    action: str = ""
    text: str = ""


class CorrectionBody(Body):
    action: str
    seconds: float = Field(0.0, ge=0)


class ChatBody(Body):
    turn: int = Field(lt=2**32)
    text: str


class OutcomeBody(Body):
    success: bool


class TopUpBody(Body):
    turns: int = Field(gt=0, le=1_000_000)


class PinBody(Body):
    version: int = Field(ge=0, lt=2**62)


class LoginBody(Body):
    name: str
    role: str = ""


class Console:
    def __init__(
        self,
        desk: Desk,
        gateway: Gateway,
        switchboard: Switchboard,
        ledger: Ledger,
        logins: Logins,
        settings: Settings,
    ) -> None:
        self.logins = logins
        self._desk, self._store, self._ledger = desk, desk.store, ledger
        self._gateway, self._switchboard = gateway, switchboard
        self._asks_people = HUMAN in map(str.strip, settings.teacher.split(","))
        self._questions: list[Question] = []
        self._looked = 0.0

    async def me(self, login: Login, request: Request) -> Fields:
        critique = self._desk.companion.takes_critique
        return login._asdict() | {"critique": critique, "asks_people": self._asks_people}

    async def wait_at_desk(self, login: Login, request: Request) -> Fields:
        """Answers as soon as this teacher's questions are not those that the page has `seen`."""
        seen, give_up = (await read_body(request, DeskBody)).seen, time.monotonic() + LONGEST_WAIT
        self._desk.attend(login.name)
        while True:
            if time.monotonic() - self._looked >= LOOK:  # One look serves every teacher.
                self._questions, self._looked = self._store.questions(), time.monotonic()
            mine = [question for question in self._questions if question.teacher == login.name]
            state = fingerprint(repr([(*q.turn.utterance[:2], q.deadline) for q in mine]))
            if state != seen or time.monotonic() > give_up:
                held = self._desk.held(login.name)
                questions = [self._question(question, held) for question in mine]
                return {"seen": state, "questions": questions, "held": held} | self._budget()
            await asyncio.sleep(LOOK)
            if await request.is_disconnected():
                return await self.leave_desk(login, request)

    def _question(self, question: Question, held: str) -> Fields:
        dialogue, turn, began, *_ = question.turn.utterance
        return brief(self._desk, question.turn) | {
            "dialogue": dialogue,
            "turn": turn,
            "taken_over": dialogue == held,
            "seconds": question.deadline - began,
            "seconds_left": question.deadline - self._desk.clock(),
        }

    async def leave_desk(self, login: Login, request: Request) -> Fields:
        self._desk.leave(login.name)
        return {}

    async def answer(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, AnswerBody)
        self._desk.answer(login.name, *_turn(request), body.action, body.text)
        self._looked = 0.0
        return self._budget()

    async def correct(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, CorrectionBody)
        self._desk.correct(login.name, *_turn(request), body.action, body.seconds)
        return self._budget()

    async def undo(self, login: Login, request: Request) -> Fields:
        self._desk.undo(None if login.role == OWNER else login.name, *_turn(request))
        return self._budget()

    def _budget(self) -> Fields:
        return {"budget": self._store.budget_left()}

    async def take_over(self, login: Login, request: Request) -> Fields:
        self._desk.attend(login.name)
        self._desk.take_over(login.name, request.path_params["id"])
        return {}

    async def hand_back(self, login: Login, request: Request) -> Fields:
        self._desk.hand_back(login.name, request.path_params["id"])
        return {}

    async def live(self, login: Login, request: Request) -> Fields:
        rows = [transcripts.glimpse(self._desk, dialogue) for dialogue in self._store.live(LISTED)]
        return {"dialogues": rows, "open": self._store.status().open_dialogues}

    async def review(self, login: Login, request: Request) -> Fields:
        queue = await asyncio.to_thread(lambda: figures.review_queue(self._ledger.digests()))
        rows = [transcripts.glimpse(self._desk, row["dialogue"]) | row for row in queue[:LISTED]]
        return {"dialogues": rows, "waiting": len(queue)}

    async def transcript(self, login: Login, request: Request) -> Fields:
        return transcripts.transcript(self._desk, request.path_params["id"])

    async def turn(self, login: Login, request: Request) -> Fields:
        return transcripts.in_full(self._desk, self._desk.reply(*_turn(request)))

    async def mark_outcome(self, login: Login, request: Request) -> Fields:
        dialogue, body = request.path_params["id"], await read_body(request, OutcomeBody)
        if self._store.dialogue(dialogue).ending is None:
            raise OutOfOrder("that dialogue is still going on")
        return self._gateway.end(dialogue, body.success)

    async def mark_reviewed(self, login: Login, request: Request) -> Fields:
        self._store.mark_reviewed(request.path_params["id"], self._desk.clock())
        return {}

    async def dashboard(self, login: Login, request: Request) -> Fields:
        status = {"status": self._gateway.status(), "on_duty": self._desk.present()}
        return status | await asyncio.to_thread(figures.dashboard, self._ledger)

    async def top_up(self, login: Login, request: Request) -> Fields:
        records.top_up(self._store, (await read_body(request, TopUpBody)).turns)
        return self._budget()

    async def pin(self, login: Login, request: Request) -> Fields:
        records.pin(self._store, (await read_body(request, PinBody)).version)
        return {}

    async def list_logins(self, login: Login, request: Request) -> Fields:
        return {"logins": [entry._asdict() for entry in self.logins.all()]}

    async def add_login(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, LoginBody)
        return {"key": self.logins.add(Login(body.name.strip(), body.role))}

    async def revoke_login(self, login: Login, request: Request) -> Fields:
        self.logins.revoke((await read_body(request, LoginBody)).name)
        return {}

    async def start_chat(self, login: Login, request: Request) -> Fields:
        started = self._switchboard.start(_chats_of(login) + secrets.token_hex(12))
        return {"dialogue": started.dialogue, "text": started.text}

    async def chat(self, login: Login, request: Request) -> Fields:
        body = await read_body(request, ChatBody)
        return await self._gateway.take_turn(_own_chat(login, request), body.turn, body.text)

    async def end_chat(self, login: Login, request: Request) -> Fields:
        dialogue, body = _own_chat(login, request), await read_body(request, EndBody)
        return self._gateway.end(dialogue, body.success)


def _turn(request: Request) -> tuple[str, int]:
    return request.path_params["id"], min(request.path_params["turn"], 2**32)


def _chats_of(login: Login) -> str:
    return f"chat-{fingerprint(login.name)[:8]}-"


def _own_chat(login: Login, request: Request) -> str:
    if not (dialogue := str(request.path_params["id"])).startswith(_chats_of(login)):
        raise NotFound("that is not a chat of yours")
    return dialogue
