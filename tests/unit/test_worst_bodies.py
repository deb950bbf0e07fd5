"""No request's shape makes it cost much more than its length suggests."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.requests import Request

from codriver import limits
from codriver.errors import TooLarge
from codriver.gateway.platforms import PLATFORMS
from codriver.gateway.routing import _values_in, read_body
from codriver.gateway.schema import TurnBody
from codriver.gateway.service import GatewayService
from codriver.understanding.intents import Intent, Interpreter, entities_in
from codriver.v1.gateway_pb2 import TakeTurnRequest
from tests.front_ends import dialogflow
from tests.unit.test_worst_text import steps


def read(model, fields):
    async def receive():
        return {"type": "http.request", "body": json.dumps(fields, separators=",:").encode()}

    return asyncio.run(read_body(Request({"type": "http"}, receive), model))


def nested(value, depth):
    return nested({"part": value}, depth - 1) if depth else value


def test_a_body_of_countless_small_values_is_refused_unread():
    with pytest.raises(TooLarge, match=r"JSON values: 30,0\d\d is over the limit of 6,000"):
        read(PLATFORMS["dialogflow"], dialogflow("s", "unknown", {"a": [1] * 30_000}))


def test_the_largest_turn_within_the_other_limits_is_read():
    act = {"type": "inform", "slot": "a", "value": "b"}
    hypotheses = [{"score": 0.02, "acts": [act] * limits.ACTS_PER_HYPOTHESIS}] * limits.HYPOTHESES
    nbest = [{"text": ",[{" * 33, "score": 0.02}] * limits.HYPOTHESES
    bot = {"acts": [act] * limits.REPORTED_ACTS}
    body = {"turn": 1, "text": "," * 2_000, "hypotheses": hypotheses, "nbest": nbest, "bot": bot}
    assert len(read(TurnBody, body).hypotheses) == limits.HYPOTHESES


@given(st.dictionaries(st.text(',[{"\\a'), st.text(',[{"\\a'), min_size=1))
def test_nothing_within_a_text_is_counted(fields):
    assert _values_in(bytearray(json.dumps(fields).encode())) == 1 + len(fields)


def test_deep_parameters_cost_no_more_than_shallow_ones():
    values = ["x"] * 1_000
    assert steps(entities_in, nested(values, 150)) < 2 * steps(entities_in, nested(values, 1))


def test_a_long_name_is_not_repeated_for_each_value(restaurants):
    entities = entities_in(nested({"x" * 60_000: [*range(20)]}, 100))
    ((_, acts),) = Interpreter(restaurants.domain).hypotheses([Intent("inform", 1.0, entities)])
    assert len(acts) == 20 and max(len(act.slot) for act in acts) < 600


def test_a_button_that_is_too_long_is_refused_before_it_is_read():
    call = PLATFORMS["rasa"](message=f"/inform{json.dumps({'a': [1] * 9_000})}")
    with pytest.raises(TooLarge, match="text: characters"):
        call.turn(None)


@pytest.mark.parametrize(
    "fields",
    [
        {"nbest": [{}] * 30_000},
        {"hypotheses": [{}] * 30_000},
        {"hypotheses": [{"acts": [{}] * 30_000}]},
        {"bot": {"acts": [{}] * 30_000}},
    ],
)
def test_countless_empty_entries_over_grpc_are_refused_unread(fields):
    def take(request):
        with pytest.raises(TooLarge, match="30,000 is over the limit"):
            GatewayService(None).TakeTurn(request).send(None)

    assert steps(take, TakeTurnRequest(**fields)) < 30_000
