"""The rule policy: the baseline, the fallback, and the `rules` teacher.

Its thresholds were tuned on reward by scripts/tune_rules.py and are frozen, because results are
stated against them. Tuning left three more rules switched off, so they are not here: asking to
`select`, leaving a weak constraint out of an offer, and offering early when few items match.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from codriver.dialogue.acts import DONTCARE
from codriver.dialogue.belief import Belief
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.models.list_rules import ListRules


@dataclass(frozen=True)
class Thresholds:
    answer_above: float = 0.4  # A request this likely is answered before anything else.
    other_above: float = 0.22  # The chance of `reqalts` at which another item is shown.
    # A constraint less sure than this is confirmed, after no, one and more questions about it.
    confirm_unasked_below: float = 0.6
    confirm_below: float = 0.44
    confirm_again_below: float = 0.42
    unmatched_doubt: float = 0.28  # Added to those three when the constraints match nothing.
    confirm_dontcare_below: float = 0.64
    confirm_guess_above: float = 0.0  # A value that is not yet a constraint is confirmed.
    most_confirmations: int = 7  # No slot is confirmed after this many questions about it.
    unclear_below: float = 0.5  # After an offer or refusal, a turn less clear is asked for again.
    enough_constraints: int = 4  # With fewer than these, ask before offering.
    open_slots: int = 0  # With more slots than these unsettled, ask too.
    most_requests: int = 8  # For one slot.
    hope_above: float = 0.2  # An offer takes in a value that is not yet a constraint.


TUNED = {
    "default": Thresholds(),
    "paper": Thresholds(
        answer_above=0.48,
        confirm_unasked_below=0.52,
        unmatched_doubt=0.36,
        confirm_dontcare_below=0.72,
        confirm_guess_above=0.3,
        unclear_below=0.9,
    ),
}


class RulePolicy:
    def __init__(
        self, task: Task, thresholds: Thresholds | None = None, lists: ListRules | None = None
    ) -> None:
        costs = task.domain.spec.lists
        self._lists = (lists or ListRules.at(costs)) if costs else None
        self._actions = task.actions
        self._tuned = thresholds or TUNED[task.preset]
        self._full_offer = "offer" if "offer" in task.actions.index else task.actions.names[-1]
        items = task.domain.items.rows
        # Ask first about the slot that divides the items most finely.
        self._by_worth = sorted(
            task.domain.askable, key=lambda slot: -len({row[slot] for row in items if slot in row})
        )

    def choose(self, situations: Sequence[Situation]) -> list[str]:
        return [self._first_legal(situation) for situation in situations]

    def _first_legal(self, situation: Situation) -> str:
        index, legal = self._actions.index, self._actions.legal(situation)
        return next(
            name for name in self._wishes(situation) if name in index and legal[index[name]]
        )

    def _wishes(self, situation: Situation) -> Iterator[str]:
        """Actions from most to least wanted. An action set skips those that it lacks or masks."""
        yield "bye"
        yield "again"
        tuned, belief = self._tuned, situation.belief
        if situation.fits and belief.wants_other > tuned.other_above:
            yield "offer_other"
        asked_for = max((*belief.requested.values(), *belief.checked.values()), default=0.0)
        pressed = (situation.wanted and asked_for > tuned.answer_above) or situation.wants_other
        if not (situation.fits and pressed):
            usual = self._before_offering(situation)
            yield from self._lists.amend(situation, [*usual]) if self._lists else usual
        yield self._full_offer

    def _before_offering(self, situation: Situation) -> Iterator[str]:
        yield from self._checks(situation)
        yield from self._when_unclear(situation)
        yield from self._requests(situation)
        tops = situation.slots.values()
        if any(not top.known and top.chance > self._tuned.hope_above for top in tops):
            yield "offer_hopeful"

    def _checks(self, situation: Situation) -> Iterator[str]:
        tuned, asked = self._tuned, situation.belief.asked
        by_questions = tuned.confirm_unasked_below, tuned.confirm_below, tuned.confirm_again_below
        doubt = 0.0 if situation.matches else tuned.unmatched_doubt
        for slot, top in situation.slots.items():
            if not top.value or asked.get(slot, 0) >= tuned.most_confirmations:
                continue
            if top.value == DONTCARE:
                doubted = top.known and top.chance < tuned.confirm_dontcare_below
            elif top.known:
                doubted = top.chance < by_questions[min(asked.get(slot, 0), 2)] + doubt
            else:
                doubted = top.chance > tuned.confirm_guess_above
            if doubted:
                yield f"confirm_{slot}"

    def _when_unclear(self, situation: Situation) -> Iterator[str]:
        belief = situation.belief
        unclear = situation.clarity < self._tuned.unclear_below
        if situation.stale or (unclear and situation.fits):
            if situation.fits and situation.clarity + belief.heard.get("null", 0.0) < 0.1:
                yield "reqmore"  # The caller was heard well, and only said thanks or yes.
            yield "repeat"
            yield "reqmore"
            if not situation.matches:
                yield from (f"request_{s}" for s in self._in_turn(belief) if s in situation.known)

    def _requests(self, situation: Situation) -> Iterator[str]:
        tuned, belief = self._tuned, situation.belief
        vague = (
            len(situation.constraints) < tuned.enough_constraints
            and len(situation.domain.askable) - len(situation.known) > tuned.open_slots
            and situation.matches
            and situation.domain.name_slot not in situation.known
            and not situation.fits
        )
        if vague or not situation.known:
            for slot in self._in_turn(belief):
                patient = belief.asked.get(slot, 0) < tuned.most_requests or not situation.known
                if slot not in situation.known and patient:
                    yield f"request_{slot}"

    def _in_turn(self, belief: Belief) -> list[str]:
        return sorted(self._by_worth, key=lambda slot: belief.asked.get(slot, 0))
