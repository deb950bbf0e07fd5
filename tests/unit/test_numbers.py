"""A number is understood whole, or not at all."""

import pytest

from codriver.domain.importer.folder import import_domain
from codriver.understanding.reader import BuiltInReader
from codriver.understanding.words import words_of
from tests.support import acts

LEVELS = ["-1", "-1", "1", "2", "-2.5", "0.5", "1.5", "15"]


@pytest.fixture(scope="module")
def garages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("garages")
    rows = [f"Garage {name},{level}\n" for name, level in zip("bcdefghj", LEVELS, strict=True)]
    (folder / "venues.csv").write_text("".join(["name,level\n", *rows]))
    (folder / "ontology.json").write_text('{"informable": {"level": []}}')
    return import_domain(folder / "venues.csv", folder / "ontology.json", folder / "out")[0]


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        ("1", ["1", "+1", "1.0", "one", "level-1", "level - 1"]),
        ("-1", ["-1", "\u22121", "\u20131", "-1.0", "minus 1", "minus one", "on (-1), if I may"]),
        ("1.5", ["1.5", "1,5", "1.5.", "one point five"]),
        ("0.5", [".5", "zero point five"]),
        ("-2.5", ["-2.5", "negative two point five"]),
        ("15", ["15", "fifteen"]),
        (None, ["-2", "minus two", "-15", "-.5", "2.5", ".15", "2,15", "1/2", "½", "1.2.15"]),
    ],
)
def test_an_answer_means_its_own_value(garages, value, texts):
    meant = acts(f"inform(level={value})") if value else ()
    read = {
        text: BuiltInReader(garages).likeliest_acts(text, acts("request(level)")) for text in texts
    }
    assert read == dict.fromkeys(texts, meant)


def test_a_negative_number_needs_its_slot_as_any_other_does(garages):
    assert BuiltInReader(garages).likeliest_acts("it is -1 outside", ()) == ()
    assert BuiltInReader(garages).likeliest_acts("level -1 please", ()) == acts("inform(level=-1)")


def test_a_platforms_negative_float_is_its_whole_number(garages):
    assert garages.value("level", "-1.0") == "-1"


@pytest.mark.parametrize(
    ("text", "words"),
    [("2-3", "2 3"), ("i5-1135", "i 5 1135"), ("no.5", "no 5"), ("1,500", "1500"), ("-£5", "£ -5")],
)
def test_punctuation_is_told_from_a_sign_or_a_point(text, words):
    assert words_of(text) == tuple(words.split())
