"""A belief read against the database: the constraints it implies and the items they match."""

from typing import Any, NamedTuple

from codriver import limits
from codriver.dialogue.acts import DONTCARE
from codriver.dialogue.belief import Belief, Found
from codriver.dialogue.lists import items_of
from codriver.domain.custom_search import TurnSearch
from codriver.domain.domain import Domain
from codriver.domain.items import Constraints, Items
from codriver.recent import Recent

WORTH_ANSWERING = 0.2  # A request this likely is answered; a spare fact costs the caller little.
TELLING = ("inform", "request", "confirm", "deny", "reqalts", "restart")


class SlotBelief(NamedTuple):
    """The two likeliest values of a slot, and the chance that it was never mentioned."""

    value: str = ""
    chance: float = 0.0
    rival: str = ""
    rival_chance: float = 0.0
    unmentioned: float = 1.0

    @property
    def known(self) -> bool:
        return self.chance > self.unmentioned


BLANK = SlotBelief()
_recent: Recent["Situation"] = Recent(512)


class Situation:
    @classmethod
    def of(cls, domain: Domain, belief: Belief) -> "Situation":
        """In one process, policy, teacher and learner all read the same belief."""
        known = _recent.get(id(belief))
        if known is not None and known.domain is domain:
            return known
        return _recent.put(id(belief), cls(domain, belief))

    @classmethod
    def search(cls, domain: Domain, belief: Belief) -> "Situation":
        """For a new turn. What a custom search finds goes into the belief, and so into the log."""
        if belief.found or not domain.find:
            return cls.of(domain, belief)
        new, seen = cls(domain, belief), {*belief.shown, *belief.listed, belief.offered}
        reach = len(seen) + limits.LONGEST_LIST
        names = tuple(name for at, name in enumerate(new.matches) if at < reach or name in seen)
        new.belief = belief._replace(found=Found(names, len(new.matches)))
        return _recent.put(id(new.belief), new)

    def __init__(self, domain: Domain, belief: Belief) -> None:
        self.cache: dict[object, Any] = {}  # What others make of it, by who they are.
        self.domain = domain
        self.belief = belief
        self.items: Items | TurnSearch = domain.items
        self.slots = dict.fromkeys(domain.informable, BLANK)
        for slot, chances in belief.goals.items():
            if slot in self.slots:
                (value, chance), (rival, rival_chance), *_ = *chances.items(), ("", 0.0)
                unmentioned = max(0.0, 1.0 - sum(chances.values()))
                self.slots[slot] = SlotBelief(value, chance, rival, rival_chance, unmentioned)
        #: The slots that are constraints, surest first. `dontcare` is one, and filters nothing.
        self.known = self.surest([slot for slot, top in self.slots.items() if top.known])
        self.constraints = self.constraints_on(self.known)
        unwanted = self.unwanted(self.constraints)
        if domain.find or belief.found:
            self.items = TurnSearch(domain)
            if belief.found:  # Of the items that were not logged, only the number matters.
                names, total = belief.found
                others = names[-1:] * (min(total, len(domain.items)) - len(names))
                self.items.found[self.constraints, unwanted] = names + others
        self.matches = self.items.matching(self.constraints, unwanted)
        self.fits = self.items.fits(belief.offered, self.constraints, unwanted)
        #: The slots that an offer made now would answer.
        self.wanted = [
            slot
            for slot, chance in (*belief.requested.items(), *belief.checked.items())
            if chance >= WORTH_ANSWERING and slot in domain.slots
        ]

    def surest(self, slots: list[str]) -> list[str]:
        """A name overrides the other slots while the caller is searching by name, and only then."""
        name = self.domain.name_slot
        if name in slots:
            method = self.belief.method
            rivals = (method.get("byconstraints", 0.0), method.get("byalternatives", 0.0))
            if method.get("byname", 0.0) >= max(rivals) and self.slots[name].value != DONTCARE:
                return [name]
            slots = [slot for slot in slots if slot != name]
        return sorted(slots, key=lambda slot: -self.slots[slot].chance)

    def constraints_on(self, slots: list[str]) -> Constraints:
        """In the domain's order of slots, so that equal searches give equal replies."""
        return tuple(
            (slot, top.value)
            for slot, top in self.slots.items()
            if slot in slots and top.value != DONTCARE
        )

    def unwanted(self, constraints: Constraints) -> Constraints:
        """What the caller has ruled out. A constraint on the slot, or a name, is the later word."""
        fixed = dict(constraints)
        if self.domain.name_slot in fixed:
            return ()
        return tuple(
            (slot, value)
            for _, slot, value in self.belief.ruled_out
            if slot in self.slots and slot not in fixed
        )

    @property
    def wants_other(self) -> bool:
        return self.belief.wants_other > 0.5

    @property
    def browsing(self) -> bool:
        """The system's latest answer is a list, and the search would still give that list."""
        lists, listed = self.domain.spec.lists, self.belief.listed
        if not (lists and items_of(self.belief.answer)):
            return False
        unwanted = self.unwanted(self.constraints)
        grown = len(listed) < len(self.matches) <= lists.longest
        fit = (self.items.fits(name, self.constraints, unwanted) for name in listed)
        return not grown and all(fit)

    @property
    def stale(self) -> bool:
        """An offer or refusal now would tell the caller nothing that the last one did not."""
        answer = self.belief.answer
        told = {(act.slot, act.value) for act in answer if act.type != "canthelp.exception"}
        if not self.matches:
            return told == {*self.constraints}
        return self.fits and not (self.wanted or self.wants_other) and told >= {*self.constraints}

    @property
    def leaving(self) -> bool:
        return self.belief.heard.get("bye", 0.0) > 0.5

    @property
    def clarity(self) -> float:
        """How likely it is that the caller's last turn gave the system something to act on."""
        heard = self.belief.heard
        answered = any(act.type == "expl-conf" for act in self.belief.said)
        kinds = (*TELLING, "affirm", "negate") if answered else TELLING
        return min(1.0, sum(heard.get(kind, 0.0) for kind in kinds))
