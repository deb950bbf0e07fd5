"""The policy on the bus and over gRPC, and the loader that swaps new weights in."""

from collections.abc import Sequence
from math import isfinite
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from codriver.dialogue.events import BeliefUpdated, Event, PolicyPublished
from codriver.dialogue.situation import Situation
from codriver.models import weights
from codriver.models.student import Student
from codriver.policy.policy import Policy
from codriver.runtime import wire
from codriver.runtime.bus import Bus, Consumer
from codriver.runtime.store import Store
from codriver.v1 import policy_pb2 as pb


class PolicyService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(self, untrained: Student, bus: Bus, store: Store, seed: int) -> None:
        self._task, self._store = untrained.task, store
        self.policy = Policy(untrained, seed)
        self.consumer = Consumer(bus, "policy", (BeliefUpdated,), self.policy.propose)
        #: Step this on a thread of its own, so that a slow load delays no turn.
        self.loader = Consumer(bus, None, (PolicyPublished,), self._swap)
        self._swap([])

    def _swap(self, published: Sequence[PolicyPublished]) -> list[Event]:
        newer = self._store.weights(above=self.policy.student.version)
        self.policy.student = weights.first_sound(newer, self._task) or self.policy.student
        return []

    async def Propose(self, request: pb.ProposeRequest) -> pb.ProposeResponse:
        student, actions = self.policy.student, self._task.actions
        situation = Situation(self._task.domain, wire.read_belief(request.belief))
        [preference], [values], *_ = student.scorer.score([situation])
        legal = {
            name: float(values[at])
            for name, at in actions.index.items()
            if isfinite(preference[at])
        }
        best = actions.names[preference.argmax()]
        fields: wire.Fields = {"acts": wire.act_fields(actions.perform(best, situation))}
        return pb.ProposeResponse(
            action=best, version=student.version, trusted=student.trusted, values=legal, **fields
        )
