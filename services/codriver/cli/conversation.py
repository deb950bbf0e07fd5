"""A typed conversation in the terminal, with a running system or with the rules alone."""

import sys
from pathlib import Path
from typing import Protocol

import typer

from codriver import limits
from codriver.dialogue.acts import GOODBYE, WELCOME, slot_in_question
from codriver.dialogue.belief import Belief
from codriver.dialogue.nbest import admit
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import make_task
from codriver.dialogue.wording import Speaker
from codriver.domain.domain import load_domain
from codriver.grpc_client import GrpcClient
from codriver.models.rules import RulePolicy
from codriver.tracker.rules import Tracker
from codriver.understanding.reader import BuiltInReader
from codriver.v1 import gateway_pb2 as pb


class Partner(Protocol):
    welcome: str

    def answer(self, text: str) -> tuple[str, bool]:
        """The reply, and whether it ends the dialogue."""


class LiveCall:
    def __init__(self, remote: GrpcClient) -> None:
        self._remote = remote
        started = remote.call(remote.gateway.StartDialogue, pb.StartDialogueRequest())
        self.welcome: str = started.text
        self._dialogue: str = started.dialogue_id
        self._turn = 0

    def answer(self, text: str) -> tuple[str, bool]:
        self._turn += 1
        request = pb.TakeTurnRequest(dialogue_id=self._dialogue, turn=self._turn, text=text)
        reply = self._remote.call(self._remote.gateway.TakeTurn, request)
        return reply.text, reply.ended

    def finish(self, success: bool | None) -> None:
        request = pb.EndDialogueRequest(dialogue_id=self._dialogue, success=success)
        self._remote.call(self._remote.gateway.EndDialogue, request)


class Rehearsal:
    def __init__(self, folder: Path | None) -> None:
        self._domain = load_domain(folder)
        self._task = make_task(self._domain)
        self._understanding, self._speaker = BuiltInReader(self._domain), Speaker(self._domain)
        self._tracker, self._rules = Tracker(self._domain), RulePolicy(self._task)
        self._belief, self._said = Belief(), WELCOME
        self.welcome = self._speaker.speak(self._said, self._belief)

    def answer(self, text: str) -> tuple[str, bool]:
        meant = self._understanding.hear([(text, 1.0)], self._said)
        heard, _ = admit(self._domain, meant, slot_in_question(self._said))
        self._belief = self._tracker.update(self._belief, self._said, heard)
        situation = Situation(self._domain, self._belief)
        self._said = self._task.actions.perform(self._rules.choose([situation])[0], situation)
        return self._speaker.speak(self._said, self._belief), self._said == GOODBYE


def hold(partner: Partner) -> bool:
    """Returns whether the dialogue came to its end, rather than the input."""
    typer.echo(f"bot: {partner.welcome}")
    while (text := _read("you: ")) is not None:
        if len(text) > limits.TEXT_CHARACTERS:
            typer.echo(
                f"That is over the limit of {limits.TEXT_CHARACTERS:,} characters.", err=True
            )
        elif text:
            reply, ended = partner.answer(text)
            typer.echo(f"bot: {reply}")
            if ended:
                return True
    return False


def ask_outcome() -> bool | None:
    answer = _read("Did you get what you wanted? [y/n, or Enter to skip] ") or ""
    return {"y": True, "yes": True, "n": False, "no": False}.get(answer.lower())


def _read(prompt: str) -> str | None:
    try:
        text = input(prompt).encode(errors="replace").decode().strip()
    except EOFError:
        typer.echo()
        return None
    if not sys.stdin.isatty():
        typer.echo(text)  # A terminal would have shown it.
    return text
