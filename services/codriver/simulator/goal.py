"""What a simulated caller wants. The shares are those of the tasks set in DSTC2 train."""

from dataclasses import dataclass
from random import Random

from codriver.domain.domain import Domain
from codriver.domain.items import Row

Wishes = dict[str, str]

CONSTRAINED = 2 / 3  # Of the slots that can be asked about; DSTC2 always fixes two of three.
MOST_CONSTRAINTS = 4
IMPOSSIBLE = 0.43
CHANGES_MIND = 0.05  # Of the callers whose first wish is possible.
WANTS_ALTERNATIVE = 0.13
BY_NAME = 0.005
REQUEST_COUNTS = (451, 855, 306)  # Tasks with one, two and three things to find out.
DETAIL_ODDS = 5.0  # How much likelier a request is for a detail than for a searchable slot.
ATTEMPTS = 20


@dataclass(frozen=True)
class Goal:
    wishes: Wishes  # What the caller will settle for in the end.
    requests: tuple[str, ...]
    opening: Wishes | None = None  # Asked for first: impossible, or dropped on second thoughts.
    changes_mind: bool = False
    wants_alternative: bool = False


def draw_goal(domain: Domain, chance: Random) -> Goal:
    row = chance.choice(domain.items.rows)
    slots = [slot for slot in domain.askable if slot in row]
    if not slots or chance.random() < BY_NAME:
        wishes = {domain.name_slot: row[domain.name_slot]}
        return Goal(wishes, _draw_requests(domain, wishes, chance))
    chance.shuffle(slots)
    count = sum(chance.random() < CONSTRAINED for _ in slots)
    wishes = {slot: row[slot] for slot in slots[: min(max(count, 1), MOST_CONSTRAINTS)]}
    impossible = chance.random() < IMPOSSIBLE
    changes_mind = not impossible and chance.random() < CHANGES_MIND
    opening = None
    if impossible or changes_mind:
        opening = _one_slot_away(domain, wishes, chance, possible=changes_mind)
    return Goal(
        wishes,
        _draw_requests(domain, wishes, chance),
        opening,
        changes_mind=changes_mind and opening is not None,
        wants_alternative=chance.random() < WANTS_ALTERNATIVE,
    )


def _one_slot_away(domain: Domain, wishes: Row, chance: Random, possible: bool) -> Wishes | None:
    for _ in range(ATTEMPTS):
        slot = chance.choice(list(wishes))
        other = {**wishes, slot: chance.choice(domain.values[slot])}
        if other != wishes and bool(domain.items.matching(tuple(other.items()))) == possible:
            return other
    return None


def _draw_requests(domain: Domain, wishes: Wishes, chance: Random) -> tuple[str, ...]:
    odds = {
        name: DETAIL_ODDS if slot.role == "detail" else 1.0
        for name, slot in sorted(domain.slots.items())
        if name not in wishes and slot.role != "name"
    }
    requests: list[str] = []
    for _ in range(min(len(odds), chance.choices((1, 2, 3), REQUEST_COUNTS)[0])):
        requests += chance.choices(list(odds), list(odds.values()))
        del odds[requests[-1]]
    return tuple(requests)
