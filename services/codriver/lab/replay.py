"""What can be made of a log: a student, a store's whole state, or a verdict on another policy.

Nothing here publishes a turn or calls a teacher.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from codriver import files
from codriver.dialogue.events import STUDENT, TEACHER, BudgetSet, PolicyPinned, PolicyPublished
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.errors import BadInput
from codriver.lab.log_io import empty_store, note
from codriver.learner import checkpoint
from codriver.learner.learner import Learner, new_learner
from codriver.learner.method import LearnerConfig
from codriver.messaging import codec
from codriver.models import weights
from codriver.models.registry import chooser_named
from codriver.settings import Settings
from codriver.storage import budget, pins, records
from codriver.storage.ports import BUDGET, PINNED, History, MemoryEvent, Store
from codriver.storage.sorted_log import SortedLog

DIFFERENCES = 5  # The commonest, which a comparison's text lists.
Summary = tuple[dict[str, Any], str]  # As figures, and as text.


class Replay:
    def __init__(
        self, log: SortedLog, task: Task, settings: Settings, progress: Callable[[int], None]
    ) -> None:
        self._log, self._task, self._settings, self._progress = log, task, settings, progress

    def retrain(self, out: Path) -> Summary:
        learner = new_learner(self._task, LearnerConfig.of(self._settings))
        dialogues = sum(1 for _ in self._learned_by(learner))
        files.write(out, weights.dump(learner.student))
        text = f"Wrote {out}, trained by {self._settings.strategy} on {dialogues:,} dialogues"
        return {"dialogues": dialogues, "lessons": learner.student.lessons}, text

    def rebuild(self, *, cut_short: bool) -> Summary:
        log, learner = self._log, new_learner(self._task, LearnerConfig.of(self._settings))
        with empty_store(self._settings, log, cut_short=cut_short) as (store, place):
            self._fill(store, learner)
            status = store.status()
        if status.shadow_turns:
            agreed = f"{status.shadow_agreed:,} of the {status.shadow_turns:,} turns"
            note(f"As it learned, the student agreed with {agreed} that another bot answered.")
        if not log.of_kind(BudgetSet):
            note("The log does not say what the budget is, so the next start sets it.")
        if (logged := log.of_kind(PolicyPinned)) and logged[-1].version and not status.pinned:
            note(f"Version {logged[-1].version} was pinned. The log lacks its weights, so none is.")
        return status.model_dump() | {"memory": len(learner.memory)}, (
            f"Rebuilt {status.dialogues:,} dialogues into {place}\n"
            f"  Memory  {len(learner.memory):,} turns, {learner.student.lessons:,} lessons\n"
            f"  Budget  {status.budget_spent:,} spent, {status.budget_left:,} left\n"
            f"  Policy  version {status.policy_version}, {'' if status.trusted else 'not '}trusted"
            f"{', pinned' if status.pinned else ''}"
        )

    def compare(self, name: str) -> Summary:
        """On the turns that had more than one legal action, by who chose the logged reply."""
        task, candidate = self._task, chooser_named(name, self._task)
        turns, agreed, differed = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
        for history in self._histories():
            pairs = [(reply, Situation.of(task.domain, reply.belief)) for reply in history.replies]
            pairs = [(r, s) for r, s in pairs if r.action and sum(task.actions.legal(s)) > 1]
            choices = candidate.choose([situation for _, situation in pairs]) if pairs else []
            for (reply, _), choice in zip(pairs, choices, strict=True):
                turns[by := TEACHER if reply.teacher and reply.advice else reply.chosen_by] += 1
                if choice == (logged := reply.advice or reply.action):
                    agreed[by] += 1
                else:
                    differed[logged, choice] += 1
        if not turns:
            raise BadInput("the log has no turn with a choice of replies")
        shares = {by: agreed[by] / count for by, count in sorted(turns.items())}
        differences = sorted(differed.items(), key=lambda item: (-item[1], item[0]))
        figures = {
            "turns": turns.total(),
            "agreement": (agreement := agreed.total() / turns.total()),
            "by": {by: {"turns": turns[by], "agreement": shares[by]} for by in shares},
            "differences": [{"logged": a, "candidate": b, "turns": n} for (a, b), n in differences],
        }
        lines = [f"{name} agrees with {agreement:.1%} of {turns.total():,} logged choices"]
        lines += [f"  {shares[by]:6.1%} of the {by}'s {turns[by]:,}" for by in shares]
        lines += ["Most often it differs like this"] if differences else []
        lines += [f"  {n:6,}  {b} in place of {a}" for (a, b), n in differences[:DIFFERENCES]]
        return figures, "\n".join(lines)

    def _histories(self) -> Iterator[History]:
        for done, history in enumerate(self._log.histories(), 1):
            used = {action for reply in history.replies for action in (reply.action, reply.advice)}
            if unknown := used - {"", *self._task.actions.names}:
                raise BadInput(
                    f"the log has the action '{min(unknown)[:40]}', which this --domain and "
                    "--preset lack; give those that it was made with"
                )
            yield history
            self._progress(done)

    def _learned_by(self, learner: Learner) -> Iterator[History]:
        """Learn from each dialogue as `train` would have, and then yield it."""
        for history in self._histories():
            # The new student must earn trust by its own choices, not by the logged student's.
            watched = [reply for reply in history.replies if reply.chosen_by != STUDENT]
            situations = [Situation.of(self._task.domain, reply.belief) for reply in watched]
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
            yield history

    def _fill(self, store: Store, learner: Learner) -> None:
        partial, domain = 0, records.domain_event(self._task)
        for history in self._learned_by(learner):
            _, replies, ending = history
            memorable: list[MemoryEvent] = [*replies, *([ending] if ending else [])]
            store.remember(memorable, learner.memory.horizon)
            if [reply.utterance.turn for reply in replies] == [*range(1, len(replies) + 1)]:
                store.restore([history])
            else:
                partial += 1
            records.continue_series(store, history.started)
        if budgets := self._log.of_kind(BudgetSet):
            store.swap(BUDGET, "", budget.budget_record(budgets[-1]))
        self._restore_pin(store)
        versions = [*self._log.of_kind(PolicyPublished), *store.versions()]
        newest = max((published.version for published in versions), default=0)
        learner.student = replace(learner.student, version=max(newest + 1, learner.student.version))
        checkpoint.save(store, learner, domain.time)
        store.swap(records.DOMAIN, "", codec.encode(domain).hex())  # Services wait for this one.
        if partial:
            note(f"{partial:,} dialogues lack turns: they are learned from, but not counted.")

    def _restore_pin(self, store: Store) -> None:
        """If the log has intact weights for the version that it last pins."""
        logged = self._log.of_kind(PolicyPinned)
        for pin in reversed(logged):
            data = pins.weights_of(pin) if pin.version == logged[-1].version else b""
            if pin.published and data and weights.first_intact([(pin.version, data)], self._task):
                store.publish(pin.published, data)
                for name in (PINNED, records.LOGGED_PIN):
                    store.swap(name, "", str(pin.version))
                return
