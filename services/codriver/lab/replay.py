"""What can be made of a log: a learner, a store's whole state, or a verdict on another policy.

Nothing here publishes a turn or calls a teacher.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from codriver.dialogue.events import (
    STUDENT,
    BudgetSet,
    PolicyPinned,
    PolicyPublished,
    SystemSpoke,
)
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.errors import BadInput
from codriver.learner import checkpoint
from codriver.learner.learner import Learner
from codriver.messaging import codec
from codriver.models import weights
from codriver.models.chooser import Chooser
from codriver.storage import budget, pins, records
from codriver.storage.ports import BUDGET, PINNED, History, MemoryEvent, Store
from codriver.storage.sorted_log import SortedLog

Progress = Callable[[int], None]


def relearn(sorted_log: SortedLog, learner: Learner, progress: Progress) -> Iterator[History]:
    """Learn from each dialogue as `train` would have, and then yield it."""
    task = learner.student.task
    for done, history in enumerate(sorted_log.histories(), 1):
        _check_actions(history, task)
        # The new student must earn trust by its own choices, not by the logged student's.
        watched = [reply for reply in history.replies if reply.chosen_by != STUDENT]
        situations = [Situation.of(task.domain, reply.belief) for reply in watched]
        choices = iter(learner.student.choose(situations) if watched else ())
        for at, reply in enumerate(history.replies):
            best = reply.proposal.best if reply.chosen_by == STUDENT else next(choices)
            learner.observe(anew := reply._replace(proposal=reply.proposal._replace(best=best)))
            if not reply.proposal.best:  # No student was there, as in another bot's past calls.
                history.replies[at] = anew
        if history.ending:
            learner.observe(history.ending)
        learner.catch_up()
        learner.next_version()
        progress(done)
        yield history


def rebuild(sorted_log: SortedLog, learner: Learner, store: Store, show: Progress) -> int:
    """Fill an empty store. Returns how many dialogues the log holds only a part of."""
    partial, domain = 0, records.domain_event(learner.student.task)
    for history in relearn(sorted_log, learner, show):
        _, replies, ending = history
        memorable: list[MemoryEvent] = [*replies, *([ending] if ending else [])]
        store.remember(memorable, learner.memory.horizon)
        if [reply.utterance.turn for reply in replies] == [*range(1, len(replies) + 1)]:
            store.restore([history])
        else:
            partial += 1
        records.continue_series(store, history.started)
    if budgets := sorted_log.of_kind(BudgetSet):
        store.swap(BUDGET, "", budget.budget_record(budgets[-1]))
    _restore_pin(sorted_log, store, learner.student.task)
    versions = [*sorted_log.of_kind(PolicyPublished), *store.versions()]
    newest = max((published.version for published in versions), default=0)
    learner.student = replace(learner.student, version=max(newest + 1, learner.student.version))
    checkpoint.save(store, learner, domain.time)
    store.swap(records.DOMAIN, "", codec.encode(domain).hex())  # Services wait for this one.
    return partial


def _restore_pin(sorted_log: SortedLog, store: Store, task: Task) -> None:
    """If the log has sound weights for the version that it last pins."""
    logged = sorted_log.of_kind(PolicyPinned)
    for pin in reversed(logged):
        data = pins.weights_of(pin) if pin.version == logged[-1].version else b""
        if pin.published and data and weights.first_intact([(pin.version, data)], task):
            store.publish(pin.published, data)
            for name in (PINNED, records.LOGGED_PIN):
                store.swap(name, "", str(pin.version))
            return


def _check_actions(history: History, task: Task) -> None:
    for reply in history.replies:
        if unknown := {reply.action, reply.advice} - {"", *task.actions.names}:
            raise BadInput(
                f"the log has the action '{min(unknown)[:40]}', which this --domain and --preset "
                "lack; give those that it was made with"
            )


@dataclass
class Comparison:
    """By who chose the logged reply. A turn with a lesson counts for the teacher."""

    turns: Counter[str] = field(default_factory=Counter)
    agreed: Counter[str] = field(default_factory=Counter)
    differences: Counter[tuple[str, str]] = field(default_factory=Counter)

    def note(self, reply: SystemSpoke, choice: str) -> None:
        by = "teacher" if reply.teacher and reply.advice else reply.chosen_by
        logged = reply.advice or reply.action
        self.turns[by] += 1
        self.agreed[by] += choice == logged
        if choice != logged:
            self.differences[logged, choice] += 1


def compare(
    sorted_log: SortedLog, task: Task, candidate: Chooser, progress: Progress
) -> Comparison:
    """On the turns that had more than one legal action."""
    comparison = Comparison()
    for done, history in enumerate(sorted_log.histories(), 1):
        _check_actions(history, task)
        turns = [(reply, Situation.of(task.domain, reply.belief)) for reply in history.replies]
        turns = [(r, s) for r, s in turns if r.action and sum(task.actions.legal(s)) > 1]
        choices = candidate.choose([situation for _, situation in turns]) if turns else []
        for (reply, _), choice in zip(turns, choices, strict=True):
            comparison.note(reply, choice)
        progress(done)
    return comparison
