"""One turn, from the caller's words to the reply, with no I/O.

`Bot`, `train` and `evaluate` run the whole pipeline. Each service runs its part of it on events.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from os import PathLike

from codriver.dialogue.acts import GOODBYE, slot_in_question
from codriver.dialogue.events import Proposal
from codriver.dialogue.nbest import validate_nbest
from codriver.dialogue.shadow import validate_report
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task, make_task
from codriver.dialogue.turn import Pipeline, Turn
from codriver.dialogue.wording import TemplateNlg
from codriver.domain.custom_search import Search, with_search
from codriver.domain.domain import Domain
from codriver.errors import BadInput
from codriver.gateway.conversation import Dialogue, LocalDialogue
from codriver.models.registry import student_in
from codriver.policy.policy import Policy
from codriver.settings import CUSTOM, DEFAULT_BUDGET, Settings
from codriver.teacher.arbiter import Arbiter, Consult
from codriver.teacher.custom_teacher import Teacher, ask_custom
from codriver.teacher.model_teacher import BudgetedTeacher, ModelTeacher
from codriver.tracker.rules import Tracker
from codriver.understanding.custom_reader import Reader, with_reader
from codriver.understanding.reader import BuiltInReader, Read

Propose = Callable[[Sequence[Turn]], Iterable[Proposal]]


def make_pipeline(
    task: Task,
    arbiter: Arbiter | None = None,
    *,
    read: Read | None = None,
    student: Propose | None = None,
    teacher: Consult | None = None,
) -> Pipeline:
    """With no more than a task, the rules answer.

    A new step is a function of a batch of turns. Add it to the last line, in its place.
    """
    arbiter = arbiter or Arbiter(task)
    domain, tracker, nlg = task.domain, Tracker(task.domain), TemplateNlg(task.domain)

    def understand(turns: Sequence[Turn]) -> None:
        for turn in turns:
            given, texts = turn.utterance, turn.texts
            report, unknown = validate_report(domain, given.report) if given.report else (None, [])
            meant = read(texts, turn.said) if read and texts is not None else given.hypotheses
            heard, ignored = validate_nbest(domain, meant, slot_in_question(turn.said))
            turn.utterance = given._replace(
                hypotheses=(*heard,), ignored=(*ignored, *unknown), report=report
            )

    def track(turns: Sequence[Turn]) -> None:
        for turn in turns:
            turn.belief = tracker.update(turn.belief, turn.said, turn.utterance.hypotheses)

    def search(turns: Sequence[Turn]) -> None:
        for turn in turns:
            turn.situation = Situation.search(domain, turn.belief)
            turn.belief = turn.situation.belief

    def propose(turns: Sequence[Turn]) -> None:
        if student:
            for turn, proposal in zip(turns, student(turns), strict=True):
                turn.proposal = proposal

    def arbitrate(turns: Sequence[Turn]) -> list[Turn]:
        for turn in turns:
            turn.decision = arbiter.decide(turn, teacher)
        return [turn for turn in turns if turn.decision and not turn.decision.verbatim]

    def act(turns: Sequence[Turn]) -> None:
        for turn in turns:
            assert turn.decision is not None
            action = turn.decision.action
            turn.acts = GOODBYE if turn.is_last else task.actions.perform(action, turn.situation)

    def word(turns: Sequence[Turn]) -> None:
        for turn in turns:
            turn.text = nlg.generate(turn.acts, turn.belief)

    return Pipeline(understand, track, search, propose, arbitrate, act, word)


class Bot:
    """Holds dialogues in this process, with no ports, files or threads. It does not learn.

    The rules answer, unless `weights` names a student's file. The student then answers as it did
    where it was trained: behind the fallback or alone, unless `fallback` says which. A `teacher`
    is asked where the student is unsure, on at most `budget` turns. See docs/library.md.
    """

    def __init__(
        self,
        domain: Domain,
        *,
        weights: str | PathLike[str] | None = None,
        fallback: bool | None = None,
        teacher: Teacher | None = None,
        budget: int = DEFAULT_BUDGET,
        reader: Reader | None = None,
        search: Search | None = None,
        preset: str = Settings.preset,
        seed: int = Settings.seed,
    ) -> None:
        if not (isinstance(budget, int) and budget >= 0):
            raise BadInput(f"budget: give a number of turns from 0 up, not {budget!r:.60}")
        task = make_task(with_search(domain, search), preset)
        student = None if weights is None else student_in(weights, task).without_experiments()
        if fallback is None:
            fallback = student is None or student.departures is not None
        if not (fallback or student):
            raise BadInput("fallback: without it, a bot needs weights")
        arbiter = Arbiter(task, fallback=fallback, seed=seed)
        ask = (
            ask_custom(teacher, make_pipeline(task, arbiter), arbiter)
            if teacher is not None
            else None
        )
        self._nlg, self._numbers = TemplateNlg(task.domain), count(1)
        self._teacher = BudgetedTeacher(ModelTeacher(CUSTOM, ask), arbiter, budget) if ask else None
        self._pipeline = make_pipeline(
            task,
            arbiter,
            read=with_reader(BuiltInReader(task.domain).read, reader),
            student=Policy(student, seed).propose if student else None,
            teacher=self._teacher.consult if self._teacher else None,
        )

    @property
    def budget_left(self) -> int:
        """The turns on which the teacher may still step in."""
        return self._teacher.budget if self._teacher else 0

    def start(self) -> Dialogue:
        return LocalDialogue(self._pipeline, self._nlg, f"dialogue-{next(self._numbers)}")
