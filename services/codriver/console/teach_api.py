"""What the Teach page can ask for: questions, answers, pauses and takeovers."""

import asyncio
import time

from starlette.requests import Request

from codriver.console.schema import RandomId, Takeovers
from codriver.dialogue.acts import Fields
from codriver.dialogue.events import SystemSpoke
from codriver.errors import NotFound
from codriver.storage.logins import Login, fingerprint
from codriver.storage.ports import DialogueRecord, Question
from codriver.teacher import queued_messages
from codriver.teacher.briefing import brief, conversation
from codriver.teacher.inbox import MOST_HOLDS, Inbox, is_hold, waited_too_long

LOOK = 0.02  # Seconds between two looks at the questions.
LONGEST_WAIT = 1.5  # Seconds that a page waits for news. Each new wait shows that it is still open.
ENDED = "The dialogue that you took over has ended."


class TeachApi:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._store = inbox, inbox.store
        self._questions: list[Question] = []
        self._looked = 0.0

    async def wait_for_news(
        self,
        login: Login,
        http: Request,
        tab: RandomId = "",
        seen: str = "",
        takeovers: Takeovers = (),  # Those on the screen, which may be over.
    ) -> Fields:
        """Answers as soon as this teacher's questions are not those that the page has `seen`."""
        give_up = time.monotonic() + LONGEST_WAIT
        self._inbox.presence.attend(login.name, tab)
        while True:
            if time.monotonic() - self._looked >= LOOK:  # One look serves every teacher.
                self._questions, self._looked = self._store.questions(), time.monotonic()
            mine = [question for question in self._questions if question.teacher == login.name]
            state = fingerprint(repr([(*q.turn.utterance[:2], q.deadline) for q in mine]))
            if state != seen or time.monotonic() > give_up:
                return {"seen": state} | self._news(login.name, mine, takeovers)
            await asyncio.sleep(LOOK)
            if await http.is_disconnected():
                self._inbox.presence.leave(login.name, tab)
                return {}

    def _news(self, teacher: str, questions: list[Question], takeovers: Takeovers) -> Fields:
        """In a takeover no other caller is shown, nor a turn that has its words already."""
        held, words = self._inbox.held(teacher), queued_messages.read(self._store, teacher)
        if held:
            questions = [q for q in questions if q.turn.utterance.dialogue == held]
            questions = [q for q in questions if q.turn.utterance[:2] != words[:2]]
        return {
            "questions": [self._question(question, held) for question in questions],
            "held": held,
            "takeovers": {
                dialogue: self._takeover(teacher, dialogue, words)
                for dialogue in {*takeovers, held} - {""}
            },
            "paused": self._inbox.presence.is_paused(teacher),
            "budget": self._store.budget_left(),
        }

    def _question(self, question: Question, held: str) -> Fields:
        dialogue, turn, began, *_ = question.turn.utterance
        return brief(self._inbox, self._inbox.pipeline.resume(question.turn)) | {
            "dialogue": dialogue,
            "turn": turn,
            "card": self._inbox.card(question),
            "taken_over": dialogue == held,
            "seconds": question.deadline - began,
            "seconds_left": question.deadline - self._inbox.clock(),
        }

    def _takeover(self, agent: str, dialogue: str, words: queued_messages.QueuedMessage) -> Fields:
        try:
            record, replies = self._store.dialogue(dialogue), self._store.replies(dialogue)
        except NotFound:  # It has been evicted.
            return {"over": ENDED, "ended": True, "conversation": [], "waiting": ""}
        said = any(r.utterance.turn == words.turn and r.text == words.text for r in replies)
        return {
            "over": _why_over(agent, record, replies),
            "ended": record.ending is not None,
            "conversation": conversation(self._inbox, dialogue, replies),
            "turns": len(replies),
            "asked_to_wait": bool(replies) and is_hold(replies[-1]),
            "waiting": words.text if words.dialogue == dialogue and not said else "",
        }

    async def leave(self, login: Login, tab: RandomId = "") -> Fields:
        self._inbox.presence.leave(login.name, tab)
        return {}

    async def pause(self, login: Login, paused: bool) -> Fields:
        self._inbox.presence.pause(login.name, paused=paused)
        if paused and (held := self._inbox.held(login.name)):
            self._inbox.hand_back(login.name, held)
        return self._changed()

    async def answer(
        self,
        login: Login,
        dialogue: str,
        turn: int,
        action: str = "",
        text: str = "",
        seen: str = "",
    ) -> Fields:
        """`seen` is the question's `card`."""
        self._inbox.answer(login.name, dialogue, turn, action, text, seen)
        return self._changed()

    async def take_over(self, login: Login, dialogue: str, tab: RandomId = "") -> Fields:
        self._inbox.presence.attend(login.name, tab)
        self._inbox.take_over(login.name, dialogue)
        return self._changed()

    async def hand_back(self, login: Login, dialogue: str) -> Fields:
        self._inbox.hand_back(login.name, dialogue)
        return self._changed()

    def _changed(self) -> Fields:
        self._looked = 0.0  # The next news must not come from a look before the change.
        return {"budget": self._store.budget_left()}


def _why_over(agent: str, record: DialogueRecord, replies: list[SystemSpoke]) -> str:
    """Empty while the takeover lasts."""
    if record.ending:
        return ENDED
    if record.agent == agent:
        return ""
    if record.agent:
        return f"{record.agent} now has the dialogue that you took over."
    last = max((reply.utterance.turn for reply in replies if reply.agent == agent), default=0)
    if last < len(replies) and waited_too_long(replies[:last]):
        return f"You missed {MOST_HOLDS + 1} turns in a row, so the bot has answered the caller."
    return "The dialogue that you took over has gone back to the bot."
