"""No text costs much more than a plain one as long. Work is counted, since time would be noisy."""

import sys
import unicodedata
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver import limits
from codriver.dialogue.acts import Act, Hypothesis
from codriver.dialogue.nbest import validate_nbest
from codriver.domain.domain import Domain, load_domain
from codriver.domain.normal_forms import normalized
from codriver.domain.spec import Lists
from codriver.domain.table import read_csv
from codriver.understanding import words
from codriver.understanding.reader import BuiltInReader
from tests.support import HOTELS_CSV, acts, write_hotels

LAPTOPS = Path(__file__).parents[2] / "examples" / "laptops"
PLAIN = "I would like a cheap laptop for my sister, if you can find one. "
LISTED = acts("offer(model=Finch 15) offer(model=Lance 16)")


@pytest.fixture(scope="module")
def laptops():
    spec = load_domain(LAPTOPS).spec.model_copy(update={"lists": Lists()})
    return Domain(spec, read_csv(LAPTOPS / spec.venues))


def steps(work, *arguments):
    """How many lines of Python it runs."""
    count = 0

    def counting(*_):
        nonlocal count
        count += 1
        return counting

    sys.settrace(counting)
    try:
        work(*arguments)
    finally:
        sys.settrace(None)
    return count


def filled(piece, length=limits.TEXT_CHARACTERS):
    return (piece * length)[:length]


@pytest.mark.parametrize(
    "piece",
    [
        *("8 ", "8, ", "8gb", "\u247b", "\u33a1", "\ufdfa, ", "no 8 ", "or 8 ", "any ", "any ram "),
        *("anything ", "is it 8 ", "2nd ", "number 2 ", "onyx ", "no touchscreen ", "ram "),
    ],
)
@pytest.mark.parametrize("said", [acts("request(brand)"), LISTED], ids=["asked", "listed"])
def test_no_repeated_piece_costs_ten_plain_texts(laptops, piece, said):
    read = BuiltInReader(laptops).read
    assert steps(read, [(filled(piece), 1)], said) < 10 * steps(read, [(filled(PLAIN), 1)], said)


def test_a_wish_is_heard_at_either_end_of_a_text_full_of_mentions(laptops):
    heard = BuiltInReader(laptops).likeliest_acts(f"blue {filled('ram ', 1_980)} not Alder", ())
    assert {*acts("inform(colour=blue) deny(brand=Alder)")} <= {*heard}


def test_a_list_full_of_different_values_costs_under_ten_plain_lists(tmp_path):
    names = ["".join(letters) for letters in product("bdgkz", "aiu", "bdgkz", "aiu", "bdgkz")]
    rows = "".join(f"{name} inn,harbour,{name}x,1,0\n" for name in names)
    domain = load_domain(write_hotels(tmp_path, items=HOTELS_CSV + rows))
    crowded = [(" ".join(f"{name}x" for name in names[n::50][:14]), 0.02) for n in range(50)]
    plain = [(f"{n} {filled(PLAIN, 94)}", 0.02) for n in range(50)]
    read = BuiltInReader(domain).read
    assert steps(read, crowded, ()) < 10 * steps(read, plain, ())


def test_spelling_stops_at_its_limit_for_the_whole_turn(tmp_path, monkeypatch):
    names = ["mac" + "".join(letters) for letters in product("bdgkz", "aiu", repeat=3)]
    rows = "".join(f"{name},harbour,full,1,0\n" for name in names)
    domain = load_domain(write_hotels(tmp_path, items=HOTELS_CSV + rows))
    compared, extract = [], words.process.extract

    def counting(word, group, **options):
        compared.append(len(group))
        return extract(word, group, **options)

    monkeypatch.setattr(words.process, "extract", counting)
    heard = BuiltInReader(domain).read([(f"{name}y", 0.02) for name in names[:50]], ())
    assert limits.SPELLING_COMPARISONS / 2 < sum(compared) <= limits.SPELLING_COMPARISONS
    assert any(hypothesis.acts for hypothesis in heard)


@given(st.sampled_from(["NFC", "NFKC", "NFKD"]), st.text("e\u0301\u0323½ﬁ한\uff9e ", max_size=5))
def test_ordinary_text_is_normalised_as_unicode_says(form, text):
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("form", ["NFKC", "NFKD"])
def test_signs_cannot_multiply_a_text(form):
    assert len(normalized(form, "\ufdfa" * 100)) == 100
    assert normalized(form, "\ufdfa" * 100 + "é").endswith(unicodedata.normalize(form, "é"))


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0301\uff9e"])
def test_a_long_run_of_marks_is_never_sorted_whole(marks, monkeypatch):
    lengths, normalize = [], unicodedata.normalize

    def measuring(form, text):
        lengths.append(len(text))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", measuring)
    normalized("NFKC", marks * 5_000)
    assert 0 < max(lengths) <= 30


def test_a_value_longer_than_any_in_the_domain_is_ignored_and_a_padded_one_is_not(laptops):
    long, padded = Act("inform", "brand", "é" * 5_000), Act("inform", " Brand", "ALDER".center(80))
    heard, ignored = validate_nbest(laptops, [Hypothesis(1.0, (long, padded))], "")
    assert (heard[0].acts, ignored) == (acts("inform(brand=Alder)"), [long])
