"""Scored understanding: slips of the pen, parts of names and a recogniser's lists."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver import limits
from codriver.dialogue.acts import Hypothesis
from codriver.dialogue.nbest import validate_nbest
from codriver.domain.importer.folder import import_domain
from codriver.errors import BadInput
from codriver.understanding.reader import BuiltInReader
from codriver.understanding.weighing import WEIGHTS, Weigher
from codriver.understanding.words import Effort, Speller, words_of
from tests.support import acts

LAPTOPS = Path(__file__).parents[2] / "examples/laptops/laptops.csv"
FLATS = """\
Property,Area,Type,Bedrooms,Pets allowed,Furnished,Rent,Phone
Maple Court,north,flat,1,no,yes,1150,01
Maple Lodge,south,house,3,yes,no,2300,02
The Old Granary,north,studio,1,no,yes,900,03
Willow Garden Cottage,south,house,2,yes,yes,1600,04
Orchard View,north,flat,2,no,no,1900,05
"""


@pytest.fixture(scope="module")
def readers(restaurants, tmp_path_factory):
    folder = tmp_path_factory.mktemp("domains")
    (folder / "flats.csv").write_text(FLATS)
    return {
        "food": BuiltInReader(restaurants.domain),
        "flats": BuiltInReader(import_domain(folder / "flats.csv", None, folder / "f")[0]),
        "laptops": BuiltInReader(import_domain(LAPTOPS, None, folder / "l")[0]),
    }


def chance(hypotheses, text):
    return sum(score for score, heard in hypotheses if {*acts(text)} <= {*heard})


@pytest.mark.parametrize(
    ("domain", "said", "text", "meant"),
    [
        ("food", "", "cheep itallian", "inform(pricerange=cheap) inform(food=italian)"),
        ("food", "", "mediteranian in the nroth", "inform(food=mediterranean) inform(area=north)"),
        ("food", "", "whats the adress", "request(addr)"),
        ("food", "", "sea-food", "inform(food=seafood)"),
        ("food", "", "the best of the rest, at least this month", ""),
        ("food", "", "martian food", ""),
        ("food", "", "could you repeat the phone number", "request(phone)"),
        ("food", "", "I'm not sure", ""),
        ("food", "", "okay is it in the north", "confirm(area=north)"),
        ("food", "request(food)", "is it thai", "inform(food=thai)"),
        ("food", "request(food)", "are there any in the north", "inform(area=north)"),
        ("food", "request(food)", "I don't care for thai", "deny(food=thai) inform(food=dontcare)"),
        ("food", "request(food)", "I don't mind. Thai, perhaps", "inform(food=thai)"),
        ("food", "request(food)", "I don't need the address", ""),
        (
            "food",
            "request(food)",
            "doesn't matter as long as it's cheap",
            "inform(this=dontcare) inform(pricerange=cheap)",
        ),
        ("food", "expl-conf(area=north)", "okay", "affirm()"),
        ("food", "reqmore()", "nothing, thanks", "negate() thankyou() bye()"),
        ("flats", "", "phone of the granary", "inform(property=The Old Granary) request(phone)"),
        ("flats", "", "what about willow garden", "inform(property=Willow Garden Cottage)"),
        ("flats", "", "orchid view", ""),
        ("flats", "", "orcherd view", "inform(property=Orchard View)"),
        ("flats", "", "somewhere with an orchard", ""),
        ("flats", "", "a house by the granary", "inform(type=house)"),
        ("flats", "offer(property=Maple Lodge)", "maple", "inform(property=Maple Lodge)"),
        ("flats", "", "a two-bedroom apartment", "inform(bedrooms=2) inform(type=flat)"),
        ("flats", "", "a house for 3 people", "inform(type=house)"),
        ("flats", "", "more than 2 bedrooms", ""),
        ("flats", "request(bedrooms)", "just one", "inform(bedrooms=1)"),
        ("flats", "", "unfurnished", "inform(furnished=no)"),
        ("flats", "", "furnished but no pets", "inform(furnished=yes) inform(pets_allowed=no)"),
        ("flats", "", "furnished in any area", "inform(furnished=yes) inform(area=dontcare)"),
        ("flats", "", "anywhere", "inform(area=dontcare)"),
        ("flats", "", "anywhere in the north", "inform(area=north)"),
        ("flats", "offer(property=Maple Lodge)", "are pets allowed?", "request(pets_allowed)"),
        ("flats", "welcomemsg()", "are pets allowed?", "inform(pets_allowed=yes)"),
        ("flats", "reqmore()", "tell me more", "reqmore() request(rent) request(phone)"),
        ("laptops", "", "16GB for studying", "inform(ram_gb=16) inform(purpose=study)"),
        ("laptops", "", "any brand but alder", "deny(brand=Alder) inform(brand=dontcare)"),
        ("laptops", "", "how much ram does it have", "request(ram_gb)"),
        ("laptops", "", "how much does the onyx cost", "inform(model=Onyx 16) request(price)"),
        ("laptops", "", "any price", "inform(price_range=dontcare)"),
        ("laptops", "", "no touch screen", "inform(touchscreen=no)"),
    ],
)
def test_what_a_text_means(readers, domain, said, text, meant):
    assert {*readers[domain].likeliest_acts(text, acts(said))} == {*acts(meant)}


def test_typed_text_is_believed(readers):
    assert readers["food"].read([("thai please", 1.0)], ()) == [(1.0, acts("inform(food=thai)"))]
    assert readers["food"].read([("thai please", 0.6)], ()) == [(0.6, acts("inform(food=thai)"))]


def test_a_slip_lowers_the_score_of_its_own_act_only(readers):
    one, two = (readers["food"].read([(f"cheap {w}", 1.0)], ()) for w in ("portugese", "portugeze"))
    assert 1 > chance(one, "inform(food=portuguese)") > chance(two, "inform(food=portuguese)") > 0.5
    assert chance(two, "inform(pricerange=cheap)") == pytest.approx(1)


def test_a_shared_part_of_a_name_is_split_between_its_items(readers):
    heard = readers["flats"].read([("maple", 1.0)], ())
    court, lodge = "inform(property=Maple Court)", "inform(property=Maple Lodge)"
    assert 0.5 > chance(heard, court) == pytest.approx(chance(heard, lodge))
    assert chance(heard, court) > chance(heard, f"{court} {lodge}") == 0


def test_the_question_picks_between_a_recognisers_guesses(readers):
    nbest = [("bye", 0.7), ("thai", 0.2), ("buy", 0.1)]
    asked, unasked = (readers["food"].read(nbest, acts(s)) for s in ("request(food)", "reqmore()"))
    assert chance(asked, "inform(food=thai)") > 0.5 > chance(unasked, "inform(food=thai)")


def test_a_list_that_agrees_is_believed_in_another_domain(readers):
    nbest = [("the old granary", 0.6), ("the old granary please", 0.3), ("old granary", 0.1)]
    heard = readers["flats"].read(nbest, acts("welcomemsg()"))
    assert chance(heard, "inform(property=The Old Granary)") > 0.8


def test_texts_that_differ_only_in_punctuation_are_one(readers):
    heard = readers["food"].read([("Greek.", 0.5), ("greek", 0.5)], acts("canthelp(food=thai)"))
    assert heard == [(1.0, acts("inform(food=greek)"))]


def test_half_of_i_dont_care_counts_only_as_an_answer(readers):
    nbest = [("i don't hair", 0.6), ("i care", 0.4)]
    asked, unasked = (readers["food"].read(nbest, acts(s)) for s in ("request(food)", "reqmore()"))
    assert chance(asked, "inform(food=dontcare)") > chance(unasked, "inform(food=dontcare)") == 0


def test_every_feature_has_a_fitted_weight(readers, restaurants):
    readings = readers["food"].readings([("thai", 0.5), ("any area", 0.5)], ())
    features = Weigher(restaurants.domain).features(readings, ())
    assert [[*found] for found in features.values()] == [[*WEIGHTS]] * 2


@pytest.mark.parametrize("nbest", [[], [("thai", 0.0)], [("thai", 0.0), ("greek", 0.0)]])
def test_nothing_heard_is_the_null_act(readers, nbest):
    assert readers["food"].read(nbest, ()) == [Hypothesis(1.0, ())]


@pytest.mark.parametrize(
    ("nbest", "message"),
    [
        ([("a", 0.5), ("b", -3.2)], "text 2: its score -3.2"),
        ([("a", float("nan"))], "text 1: its score nan"),
        ([("a", 0.0)] * (limits.HYPOTHESES + 1), "hypotheses: 51"),
        ([("a" * (limits.TEXT_CHARACTERS + 1), 1.0)], "text 1: characters"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(readers, nbest, message):
    with pytest.raises(BadInput, match=message):
        readers["food"].read(nbest, ())


WORDS = "any not no but yes thai greek cheep north food area amber anvil is it phone bye , 2"
TEXTS = st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=8).map(" ".join)
SAID = ["", "request(food)", "canthelp(food=thai)", "expl-conf(area=north)", "reqmore()"]


@given(st.lists(st.tuples(TEXTS, st.floats(0, 1)), max_size=8), st.sampled_from(SAID))
def test_any_list_gives_hypotheses_that_the_tracker_takes(readers, restaurants, nbest, said):
    heard = readers["food"].read(nbest, acts(said))
    scores = [score for score, _ in heard]
    assert scores == sorted(scores, reverse=True) and 0 < sum(scores) <= 1 + 1e-9
    assert len({frozenset(meant) for _, meant in heard}) == len(heard)
    assert validate_nbest(restaurants.domain, heard, "")[1] == []


@given(st.text("bcdfgxz", min_size=6, max_size=12), st.data())
def test_any_one_slip_after_the_first_letter_is_corrected(word, data):
    at = data.draw(st.integers(1, len(word) - 2))
    head, (first, second), tail = word[:at], word[at : at + 2], word[at + 2 :]
    middle = data.draw(st.sampled_from([second, second + first, f"q{second}", f"{first}q{second}"]))
    meant, sure = Speller([word]).correct(head + middle + tail, Effort())
    assert meant == word and sure > 0.75


@given(st.text())
def test_words_read_the_same_a_second_time(text):
    assert words_of(" ".join(words_of(text))) == words_of(text)
