"""A dialogue as a Python program holds it: a client's over HTTP, and a `Bot`'s directly."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from pydantic import ValidationError

from codriver.dialogue import acts
from codriver.dialogue.acts import GOODBYE, WELCOME, Fields, Hypothesis, act_fields
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import SHADOW, SystemSpoke
from codriver.dialogue.turn import Pipeline, Turn
from codriver.dialogue.wording import TemplateNlg
from codriver.errors import BadInput, explain
from codriver.gateway.schema import Ending, InputBody, Reply


class Dialogue(ABC):
    """Counts the turns. One that failed is not counted, so making the same call again is safe."""

    id: str
    welcome: str
    turn: int

    def say(self, text: str) -> Reply:
        return self._send(text=text)

    def say_nbest(self, texts: Iterable[tuple[str, float]]) -> Reply:
        try:
            nbest = [{"text": text, "score": float(score)} for text, score in texts]
        except (TypeError, ValueError) as error:
            raise BadInput("nbest: give pairs of a text and its score") from error
        return self._send(nbest=nbest)

    def say_acts(self, hypotheses: Iterable[Hypothesis], text: str | None = None) -> Reply:
        try:
            fields = acts.hypothesis_fields(Hypothesis(float(p), meant) for p, meant in hypotheses)
        except (TypeError, ValueError) as error:
            raise BadInput("hypotheses: give a list of Hypothesis(score, [Act, ...])") from error
        return self._send(hypotheses=fields, text=text)

    @abstractmethod
    def end(self, success: bool | None = None) -> Ending: ...

    @abstractmethod
    def _send(self, **fields: object) -> Reply: ...


class LocalDialogue(Dialogue):
    def __init__(self, pipeline: Pipeline, nlg: TemplateNlg, id: str) -> None:
        self._pipeline, self._nlg = pipeline, nlg
        self._belief, self._said, self._ended = Belief(), WELCOME, False
        self.id, self.welcome, self.turn = id, self._nlg.welcome, 0

    def end(self, success: bool | None = None) -> Ending:
        """A bot does not learn, so it keeps no outcome."""
        if not isinstance(success, bool | None):
            raise BadInput("success: give True, False or None")
        self._ended = True
        return Ending(turns=self._belief.turn, success=success)

    def _send(self, **fields: object) -> Reply:
        try:
            given = InputBody.model_validate(fields).plain()
            given.words.encode()
        except ValidationError as error:
            raise BadInput(explain(error)) from error
        except UnicodeEncodeError as error:
            raise BadInput("text: holds half of a surrogate pair, which is not text") from error
        given.check()
        utterance, reply = given.utterance(self.id, self.turn + 1, 0.0, 0.0), None
        if not self._ended:
            self._pipeline.run([turn := Turn(utterance, self._belief, self._said, given.texts)])
            reply = turn.reply()
            self._belief, self._said, self._ended = reply.belief, reply.acts, reply.ended
        self.turn += 1
        return Reply(**reply_fields(self._nlg.goodbye, self.turn, reply))


def reply_fields(goodbye: str, turn: int, reply: SystemSpoke | None) -> Fields:
    """A turn after the dialogue's end has no reply of its own, and gets the `goodbye`."""
    return {
        "turn": turn,
        "text": reply.text if reply else goodbye,
        "acts": act_fields(reply.acts if reply else GOODBYE),
        "ended": reply.ended if reply else True,
        "ignored": act_fields(reply.utterance.ignored if reply else ()),
        "user_text": reply.utterance.text if reply else "",
        "agreed": reply.agreed if reply and reply.chosen_by == SHADOW else None,
    }
