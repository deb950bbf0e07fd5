import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.acts import Hypothesis
from codriver.dialogue.nbest import validate_nbest
from codriver.domain.domain import load_domain
from codriver.understanding.reader import BuiltInReader
from tests.support import HOTELS_CSV, acts, write_hotels


@pytest.mark.parametrize(
    ("said", "text", "meant"),
    [
        ("", "cheap thai", "inform(pricerange=cheap) inform(food=thai)"),
        ("", "Hi! Any Thai food in the CENTER?", "hello() inform(food=thai) inform(area=centre)"),
        ("", "north american", "inform(food=north american)"),
        (
            "",
            "I don’t want thai, how about sushi",
            "deny(food=thai) inform(food=japanese) reqalts()",
        ),
        ("", "nothing too expensive", "deny(pricerange=expensive)"),
        ("", "I don't like chinese food or indian", "deny(food=chinese) deny(food=indian)"),
        ("", "neither thai nor greek", "deny(food=thai) deny(food=greek)"),
        ("", "I don't like that one", "reqalts()"),
        (
            "",
            "I don't care about area or price",
            "inform(area=dontcare) inform(pricerange=dontcare)",
        ),
        ("", "anything but chinese", "deny(food=chinese)"),
        ("", "cheap, in any part of town", "inform(pricerange=cheap) inform(area=dontcare)"),
        ("", "I don't care about the price", "inform(pricerange=dontcare)"),
        ("request(food)", "doesn't matter", "inform(this=dontcare)"),
        ("request(food)", "any thai place", "inform(food=thai)"),
        ("expl-conf(area=east)", "no, west", "negate() inform(area=west)"),
        ("expl-conf(area=east)", "that's right", "affirm()"),
        ("", "ok what about the address and phone number?", "request(addr) request(phone)"),
        ("", "what kind of food is it", "request(food)"),
        ("", "is it expensive?", "confirm(pricerange=expensive)"),
        ("", "anything else?", "reqalts()"),
        ("", "where is amber anvil", "inform(name=The Amber Anvil) request(addr)"),
        ("", "thank you, good bye", "thankyou() bye()"),
        ("reqmore()", "no thanks", "negate() thankyou() bye()"),
        ("", "<script>", ""),
    ],
)
def test_plain_english(restaurants, said, text, meant):
    assert {*BuiltInReader(restaurants.domain).likeliest_acts(text, acts(said))} == {*acts(meant)}


@pytest.mark.parametrize(
    ("said", "text", "meant"),
    [
        ("request(parking)", "yes please", "inform(parking=1)"),
        ("request(parking)", "no", "inform(parking=0)"),
        ("", "by the docks with parking", "inform(quarter=harbour) inform(parking=1)"),
        ("request(parking)", "no, I don't want parking", "negate() inform(parking=0)"),
        ("", "I don't need parking", "inform(parking=dontcare)"),
        ("", "a gull view in the hills", "inform(quarter=hills)"),
        ("", "the c# one", "inform(board=C#)"),
        ("", "no parking", "inform(parking=0)"),
        ("", "does it have parking?", "request(parking)"),
        ("", "can I ask for 1 room", ""),
        ("", "the one called ask", "inform(hotel=Ask)"),
        ("", "St. John's, please", "inform(hotel=St. John's)"),
        (
            "",
            "somewhere near the old town or St. John's",
            "inform(quarter=old town) inform(hotel=St. John's)",
        ),
    ],
)
def test_yes_or_no_slots_and_awkward_names(tmp_path, said, text, meant):
    more = "Ask,hills,C++,1,1\nSt. John's,hills,C#,1,1\n"
    domain = load_domain(write_hotels(tmp_path, items=HOTELS_CSV + more))
    assert {*BuiltInReader(domain).likeliest_acts(text, acts(said))} == {*acts(meant)}


WORDS = "any not no yes parking port old town gull what is it phone board other how about , ? é"


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=12).map(" ".join))
def test_any_text_gives_acts_that_the_domain_knows(hotels, text):
    meant = BuiltInReader(hotels.domain).likeliest_acts(text, acts("request(parking)"))
    assert validate_nbest(hotels.domain, [Hypothesis(1.0, meant)], "parking")[1] == []


def test_the_longest_text_cannot_pass_the_limit_on_acts(restaurants):
    text = " ".join(restaurants.domain.values["food"])
    meant = BuiltInReader(restaurants.domain).likeliest_acts(text, ())
    assert len(validate_nbest(restaurants.domain, [Hypothesis(1.0, meant)], "")[0][0].acts) == 20
