"""The policy on the bus and over gRPC, and the loader that swaps new weights in."""

from collections.abc import Sequence
from math import isfinite

from codriver.dialogue import events
from codriver.dialogue.acts import Fields, act_fields
from codriver.dialogue.events import NO_UTTERANCE, BeliefUpdated, Event
from codriver.dialogue.turn import Pipeline, Turn
from codriver.messaging import codec
from codriver.messaging.bus import Bus, Consumer
from codriver.models import weights
from codriver.policy.policy import Policy
from codriver.serving import metrics
from codriver.storage import records
from codriver.storage.ports import Store
from codriver.v1 import policy_pb2 as pb


class PolicyService:
    descriptor = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(
        self, pipeline: Pipeline, policy: Policy, bus: Bus, store: Store, lock_step: bool = False
    ) -> None:
        """In `lock_step`, a turn waits for the newest version in the store to be loaded."""
        self._pipeline, self._store, self._lock_step = pipeline, store, lock_step
        self.policy, self._untrained, self._task = policy, policy.student, policy.student.task
        self._pin = 0
        self.consumer = Consumer(bus, "policy", (BeliefUpdated,), self._propose)
        news = (events.PolicyPublished, events.PolicyPinned)
        #: Step this on a thread of its own, so that a slow load delays no turn.
        self.loader = Consumer(bus, None, news, (lambda _: []) if lock_step else self._swap)
        self._swap([])

    def _propose(self, updates: Sequence[BeliefUpdated]) -> Sequence[Event]:
        if self._lock_step:
            self._swap([])
        turns = [Turn(*update) for update in updates]
        self._pipeline.run(turns, "search", until="arbitrate")
        return [turn.proposed() for turn in turns]

    def _swap(self, news: Sequence[Event]) -> list[Event]:
        """The store says what to load, so events may come late, twice or in any order."""
        policy, pin = self.policy, records.pinned(self._store)
        if pin != self._pin:
            # If it is damaged, an older one stands in. The owner has turned away from newer ones.
            stored = self._store.weights(up_to=pin)
            intact = weights.first_intact(stored, self._task) or self._untrained
            policy.pinned, self._pin = intact if pin else None, pin
        newer = self._store.weights(above=policy.student.version)
        policy.student = weights.first_intact(newer, self._task) or policy.student
        metrics.LOADED_VERSION.labels("policy").set((policy.pinned or policy.student).version)
        return []

    async def Propose(self, request: pb.ProposeRequest) -> pb.ProposeResponse:
        student, actions = self.policy.pinned or self.policy.student, self._task.actions
        turn = Turn(NO_UTTERANCE, codec.read_belief(request.belief))
        self._pipeline.run([turn], "search", until="arbitrate")
        situation = turn.situation
        trusted = turn.proposal.trusted and turn.proposal.share in (0.0, 1.0)
        [preference], [values], *_ = student.scorer.score([situation])
        legal = {
            name: float(values[at])
            for name, at in actions.index.items()
            if isfinite(preference[at])
        }
        best = actions.names[preference.argmax()]
        fields: Fields = {"acts": act_fields(actions.perform(best, situation))}
        return pb.ProposeResponse(
            action=best, version=student.version, trusted=trusted, values=legal, **fields
        )
