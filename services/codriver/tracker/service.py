"""The tracker on the bus and over gRPC. It keeps no state: each event carries the last belief."""

import time
from collections.abc import Sequence
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from codriver.dialogue.acts import slot_in_question
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import BeliefUpdated, UserSpoke
from codriver.dialogue.nbest import admit
from codriver.domain.domain import Domain
from codriver.messaging import codec
from codriver.messaging.bus import Bus, Consumer
from codriver.tracker.rules import Tracker
from codriver.v1 import tracker_pb2 as pb


class TrackerService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["TrackerService"]

    def __init__(self, domain: Domain, bus: Bus) -> None:
        self._domain = domain
        self._tracker = Tracker(domain)
        self.consumer = Consumer(bus, "tracker", (UserSpoke,), self._track)

    def _track(self, turns: Sequence[UserSpoke]) -> list[BeliefUpdated]:
        now = time.time()
        return [
            BeliefUpdated(utterance, self._tracker.update(belief, said, utterance.hypotheses))
            for utterance, belief, said in turns
            if utterance.deadline > now  # Nobody waits for the others, and they cannot settle.
        ]

    async def Track(self, request: pb.TrackRequest) -> pb.TrackResponse:
        said = codec.read_acts(request.said)
        given = codec.read_hypotheses(request.hypotheses)
        heard, ignored = admit(self._domain, given, slot_in_question(said))
        before = codec.read_belief(request.belief) if request.HasField("belief") else Belief()
        after = codec.fields_of(self._tracker.update(before, said, heard))
        fields: codec.Fields = {"belief": after, "ignored": codec.act_fields((*ignored,))}
        return pb.TrackResponse(**fields)
