"""The tracker on the bus and over gRPC. It keeps no state: each event carries the last belief."""

import time
from collections.abc import Sequence

from codriver.dialogue.acts import Fields, act_fields
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import NO_UTTERANCE, BeliefUpdated, UserSpoke
from codriver.dialogue.turn import Pipeline, Turn
from codriver.messaging import codec
from codriver.messaging.bus import Bus, Consumer
from codriver.v1 import tracker_pb2 as pb


class TrackerService:
    descriptor = pb.DESCRIPTOR.services_by_name["TrackerService"]

    def __init__(self, pipeline: Pipeline, bus: Bus) -> None:
        self._pipeline = pipeline
        self.consumer = Consumer(bus, "tracker", (UserSpoke,), self._track)

    def _track(self, events: Sequence[UserSpoke]) -> list[BeliefUpdated]:
        now = time.time()  # Nobody waits for a turn that is past its deadline. It cannot settle.
        turns = [Turn(*event) for event in events if event.utterance.deadline > now]
        self._pipeline.run(turns, "track", until="search")
        return [BeliefUpdated(turn.utterance, turn.belief) for turn in turns]

    async def Track(self, request: pb.TrackRequest) -> pb.TrackResponse:
        utterance = NO_UTTERANCE._replace(hypotheses=codec.read_hypotheses(request.hypotheses))
        before = codec.read_belief(request.belief) if request.HasField("belief") else Belief()
        turn = Turn(utterance, before, codec.read_acts(request.said))
        self._pipeline.run([turn], until="search")
        ignored = act_fields(turn.utterance.ignored)
        fields: Fields = {"belief": codec.fields_of(turn.belief), "ignored": ignored}
        return pb.TrackResponse(**fields)
