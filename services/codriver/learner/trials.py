"""Which departures from the rules the outcomes support, by a randomised trial of each.

Where the student expects a departure to gain, a draw for that dialogue decides whether it is made.
The two arms are compared on what the dialogue earned from that turn on. A lesson or a rare kind of
situation plays no part in that, so the difference is the departure's own.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf, sqrt

from codriver.dialogue.events import FALLBACK, STUDENT, SystemSpoke
from codriver.dialogue.lists import items_of
from codriver.dialogue.task import SUCCESS_REWARD, Task, cost
from codriver.learner.trust import lower_share

DIALOGUES = 10_000  # Older evidence lapses, so every verdict is tried again in time.
LATELY = 200  # Dialogues over which trials are capped, and in which an outcome must have come.
COMMON = 20  # Outcomes of dialogues in which a departure came up, before it is tried.
FEWEST, MOST = 20, 400  # Outcomes in an arm: before a departure is proven, and before it is let go.
FEWEST_TO_DROP = 8
PROOF, DISPROOF = 2.5, -1.5  # Standard errors. Dropping a good one costs less than keeping a bad.
LEAST_SPREAD = 5.0  # Assumed of rewards, since a few that happen to be equal show none.
LARGEST_SHARE = 0.5


@dataclass
class Arm:
    met: int = 0  # Dialogues, with an outcome or without.
    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, reward: float | None, sign: int) -> None:
        self.met += sign
        if reward is not None:
            self.count += sign
            self.total += sign * reward
            self.squares += sign * reward**2

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        """Of the mean."""
        return max(self.squares / self.count - self.mean**2, LEAST_SPREAD**2) / self.count


@dataclass
class Trial:
    waiting: Arm = field(default_factory=Arm)  # Not made, and no draw could have made it.
    held: Arm = field(default_factory=Arm)
    made: Arm = field(default_factory=Arm)

    @property
    def gain(self) -> float:
        """In standard errors."""
        made, held = self.made, self.held
        return (made.mean - held.mean) / sqrt(made.variance + held.variance)

    @property
    def unreported(self) -> bool:
        """Callers who are driven off may leave no outcome, and then only the happy ones count."""
        made, held = self.made, self.held
        return lower_share((made.count, made.met), (held.count, held.met), errors=2.0)

    @property
    def proven(self) -> bool:
        enough = min(self.made.count, self.held.count) >= FEWEST
        return enough and self.gain >= PROOF and not self.unreported

    @property
    def open(self) -> bool:
        made, held = self.made, self.held
        if min(made.met, held.count) >= FEWEST_TO_DROP and self.unreported:
            return False
        if min(made.count, held.count) >= FEWEST_TO_DROP and self.gain < DISPROOF:
            return False
        common = self.waiting.count + held.count + made.count >= COMMON
        return common and min(made.count, held.count) < MOST


@dataclass
class TrialCall:
    costs: dict[int, float] = field(default_factory=dict)  # By turn.
    # Each departure's first turn, and its arm.
    first: dict[str, tuple[int, str]] = field(default_factory=dict)
    turns: int = 0
    success: bool | None = None

    def results(self) -> Iterator[tuple[str, str, float | None]]:
        """Each departure, its arm, and the reward from there on if that is known."""
        known = self.success is not None and len(self.costs) >= self.turns
        for departure, (began, arm) in self.first.items():
            spent = sum(each for turn, each in self.costs.items() if turn >= began)
            yield departure, arm, SUCCESS_REWARD * bool(self.success) - spent if known else None


class Trials:
    """A dialogue's turns and its outcome may come in any order, and the outcome may change."""

    def __init__(self, task: Task) -> None:
        self._domain = task.domain
        self._calls: OrderedDict[str, TrialCall] = OrderedDict()
        self._lately: deque[TrialCall] = deque(maxlen=LATELY)
        self._trials: defaultdict[str, Trial] = defaultdict(Trial)
        self._unanswered = inf  # Dialogues that have begun since the last outcome.

    def add(self, turn: SystemSpoke) -> None:
        number, proposal = turn.utterance.turn, turn.proposal
        self._count(call := self._call(turn.utterance.dialogue), -1)
        call.costs[number] = cost(self._domain, 1, len(items_of(turn.acts)))
        arm = {STUDENT: "made", FALLBACK: "held" if proposal.share else "waiting"}
        if proposal.departure and turn.chosen_by in arm:
            entry = number, arm[turn.chosen_by]
            call.first[proposal.departure] = min(entry, call.first.get(proposal.departure, entry))
        self._count(call, 1)

    def end(self, dialogue: str, turns: int, success: bool | None) -> None:
        self._count(call := self._call(dialogue), -1)
        call.turns, call.success = turns, success
        self._count(call, 1)
        if success is not None:
            self._unanswered = 0

    def proven(self) -> tuple[str, ...]:
        return tuple(sorted(name for name, trial in self._trials.items() if trial.proven))

    def planned(self, cap: float) -> tuple[tuple[str, ...], float]:
        """The departures to try, and the share at which they reach `cap` of the callers at most."""
        wanted = {name for name, trial in self._trials.items() if trial.open and not trial.proven}
        if not (wanted and cap) or self._unanswered > LATELY:
            return (), 0.0
        met = Counter(name for call in self._lately for name in call.first if name in wanted)
        share = min(LARGEST_SHARE, cap * len(self._lately) / max(1, met.total()))
        return tuple(sorted(wanted)), round(share, 3)

    def _call(self, dialogue: str) -> TrialCall:
        if (call := self._calls.get(dialogue)) is None:
            call = self._calls[dialogue] = TrialCall()
            self._lately.append(call)
            self._unanswered += 1
            if len(self._calls) > DIALOGUES:
                self._count(self._calls.popitem(last=False)[1], -1)
        return call

    def _count(self, call: TrialCall, sign: int) -> None:
        for departure, arm, reward in call.results():
            getattr(self._trials[departure], arm).add(reward, sign)
